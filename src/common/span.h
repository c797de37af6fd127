/* Ranges and lists of indices, and their division into tiles. */
#ifndef COMMON_SPAN_H
#define COMMON_SPAN_H

#include <stddef.h>
#include <stdint.h>

typedef struct rg_span {
    size_t first, end;
} rg_span;

/* A list of rows. */
typedef struct rg_rows {
    const uint32_t *rows;
    size_t count;
} rg_rows;

static inline size_t rg_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t rg_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t rg_count_tiles(size_t item_count, size_t tile_size)
{
    return (item_count + tile_size - 1) / tile_size;
}

static inline size_t rg_round_up(size_t value, size_t step)
{
    return rg_count_tiles(value, step) * step;
}

static inline rg_span rg_get_tile_span(size_t item_count, size_t tile_size, size_t tile)
{
    return (rg_span){tile * tile_size, rg_min(item_count, (tile + 1) * tile_size)};
}

#endif
