pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

rgraph_add_layer(rgraph)
# The service uses these utilities too, and links them from the library.
file(GLOB common_sources CONFIGURE_DEPENDS ../common/*.c)
target_sources(rgraph PRIVATE ${common_sources})
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    file(GLOB x86_kernels kernels/avx*.c)
    set_source_files_properties(${x86_kernels} PROPERTIES HEADER_FILE_ONLY ON)
endif()
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/rgraph/*.h)
target_sources(rgraph PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
               FILES ${public_headers})
target_include_directories(rgraph PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(rgraph PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
target_link_libraries(rgraph PUBLIC PkgConfig::LAPACKE PkgConfig::OPENBLAS PkgConfig::XXHASH m)
