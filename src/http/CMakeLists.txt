pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)

rgraph_add_layer(rgraphd_http)
rgraph_embed_files(rgraphd_http openapi_files ../../api/openapi.json)
target_compile_definitions(rgraphd_http PUBLIC RGRAPHD_VERSION="${PROJECT_VERSION}")
target_link_libraries(rgraphd_http
    PUBLIC rgraphd_jobs
    PRIVATE rgraphd_web PkgConfig::MICROHTTPD PkgConfig::SODIUM)
