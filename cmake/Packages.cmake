# `cpack` makes an archive, and `cpack -G DEB` a Debian package.

# Sets `variable` to the packages of a list in scripts/packages, as a field of a Debian package.
function(coppice_debian_field variable name)
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages/${name}.txt packages REGEX "^[^#]")
  list(JOIN packages ", " field)
  set(${variable} "${field}" PARENT_SCOPE)
endfunction()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME coppice-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The coppice maintainers")
set(CPACK_PACKAGE_DESCRIPTION "An MPI-parallel program and C++ library, with scripts for Slurm and a
Python package for figures and reports.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Only Python and the launcher are optional for the program; the library needs what builds it.
coppice_debian_field(CPACK_DEBIAN_PACKAGE_RECOMMENDS python)
coppice_debian_field(CPACK_DEBIAN_PACKAGE_SUGGESTS build)
if(MPI_CXX_LIB_NAMES MATCHES mpich)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", mpich")
  string(REPLACE "libopenmpi-dev" "libmpich-dev" CPACK_DEBIAN_PACKAGE_SUGGESTS
         "${CPACK_DEBIAN_PACKAGE_SUGGESTS}")
else()
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", openmpi-bin")
endif()
string(REPLACE ", openmpi-bin" "" CPACK_DEBIAN_PACKAGE_SUGGESTS "${CPACK_DEBIAN_PACKAGE_SUGGESTS}")

set(CPACK_COPPICE_PYTHONDIR ${COPPICE_INSTALL_PYTHONDIR})
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian/python.cmake)
include(CPack)
