/* Seeded pseudo-random numbers (SplitMix64), so that every sample is the same on every run. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t rg_next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Item i of a sample of `size` out of `count` items, size <= count: one from each of `size` equal
 * strata, so the sample is strictly increasing. */
static inline size_t rg_sample_item(size_t count, size_t size, size_t i, uint64_t seed)
{
    assert(i < size && size <= count);
    size_t first = i * count / size, end = (i + 1) * count / size;
    uint64_t state = seed << 32 | i;
    return first + rg_next_random(&state) % (end - first);
}

#endif
