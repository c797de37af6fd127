pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET GLOBAL libuv)

rgraph_add_layer(rgraphd_base)
target_include_directories(rgraphd_base PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rgraphd_base PUBLIC rgraph PkgConfig::GLIB PkgConfig::JANSSON
                      PkgConfig::LIBUV m)
