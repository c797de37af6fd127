/* Chooses the rows that are nodes of the graph. A row and its duplicate would represent each other
 * and form an absorbing set of the walk, and the ridge penalty would make each row of a dense group
 * use all the others, at a high cost. So rows are merged into one node, the first of them, if
 *
 * - their values, and so their hashes, are equal (duplicates.c);
 * - they are in a dense group, within the graph's resolution of the node (thinning.c); or
 * - they are within the duplicate radius of it (radius.c), which the solver detects (batches.c).
 *
 * The last two compare directions, so x, 2x and -x are one node. duplicates.c decides which of the
 * merged rows are reported as duplicates. */
#ifndef CORE_GRAPH_NODES_H
#define CORE_GRAPH_NODES_H

#include "core/graph/graph.h"
#include "core/graph/index_internal.h"

constexpr int RG_RADIUS_SAMPLE = 64;
constexpr int RG_RADIUS_NEIGHBOURS = 9;

typedef struct rg_nodes {
    const rg_graph_input *input; /* input */
    rg_index *index;             /* output: its rows, its nodes, and its partitions' members */

    uint32_t *node_of; /* by atom */
    uint32_t *atoms;   /* of the nodes, ascending */
    size_t count;
    size_t distinct_count;    /* atoms from index->count on are outside a sampled graph */
    double radius;            /* the duplicate radius, as a chord; 0 if nothing is merged */
    double median_log_length; /* of a sample of the nodes */

    /* Private to radius.c: the chords from each sampled node to its k-th nearest neighbour. */
    double chords[RG_RADIUS_NEIGHBOURS][RG_RADIUS_SAMPLE];
} rg_nodes;

/* The state of each is an rg_nodes. The first lists the rows for the index, the second runs after
 * partitioning, and the third after sketching. */
extern const rg_stage rg_distinct_stages[], rg_thinning_stages[], rg_radius_stages[];

/* Returns the chord within which a dense group's rows are merged, given `rows` distinct rows. */
double rg_compute_resolution(size_t rows);

/* Call after node_of changes: points each atom at its final node, and rebuilds the node lists. */
void rg_nodes_update(rg_nodes *nodes);

/* Fills the output's duplicate_of and duplicates. */
rgraph_status rg_mark_duplicates(const rg_nodes *nodes, rg_graph_output *output);

void rg_nodes_clear(rg_nodes *nodes);

static inline bool rg_is_node_atom(const rg_nodes *nodes, size_t atom)
{
    return nodes->node_of[atom] == atom;
}

#endif
