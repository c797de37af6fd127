#include "core/search/scope.h"

#include "common/memory.h"
#include "common/sort.h"

#include <stdlib.h>

constexpr int MAX_SAMPLE_SIZE = 16; /* queries that represent the batch */
constexpr int NEAR_PARTITION_DIVISOR =
    8; /* shortlists converge in the nearest 1/8 of the partitions */

static void measure_pivots(const rg_partitions *partitions, const float *const *queries,
                           size_t count, float *similarity)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    size_t sample_size = rg_min(count, MAX_SAMPLE_SIZE);
    const float *sample[MAX_SAMPLE_SIZE];
    float cosines[MAX_SAMPLE_SIZE];
    for (size_t i = 0; i < sample_size; i++)
        sample[i] = queries[i * count / sample_size];
    for (size_t p = 0; p < partitions->count; p++) {
        dictionary->kernels->compute_dots(rg_get_pivot(partitions, p), sample, sample_size,
                                          dictionary->stride, cosines);
        float largest = 0;
        for (size_t i = 0; i < sample_size; i++)
            largest = fabsf(cosines[i]) > largest ? fabsf(cosines[i]) : largest;
        similarity[p] = largest;
    }
}

/* Sorts the far partitions in memory order, for sequential reads. Overwrites `similarity`. */
static void order_far_partitions(rg_scope *scope, float *similarity)
{
    size_t count = scope->partitions->count;
    size_t near_count = rg_min(count, RG_PREFILTER_ROWS / 2 + count / NEAR_PARTITION_DIVISOR);
    for (size_t visit = near_count; visit < count; visit++)
        similarity[scope->visits[visit]] = -1;
    for (uint32_t p = 0, visit = near_count; visit < count; p++)
        if (similarity[p] < 0)
            scope->visits[visit++] = p;
}

rgraph_status rg_scope_init(rg_scope *scope, const rg_partitions *partitions,
                            const atomic_bool *canceled, const float *const *queries, size_t count,
                            size_t route_count)
{
    *scope = (rg_scope){partitions->dictionary, partitions, canceled,
                        rg_allocate(partitions->count, sizeof(uint32_t)), route_count};
    RG_AUTO_FREE float *similarity = rg_allocate(partitions->count, sizeof *similarity);
    if (!scope->visits || !similarity)
        return RGRAPH_OUT_OF_MEMORY;
    measure_pivots(partitions, queries, count, similarity);
    for (uint32_t p = 0; p < partitions->count; p++)
        scope->visits[p] = p;
    if (!rg_sort_descending(scope->visits, partitions->count, similarity))
        return RGRAPH_OUT_OF_MEMORY;
    order_far_partitions(scope, similarity);
    return RGRAPH_OK;
}

void rg_scope_clear(rg_scope *scope)
{
    free(scope->visits);
}
