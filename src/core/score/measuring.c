/* Runs a result's measures over its rows. The raw values stay in `evidence` until normalization. */
#include "core/score/scoring.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_TILE_BLOCKS = 32;
constexpr int MIN_TILE_COUNT = 16; /* unless there are fewer blocks */

static bool uses_cell_measure(const rgraph_result *result, size_t kind)
{
    return rg_uses_measure(result, kind) && rg_measures[kind].measure_cells;
}

static size_t count_cell_measures(const rgraph_result *result)
{
    size_t count = 0;
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        count += uses_cell_measure(result, kind);
    return count;
}

static size_t get_block_row_count(const rg_scoring *s)
{
    return rg_get_block_row_count(rg_get_reference(s->result)->encoder.shape.dims);
}

static size_t get_tile_row_count(const rg_scoring *s, size_t rows)
{
    return get_block_row_count(s) *
           rg_min(rg_count_tiles(rows, MIN_TILE_COUNT * get_block_row_count(s)), MAX_TILE_BLOCKS);
}

static size_t count_cell_tiles(const void *state)
{
    const rg_scoring *s = state;
    size_t rows = s->result->scored;
    return count_cell_measures(s->result) ? rg_count_tiles(rows, get_tile_row_count(s, rows)) : 0;
}

/* Tiles follow the key order, so that even rounding is independent of the input's row order. */
static rg_rows get_tile_rows(const rg_scoring *s, size_t tile)
{
    rg_span span =
        rg_get_tile_span(s->result->scored, get_tile_row_count(s, s->result->scored), tile);
    return (rg_rows){s->fit->preparation.order + span.first, span.end - span.first};
}

static double estimate_cell_seconds(const void *state)
{
    const rg_scoring *s = state;
    const rgraph_matrix *matrix = &s->fit->preparation.table->matrix;
    double seconds_per_value =
        matrix->cols < rg_get_parameters(s->result)->min_vector_columns ? 3e-7 : 1.5e-8;
    return s->result->params.method == RGRAPH_METHOD_AUTO
               ? seconds_per_value * matrix->rows * matrix->cols
               : 0;
}

static void scatter_measures(float *evidence, rg_rows rows, const void *measures)
{
    for (size_t i = 0; i < rows.count; i++)
        memcpy(&evidence[rows.rows[i]], (const char *)measures + i * sizeof(float), sizeof(float));
}

static rgraph_status measure_block(const rg_scoring *s, rg_block *block, rg_rows rows)
{
    rg_block_read(block, &s->fit->preparation.table->matrix, rows, s->fit->preparation.keys);
    rgraph_status status = rg_check_canceled(s->canceled);
    for (size_t kind = 0; !status && kind < RGRAPH_EVIDENCE_COUNT; kind++) {
        float measures[RG_MAX_BLOCK_ROWS];
        if (uses_cell_measure(s->result, kind) &&
            !(status = rg_measures[kind].measure_cells(block, measures)))
            scatter_measures(s->result->evidence[kind], rows, measures);
    }
    return status;
}

static rgraph_status measure_cell_tile(void *state, size_t tile)
{
    const rg_scoring *s = state;
    rg_rows rows = get_tile_rows(s, tile);
    size_t block_row_count = rg_min(get_block_row_count(s), rows.count);
    rg_block block;
    rgraph_status status = rg_block_init(&block, rg_get_reference(s->result), block_row_count);
    for (size_t first = 0; !status && first < rows.count; first += block_row_count)
        status = measure_block(
            s, &block, (rg_rows){rows.rows + first, rg_min(block_row_count, rows.count - first)});
    rg_block_clear(&block);
    return status;
}

/* An exported tile holds the index of its first row, and then each measure of its rows. */
static size_t get_tile_byte_count(const rg_scoring *s, rg_rows rows)
{
    return sizeof *rows.rows + count_cell_measures(s->result) * rows.count * sizeof(float);
}

static rgraph_status export_cell_tile(const void *state, size_t tile, void **bytes, size_t *size)
{
    const rg_scoring *s = state;
    rg_rows rows = get_tile_rows(s, tile);
    *size = get_tile_byte_count(s, rows);
    char *next = *bytes = malloc(*size);
    if (!next)
        return RGRAPH_OUT_OF_MEMORY;
    next = mempcpy(next, rows.rows, sizeof *rows.rows);
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        for (size_t i = 0; uses_cell_measure(s->result, kind) && i < rows.count; i++)
            next = mempcpy(next, &s->result->evidence[kind][rows.rows[i]], sizeof(float));
    return RGRAPH_OK;
}

static rgraph_status import_cell_tile(void *state, size_t tile, const void *bytes, size_t size)
{
    const rg_scoring *s = state;
    rg_rows rows = get_tile_rows(s, tile);
    if (size != get_tile_byte_count(s, rows) || memcmp(bytes, rows.rows, sizeof *rows.rows) != 0)
        return RGRAPH_BAD_BYTES;
    const char *next = (const char *)bytes + sizeof *rows.rows;
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++) {
        if (uses_cell_measure(s->result, kind)) {
            scatter_measures(s->result->evidence[kind], rows, next);
            next += rows.count * sizeof(float);
        }
    }
    return RGRAPH_OK;
}

const rg_stage rg_cell_measure_stage = {
    .name = "scoring",
    .run = measure_cell_tile,
    .count_tiles = count_cell_tiles,
    .estimate_seconds = estimate_cell_seconds,
    .export_tile = export_cell_tile,
    .import_tile = import_cell_tile,
};

static size_t count_graph_tiles(const void *state)
{
    const rg_scoring *s = state;
    size_t nodes = rg_index_get_nodes(*s->index).count;
    return rg_count_tiles(nodes, get_tile_row_count(s, nodes));
}

static rgraph_status measure_nodes(const rg_scoring *s, const uint32_t *nodes, size_t count)
{
    rgraph_result *result = s->result;
    rg_graph_features graph = {rg_get_parameters(result), *s->index, result->walk_mass, s->canceled,
                               .count = count};
    for (size_t i = 0; i < count; i++) {
        graph.rows[i] = rg_get_graph_row(result, nodes[i]);
        graph.rows[i].target = (rg_target){rg_index_get_direction(*s->index, nodes[i]), nodes[i]};
        graph.rows[i].objective = (*s->objective)[nodes[i]];
    }
    rgraph_status status = rg_check_canceled(s->canceled);
    for (size_t kind = 0; !status && kind < RGRAPH_EVIDENCE_COUNT; kind++) {
        if (!rg_uses_measure(result, kind) || !rg_measures[kind].measure_graph)
            continue;
        float measures[RG_MAX_BLOCK_ROWS];
        status = rg_measures[kind].measure_graph(&graph, measures);
        if (!status)
            scatter_measures(result->evidence[kind], (rg_rows){nodes, count}, measures);
    }
    return status;
}

static rgraph_status measure_graph_tile(void *state, size_t tile)
{
    const rg_scoring *s = state;
    rg_rows nodes = rg_index_get_nodes(*s->index);
    rg_span span = rg_get_tile_span(nodes.count, get_tile_row_count(s, nodes.count), tile);
    rgraph_status status = RGRAPH_OK;
    for (size_t first = span.first; !status && first < span.end; first += get_block_row_count(s))
        status =
            measure_nodes(s, nodes.rows + first, rg_min(get_block_row_count(s), span.end - first));
    return status;
}

const rg_stage rg_graph_measure_stages[] = {
    {.name = "scoring", .run = measure_graph_tile, .count_tiles = count_graph_tiles},
    {},
};
