file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(rgraphd ${sources})
rgraph_precompile_headers(rgraphd)
target_link_libraries(rgraphd PRIVATE rgraphd_http)
