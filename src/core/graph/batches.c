/* The solver leaves near duplicates unsolved. They are then merged, and the nodes whose codes used
 * a merged row are solved again, until no duplicate remains. Every other code stays optimal, since
 * removing atoms that it does not use cannot change the optimum. */
#include "core/graph/batches.h"

#include "common/memory.h"
#include "common/union_find.h"

#include <math.h>
#include <stdlib.h>

constexpr int TYPICAL_ROUTE_COUNT = 16;

void rg_batches_clear(rg_batches *batches)
{
    for (size_t atom = 0; batches->codes && atom < batches->nodes->index->count; atom++)
        free(batches->codes[atom].terms);
    free(batches->codes);
    free(batches->unsolved);
    batches->codes = nullptr;
    batches->unsolved = nullptr;
}

/* Independent of the audit, which can differ between CPUs where the batches must not. */
static size_t count_searched_atoms(const rg_nodes *nodes)
{
    const rg_partitions *partitions = &nodes->index->partitions;
    size_t count = partitions->count ? partitions->count : rg_get_max_pivots(nodes->count);
    return partitions->for_routing
               ? rg_min(TYPICAL_ROUTE_COUNT * nodes->count / rg_max(count, 1), nodes->count)
               : nodes->count;
}

double rg_estimate_term_count(const rg_dictionary *dictionary, const rgraph_params *params)
{
    double max_terms = (double)rg_min(rg_max(dictionary->cols, 16), dictionary->rows);
    return fmin(6 * sqrt(params->alpha), max_terms);
}

/* On one core: the scans, the working set's cosines, and its linear systems. */
static double estimate_node_seconds(const rg_nodes *nodes)
{
    const rg_dictionary *dictionary = &nodes->index->dictionary;
    double dims = (double)dictionary->cols + 32,
           terms = rg_estimate_term_count(dictionary, nodes->index->params);
    return 2.5e-12 * (double)count_searched_atoms(nodes) * dims + 2e-10 * terms * terms * dims +
           terms * (6e-7 + 1e-9 * terms * terms);
}

/* Full batches amortise a scan best, but smaller ones distribute a small job over the threads. */
size_t rg_get_max_batch_size(size_t node_count)
{
    const size_t min_tiles = 8;
    size_t size = RG_MAX_BATCH_SIZE;
    while (size > RG_MAX_PANEL_WIDTH && size * min_tiles > node_count)
        size /= 2;
    return size;
}

/* Smaller batches also limit a tile's duration if each node is slow. */
static size_t choose_batch_size(const rg_nodes *nodes, size_t unsolved_count)
{
    const double max_seconds = 0.25;
    size_t size = rg_get_max_batch_size(unsolved_count);
    while (size > RG_MAX_PANEL_WIDTH && (double)size * estimate_node_seconds(nodes) > max_seconds)
        size /= 2;
    return size;
}

static bool requires_solve(const rg_batches *batches, uint32_t atom)
{
    const rg_code *code = &batches->codes[atom];
    if (!batches->merged_any)
        return true;
    for (size_t i = 0; i < code->size; i++)
        if (!rg_is_node_atom(batches->nodes, code->terms[i].row))
            return true;
    return code->nearest != RG_NO_ROW && !rg_is_node_atom(batches->nodes, code->nearest);
}

static void plan_batches(rg_batches *batches)
{
    const rg_nodes *nodes = batches->nodes;
    rg_rows members = rg_get_all_members(&nodes->index->partitions);
    uint32_t *unsolved = batches->unsolved, count = 0;
    for (size_t i = 0; i < members.count; i++)
        if (requires_solve(batches, members.rows[i]))
            unsolved[count++] = members.rows[i];

    batches->unsolved_count = count;
    batches->batch_size = choose_batch_size(nodes, count);
}

static rgraph_status plan_initial_batches(void *state, size_t)
{
    rg_batches *batches = state;
    const rg_index *index = batches->nodes->index;
    size_t count = batches->nodes->count;
    batches->memory.limit = index->params->memory_limit;
    batches->codes = rg_allocate_zeros(index->count, sizeof *batches->codes);
    batches->unsolved = rg_allocate(count, sizeof(uint32_t));
    if (!batches->codes || !batches->unsolved)
        return RGRAPH_OUT_OF_MEMORY;
    plan_batches(batches);
    return RGRAPH_OK;
}

static bool is_near_duplicate(const rg_batches *batches, uint32_t a, uint32_t b)
{
    const rg_dictionary *dictionary = &batches->nodes->index->dictionary;
    const rg_code *first = &batches->codes[a], *second = &batches->codes[b];
    if ((rg_code_is_duplicate(first) && first->nearest == b) ||
        (rg_code_is_duplicate(second) && second->nearest == a))
        return true;
    float cosine = rg_dictionary_dot(dictionary, rg_get_direction(dictionary, a), b);
    return fabsf(cosine) >= rg_chord_to_cosine(batches->nodes->radius);
}

/* The links from near duplicates to their nearest rows form trees. A row is merged into the root of
 * its tree only if it is near the root itself, so that a chain of small steps does not collapse. At
 * least one row of each tree is, and the others are reconsidered after they are solved again. */
static void merge_near_duplicates(rg_batches *batches, uint32_t *parents)
{
    rg_nodes *nodes = batches->nodes;
    rg_init_sets(parents, nodes->index->count);
    for (size_t i = 0; i < nodes->count; i++) {
        const rg_code *code = &batches->codes[nodes->atoms[i]];
        if (rg_code_is_duplicate(code))
            rg_union_sets(parents, nodes->atoms[i], code->nearest);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        uint32_t atom = nodes->atoms[i], root = rg_find_set(parents, atom);
        if (root != atom && is_near_duplicate(batches, atom, root)) {
            nodes->node_of[atom] = root;
            batches->merged_any = true;
        }
    }
}

static rgraph_status plan_repairs(void *state, size_t)
{
    rg_batches *batches = state;
    batches->unsolved_count = 0;
    batches->merged_any = false;
    RG_AUTO_FREE uint32_t *parents = rg_allocate(batches->nodes->index->count, sizeof *parents);
    if (!parents)
        return RGRAPH_OUT_OF_MEMORY;
    merge_near_duplicates(batches, parents);
    if (batches->merged_any) {
        rg_nodes_update(batches->nodes);
        plan_batches(batches);
    }
    return RGRAPH_OK;
}

static bool has_merged_any(void *state)
{
    return ((rg_batches *)state)->merged_any;
}

rgraph_status rg_batch_store(rg_batches *batches, rg_rows batch, const rg_code *codes)
{
    size_t added_terms = 0, removed_terms = 0;
    for (size_t i = 0; i < batch.count; i++) {
        rg_code *code = &batches->codes[batch.rows[i]];
        added_terms += codes[i].size;
        removed_terms += code->size;
        rg_code_clear(code);
        *code = codes[i];
    }
    rg_budget_release(&batches->memory, removed_terms * RG_BYTES_PER_TERM);
    return rg_budget_reserve(&batches->memory, added_terms * RG_BYTES_PER_TERM);
}

rg_problem rg_make_problem(rg_batches *batches, size_t route_count, bool skip_duplicates)
{
    const rg_index *index = batches->nodes->index;
    double radius = skip_duplicates ? batches->nodes->radius : 0;
    return (rg_problem){&index->partitions,
                        index->params,
                        batches->nodes->input->canceled,
                        route_count,
                        radius > 0 ? (float)rg_chord_to_cosine(radius) : 0,
                        &batches->memory};
}

rgraph_status rg_represent_nodes(const rg_problem *problem, rg_rows nodes, rg_code *codes)
{
    rg_target targets[RG_MAX_BATCH_SIZE] = {};
    for (size_t i = 0; i < nodes.count; i++)
        targets[i] = (rg_target){rg_get_direction(problem->partitions->dictionary, nodes.rows[i]),
                                 nodes.rows[i]};
    return rg_represent_targets(problem, targets, nodes.count, codes);
}

rgraph_status rg_solve_nodes(rg_batches *batches, rg_rows nodes, size_t route_count,
                             bool skip_duplicates)
{
    rg_code codes[RG_MAX_BATCH_SIZE];
    rg_problem problem = rg_make_problem(batches, route_count, skip_duplicates);
    rgraph_status status = rg_represent_nodes(&problem, nodes, codes);
    return status ? status : rg_batch_store(batches, nodes, codes);
}

size_t rg_count_batch_tiles(const void *state)
{
    const rg_batches *batches = state;
    return rg_count_tiles(batches->unsolved_count, batches->batch_size);
}

static rgraph_status solve_batch(void *state, size_t tile)
{
    rg_batches *batches = state;
    return rg_solve_nodes(batches, rg_get_batch(batches, tile), batches->route_count, true);
}

static double estimate_solve_seconds(const void *state)
{
    const rg_nodes *nodes = ((const rg_batches *)state)->nodes;
    return (double)nodes->count * estimate_node_seconds(nodes);
}

static double estimate_repair_seconds(const void *state)
{
    const rg_batches *batches = state;
    return batches->merged_any
               ? (double)batches->unsolved_count * estimate_node_seconds(batches->nodes)
               : 0;
}

static const rg_stage repair_stages[] = {
    {.name = "merge", .run = plan_repairs},
    {.name = "merge",
     .run = solve_batch,
     .count_tiles = rg_count_batch_tiles,
     .estimate_seconds = estimate_repair_seconds},
    {},
};

const rg_stage rg_batch_stages[] = {
    {.name = "prepare", .run = plan_initial_batches},
    {.name = "audit", .stages = rg_audit_stages},
    {.name = "represent",
     .run = solve_batch,
     .count_tiles = rg_count_batch_tiles,
     .estimate_seconds = estimate_solve_seconds,
     .export_tile = rg_batch_export,
     .import_tile = rg_batch_import},
    {.name = "merge", .stages = repair_stages, .should_repeat = has_merged_any},
    {},
};
