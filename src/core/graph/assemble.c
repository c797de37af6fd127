#include "core/graph/assemble.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

constexpr int TILE_ROWS = 4096;

static rgraph_status allocate_graph(void *state, size_t)
{
    const rg_assembly *assembly = state;
    const rg_nodes *nodes = assembly->batches->nodes;
    const rg_index *index = nodes->index;
    rg_graph_output *output = assembly->output;
    uint64_t *start = memset(output->graph->start, 0, (index->source->rows + 1) * sizeof *start);
    output->unconverged = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        const rg_code *code = &assembly->batches->codes[nodes->atoms[i]];
        start[index->nodes[i] + 1] = code->size;
        output->unconverged += !code->converged;
    }
    for (size_t row = 0; row < index->source->rows; row++)
        start[row + 1] += start[row];
    output->audit = assembly->batches->audit;
    output->index = index;
    output->graph->terms = rg_allocate(start[index->source->rows], sizeof(rgraph_term));
    return output->graph->terms ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static void write_row(const rg_assembly *assembly, size_t row)
{
    const rg_nodes *nodes = assembly->batches->nodes;
    const rg_index *index = nodes->index;
    const rg_graph_output *output = assembly->output;
    uint32_t atom = index->row_to_atom[row];
    if (atom >= index->count) {
        bool is_scored = atom != RG_NO_ROW;
        output->node[row] = is_scored ? (int32_t)index->rows[atom] : RGRAPH_NONE;
        output->walk_mass[row] = is_scored ? 0 : NAN;
        output->coherence[row] = is_scored ? NAN : 0;
        output->log_length[row] = output->objective[row] = NAN;
        return;
    }
    uint32_t node = nodes->node_of[atom];
    rg_code *code = &assembly->batches->codes[node];
    output->node[row] = (int32_t)index->rows[node];
    output->log_length[row] = index->log_lengths[atom];
    output->walk_mass[row] = assembly->walk->mean_mass[node];
    output->coherence[row] = code->coherence;
    output->objective[row] = code->objective;
    if (output->node[row] == (int32_t)row && code->size) {
        rg_index_map_to_rows(index, code);
        memcpy(output->graph->terms + output->graph->start[row], code->terms,
               code->size * sizeof *code->terms);
        rg_code_clear(code);
    }
}

/* Tile 0 marks the duplicates, and the others write a span of rows each. */
static size_t count_write_tiles(const void *state)
{
    const rg_assembly *assembly = state;
    return 1 + rg_count_tiles(assembly->batches->nodes->index->source->rows, TILE_ROWS);
}

static rgraph_status write_rows(void *state, size_t tile)
{
    const rg_assembly *assembly = state;
    const rg_nodes *nodes = assembly->batches->nodes;
    if (tile == 0)
        return rg_mark_duplicates(nodes, assembly->output);
    rg_span span = rg_get_tile_span(nodes->index->source->rows, TILE_ROWS, tile - 1);
    for (size_t row = span.first; row < span.end; row++)
        write_row(assembly, row);
    return RGRAPH_OK;
}

static rgraph_status free_codes(void *state, size_t)
{
    rg_batches_clear(((rg_assembly *)state)->batches);
    return RGRAPH_OK;
}

const rg_stage rg_assembly_stages[] = {
    {.name = "walk", .run = allocate_graph},
    {.name = "walk", .run = write_rows, .count_tiles = count_write_tiles},
    {.name = "walk", .run = free_codes},
    {},
};
