cmake_minimum_required(VERSION 3.21)
project(afflate VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Batch simulator for millions of afflates, with the same bits on any ranks and threads")

option(BUILD_TESTING "Build the tests and benchmarks; the tests need CUnit" ON)
option(AFFLATE_VIEW "Build afflate-view if SDL2 and cairo are found" ON)
option(AFFLATE_WERROR "Treat warnings as errors" OFF)
option(AFFLATE_SANITIZE "Build with the address, leak and undefined-behaviour sanitizers" OFF)
option(AFFLATE_FUZZ "Build the libFuzzer targets, with the sanitizers; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)

add_library(afflate_deps INTERFACE)
target_include_directories(afflate_deps INTERFACE include src)
target_compile_definitions(afflate_deps INTERFACE _GNU_SOURCE AFF_VERSION="${PROJECT_VERSION}")
target_link_libraries(afflate_deps INTERFACE ${required_libraries} m ${CMAKE_DL_LIBS})

# The programs and the tests link all of the library statically. The shared one exports include/afflate alone.
file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|view)/[^/]*$|_vector\\.c$")
add_library(afflate_objects OBJECT ${library_sources})
target_link_libraries(afflate_objects PRIVATE afflate_deps)
include(cmake/VectorPaths.cmake)

add_library(afflate_internal STATIC $<TARGET_OBJECTS:afflate_objects> ${vector_objects})
target_link_libraries(afflate_internal PUBLIC afflate_deps)

add_library(afflate_shared SHARED $<TARGET_OBJECTS:afflate_objects> ${vector_objects})
target_link_libraries(afflate_shared PRIVATE afflate_deps)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(afflate_shared PRIVATE -Wl,--version-script=${exports})
set_target_properties(afflate_shared PROPERTIES OUTPUT_NAME afflate VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

function(add_program name)
  add_executable(${name} ${ARGN} ${sanitizer_objects})
  target_link_libraries(${name} PRIVATE afflate_internal)
endfunction()

# Adds the program PREFIX_NAME for each NAME.c in a folder.
function(add_program_for_each prefix folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_program(${prefix}_${name} ${source})
    target_link_options(${prefix}_${name} PRIVATE ${ARGN})
  endforeach()
endfunction()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_program(afflate ${cli_sources})
set(programs afflate)

if(TARGET PkgConfig::display)
  file(GLOB view_sources CONFIGURE_DEPENDS src/view/*.c)
  list(FILTER view_sources EXCLUDE REGEX "/main\\.c$")
  add_library(afflate_view_internal STATIC ${view_sources})
  target_link_libraries(afflate_view_internal PUBLIC afflate_internal PkgConfig::display)
  target_compile_definitions(afflate_view_internal PUBLIC SDL_DISABLE_IMMINTRIN_H)
  add_program(afflate-view src/view/main.c)
  target_link_libraries(afflate-view PRIVATE afflate_view_internal)
  list(APPEND programs afflate-view)
endif()
add_custom_target(programs)
add_dependencies(programs ${programs} afflate_shared)

# Writes afflate-post, which finds its package at a path that is absolute or relative to its own folder.
function(write_post_launcher destination package_folder)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/afflate-post.in ${destination} @ONLY)
endfunction()
write_post_launcher(afflate-post ${PROJECT_BINARY_DIR}/python)

# Lets build/python be put on PYTHONPATH. The package finds the library at the path in its file `library`.
file(GLOB python_files RELATIVE ${PROJECT_SOURCE_DIR}/scripts CONFIGURE_DEPENDS scripts/afflate/*.py)
file(CONFIGURE OUTPUT python/afflate/library CONTENT "../../libafflate.so.${PROJECT_VERSION_MAJOR}\n")
foreach(name IN LISTS python_files ITEMS afflate/py.typed afflate_post)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/${name} ${PROJECT_BINARY_DIR}/python/${name} SYMBOLIC)
endforeach()

if(AFFLATE_FUZZ)
  add_program_for_each(fuzz tests/fuzz -fsanitize=fuzzer)
endif()
if(BUILD_TESTING)
  enable_testing()
  add_program_for_each(bench bench)
  add_subdirectory(tests)
endif()
include(cmake/Install.cmake)
