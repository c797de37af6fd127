/* A sparse table of counts: how often each class occurs in each group. */
#ifndef CORE_LABELS_COUNTS_H
#define CORE_LABELS_COUNTS_H

#include <rgraph/rgraph.h>

typedef struct rg_count {
    int32_t label;
    uint32_t count;
} rg_count;

/* Group g has entries[start[g]] up to entries[start[g + 1]], in ascending order of label. */
typedef struct rg_counts {
    uint32_t *start;
    rg_count *entries;
} rg_counts;

static inline uint64_t rg_pack_pair(uint32_t group, uint32_t label)
{
    return (uint64_t)group << 32 | label;
}

/* Counts `size` values from rg_pack_pair(). Returns false if allocation fails. */
[[nodiscard]] bool rg_counts_init(rg_counts *counts, size_t groups, const uint64_t *pairs,
                                  size_t size);
void rg_counts_clear(rg_counts *counts);

/* nullptr if the group has no such label. */
const rg_count *rg_counts_find(const rg_counts *counts, size_t group, int32_t label);

/* RGRAPH_NONE for a tie, or for an empty group. */
int32_t rg_find_modal_label(const rg_counts *counts, size_t group);

/* Returns the indices that sort `keys` in ascending order, or nullptr if allocation fails. The
 * caller frees them. */
[[nodiscard]] uint32_t *rg_argsort_keys(const uint64_t *keys, size_t size);

#endif
