/* The partitions that a batch of similar queries searches, and the order of its visits. */
#ifndef CORE_SEARCH_SCOPE_H
#define CORE_SEARCH_SCOPE_H

#include "core/search/partitions.h"

#include <math.h>

typedef struct rg_scope {
    const rg_dictionary *dictionary;
    const rg_partitions *partitions;
    const atomic_bool *canceled; /* may be nullptr */
    uint32_t *visits;            /* partitions, the nearest to the queries first */
    size_t route_count;          /* each query visits only this many partitions; 0 for all */
} rg_scope;

/* `queries` are unit vectors of `stride` floats. `scope` must be cleared even after a failure. */
rgraph_status rg_scope_init(rg_scope *scope, const rg_partitions *partitions,
                            const atomic_bool *canceled, const float *const *queries, size_t count,
                            size_t route_count);
void rg_scope_clear(rg_scope *scope);

/* The fraction of a bound's margin for quantization errors that a search keeps. The whole margin
 * assumes an error that is parallel to the other vector. An approximate search allows for three
 * standard deviations of one with a random direction. */
static inline float rg_get_margin(const rg_dictionary *dictionary, bool is_approximate)
{
    return is_approximate ? fminf(1, 3 / sqrtf((float)dictionary->cols)) : 1;
}

/* If a query is at an angle of at least phi from a pivot, atoms within theta of the query are at
 * least phi - theta from the pivot. Given pivot_cosine = cos(phi) and threshold = cos(theta),
 * returns cos(phi - theta). Members that are more coherent with the pivot can be skipped. */
static inline float rg_compute_cone_limit(float pivot_cosine, float threshold)
{
    const float rounding_error = 1e-5F; /* of a float cosine */
    float a = pivot_cosine + rounding_error, b = threshold - rounding_error;
    a = a < b ? a : b;
    return a * b + sqrtf(fabsf((1 - a * a) * (1 - b * b))) + rounding_error;
}

/* Whether any of `positions`, consecutive members of one partition, has a coherence of at most
 * `limit` with the pivot. */
static inline bool rg_has_member_outside_cone(const rg_partitions *partitions, rg_rows positions,
                                              float limit)
{
    return limit >= 1 ||
           partitions->position_coherence[positions.rows[positions.count - 1]] <= limit;
}

#endif
