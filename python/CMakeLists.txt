set(COPPICE_INSTALL_PYTHONDIR ${CMAKE_INSTALL_DATADIR}/coppice/python CACHE STRING
    "Where the Python package goes, such as lib/python3.12/site-packages")

# The program looks for the package relative to itself, so an installation can be moved.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/coppice ${PROJECT_BINARY_DIR}/python/coppice SYMBOLIC)
cmake_path(ABSOLUTE_PATH COPPICE_INSTALL_PYTHONDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE installed)
file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR} ${installed})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/cli/python_commands.cpp
  TARGET_DIRECTORY coppice_program
  PROPERTIES COMPILE_DEFINITIONS COPPICE_INSTALLED_PYTHON="${from_program}")
