/* Chooses the width of an approximate search. A sample of the nodes is solved exactly, and then
 * approximately with more and more partitions, until its codes are close to the exact ones. */
#include "core/graph/batches.h"

#include <math.h>

constexpr int TILE_ROWS = 64;

/* The route count doubles from the minimum to the maximum. It stops early if a doubling leaves over
 * MAX_MISSED_RATIO of the missed weight: in noise no partition is near, and more only cost time. */
constexpr int MIN_ROUTE_COUNT = 4;
constexpr int MAX_ROUTE_COUNT = 64;
constexpr double MAX_MISSED_RATIO = 0.85;

/* The fraction of the exact codes' weight that may be on missed atoms. The default method adds
 * measures that need no graph, so it accepts the higher limit if a wider search is over budget. */
constexpr double MAX_MISSED_WEIGHT = 0.01;
constexpr double MAX_AUTO_MISSED_WEIGHT = 0.2;

/* The budgets of a search, in nodes times routes. The first takes about as long as the largest
 * exact search of a default job. */
constexpr size_t MAX_TOTAL_ROUTES = 360'000;
constexpr size_t MAX_SECOND_TOTAL_ROUTES = 1'200'000;

/* If more codes are optimal, the errors are mostly the outliers', and a second search gains little.
 */
constexpr double MAX_SECOND_OPTIMAL_SHARE = 2.0 / 3;

/* Where codes have very few terms, one missed edge can remove a group's walk mass, and such misses
 * are too rare for the sample. So the route count times a code's mean size must reach this. */
constexpr int MIN_ROUTES_TIMES_TERMS = 28;

constexpr double OPTIMALITY_TOLERANCE = 1e-5;

static size_t get_sample_size(const rg_batches *batches)
{
    return batches->nodes->index->params->approximate ? rg_min(RG_AUDIT_ROWS, batches->nodes->count)
                                                      : 0;
}

static size_t count_sample_tiles(const void *state)
{
    const rg_batches *batches = state;
    return batches->route_count ? rg_count_tiles(get_sample_size(batches), TILE_ROWS) : 0;
}

static rg_rows get_tile_nodes(const rg_batches *batches, size_t tile)
{
    rg_span span = rg_get_tile_span(get_sample_size(batches), TILE_ROWS, tile);
    return (rg_rows){batches->nodes->atoms + span.first, span.end - span.first};
}

static rgraph_status solve_exactly(void *state, size_t tile)
{
    return rg_solve_nodes(state, get_tile_nodes(state, tile), 0, true);
}

/* Both codes are evaluated with the exact code's penalty, which is higher if a nearer row was
 * missed. */
static double compute_suboptimality(const rgraph_params *params, const rg_code *found,
                                    const rg_code *exact)
{
    rg_penalty penalty = rg_compute_penalty(params, exact->coherence);
    return fmax(0, rg_compute_objective(found, penalty) / rg_compute_objective(exact, penalty) - 1);
}

static double compute_missed_weight(const rg_code *found, const rg_code *exact)
{
    double missed = 0, total = 0;
    for (size_t i = 0, j = 0; i < exact->size; i++) {
        rgraph_term term = exact->terms[i];
        while (j < found->size && found->terms[j].row < term.row)
            j++;
        total += fabsf(term.weight);
        missed += j < found->size && found->terms[j].row == term.row ? 0 : fabsf(term.weight);
    }
    return total > 0 ? missed / total : 0;
}

static rgraph_status compare_with_exact(void *state, size_t tile)
{
    rg_batches *batches = state;
    rg_rows nodes = get_tile_nodes(batches, tile);
    rg_code found[TILE_ROWS];
    rg_problem problem = rg_make_problem(batches, batches->route_count, true);
    rgraph_status status = rg_represent_nodes(&problem, nodes, found);
    for (size_t i = 0; !status && i < nodes.count; i++) {
        const rg_code *exact = &batches->codes[nodes.rows[i]];
        batches->sample_errors[tile * TILE_ROWS + i] =
            (rg_code_error){compute_suboptimality(problem.params, &found[i], exact),
                            compute_missed_weight(&found[i], exact)};
        rg_code_clear(&found[i]);
    }
    return status;
}

/* An exact search needs no comparison. */
static void set_route_count(rg_batches *batches, size_t route_count)
{
    batches->route_count = rg_limit_route_count(&batches->nodes->index->partitions, route_count);
    batches->audit = (rgraph_audit){.rows = (uint32_t)get_sample_size(batches), .optimal_share = 1};
}

static void summarise_errors(rg_batches *batches)
{
    rgraph_audit audit = {.rows = batches->audit.rows};
    batches->missed_weight = 0;
    for (size_t i = 0; i < audit.rows; i++) {
        rg_code_error error = batches->sample_errors[i];
        audit.optimal_share += error.suboptimality <= OPTIMALITY_TOLERANCE;
        audit.mean_gap += error.suboptimality / audit.rows;
        audit.worst_gap = fmax(audit.worst_gap, error.suboptimality);
        batches->missed_weight += error.missed_weight / audit.rows;
    }
    audit.optimal_share /= audit.rows;
    batches->audit = audit;
}

static bool has_few_terms(const rg_batches *batches)
{
    size_t term_count = 0, code_count = 0;
    for (size_t i = 0; i < batches->audit.rows; i++) {
        size_t size = batches->codes[batches->nodes->atoms[i]].size;
        term_count += size;
        code_count += size > 0;
    }
    return batches->route_count * term_count < MIN_ROUTES_TIMES_TERMS * code_count;
}

static bool can_double_routes(const rg_batches *batches, size_t max_total_routes)
{
    return 2 * batches->route_count * batches->nodes->count <= max_total_routes;
}

bool rg_can_search_again(const rg_batches *batches)
{
    return batches->route_count && batches->audit_passed &&
           batches->audit.optimal_share < MAX_SECOND_OPTIMAL_SHARE &&
           !can_double_routes(batches, MAX_TOTAL_ROUTES) &&
           can_double_routes(batches, MAX_SECOND_TOTAL_ROUTES);
}

/* Returns true if it doubled the route count. */
static bool widen_search(void *state)
{
    rg_batches *batches = state;
    size_t route_count = batches->route_count;
    if (!route_count)
        return false;
    double previous_weight = batches->missed_weight;
    summarise_errors(batches);
    bool is_auto = batches->nodes->index->params->method == RGRAPH_METHOD_AUTO;
    batches->audit_passed =
        batches->missed_weight <= (is_auto ? MAX_AUTO_MISSED_WEIGHT : MAX_MISSED_WEIGHT);
    bool is_within_budget = can_double_routes(
        batches, batches->is_second_search ? MAX_SECOND_TOTAL_ROUTES : MAX_TOTAL_ROUTES);
    bool is_close =
        is_within_budget ? batches->missed_weight <= MAX_MISSED_WEIGHT : batches->audit_passed;
    bool has_stalled = !is_close && route_count > MIN_ROUTE_COUNT &&
                       batches->missed_weight > MAX_MISSED_RATIO * previous_weight;
    if ((is_close && !has_few_terms(batches)) || has_stalled || route_count >= MAX_ROUTE_COUNT)
        return false;
    set_route_count(batches, 2 * route_count);
    return true;
}

static size_t count_start_tiles(const void *state)
{
    return get_sample_size(state) > 0;
}

static rgraph_status start_search(void *state, size_t)
{
    set_route_count(state, MIN_ROUTE_COUNT);
    return RGRAPH_OK;
}

const rg_stage rg_audit_stages[] = {
    {.name = "audit", .run = start_search, .count_tiles = count_start_tiles},
    {.name = "audit", .run = solve_exactly, .count_tiles = count_sample_tiles},
    {.name = "audit",
     .run = compare_with_exact,
     .count_tiles = count_sample_tiles,
     .should_repeat = widen_search},
    {},
};
