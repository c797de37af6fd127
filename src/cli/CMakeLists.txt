# The library has the target name rgraph.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(rgraph_cli ${sources})
rgraph_precompile_headers(rgraph_cli)
set_target_properties(rgraph_cli PROPERTIES OUTPUT_NAME rgraph)
target_compile_definitions(rgraph_cli PRIVATE RGRAPH_VERSION="${PROJECT_VERSION}")
target_link_libraries(rgraph_cli PRIVATE rgraphd_analysis rgraphd_runtime PkgConfig::ARCHIVE)

# The manual page lists options.inc, translated to roff.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS options.inc)
file(READ options.inc options)
string(REGEX REPLACE "^/\\*.*\\*/\n|\n$" "" options "${options}")
string(REPLACE "-" "\\-" options "${options}")
set(text "\"([^\"]*)\"")
string(REGEX REPLACE "SECTION\\([^,]*, ${text}\\)" ".SS \\1" options "${options}")
string(REGEX REPLACE "OPTION\\(${text}, ${text}, ${text}\\)"
       ".TP\n.BI \\\\-\\\\-\\1 \" \\2\"\n\\3" options "${options}")
configure_file(rgraph.1.in ${PROJECT_BINARY_DIR}/rgraph.1 @ONLY)
