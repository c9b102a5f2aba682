# What `cmake --install` and CPack deliver.
include(CMakePackageConfigHelpers)

install(TARGETS coppice_program)
install(DIRECTORY python/coppice DESTINATION ${COPPICE_INSTALL_PYTHONDIR} PATTERN __pycache__ EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/coppice)
install(TARGETS coppice EXPORT coppice)
install(DIRECTORY include/coppice TYPE INCLUDE)
install(EXPORT coppice NAMESPACE coppice:: FILE Targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(coppiceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/coppiceConfig.cmake cmake/Dependencies.cmake
              ${PROJECT_BINARY_DIR}/coppiceConfigVersion.cmake
        DESTINATION ${package_folder})

install(DIRECTORY data jobs slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/coppice
        USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE)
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
