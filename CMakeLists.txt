cmake_minimum_required(VERSION 3.22)
# FindHDF5 needs the C language.
project(coppice VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Turns archives of performance profiles into HDF5 results")

option(COPPICE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(COPPICE_INSTALL "Build the program by default, and give install rules" ${PROJECT_IS_TOP_LEVEL})
option(COPPICE_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
option(COPPICE_LINK_ARCHIVES "Link static archives into the program where they exist" ON)
set(COPPICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)
include(cmake/LinkArchives.cmake)

add_subdirectory(src)
add_subdirectory(python)
if(COPPICE_INSTALL)
  include(cmake/Install.cmake)
elseif(NOT COPPICE_BUILD_TESTS)
  set_target_properties(coppice_program PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(COPPICE_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()

if(COPPICE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(jobs)
  add_subdirectory(tests)
endif()
