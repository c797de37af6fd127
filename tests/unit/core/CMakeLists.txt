add_library(core_samples STATIC samples.c)
target_include_directories(core_samples PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(core_samples PUBLIC rgraph PkgConfig::CMOCKA)
rgraph_unit_tests(core_samples)
