# Parsing the system headers is a third of the compile time. The release build does not precompile
# them, so it still detects a missing #include, and works with ccache. The library has its own
# precompiled header, and the service's targets share that of rgraphd_base.
function(rgraph_precompile_headers target)
    if(NOT RGRAPH_SANITIZE)
        return()
    elseif(target STREQUAL rgraph)
        target_precompile_headers(${target} PRIVATE <math.h> <stdlib.h> <string.h>)
    elseif(target STREQUAL rgraphd_base)
        target_precompile_headers(${target} PRIVATE <math.h> <glib.h> <jansson.h>)
    else()
        target_precompile_headers(${target} REUSE_FROM rgraphd_base)
    endif()
endfunction()

# rgraph_add_layer(<target>) adds a static library of all C files below the calling directory.
function(rgraph_add_layer target)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    add_library(${target} STATIC ${sources})
    rgraph_precompile_headers(${target})
endfunction()

# Each layer may include only those listed before it.
add_subdirectory(core)
add_subdirectory(base)
add_subdirectory(formats)
add_subdirectory(table)
add_subdirectory(images)
add_subdirectory(analysis)
add_subdirectory(runtime)
add_subdirectory(store)
add_subdirectory(jobs)
add_subdirectory(web)
add_subdirectory(http)
add_subdirectory(daemon)
add_subdirectory(cli)
