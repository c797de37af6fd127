#ifndef COMMON_VECTORISED_H
#define COMMON_VECTORISED_H

/* Compiles a function for each SIMD width, with dispatch at run time. Disabled under sanitizers,
 * because the ifunc resolver runs before they are initialised. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) &&                \
    !defined(__SANITIZE_THREAD__)
#define RG_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define RG_VECTORISED
#endif

#endif
