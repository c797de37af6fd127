#include "core/search/partitions.h"

#include "common/memory.h"
#include "common/select.h"
#include "core/search/assignment.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int TILE_ROWS = 4096;
constexpr int MIN_SKETCHED_COLS = 32; /* with fewer, pivots are closer than a sketch can resolve */

constexpr int MIN_ROUTED_PARTITIONS = 64;
constexpr int MIN_PARTITIONS_PER_ROUTE = 3;
constexpr int KMEANS_ITERATIONS = 3;
constexpr int SAMPLE_ROWS_PER_PIVOT = 32; /* in each iteration */

static bool is_routed(const rg_partitions *partitions)
{
    return partitions->for_routing && partitions->count >= MIN_ROUTED_PARTITIONS;
}

size_t rg_limit_route_count(const rg_partitions *partitions, size_t route_count)
{
    return is_routed(partitions) && route_count * MIN_PARTITIONS_PER_ROUTE <= partitions->count
               ? route_count
               : 0;
}

size_t rg_estimate_partitions_bytes(size_t rows)
{
    return rows * 5 * sizeof(uint32_t);
}

void rg_partitions_clear(rg_partitions *partitions)
{
    free(partitions->starts);
    free(partitions->members);
    free(partitions->positions);
    free(partitions->position_coherence);
    free(partitions->row_to_partition);
    free(partitions->coherence);
}

/* The remaining candidates for pivots. */
typedef struct candidates {
    size_t count;
    const float **directions;
    float *cosines, *similarity; /* with the last pivot, and a running mean of their squares */
} candidates;

static void remove_candidate(candidates *c, size_t i)
{
    c->count--;
    c->directions[i] = c->directions[c->count];
    c->similarity[i] = c->similarity[c->count];
}

/* Each next pivot is the candidate nearest to the last few, so that partitions that are adjacent in
 * memory, and in a batch, are similar. Candidates within min_chord of a pivot are removed. */
static void order_pivots(rg_partitions *partitions, candidates *c)
{
    const float decay = 0.75F;
    const rg_dictionary *dictionary = partitions->dictionary;
    double max_cosine =
        partitions->min_chord > 0 ? rg_chord_to_cosine(partitions->min_chord) : INFINITY;
    for (size_t next = 0; c->count;
         next = c->count ? cblas_isamax((int)c->count, c->similarity, 1) : 0) {
        float *pivot = rg_get_pivot(partitions, partitions->count++);
        memcpy(pivot, c->directions[next], dictionary->stride * sizeof *pivot);
        remove_candidate(c, next);
        dictionary->kernels->compute_dots(pivot, c->directions, c->count, dictionary->stride,
                                          c->cosines);
        for (size_t i = c->count; i-- > 0;) {
            c->similarity[i] = decay * c->similarity[i] + c->cosines[i] * c->cosines[i];
            if (fabsf(c->cosines[i]) > max_cosine)
                remove_candidate(c, i);
        }
    }
}

static bool select_pivots(rg_partitions *partitions, size_t count)
{
    RG_AUTO_FREE const float **directions = (const float **)rg_allocate(count, sizeof *directions);
    RG_AUTO_FREE float *cosines = rg_allocate(count, sizeof *cosines);
    RG_AUTO_FREE float *similarity = rg_allocate_zeros(count, sizeof *similarity);
    if (!directions || !cosines || !similarity)
        return false;
    for (uint32_t row = 0; row < count; row++)
        directions[row] = rg_get_direction(partitions->dictionary, row);
    order_pivots(partitions, &(candidates){count, directions, cosines, similarity});
    return true;
}

static rgraph_status choose_pivots(void *state, size_t)
{
    rg_partitions *partitions = state;
    size_t rows = partitions->dictionary->rows, max_pivots = rg_get_max_pivots(rows);
    partitions->starts = rg_allocate_zeros(max_pivots + 2, sizeof(uint32_t));
    partitions->members = rg_allocate(rows, sizeof(uint32_t));
    partitions->row_to_partition = rg_allocate(rows, sizeof(uint32_t));
    partitions->coherence = rg_allocate(rows, sizeof(float));
    if (!partitions->starts || !partitions->members || !partitions->row_to_partition ||
        !partitions->coherence)
        return RGRAPH_OUT_OF_MEMORY;
    return rg_dictionary_fit_quantizer(partitions->dictionary) &&
                   select_pivots(partitions, max_pivots)
               ? RGRAPH_OK
               : RGRAPH_OUT_OF_MEMORY;
}

static size_t count_row_tiles(const void *state)
{
    const rg_partitions *partitions = state;
    return rg_count_tiles(partitions->dictionary->rows, TILE_ROWS);
}

/* Assigns the rows of one tile of `rows` to their nearest pivots. */
static rgraph_status assign_span(rg_partitions *partitions, rg_span rows, size_t tile)
{
    rg_span span = rg_get_tile_span(rows.end - rows.first, TILE_ROWS, tile);
    span = (rg_span){rows.first + span.first, rows.first + span.end};
    return is_routed(partitions) && rg_dictionary_can_prefilter(partitions->dictionary) &&
                   partitions->dictionary->cols >= MIN_SKETCHED_COLS
               ? rg_assign_by_sketches(partitions, span)
               : rg_assign_exactly(partitions, span);
}

static rgraph_status assign_rows(void *state, size_t tile)
{
    rg_partitions *partitions = state;
    return assign_span(partitions, (rg_span){0, partitions->dictionary->rows}, tile);
}

/* Each iteration of k-means has its own sample, which holds none of the initial pivots. */
static rg_span get_kmeans_sample(const rg_partitions *partitions)
{
    size_t size = is_routed(partitions) ? SAMPLE_ROWS_PER_PIVOT * partitions->count : 0;
    return (rg_span){(partitions->iteration + 1) * size, (partitions->iteration + 2) * size};
}

static size_t count_sample_tiles(const void *state)
{
    rg_span sample = get_kmeans_sample(state);
    return rg_count_tiles(sample.end - sample.first, TILE_ROWS);
}

static rgraph_status assign_sample(void *state, size_t tile)
{
    return assign_span(state, get_kmeans_sample(state), tile);
}

static size_t count_update_tiles(const void *state)
{
    return is_routed(state) ? rg_count_partition_tiles(state) : 0;
}

/* Adds each sampled member to its pivot, with the sign that aligns them, and normalises the sum. */
static rgraph_status update_pivots(void *state, size_t tile)
{
    rg_partitions *partitions = state;
    const rg_dictionary *dictionary = partitions->dictionary;
    rg_span sample = get_kmeans_sample(partitions);
    rg_span span = rg_get_tile_span(partitions->count, RG_TILE_PARTITIONS, tile);
    for (size_t row = sample.first; row < sample.end; row++) {
        size_t p = partitions->row_to_partition[row];
        if (p < span.first || p >= span.end)
            continue;
        float *pivot = rg_get_pivot(partitions, p);
        dictionary->kernels->add_scaled(pivot,
                                        copysignf(1, rg_dictionary_dot(dictionary, pivot, row)),
                                        rg_get_direction(dictionary, row), dictionary->stride);
    }
    for (size_t p = span.first; p < span.end; p++)
        rg_normalise_direction(dictionary, rg_get_pivot(partitions, p));
    return RGRAPH_OK;
}

static bool continue_kmeans(void *state)
{
    return ++((rg_partitions *)state)->iteration < KMEANS_ITERATIONS;
}

static double estimate_assignment_seconds(const void *state)
{
    const rg_dictionary *dictionary = ((const rg_partitions *)state)->dictionary;
    return 1.2e-11 * (double)dictionary->rows * (double)rg_get_max_pivots(dictionary->rows) *
           (double)(dictionary->cols + RG_PADDING);
}

/* A counting sort. Partition p is counted in starts[p + 2] and filled through starts[p + 1], which
 * leaves the final offsets in `starts`. */
static rgraph_status list_members(void *state, size_t)
{
    rg_partitions *partitions = state;
    uint32_t *starts = partitions->starts;
    for (size_t row = 0; row < partitions->dictionary->rows; row++)
        starts[partitions->row_to_partition[row] + 2]++;
    for (size_t p = 0; p < partitions->count; p++)
        starts[p + 2] += starts[p + 1];
    for (uint32_t row = 0; row < partitions->dictionary->rows; row++)
        partitions->members[starts[partitions->row_to_partition[row] + 1]++] = row;
    return RGRAPH_OK;
}

uint32_t rg_find_nearest_partition(const rg_partitions *partitions, const float *vector)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    rg_ranked nearest = rg_make_ranked(0, 0);
    for (size_t first = 0; first < partitions->count; first += RG_TILE_PARTITIONS) {
        size_t count = rg_min(RG_TILE_PARTITIONS, partitions->count - first);
        const float *pivots[RG_TILE_PARTITIONS];
        float cosines[RG_TILE_PARTITIONS];
        for (size_t i = 0; i < count; i++)
            pivots[i] = rg_get_pivot(partitions, first + i);
        dictionary->kernels->compute_dots(vector, pivots, count, dictionary->stride, cosines);
        for (size_t i = 0; i < count; i++) {
            rg_ranked pivot = rg_make_ranked(fabsf(cosines[i]), (uint32_t)(first + i));
            nearest = pivot > nearest ? pivot : nearest;
        }
    }
    return rg_ranked_get_item(nearest);
}

void rg_partitions_retain_nodes(rg_partitions *partitions, const uint32_t *node_of)
{
    uint32_t kept_count = 0;
    for (size_t p = 0, next = 0; p < partitions->count; partitions->starts[++p] = kept_count)
        for (; next < partitions->starts[p + 1]; next++) {
            uint32_t row = partitions->members[kept_count] = partitions->members[next];
            if (partitions->positions)
                partitions->positions[kept_count] = partitions->positions[next];
            kept_count += node_of[row] == row;
        }
}

static const rg_stage kmeans_stages[] = {
    {.name = "prepare", .run = assign_sample, .count_tiles = count_sample_tiles},
    {.name = "prepare", .run = update_pivots, .count_tiles = count_update_tiles},
    {},
};

const rg_stage rg_partition_stages[] = {
    {.name = "prepare", .run = choose_pivots},
    {.name = "prepare", .stages = kmeans_stages, .should_repeat = continue_kmeans},
    {.name = "prepare",
     .run = assign_rows,
     .count_tiles = count_row_tiles,
     .estimate_seconds = estimate_assignment_seconds},
    {.name = "prepare", .run = list_members},
    {},
};

size_t rg_count_partition_tiles(const rg_partitions *partitions)
{
    return rg_count_tiles(partitions->count, RG_TILE_PARTITIONS);
}
