/* Union-find over rows, with path halving. The lowest row of a set is its root. */
#ifndef COMMON_UNION_FIND_H
#define COMMON_UNION_FIND_H

#include <stddef.h>
#include <stdint.h>

static inline void rg_init_sets(uint32_t *parents, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        parents[row] = (uint32_t)row;
}

static inline uint32_t rg_find_set(uint32_t *parents, uint32_t row)
{
    for (; parents[row] != row; row = parents[row])
        parents[row] = parents[parents[row]];
    return row;
}

static inline void rg_union_sets(uint32_t *parents, uint32_t first, uint32_t second)
{
    uint32_t a = rg_find_set(parents, first), b = rg_find_set(parents, second);
    parents[a > b ? a : b] = a > b ? b : a;
}

#endif
