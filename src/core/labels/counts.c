#include "core/labels/counts.h"

#include "common/memory.h"
#include "common/sort.h"

#include <stdlib.h>

uint32_t *rg_argsort_keys(const uint64_t *keys, size_t size)
{
    uint32_t *indices = rg_allocate(size, sizeof *indices);
    for (size_t i = 0; indices && i < size; i++)
        indices[i] = i;
    if (indices && rg_sort_by_key(indices, size, keys))
        return indices;
    free(indices);
    return nullptr;
}

bool rg_counts_init(rg_counts *counts, size_t groups, const uint64_t *pairs, size_t size)
{
    counts->start = rg_allocate_zeros(groups + 1, sizeof *counts->start);
    counts->entries = rg_allocate(size, sizeof *counts->entries);
    if (!counts->start || !counts->entries)
        return false;
    RG_AUTO_FREE uint32_t *indices = rg_argsort_keys(pairs, size);
    if (!indices)
        return false;
    for (size_t i = 0, end = 0; i < size; i++) {
        uint64_t pair = pairs[indices[i]];
        if (i == 0 || pair != pairs[indices[i - 1]]) {
            counts->entries[end++] = (rg_count){(int32_t)(uint32_t)pair, 0};
            counts->start[(pair >> 32) + 1]++;
        }
        counts->entries[end - 1].count++;
    }
    for (size_t group = 0; group < groups; group++)
        counts->start[group + 1] += counts->start[group];
    return true;
}

void rg_counts_clear(rg_counts *counts)
{
    free(counts->start);
    free(counts->entries);
    *counts = (rg_counts){};
}

static int compare_labels(const void *label, const void *entry)
{
    return *(const int32_t *)label - ((const rg_count *)entry)->label;
}

const rg_count *rg_counts_find(const rg_counts *counts, size_t group, int32_t label)
{
    return bsearch(&label, counts->entries + counts->start[group],
                   counts->start[group + 1] - counts->start[group], sizeof *counts->entries,
                   compare_labels);
}

int32_t rg_find_modal_label(const rg_counts *counts, size_t group)
{
    rg_count best = {RGRAPH_NONE, 0};
    for (uint32_t i = counts->start[group]; i < counts->start[group + 1]; i++) {
        if (counts->entries[i].count > best.count)
            best = counts->entries[i];
        else if (counts->entries[i].count == best.count)
            best.label = RGRAPH_NONE;
    }
    return best.label;
}
