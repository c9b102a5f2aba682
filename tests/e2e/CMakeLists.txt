# The first python3 on the path may not be the one that has the system's packages.
if(NOT COPPICE_TEST_PYTHON)
  string(REPLACE ":" ";" folders "$ENV{PATH}:/usr/bin")
  foreach(folder IN LISTS folders)
    execute_process(COMMAND ${folder}/python3 -c "import h5py, hypothesis, pandas, pytest"
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(COPPICE_TEST_PYTHON ${folder}/python3 CACHE FILEPATH "The Python of the end-to-end tests")
      break()
    endif()
  endforeach()
endif()
if(NOT COPPICE_TEST_PYTHON)
  message(WARNING "No python3 has h5py, hypothesis, pandas and pytest: the e2e tests will fail")
  set(COPPICE_TEST_PYTHON python3)
endif()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REGEX REPLACE "^test_" "e2e_" name ${name})
  add_test(NAME ${name} COMMAND ${COPPICE_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                                --basetemp ${CMAKE_CURRENT_BINARY_DIR}/${name} ${script})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 900
    ENVIRONMENT "COPPICE=$<TARGET_FILE:coppice_program>;MPIEXEC=${MPIEXEC_EXECUTABLE}")
endforeach()
