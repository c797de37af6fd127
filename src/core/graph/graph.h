/* Builds the graph of the rows' directions, and runs its random walk. Rows of one direction form
 * one node, each node is represented by the others, and the walk follows the representations. */
#ifndef CORE_GRAPH_GRAPH_H
#define CORE_GRAPH_GRAPH_H

#include "core/graph/index.h"

typedef struct rg_graph_input {
    const rgraph_params *params;
    const atomic_bool *canceled;
    rg_source source;
    bool images;            /* a positive multiple of a row is then its duplicate */
    const uint64_t *hashes; /* by row; equal exactly where the rows' values are */

    /* The scored rows, at least RGRAPH_MIN_ROWS, in a pseudo-random order that depends only on
     * their values. Every sample is a prefix of it, and ties are broken by this order. */
    rg_rows order;

    /* Unless it is 0, only this many distinct rows enter the graph. Each other one is its own node,
     * with no terms, no walk mass, and NaN for its coherence. */
    size_t sample_size;
} rg_graph_input;

/* The caller provides the arrays, with one entry for each row. Fields that rgraph_result also has
 * mean the same. A merged row gets its node's values, except for log_length. */
typedef struct rg_graph_output {
    int32_t *node, *duplicate_of;
    double *log_length;           /* from the source; NaN for an unscored row */
    float *coherence, *objective; /* as in rg_code */
    double *walk_mass;
    rgraph_graph *graph; /* `start` has rows + 1 entries. `terms` is allocated for the caller */

    size_t duplicates, unconverged;
    rgraph_audit audit;
    const rg_index *index; /* valid until the builder is freed */
} rg_graph_output;

typedef struct rg_graph_builder rg_graph_builder;

/* Adds the stages that fill `output` to `schedule`. `input` and `output` must outlive the builder.
 * Until the first of these stages runs, only the parameters and the source's shape must be set, and
 * the shape may be an estimate. Returns nullptr if out of memory. */
[[nodiscard]] rg_graph_builder *
rg_schedule_graph(rg_schedule *schedule, const rg_graph_input *input, rg_graph_output *output);
void rg_graph_builder_free(rg_graph_builder *builder);

/* The builder's peak memory, with the graph's terms but not the output's arrays. */
size_t rg_estimate_graph_bytes(size_t rows, size_t dims, size_t threads);

#endif
