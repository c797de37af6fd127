#include "common/memory.h"
#include "common/sort.h"
#include "core/graph/index_internal.h"
#include "core/search/gram.h"
#include "core/search/pca.h"

#include <stdlib.h>
#include <string.h>

constexpr int TILE_VALUES = 1 << 19;

void rg_index_init(rg_index *index, const rg_source *source, const rgraph_params *params)
{
    *index = (rg_index){.source = source,
                        .params = params,
                        .dictionary = {.rows = source->rows, .cols = source->dims},
                        .partitions.dictionary = &index->dictionary,
                        .sketching = {&index->dictionary, &index->partitions}};
}

void rg_index_clear(rg_index *index)
{
    rg_partitions_clear(&index->partitions);
    rg_dictionary_clear(&index->dictionary);
    free(index->log_lengths);
    free(index->rows);
    free(index->row_to_atom);
    free(index->nodes);
}

static rgraph_status begin_encoding(void *state, size_t)
{
    rg_index *index = state;
    index->log_lengths = rg_allocate(index->count, sizeof *index->log_lengths);
    if (rg_dictionary_init(&index->dictionary, index->count, index->source->dims) ||
        !index->log_lengths)
        return RGRAPH_OUT_OF_MEMORY;
    index->dictionary.gram_allowed =
        rg_estimate_gram_bytes(index->source->rows, index->source->dims) > 0;
    return RGRAPH_OK;
}

static size_t get_rows_per_tile(const rg_index *index)
{
    return rg_count_tiles(TILE_VALUES, index->dictionary.stride);
}

static size_t count_row_tiles(const void *state)
{
    const rg_index *index = state;
    return rg_count_tiles(index->count, get_rows_per_tile(index));
}

static rgraph_status encode_tile(void *state, size_t tile)
{
    rg_index *index = state;
    const rg_source *source = index->source;
    const rg_dictionary *dictionary = &index->dictionary;
    RG_AUTO_FREE void *scratch = rg_allocate(source->scratch_bytes, 1);
    if (!scratch)
        return RGRAPH_OUT_OF_MEMORY;
    rg_span span = rg_get_tile_span(index->count, get_rows_per_tile(index), tile);
    for (size_t atom = span.first; atom < span.end; atom++) {
        float *direction = rg_get_direction(dictionary, atom);
        memset(direction + dictionary->stride - RG_PADDING, 0, RG_PADDING * sizeof *direction);
        index->log_lengths[atom] =
            source->encode(source->context, index->rows[atom], scratch, direction);
    }
    return RGRAPH_OK;
}

static double estimate_encoding_seconds(const void *state)
{
    const rg_dictionary *dictionary = &((const rg_index *)state)->dictionary;
    return (double)dictionary->rows * (2e-7 + 4e-9 * (double)dictionary->cols);
}

const rg_stage rg_encoding_stages[] = {
    {.name = "prepare", .run = begin_encoding},
    {.name = "prepare",
     .run = encode_tile,
     .count_tiles = count_row_tiles,
     .estimate_seconds = estimate_encoding_seconds},
    {},
};

static rgraph_status build_index(rg_index *index, rg_rows nodes)
{
    index->count = nodes.count;
    index->rows = rg_allocate(nodes.count, sizeof(uint32_t));
    index->row_to_atom = rg_allocate(index->source->rows, sizeof(uint32_t));
    if (!index->rows || !index->row_to_atom)
        return RGRAPH_OUT_OF_MEMORY;
    memset(index->row_to_atom, 0xff, index->source->rows * sizeof(uint32_t));
    for (uint32_t atom = 0; atom < nodes.count; atom++)
        index->row_to_atom[index->rows[atom] = nodes.rows[atom]] = atom;

    rg_schedule schedule = {};
    rg_schedule_add(&schedule, rg_encoding_stages, index);
    rg_schedule_add(&schedule, rg_pca_stages, &index->dictionary);
    rg_schedule_add(&schedule, rg_partition_stages, &index->partitions);
    rg_schedule_add(&schedule, rg_sketching_stages, &index->sketching);
    return rg_schedule_run(&schedule);
}

rgraph_status rg_index_create(const rg_source *source, rg_rows nodes, const rgraph_params *params,
                              rg_index **index)
{
    *index = nullptr;
    if (nodes.count == 0)
        return RGRAPH_BAD_ARGUMENT;
    rg_index *created = malloc(sizeof *created);
    if (!created)
        return RGRAPH_OUT_OF_MEMORY;
    rg_index_init(created, source, params);
    rgraph_status status = build_index(created, nodes);
    if (status)
        rg_index_free(created);
    else
        *index = created;
    return status;
}

void rg_index_free(rg_index *index)
{
    if (index)
        rg_index_clear(index);
    free(index);
}

size_t rg_estimate_index_bytes(size_t rows, size_t dims)
{
    return rg_estimate_dictionary_bytes(rows, dims) + rg_estimate_pca_bytes(rows, dims) +
           rg_estimate_partitions_bytes(rows) + rows * (3 * sizeof(uint32_t) + sizeof(double));
}

const rgraph_params *rg_index_get_params(const rg_index *index)
{
    return index->params;
}

size_t rg_index_get_dims(const rg_index *index)
{
    return index->dictionary.cols;
}

size_t rg_index_get_stride(const rg_index *index)
{
    return index->dictionary.stride;
}

rg_rows rg_index_get_nodes(const rg_index *index)
{
    return (rg_rows){index->nodes ? index->nodes : index->rows,
                     rg_get_all_members(&index->partitions).count};
}

const float *rg_index_get_direction(const rg_index *index, size_t row)
{
    return rg_get_direction(&index->dictionary, index->row_to_atom[row]);
}

void rg_index_compute_dots(const rg_index *index, const float *vector, const float *const *others,
                           size_t count, float *out)
{
    index->dictionary.kernels->compute_dots(vector, others, count, index->dictionary.stride, out);
}

void rg_index_map_to_rows(const rg_index *index, rg_code *code)
{
    for (size_t i = 0; i < code->size; i++)
        code->terms[i].row = index->rows[code->terms[i].row];
    rg_sort_terms(code->terms, code->size);
    if (code->nearest != RG_NO_ROW)
        code->nearest = index->rows[code->nearest];
}

/* Sorts the targets by partition, so that similar ones share a panel, as in a detection. */
static rgraph_status represent_batch(const rg_index *index, const atomic_bool *canceled,
                                     const rg_target *targets, size_t count, rg_code *codes)
{
    uint32_t order[RG_MAX_BATCH_SIZE] = {};
    uint64_t partitions[RG_MAX_BATCH_SIZE] = {};
    for (uint32_t i = 0; i < count; i++)
        partitions[order[i] = i] =
            count > RG_MAX_PANEL_WIDTH
                ? rg_find_nearest_partition(&index->partitions, targets[i].direction)
                : 0;
    if (!rg_sort_by_key(order, count, partitions))
        return RGRAPH_OUT_OF_MEMORY;
    rg_target sorted[RG_MAX_BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        sorted[i] = targets[order[i]];
        if (sorted[i].self != RG_NO_ROW)
            sorted[i].self = index->row_to_atom[sorted[i].self];
    }
    rg_problem problem = {&index->partitions, index->params, canceled, .route_count = 0};
    rg_code found[RG_MAX_BATCH_SIZE];
    rgraph_status status = rg_represent_targets(&problem, sorted, count, found);
    for (size_t i = 0; !status && i < count; i++) {
        rg_index_map_to_rows(index, &found[i]);
        codes[order[i]] = found[i];
    }
    return status;
}

rgraph_status rg_index_represent(const rg_index *index, const atomic_bool *canceled,
                                 const rg_target *targets, size_t count, rg_code *codes)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t i = 0; i < count; i++)
        codes[i] = rg_make_empty_code();
    for (size_t first = 0; !status && first < count; first += RG_MAX_BATCH_SIZE)
        status = represent_batch(index, canceled, targets + first,
                                 rg_min(RG_MAX_BATCH_SIZE, count - first), codes + first);
    for (size_t i = 0; status && i < count; i++)
        rg_code_clear(&codes[i]);
    return status;
}
