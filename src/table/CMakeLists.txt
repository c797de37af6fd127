rgraph_add_layer(rgraphd_table)
target_link_libraries(rgraphd_table PUBLIC rgraphd_formats)
target_compile_options(rgraphd_table PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
