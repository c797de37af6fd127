rgraph_unit_tests(rgraphd_base)

foreach(call openblas_get_corename openblas_get_parallel openblas_get_num_threads
        execv)
    target_link_options(test_blas PRIVATE -Wl,--wrap=${call})
endforeach()
