pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.35)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET GLOBAL libpq)

rgraph_add_layer(rgraphd_store)
target_link_libraries(rgraphd_store PUBLIC rgraphd_table
                      PRIVATE PkgConfig::SQLITE PkgConfig::LIBPQ)
target_compile_definitions(rgraphd_store PRIVATE RGRAPHD_VERSION="${PROJECT_VERSION}")

include(CheckLibraryExists)
check_library_exists(xxhash XXH3_64bits_withSeed_dispatch "" HAVE_XXHASH_DISPATCH)
if(HAVE_XXHASH_DISPATCH)
    target_compile_definitions(rgraphd_store PRIVATE HAVE_XXHASH_DISPATCH)
endif()
