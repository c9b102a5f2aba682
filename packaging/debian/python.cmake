# Run by CPack on the staged files: lets Debian's python3 import the Python package.
if(CPACK_GENERATOR STREQUAL "DEB")
  cmake_path(ABSOLUTE_PATH CPACK_COPPICE_PYTHONDIR BASE_DIRECTORY ${CPACK_PACKAGING_INSTALL_PREFIX})
  file(WRITE ${CPACK_TEMPORARY_DIRECTORY}/usr/lib/python3/dist-packages/coppice.pth
       "${CPACK_COPPICE_PYTHONDIR}\n")
endif()
