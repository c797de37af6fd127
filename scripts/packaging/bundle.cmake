# The files that scripts/bundle has fetched. Programs find them at run time (src/base/bundle.h).
set(RGRAPH_BUNDLE ${PROJECT_SOURCE_DIR}/build/bundle CACHE PATH "The output of scripts/bundle")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${RGRAPH_BUNDLE}/files ${PROJECT_BINARY_DIR}/lib/rgraph SYMBOLIC)

# rgraph_use_bundled_header(<source> <header> <macro> <consequence>) compiles <source> with <macro>
# defined and with the directory of <header>, or warns of <consequence> if the header is absent.
function(rgraph_use_bundled_header source header macro consequence)
    file(GLOB path CONFIGURE_DEPENDS ${RGRAPH_BUNDLE}/conda/include/${header})
    if(NOT path)
        message(NOTICE "scripts/bundle has not installed ${header}, so ${consequence}.")
        return()
    endif()
    cmake_path(GET path PARENT_PATH directory)
    set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS ${macro}
                                COMPILE_OPTIONS -isystem${directory})
endfunction()

if(NOT EXISTS ${RGRAPH_BUNDLE}/files/librgraph-arrow.so)
    message(NOTICE "scripts/bundle has not installed Apache Arrow, so Parquet and Arrow files "
                   "will get a 415.")
endif()
