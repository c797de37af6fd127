pkg_check_modules(GIO REQUIRED IMPORTED_TARGET GLOBAL gio-2.0)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

rgraph_add_layer(rgraphd_formats)
target_link_libraries(rgraphd_formats PUBLIC rgraphd_base
                      PRIVATE PkgConfig::GIO PkgConfig::ARCHIVE PkgConfig::EXPAT)
# Without contraction, a number is read the same with and without FMA instructions.
target_compile_options(rgraphd_formats PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math
                       -ffp-contract=off)
