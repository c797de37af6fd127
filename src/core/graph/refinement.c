/* A missed atom makes a node look like an outlier in two ways. Its objective can be too high, so
 * the worst nodes are solved again with more partitions. Or it can get too little walk mass.
 * Most edges are reciprocal, so each node is a candidate atom for the nodes that it uses, which
 * costs far less than another scan. */
#include "core/graph/refinement.h"

#include "common/memory.h"
#include "common/select.h"

#include <math.h>

constexpr int WORST_NODE_COUNT = 2048;
constexpr int ROUTE_FACTOR = 2;
constexpr int BATCH_SIZE = 128;

constexpr float MIN_PROBABILITY = 0.03F; /* of an edge that makes a node a candidate */
constexpr int MAX_CANDIDATES = 64;
constexpr int TILE_STATES = 2048;

/* If the audit failed, typical nodes have such errors too, and correcting only the extreme ones
 * would hide the outliers among them. */
static size_t count_serial_tiles(const void *state)
{
    const rg_batches *batches = ((const rg_refinement *)state)->batches;
    return batches->route_count > 0 && batches->audit_passed;
}

static rg_ranked rank_by_cost(const rg_batches *batches, uint32_t node)
{
    const rg_code *code = &batches->codes[node];
    return rg_make_ranked(code->objective / code->coherence, node);
}

static rgraph_status select_worst_nodes(void *state, size_t)
{
    rg_batches *batches = ((rg_refinement *)state)->batches;
    rg_rows nodes = rg_get_all_members(&batches->nodes->index->partitions);
    RG_AUTO_FREE rg_ranked *costs = rg_allocate(nodes.count, sizeof *costs);
    if (!costs)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < nodes.count; i++)
        costs[i] = rank_by_cost(batches, nodes.rows[i]);
    size_t last = rg_min(WORST_NODE_COUNT, nodes.count) - 1;
    rg_ranked_select(costs, nodes.count, last);
    batches->unsolved_count = 0;
    for (size_t i = 0; i < nodes.count; i++) /* in partition order, for the batches' locality */
        if (rank_by_cost(batches, nodes.rows[i]) >= costs[last])
            batches->unsolved[batches->unsolved_count++] = nodes.rows[i];
    batches->batch_size = BATCH_SIZE;
    return RGRAPH_OK;
}

static size_t count_worst_tiles(const void *state)
{
    return rg_count_batch_tiles(((const rg_refinement *)state)->batches);
}

static rgraph_status solve_worst_nodes(void *state, size_t tile)
{
    rg_batches *batches = ((rg_refinement *)state)->batches;
    size_t route_count = rg_limit_route_count(&batches->nodes->index->partitions,
                                              ROUTE_FACTOR * batches->route_count);
    return rg_solve_nodes(batches, rg_get_batch(batches, tile), route_count, false);
}

static rgraph_status build_chain(void *state, size_t)
{
    rg_refinement *r = state;
    const rg_index *index = r->batches->nodes->index;
    return rg_chain_init(&r->chain, r->batches->codes, index->count,
                         rg_get_all_members(&index->partitions));
}

static bool uses_atom(const rg_code *code, uint32_t atom)
{
    bool found = false;
    for (size_t i = 0; i < code->size; i++)
        found |= code->terms[i].row == atom;
    return found;
}

/* Lists the nodes that use the node of `state` but are not used by it. */
static size_t list_candidates(const rg_refinement *r, size_t state, uint32_t atoms[MAX_CANDIDATES])
{
    const rgraph_graph *inflows = &r->chain.inflows;
    const rg_code *code = &r->batches->codes[r->chain.rows[state]];
    size_t count = 0;
    for (size_t e = inflows->start[state]; e < inflows->start[state + 1] && count < MAX_CANDIDATES;
         e++) {
        rgraph_term inflow = inflows->terms[e];
        uint32_t atom = atoms[count] = r->chain.rows[inflow.row];
        count += inflow.weight > MIN_PROBABILITY && atom != code->nearest && !uses_atom(code, atom);
    }
    return count;
}

/* Keeps the atoms that violate the optimality of the node's code, and returns their count. */
static size_t keep_violators(const rg_batches *batches, uint32_t node, uint32_t *atoms,
                             size_t count, float *residual)
{
    const rg_index *index = batches->nodes->index;
    const rg_dictionary *dictionary = &index->dictionary;
    const rg_code *code = &batches->codes[node];
    const float *vectors[RG_MAX_SUPPORT];
    double weights[RG_MAX_SUPPORT];
    for (size_t i = 0; i < code->size; i++) {
        vectors[i] = rg_get_direction(dictionary, code->terms[i].row);
        weights[i] = code->terms[i].weight;
    }
    float norm =
        dictionary->kernels->compute_residual(rg_get_direction(dictionary, node), vectors, weights,
                                              code->size, dictionary->stride, residual);
    float cosines[MAX_CANDIDATES];
    for (size_t i = 0; i < count; i++)
        vectors[i] = rg_get_direction(dictionary, atoms[i]);
    dictionary->kernels->compute_dots(residual, vectors, count, dictionary->stride, cosines);
    double l1 = rg_compute_penalty(index->params, code->coherence).l1;
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        atoms[kept_count] = atoms[i];
        kept_count += fabsf(cosines[i]) * norm > l1;
    }
    return kept_count;
}

/* Solves the node of `state` again, with its own atoms and the candidates that improve it. */
static rgraph_status add_candidates(const rg_refinement *r, size_t state, float *residual)
{
    uint32_t node = r->chain.rows[state], atoms[MAX_CANDIDATES + RG_MAX_SUPPORT + 1];
    const rg_code *code = &r->batches->codes[node];
    size_t count = list_candidates(r, state, atoms);
    if (!count || !(count = keep_violators(r->batches, node, atoms, count, residual)))
        return RGRAPH_OK;
    for (size_t i = 0; i < code->size; i++)
        atoms[count++] = code->terms[i].row;
    if (code->nearest != RG_NO_ROW && !uses_atom(code, code->nearest))
        atoms[count++] = code->nearest;
    rg_problem problem = rg_make_problem(r->batches, 0, false);
    rg_code improved;
    rgraph_status status =
        rg_represent_by_atoms(&problem, node, (rg_rows){atoms, count}, &improved);
    return status ? status : rg_batch_store(r->batches, (rg_rows){&node, 1}, &improved);
}

static size_t count_state_tiles(const void *state)
{
    return rg_count_tiles(((const rg_refinement *)state)->chain.state_count, TILE_STATES);
}

static rgraph_status add_tile_candidates(void *state, size_t tile)
{
    const rg_refinement *r = state;
    rg_span span = rg_get_tile_span(r->chain.state_count, TILE_STATES, tile);
    RG_AUTO_FREE float *residual =
        rg_allocate(r->batches->nodes->index->dictionary.stride, sizeof *residual);
    rgraph_status status = residual ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
    for (size_t i = span.first; !status && i < span.end; i++)
        status = add_candidates(r, i, residual);
    return status;
}

static rgraph_status free_chain(void *state, size_t)
{
    rg_chain_clear(&((rg_refinement *)state)->chain);
    return RGRAPH_OK;
}

const rg_stage rg_refinement_stages[] = {
    {.name = "audit", .run = select_worst_nodes, .count_tiles = count_serial_tiles},
    {.name = "audit", .run = solve_worst_nodes, .count_tiles = count_worst_tiles},
    {.name = "audit", .run = build_chain, .count_tiles = count_serial_tiles},
    {.name = "audit", .run = add_tile_candidates, .count_tiles = count_state_tiles},
    {.name = "audit", .run = free_chain, .count_tiles = count_serial_tiles},
    {},
};
