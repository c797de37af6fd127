/* The symmetrised graph, and its contraction to a smaller one. */
#ifndef CORE_CLUSTER_AFFINITY_H
#define CORE_CLUSTER_AFFINITY_H

#include <rgraph/rgraph.h>

/* A renumbered subset of the graph's nodes. */
typedef struct rg_vertices {
    size_t count;
    uint32_t *node;          /* by vertex */
    int32_t *node_to_vertex; /* by row; RGRAPH_NONE outside the subset */
} rg_vertices;

/* Returns false if out of memory. */
[[nodiscard]] bool rg_vertices_init(rg_vertices *vertices, size_t rows);
void rg_vertices_clear(rg_vertices *vertices);

/* Returns the vertex of `node`, and assigns the next one if it has none. */
uint32_t rg_vertices_add(rg_vertices *vertices, uint32_t node);

/* Returns the l1 norm of the code of `node`. */
double rg_sum_absolute_weights(rgraph_graph graph, size_t node);

/* Two vertices share at most one edge, which both list. A vertex may have an edge to itself. */
typedef struct rg_affinity {
    size_t count;
    rgraph_graph edges;
    double *volume; /* the sum of each vertex's weights */
} rg_affinity;

/* S P + (S P)' + L among the vertices, where P is |C| with rows that sum to 1. S and L are
 * diagonal, from `strength` and `loop`, which may be nullptr for ones and for zeros. */
rgraph_status rg_affinity_init(rg_affinity *affinity, rgraph_graph graph,
                               const rg_vertices *vertices, const float *strength,
                               const float *loop);
void rg_affinity_clear(rg_affinity *affinity);

/* Merges strongly connected vertices, to at least `min_count` but fewer than fine->count, and fills
 * `group` with the coarse vertex of each fine one. No volume may be 0. */
rgraph_status rg_affinity_coarsen(const rg_affinity *fine, size_t min_count, uint32_t *group,
                                  rg_affinity *coarse);

#endif
