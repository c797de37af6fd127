cmake_minimum_required(VERSION 4.4)
project(rgraph VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Outlier detection by sparse self-representation and a random walk")

set(min_version_GNU 16)
set(min_version_Clang 22)
if(NOT DEFINED min_version_${CMAKE_C_COMPILER_ID}
   OR CMAKE_C_COMPILER_VERSION VERSION_LESS min_version_${CMAKE_C_COMPILER_ID})
    message(FATAL_ERROR
        "rgraph requires GCC ${min_version_GNU} or later, or clang ${min_version_Clang} or later, "
        "but ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. "
        "Set CC to a supported compiler and configure again with --fresh.")
endif()

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Otherwise CMake gives a binary that it will install a build RPATH padded with ":", and the dynamic
# loader reads the empty entry as the working directory. CMAKE_INSTALL_RPATH, empty by default, now
# applies to both the build tree and the installation.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

option(RGRAPH_TESTS "Build the unit tests" OFF)
option(RGRAPH_FUZZ "Build the libFuzzer targets, which requires clang" OFF)
set(RGRAPH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(RGRAPH_FUZZ)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
        message(FATAL_ERROR "RGRAPH_FUZZ requires clang, got ${CMAKE_C_COMPILER_ID}. "
                            "Use `cmake --preset asan`.")
    endif()
    set(RGRAPH_SANITIZE fuzzer-no-link,address,undefined)
    set(ignorelist ${PROJECT_SOURCE_DIR}/tests/support/sanitizer_ignorelist.txt)
    add_compile_options(-fsanitize-ignorelist=${ignorelist}
                        -fsanitize-coverage-ignorelist=${ignorelist})
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(RGRAPH_SANITIZE)
    add_compile_options(-fsanitize=${RGRAPH_SANITIZE} -fno-sanitize-recover=all -g1)
    # Some targets need these, and all that share a precompiled header must have the same.
    add_compile_options(-pthread -fopenmp-simd -fno-math-errno -fno-trapping-math)
    # Instrumented loops cannot be vectorised, and clang would warn about each one.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
    # GLib's interfaces need casts such as (GDestroyNotify), which this check would report.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>)
    add_link_options(-fsanitize=${RGRAPH_SANITIZE})
else()
    add_compile_options(-fstack-protector-strong
                        "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
    add_link_options(LINKER:-z,relro,-z,now)
    # The target system's libgcc_s can be older than the compiler's, so the support routines, such
    # as the _Float16 conversions, are linked statically.
    add_link_options(-static-libgcc)
endif()

find_package(PkgConfig REQUIRED)
include(scripts/packaging/bundle.cmake)
add_subdirectory(src)
add_subdirectory(scripts/packaging)

enable_testing()
if(RGRAPH_TESTS)
    add_subdirectory(tests/unit)
endif()
if(RGRAPH_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
