# What `cmake --install` and CPack deliver beside the program and the Python package.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/coppice)
install(TARGETS coppice EXPORT coppice)
install(DIRECTORY include/coppice TYPE INCLUDE)
install(EXPORT coppice NAMESPACE coppice:: FILE Targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(coppiceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/coppiceConfig.cmake cmake/Dependencies.cmake
              ${PROJECT_BINARY_DIR}/coppiceConfigVersion.cmake
        DESTINATION ${package_folder})

install(DIRECTORY data jobs slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/coppice USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES scripts/completion.bash RENAME coppice
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "
    set(program [[$<TARGET_FILE:coppice_program>]])
    set(page [[${PROJECT_BINARY_DIR}/coppice.1]])
    include([[${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake]])")
  install(FILES ${PROJECT_BINARY_DIR}/coppice.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The coppice maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      "openmpi-bin, python3-h5py, python3-jinja2, python3-matplotlib, python3-pandas")
  include(CPack)
endif()
