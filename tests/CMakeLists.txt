# unit/test_*.c run alone, mpi/test_*.c on several rank counts, and system/test_*.py drive the programs.
set(AFFLATE_LAUNCHER "${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}" CACHE STRING
    "How tests start ranks, up to their number; for example 'srun -n'")
separate_arguments(launcher UNIX_COMMAND "${AFFLATE_LAUNCHER}")
separate_arguments(python UNIX_COMMAND "${python_command}")
file(STRINGS support/mpi.env mpi_environment REGEX "^[A-Z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/mpi.env)

set(preload "")
# LD_PRELOAD cannot name a path with a space or a colon.
if(NOT sanitizer_flags AND NOT PROJECT_BINARY_DIR MATCHES "[ :]")
  add_library(napping MODULE support/napping.c)
  target_include_directories(napping PRIVATE ../include)
  set(preload LD_PRELOAD=$<TARGET_FILE:napping>)
endif()

# Sets `result` to the names of the tests in a folder. The viewer's are left out where it is not built.
function(list_tests result kind extension)
  file(GLOB names RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${kind} CONFIGURE_DEPENDS ${kind}/test_*.${extension})
  list(TRANSFORM names REPLACE "\\.${extension}$" "")
  if(NOT TARGET afflate_view_internal)
    list(FILTER names EXCLUDE REGEX "^test_view")
  endif()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

foreach(kind unit mpi)
  add_library(${kind}_main OBJECT support/${kind}_main.c)
  target_include_directories(${kind}_main PUBLIC .)
  target_compile_definitions(${kind}_main PUBLIC AFF_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_link_libraries(${kind}_main PUBLIC CUnit afflate_deps)
  list_tests(${kind}_tests ${kind} c)
  foreach(name IN LISTS ${kind}_tests)
    add_program(${kind}_${name} ${kind}/${name}.c)
    target_link_libraries(${kind}_${name} PRIVATE ${kind}_main)
    if(name MATCHES "^test_view")
      target_link_libraries(${kind}_${name} PRIVATE afflate_view_internal)
    endif()
  endforeach()
endforeach()

foreach(name IN LISTS unit_tests)
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES TIMEOUT 120 LABELS "unit;sanitized")
endforeach()

foreach(name IN LISTS mpi_tests)
  foreach(ranks 1 2 3 7)
    set(test mpi_${name}_${ranks})
    # Jobs that share Open MPI's session folder race to make and remove it.
    set(environment ${mpi_environment} ${preload} OMP_NUM_THREADS=2
                    OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/ompi/${test})
    add_test(NAME ${test} COMMAND ${launcher} ${ranks} $<TARGET_FILE:mpi_${name}>)
    set_tests_properties(${test} PROPERTIES TIMEOUT 180 LABELS mpi ENVIRONMENT "${environment}")
  endforeach()
  set_property(TEST mpi_${name}_3 APPEND PROPERTY LABELS sanitized)
endforeach()

list(JOIN sanitizer_flags " " extra_flags)
set(environment AFFLATE_BUILD=${PROJECT_BINARY_DIR} "AFFLATE_LAUNCHER=${AFFLATE_LAUNCHER}"
                "AFFLATE_SANITIZER_FLAGS=${extra_flags}" CC=${CMAKE_C_COMPILER} ${preload}
                PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:$ENV{PYTHONPATH})
list_tests(system_tests system py)
foreach(name IN LISTS system_tests)
  add_test(NAME system_${name} COMMAND ${python} -m pytest -q -rs -p no:cacheprovider
                                       ${CMAKE_CURRENT_SOURCE_DIR}/system/${name}.py)
  # They take longest, so they start first.
  set_tests_properties(system_${name} PROPERTIES TIMEOUT 600 LABELS system COST 10
                                                 ENVIRONMENT "${environment}")
endforeach()

# CI runs every test in the release build, and those labelled "sanitized" again under the sanitizers. The system
# tests among them give the C code bad input, or reach code that no other of them does.
foreach(name bad_input formula_mixtures formula_sums graph_files log_ticks population_tables released_results
             run_inputs select thin_and_crowded verify view)
  if(test_${name} IN_LIST system_tests)
    set_property(TEST system_test_${name} APPEND PROPERTY LABELS sanitized)
  endif()
endforeach()
