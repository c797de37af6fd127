rgraph_unit_tests(rgraphd_runtime)

foreach(call malloc calloc realloc posix_memalign aligned_alloc)
    target_link_options(test_allocation_failure PRIVATE -Wl,--wrap=${call})
endforeach()
