/* The checksum of all stored data: XXH3, with the widest SIMD instructions that the CPU has. */
#ifndef STORE_BLOBS_CHECKSUM_H
#define STORE_BLOBS_CHECKSUM_H

#include <stdint.h>
#ifdef HAVE_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

static inline uint64_t compute_checksum(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

#endif
