/* Radix sorting, in linear time. */
#ifndef COMMON_SORT_H
#define COMMON_SORT_H

#include <stddef.h>
#include <stdint.h>

constexpr int RG_SORT_BYTES_PER_ITEM = 24; /* temporary memory of each sort */

/* Stable sort of `items` by ascending keys[item]. Returns false if out of memory. */
[[nodiscard]] bool rg_sort_by_key(uint32_t *items, size_t count, const uint64_t *keys);

/* The same by descending values[item]. */
[[nodiscard]] bool rg_sort_descending(uint32_t *items, size_t count, const float *values);

/* Orders the rows by descending score, ties by row, and NaN last. Returns false if out of
 * memory. */
[[nodiscard]] bool rg_rank_scores(const double *scores, size_t count, uint32_t *ranking);

/* Whether row `a` comes before row `b` in that ranking. */
bool rg_score_ranks_before(const double *scores, size_t a, size_t b);

/* Returns the 1-based position of `row` in that ranking. */
size_t rg_find_rank(const double *scores, const uint32_t *ranking, size_t count, size_t row);

#endif
