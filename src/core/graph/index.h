/* A search index over some rows' directions, which represents any target by them. It is immutable
 * once built, so threads may share it. */
#ifndef CORE_GRAPH_INDEX_H
#define CORE_GRAPH_INDEX_H

#include "common/span.h"
#include "core/solver/code.h"
#include "core/util/stage.h"

/* A provider of row directions. */
typedef struct rg_source {
    size_t rows, dims;

    /* Writes the `dims` floats of a row's unit direction, or zeros if it has none, and returns the
     * logarithm of its length, or -INFINITY. Several threads call it at once. */
    double (*encode)(const void *context, size_t row, void *scratch, float *direction);
    const void *context;
    size_t scratch_bytes;
} rg_source;

typedef struct rg_index rg_index;

/* Builds an index of `nodes` on the calling thread. It samples a prefix of `nodes`, so their order
 * should be random. Of the arguments, only `params` must outlive the index. */
rgraph_status rg_index_create(const rg_source *source, rg_rows nodes, const rgraph_params *params,
                              rg_index **index);
void rg_index_free(rg_index *index);
size_t rg_estimate_index_bytes(size_t rows, size_t dims);

const rgraph_params *rg_index_get_params(const rg_index *index);
size_t rg_index_get_dims(const rg_index *index);

/* The float count of a direction or a target: `dims`, padded with zeros. */
size_t rg_index_get_stride(const rg_index *index);

/* The rows that a code may use, in the order in which they were given. */
rg_rows rg_index_get_nodes(const rg_index *index);

/* `row` must be a node or, in a detection's index, any scored row. */
const float *rg_index_get_direction(const rg_index *index, size_t row);

/* out[i] = vector . others[i], for vectors of the index's stride, on the CPU's best kernels. */
void rg_index_compute_dots(const rg_index *index, const float *vector, const float *const *others,
                           size_t count, float *out);

/* Finds each target's optimal code. It is most efficient with a few hundred targets, and a code
 * does not depend on the other targets, beyond rounding. On failure no code has terms. */
rgraph_status rg_index_represent(const rg_index *index, const atomic_bool *canceled,
                                 const rg_target *targets, size_t count, rg_code *codes);

#endif
