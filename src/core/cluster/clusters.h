/* Subspace clustering of the inliers. */
#ifndef CORE_CLUSTER_CLUSTERS_H
#define CORE_CLUSTER_CLUSTERS_H

#include "core/graph/index.h"

/* Each array has one entry for each row. */
typedef struct rg_cluster_input {
    size_t rows;
    rgraph_graph graph;
    const int32_t *node, *duplicate_of;
    const bool *inlier;
    rg_rows order;           /* the scored rows, in an order that depends only on their values */
    const rg_index *index;   /* for their directions */
    int32_t requested_count; /* a count, or RGRAPH_CLUSTERS_AUTO */
    const atomic_bool *canceled;
} rg_cluster_input;

/* Fills `cluster` and `count` as those of rgraph_result. */
rgraph_status rg_find_clusters(const rg_cluster_input *input, int32_t *cluster, uint32_t *count);
size_t rg_estimate_cluster_bytes(size_t rows);

#endif
