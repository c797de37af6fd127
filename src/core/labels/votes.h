/* The labels one and two hops from each item in the graph. Items with nearly the same direction
 * share a node and its votes, and the node has their modal label. Call the functions in declaration
 * order. */
#ifndef CORE_LABELS_VOTES_H
#define CORE_LABELS_VOTES_H

#include "common/span.h"
#include "core/cluster/affinity.h"
#include "core/labels/items.h"

typedef struct rg_votes {
    const rg_items *items;
    uint32_t *vertex; /* by item */
    rg_vertices vertices;
    rg_affinity affinity;

    /* By vertex. */
    int32_t *label;
    struct rg_one_hop_vote *one_hop;
    rg_candidates *top_classes;
} rg_votes;

size_t rg_estimate_votes_bytes(size_t rows);

rgraph_status rg_votes_init(rg_votes *votes, const rg_items *items, size_t rows,
                            const int32_t *node, rgraph_graph graph);

/* These two take spans of vertices. */
rgraph_status rg_votes_compute_one_hop(const rg_votes *votes, rg_span span);
rgraph_status rg_votes_compute_two_hop(const rg_votes *votes, rg_span span);

/* Sets the candidates of a span of items. */
void rg_votes_choose_candidates(const rg_votes *votes, rg_span span);

void rg_votes_clear(rg_votes *votes);

#endif
