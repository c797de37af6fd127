# One libFuzzer target for each parser. The tests are short runs on generated seeds; for a long one:
#   build/asan/fuzz_csv -max_total_time=600 -max_len=2048 build/asan/tests/fuzz/seeds/csv
set(RGRAPH_FUZZ_RUNS 1000 CACHE STRING "The number of inputs in each fuzzer's test")
set(RGRAPH_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH
    "A Python interpreter with the packages of tests/requirements.txt, to generate the seeds")
set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz_seeds COMMAND ${RGRAPH_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds})
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)

add_library(fuzz_harness STATIC harness.c)
target_link_libraries(fuzz_harness PUBLIC rgraphd_analysis m)

foreach(parser csv json npy form archive columnar workbook table)
    add_executable(fuzz_${parser} fuzz_${parser}.c)
    rgraph_precompile_headers(fuzz_${parser})
    target_link_libraries(fuzz_${parser} PRIVATE fuzz_harness)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${parser}
             COMMAND fuzz_${parser} -seed=1 -runs=${RGRAPH_FUZZ_RUNS} -max_len=4352
                     ${seeds}/${parser})
    set_tests_properties(fuzz_${parser} PROPERTIES
                         FIXTURES_REQUIRED seeds ENVIRONMENT G_SLICE=always-malloc)
endforeach()

# fuzz_model generates its own seeds.
add_executable(fuzz_model fuzz_model.c)
target_link_libraries(fuzz_model PRIVATE rgraphd_analysis)
target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
add_test(NAME fuzz_model
         COMMAND fuzz_model -seed=1 -runs=${RGRAPH_FUZZ_RUNS} -max_len=64 -len_control=0)
set_tests_properties(fuzz_model PROPERTIES ENVIRONMENT G_SLICE=always-malloc)
