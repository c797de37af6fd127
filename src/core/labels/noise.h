/* The label noise model: the probability that a row of one class is given another's label. */
#ifndef CORE_LABELS_NOISE_H
#define CORE_LABELS_NOISE_H

#include "core/labels/items.h"

/* A class's anchors are the items with the highest probability of it, whatever their labels. */
typedef struct rg_anchor_class {
    uint32_t size, matching_count; /* its anchors, and those with its label */
    float weight;                  /* per anchor; 0 if another label is as frequent among them */
} rg_anchor_class;

/* With only `classes` and `rate` set, wrong labels are uniform over the other classes. */
typedef struct rg_noise {
    size_t classes;
    double rate;          /* the fraction of wrong labels */
    double min_rate;      /* the part of `rate` that overlap and sampling error cannot explain */
    double anchor_weight; /* the total weight of the anchors behind `rate` */
    double concentration; /* the weight of the uniform prior, in anchors */
    rg_counts anchors;    /* by class: the labels of its anchors */
    rg_anchor_class *anchor_classes;
} rg_noise;

/* A class that an item may be an anchor of. */
typedef struct rg_class_estimate {
    int32_t label; /* or RGRAPH_NONE */
    float probability;
} rg_class_estimate;

constexpr int RG_ESTIMATES_PER_ITEM = 2; /* a rare class may never rank first */

/* Estimates the noise from the `estimates` of the first `count` items. */
rgraph_status rg_noise_estimate(rg_noise *noise, const rg_items *items,
                                const rg_class_estimate *estimates, size_t count);
void rg_noise_clear(rg_noise *noise);

/* P(given | true_class). A true_class of RGRAPH_NONE is any class except `given`. */
double rg_get_label_probability(const rg_noise *noise, int32_t true_class, int32_t given);

/* How well the data separate class `given` from `true_class`. It is 1 if only the anchors of
 * `given` have that label, and 0 if those of `true_class` have it as often. It also decreases once
 * most anchors of `given` have another label. */
double rg_compute_class_contrast(const rg_noise *noise, int32_t true_class, int32_t given);

#endif
