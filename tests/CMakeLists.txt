find_package(GTest REQUIRED)

# One program for each layer, from the folder of its name.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
add_custom_target(unit_tests)
foreach(layer IN LISTS layers)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^${layer}/")
  add_executable(${layer}_tests ${sources})
  coppice_compile_options(${layer}_tests)
  # Optimising test code triples its build time and gains nothing.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_include_directories(${layer}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ../src)
  target_compile_definitions(${layer}_tests PRIVATE COPPICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${layer}_tests PRIVATE coppice::coppice GTest::gmock GTest::gtest_main)
  add_dependencies(unit_tests ${layer}_tests)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  set_tests_properties(${layer} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

add_test(NAME parallel_mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
                                   $<TARGET_FILE:parallel_tests> --gtest_filter=Mpi.*)
# Open MPI needs leave to run as root and on too few cores, and does not free all its memory.
set(local_mpi OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
              OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
              OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader ASAN_OPTIONS=detect_leaks=0)
set_tests_properties(parallel_mpi PROPERTIES LABELS unit TIMEOUT 300 ENVIRONMENT "${local_mpi}"
                                             FAIL_REGULAR_EXPRESSION SKIPPED)

add_subdirectory(bench)
add_subdirectory(e2e)
add_subdirectory(fuzz)

add_test(NAME data COMMAND ${PROJECT_SOURCE_DIR}/scripts/make-data --check)
set_tests_properties(data PROPERTIES ENVIRONMENT COPPICE=$<TARGET_FILE:coppice_program>)
