#include "core/graph/chain.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

constexpr int WINDOW_SIZE = 1024;
constexpr int DEGREE_CLASSES = 64;
constexpr int PREFETCH_CODES = 16;

/* Prefetches, since the nodes' codes are scattered in memory. */
static const rg_code *get_code(const rg_code *codes, rg_rows nodes, size_t i)
{
    __builtin_prefetch(&codes[nodes.rows[rg_min(i + PREFETCH_CODES, nodes.count - 1)]]);
    return &codes[nodes.rows[i]];
}

/* Numbers a window of the nodes by ascending in-degree, so that loop lengths are predictable.
 * `by_row` holds their degrees on entry, and their states on return. */
static void number_window(rg_chain *chain, const uint32_t *nodes, rg_span window, uint32_t *by_row)
{
    size_t next[DEGREE_CLASSES + 1] = {window.first};
    for (size_t i = window.first; i < window.end; i++)
        next[rg_min(by_row[nodes[i]], DEGREE_CLASSES - 1) + 1]++;
    for (size_t degree = 0; degree < DEGREE_CLASSES; degree++)
        next[degree + 1] += next[degree];
    for (size_t i = window.first; i < window.end; i++) {
        size_t state = next[rg_min(by_row[nodes[i]], DEGREE_CLASSES - 1)]++;
        chain->rows[state] = nodes[i];
        chain->inflows.start[state + 2] = by_row[nodes[i]];
        by_row[nodes[i]] = (uint32_t)state;
    }
}

/* On entry inflows.start[s + 1] is where state s's inflows start, and on return where they end. */
static void add_outflows(rg_chain *chain, const rg_code *code, uint32_t state,
                         const uint32_t *row_to_state)
{
    double total = 0;
    for (size_t e = 0; e < code->size; e++)
        total += fabsf(code->terms[e].weight);
    if (code->size == 0)
        chain->dangling_states[chain->dangling_count++] = state;
    for (size_t e = 0; e < code->size; e++) {
        uint64_t *next = &chain->inflows.start[row_to_state[code->terms[e].row] + 1];
        chain->inflows.terms[(*next)++] =
            (rgraph_term){state, (float)(fabsf(code->terms[e].weight) / total)};
    }
}

static bool build_chain(rg_chain *chain, const rg_code *codes, rg_rows nodes, uint32_t *by_row)
{
    for (size_t i = 0; i < nodes.count; i++) {
        const rg_code *code = get_code(codes, nodes, i);
        for (size_t e = 0; e < code->size; e++)
            by_row[code->terms[e].row]++;
    }
    for (size_t window = 0; window < rg_count_tiles(nodes.count, WINDOW_SIZE); window++)
        number_window(chain, nodes.rows, rg_get_tile_span(nodes.count, WINDOW_SIZE, window),
                      by_row);
    for (size_t state = 0; state < nodes.count; state++)
        chain->inflows.start[state + 2] += chain->inflows.start[state + 1];
    chain->inflows.terms = rg_allocate(chain->inflows.start[nodes.count + 1], sizeof(rgraph_term));
    for (size_t i = 0; chain->inflows.terms && i < nodes.count; i++)
        add_outflows(chain, get_code(codes, nodes, i), by_row[nodes.rows[i]], by_row);
    return chain->inflows.terms;
}

rgraph_status rg_chain_init(rg_chain *chain, const rg_code *codes, size_t rows, rg_rows nodes)
{
    *chain = (rg_chain){
        .state_count = nodes.count,
        .rows = rg_allocate(nodes.count, sizeof(uint32_t)),
        .inflows.start = rg_allocate_zeros(nodes.count + 2, sizeof(uint64_t)),
        .dangling_states = rg_allocate(nodes.count, sizeof(uint32_t)),
    };
    RG_AUTO_FREE uint32_t *by_row = rg_allocate_zeros(rows, sizeof *by_row);
    bool built = chain->rows && chain->inflows.start && chain->dangling_states && by_row &&
                 build_chain(chain, codes, nodes, by_row);
    return built ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_chain_clear(rg_chain *chain)
{
    free(chain->rows);
    free(chain->inflows.start);
    free(chain->inflows.terms);
    free(chain->dangling_states);
    *chain = (rg_chain){};
}

double rg_chain_compute_restart(const rg_chain *chain, const double *mass)
{
    double dangling_mass = 0;
    for (size_t i = 0; i < chain->dangling_count; i++)
        dangling_mass += mass[chain->dangling_states[i]];
    return dangling_mass / (double)chain->state_count;
}

void rg_chain_step(const rg_chain *chain, const double *mass, double restart, rg_span states,
                   double *restrict next)
{
    const uint64_t *start = chain->inflows.start;
    const rgraph_term *inflows = chain->inflows.terms;
    for (size_t state = states.first; state < states.end; state++) {
        double sum = restart;
        for (size_t e = start[state]; e < start[state + 1]; e++)
            sum += inflows[e].weight * mass[inflows[e].row];
        next[state] = sum;
    }
}
