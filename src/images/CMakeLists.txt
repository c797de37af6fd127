pkg_check_modules(IMAGES REQUIRED IMPORTED_TARGET libjpeg spng libwebp libtiff-4 libgif stb
                  libexif libxxhash)

rgraph_add_layer(rgraphd_images)
target_link_libraries(rgraphd_images PUBLIC rgraphd_table PRIVATE PkgConfig::IMAGES)
target_compile_options(rgraphd_images PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
rgraph_use_bundled_header(network.c onnxruntime/core/session/onnxruntime_c_api.h HAS_ONNX_RUNTIME
                          "photographs will be compared by their pixels")
