# rgraph_embed_files(<target> <table> <file>...) compiles files into a target as
# `const web_file <table>[]`, terminated by an entry whose path is nullptr. Paths are relative to
# the calling directory. A change to a file regenerates the table, which holds the file's ETag.
function(rgraph_embed_files target table)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
    add_custom_command(
        OUTPUT ${source}
        COMMAND ${CMAKE_COMMAND} -DTABLE=${table} "-DFILES=${ARGN}" -DOUTPUT=${source} -P ${script}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        DEPENDS ${ARGN} ${script}
        COMMENT "Embedding ${table}"
        VERBATIM)
    target_sources(${target} PRIVATE ${source})
endfunction()

file(GLOB_RECURSE assets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     assets/*.css assets/*.js assets/*.svg)

add_library(rgraphd_web STATIC web.c)
target_include_directories(rgraphd_web PUBLIC ${PROJECT_SOURCE_DIR}/src)
rgraph_embed_files(rgraphd_web web_files index.html ${assets})
