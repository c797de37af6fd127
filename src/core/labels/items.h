/* The distinct rows, with their labels and candidate classes. An item represents a row and all of
 * its duplicates, so that duplicates do not confirm each other's labels. */
#ifndef CORE_LABELS_ITEMS_H
#define CORE_LABELS_ITEMS_H

#include "core/graph/index.h"
#include "core/labels/counts.h"
#include "core/parameters.h"

/* A class that an item may belong to. No field depends on the item's own label. */
typedef struct rg_candidate {
    int32_t label;
    float vote;         /* the class's fraction of the labels one and two hops away */
    float two_hop_vote; /* its fraction two hops away */
    float ridge;        /* the kernel regression's estimate of its indicator */
} rg_candidate;

/* Neither the choice of the classes nor their order depends on the item's own label. */
typedef struct rg_candidates {
    uint32_t count;
    bool has_votes;
    rg_candidate list[RG_MAX_CANDIDATES];
    float own_ridge; /* `ridge` of the item's label, to score it if it is not in `list` */
} rg_candidates;

typedef struct rg_class_sizes {
    size_t classes, total;
    uint32_t *size; /* by class */
} rg_class_sizes;

/* Items are numbered in an order that depends only on their values, so any prefix is a sample. */
typedef struct rg_items {
    const rg_parameters *parameters;
    size_t count, labelled, classes;
    int32_t *row_to_item;      /* RGRAPH_NONE for an excluded row */
    uint32_t *row;             /* by item: one of its rows */
    rg_counts given_labels;    /* by item: the labels of its rows */
    int32_t *label;            /* by item: the mode of those, or RGRAPH_NONE */
    uint32_t *class_size;      /* by class: how many items have it as their label */
    rg_candidates *candidates; /* by item */
} rg_items;

/* Leaves the candidates unset. */
rgraph_status rg_items_init(rg_items *items, const rg_parameters *parameters,
                            const rgraph_labels *labels, size_t rows, const int32_t *duplicate_of,
                            rg_rows order);
void rg_items_clear(rg_items *items);

static inline rg_class_sizes rg_get_class_sizes(const rg_items *items)
{
    return (rg_class_sizes){items->classes, items->labelled, items->class_size};
}

/* The index of `label` in the list, or candidates->count if it is absent. */
size_t rg_find_candidate(const rg_candidates *candidates, int32_t label);

/* Appends the classes that have no votes, if the list has capacity for all `classes`. */
void rg_complete_candidates(rg_candidates *candidates, size_t classes);

#endif
