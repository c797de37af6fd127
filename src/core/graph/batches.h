/* Solves every node. A batch is a group of similar nodes that are solved together, and is one tile
 * of the portable phase. */
#ifndef CORE_GRAPH_BATCHES_H
#define CORE_GRAPH_BATCHES_H

#include "core/graph/nodes.h"

constexpr int RG_BYTES_PER_TERM =
    24; /* at the peak: in its code, in the walk and in the graph, or saved */

constexpr int RG_AUDIT_ROWS = 256;

/* Of an approximate code, compared with the exact one. */
typedef struct rg_code_error {
    double suboptimality, missed_weight; /* fractions of the exact objective and weights */
} rg_code_error;

typedef struct rg_batches {
    rg_nodes *nodes;       /* input, updated when near duplicates are merged */
    bool is_second_search; /* input: see second_search.h */

    rg_code *codes;   /* output: by atom, for the nodes */
    rg_budget memory; /* of their terms, and of large working sets */
    rgraph_audit audit;
    size_t route_count; /* as in rg_problem, chosen by the audit */

    uint32_t *unsolved; /* private: the batches, concatenated */
    size_t unsolved_count, batch_size;
    bool merged_any;
    rg_code_error sample_errors[RG_AUDIT_ROWS];
    double missed_weight; /* their mean */
    bool audit_passed;
} rg_batches;

/* The state of each is an rg_batches. The first includes the second. */
extern const rg_stage rg_batch_stages[], rg_audit_stages[];
void rg_batches_clear(rg_batches *batches);

/* Whether the audit stopped short of its target for a cost that a second search may exceed. */
bool rg_can_search_again(const rg_batches *batches);

size_t rg_get_max_batch_size(size_t node_count);

/* Estimates a code's size before any is solved. */
double rg_estimate_term_count(const rg_dictionary *dictionary, const rgraph_params *params);

size_t rg_count_batch_tiles(const void *state); /* of an rg_batches */

static inline rg_rows rg_get_batch(const rg_batches *batches, size_t tile)
{
    rg_span span = rg_get_tile_span(batches->unsolved_count, batches->batch_size, tile);
    return (rg_rows){batches->unsolved + span.first, span.end - span.first};
}

/* With `skip_duplicates`, a near duplicate is left unsolved. */
rg_problem rg_make_problem(rg_batches *batches, size_t route_count, bool skip_duplicates);

/* Both solve at most RG_MAX_BATCH_SIZE nodes. The first returns their codes, and the second stores
 * them. */
rgraph_status rg_represent_nodes(const rg_problem *problem, rg_rows nodes, rg_code *codes);
rgraph_status rg_solve_nodes(rg_batches *batches, rg_rows nodes, size_t route_count,
                             bool skip_duplicates);

/* Stores `codes` for the nodes of `batch`, and takes ownership of their terms even on failure. */
rgraph_status rg_batch_store(rg_batches *batches, rg_rows batch, const rg_code *codes);

/* Defined in exchange.c. */
rgraph_status rg_batch_export(const void *state, size_t tile, void **bytes, size_t *size);
rgraph_status rg_batch_import(void *state, size_t tile, const void *bytes, size_t size);

#endif
