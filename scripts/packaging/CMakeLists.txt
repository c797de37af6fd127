# The install rules, and the Debian package that `cpack` builds from them.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The programs ------------------------------------------------------------------------------------

install(TARGETS rgraphd rgraph_cli)
install(FILES ${PROJECT_BINARY_DIR}/rgraph.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY ${RGRAPH_BUNDLE}/files/ DESTINATION lib/rgraph OPTIONAL)
install(FILES rgraphd.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
              ${PROJECT_SOURCE_DIR}/config.example.json TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

# The library -------------------------------------------------------------------------------------

# So that users can link the archive into a shared object, such as a binding for another language.
set_target_properties(rgraph PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(rgraph PRIVATE -fno-semantic-interposition)

install(TARGETS rgraph ARCHIVE FILE_SET HEADERS)

# The pkg-config and CMake package files derive the prefix from their own paths, so an installation
# is relocatable.
set(library_requires "lapacke openblas libxxhash")
file(RELATIVE_PATH pkgconfig_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(rgraph.pc.in rgraph.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rgraph.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/rgraph)
configure_package_config_file(rgraph-config.cmake.in rgraph-config.cmake
                              INSTALL_DESTINATION ${config_directory}
                              PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(rgraph-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rgraph-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/rgraph-config-version.cmake
        DESTINATION ${config_directory})

# The Debian package ------------------------------------------------------------------------------

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The rgraph project")
set(CPACK_PACKAGE_DESCRIPTION "rgraphd, an HTTP service that finds the outliers in tables,
images and embeddings; rgraph, which does so on the command line; and librgraph,
the C library behind both.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd) # several times as fast as gzip
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/dependencies.cmake)
# The serial build of OpenBLAS would also satisfy the linker, but it is not thread-safe.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-pthread, libgcc-s1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "liblapacke-dev, libopenblas-pthread-dev, libxxhash-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
