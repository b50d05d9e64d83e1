# Each *_vector.c is compiled once for every instruction set; the program picks one when it starts.
# Sets vector_objects.
file(GLOB vector_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/*/*_vector.c")
set(vector_paths portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND vector_paths avx2 avx512)
endif()
set(vector_flags_portable "")
set(vector_flags_avx2 -mavx2 -mfma -mpopcnt)
set(vector_flags_avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mpopcnt)

set(vector_objects "")
if(vector_sources)
  foreach(path IN LISTS vector_paths)
    string(TOUPPER ${path} upper)
    add_library(afflate_${path} OBJECT ${vector_sources})
    target_link_libraries(afflate_${path} PRIVATE afflate_deps)
    target_compile_definitions(afflate_${path} PRIVATE AFF_PATH_${upper})
    target_compile_options(afflate_${path} PRIVATE ${vector_flags_${path}})
    # Reading this header takes most of a lightly optimised file's time. clang-tidy, which is given the
    # release build, cannot use GCC's precompiled one.
    if(NOT path STREQUAL "portable" AND NOT CMAKE_BUILD_TYPE STREQUAL "Release")
      target_precompile_headers(afflate_${path} PRIVATE <immintrin.h>)
    endif()
    list(APPEND vector_objects $<TARGET_OBJECTS:afflate_${path}>)
  endforeach()
endif()
