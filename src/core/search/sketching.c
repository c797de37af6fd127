#include "core/search/sketching.h"

#include "common/memory.h"
#include "common/sort.h"
#include "core/search/pca.h"

#include <string.h>

constexpr int BLOCK_ROWS = 64;
constexpr int TILE_VALUES = 1 << 19;

static size_t count_sort_tiles(const void *state)
{
    return rg_count_partition_tiles(((const rg_sketching *)state)->partitions);
}

static rgraph_status sort_members(void *state, size_t tile)
{
    rg_partitions *partitions = ((rg_sketching *)state)->partitions;
    rg_span span = rg_get_tile_span(partitions->count, RG_TILE_PARTITIONS, tile);
    for (size_t p = span.first; p < span.end; p++)
        if (!rg_sort_descending(partitions->members + partitions->starts[p],
                                rg_get_members(partitions, p).count, partitions->coherence))
            return RGRAPH_OUT_OF_MEMORY;
    return RGRAPH_OK;
}

static size_t count_positions(const rg_partitions *partitions)
{
    return partitions->count + rg_get_all_members(partitions).count;
}

static rgraph_status assign_positions(void *state, size_t)
{
    rg_dictionary *dictionary = ((rg_sketching *)state)->dictionary;
    rg_partitions *partitions = ((rg_sketching *)state)->partitions;
    rg_rows members = rg_get_all_members(partitions);
    size_t positions = count_positions(partitions);
    partitions->positions = rg_allocate(members.count, sizeof(uint32_t));
    dictionary->position_to_row = rg_allocate(positions, sizeof(uint32_t));
    dictionary->row_to_position = rg_allocate(dictionary->rows, sizeof(uint32_t));
    partitions->position_coherence = rg_allocate(positions, sizeof(float));
    if (!partitions->positions || !dictionary->row_to_position || !partitions->position_coherence ||
        !dictionary->position_to_row)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t p = 0; p < partitions->count; p++)
        dictionary->position_to_row[p] = rg_get_pivot_row(partitions, p);
    memset(dictionary->row_to_position, 0xff, dictionary->rows * sizeof(uint32_t));
    for (size_t i = 0; i < members.count; i++) {
        uint32_t row = members.rows[i], position = (uint32_t)(partitions->count + i);
        dictionary->position_to_row[position] = row;
        dictionary->row_to_position[row] = partitions->positions[i] = position;
        partitions->position_coherence[position] = partitions->coherence[row];
    }
    if (!rg_dictionary_can_prefilter(dictionary))
        return RGRAPH_OK;
    bool allocated =
        rg_sketches_init(&dictionary->sketches, positions, dictionary->cols) &&
        (!dictionary->projections.length ||
         rg_sketches_init(&dictionary->projections, positions, dictionary->projections.length));
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static size_t get_positions_per_tile(const rg_dictionary *dictionary)
{
    return rg_round_up(rg_count_tiles(TILE_VALUES, dictionary->stride), BLOCK_ROWS);
}

static size_t count_sketch_tiles(const void *state)
{
    const rg_sketching *s = state;
    size_t positions = s->dictionary->sketches.levels ? count_positions(s->partitions) : 0;
    return rg_count_tiles(positions, get_positions_per_tile(s->dictionary));
}

static void sketch_projections(rg_dictionary *dictionary, rg_span positions, float *directions,
                               float *projections)
{
    rg_sketches *sketches = &dictionary->projections;
    for (size_t position = positions.first; position < positions.end; position++)
        memcpy(directions + (position - positions.first) * dictionary->stride,
               rg_get_direction(dictionary, dictionary->position_to_row[position]),
               dictionary->stride * sizeof(float));
    rg_project_vectors(dictionary, directions, positions.end - positions.first, projections);
    for (size_t position = positions.first; position < positions.end; position++)
        sketches->quantizations[position] = rg_sketch_projection(
            dictionary, projections + (position - positions.first) * sketches->length,
            dictionary->kernels->row_range, sketches->levels + position * sketches->stride);
}

static rgraph_status sketch_tile(void *state, size_t tile)
{
    const rg_sketching *s = state;
    rg_dictionary *dictionary = s->dictionary;
    size_t rank = dictionary->projections.length;
    RG_AUTO_FREE float *buffer =
        rg_allocate(rank ? BLOCK_ROWS : 2, dictionary->stride * sizeof *buffer);
    RG_AUTO_FREE float *projections = rg_allocate(BLOCK_ROWS * rank, sizeof *projections);
    if (!buffer || !projections)
        return RGRAPH_OUT_OF_MEMORY;
    rg_span span =
        rg_get_tile_span(count_positions(s->partitions), get_positions_per_tile(dictionary), tile);
    for (size_t first = span.first; first < span.end; first += BLOCK_ROWS) {
        rg_span block = {first, rg_min(first + BLOCK_ROWS, span.end)};
        if (rank)
            sketch_projections(dictionary, block, buffer, projections);
        for (size_t position = block.first; position < block.end; position++)
            rg_sketch_row(dictionary,
                          rg_get_direction(dictionary, dictionary->position_to_row[position]),
                          buffer, &dictionary->sketches, position);
    }
    return RGRAPH_OK;
}

static double estimate_sketch_seconds(const void *state)
{
    const rg_dictionary *dictionary = ((const rg_sketching *)state)->dictionary;
    return (double)dictionary->rows * (1e-7 + 2e-9 * (double)dictionary->cols);
}

const rg_stage rg_sketching_stages[] = {
    {.name = "prepare", .run = sort_members, .count_tiles = count_sort_tiles},
    {.name = "prepare", .run = assign_positions},
    {.name = "prepare",
     .run = sketch_tile,
     .count_tiles = count_sketch_tiles,
     .estimate_seconds = estimate_sketch_seconds},
    {},
};
