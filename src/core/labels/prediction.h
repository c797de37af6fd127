/* Derives the score, suggestion and flag of an item's labels from its class probabilities. */
#ifndef CORE_LABELS_PREDICTION_H
#define CORE_LABELS_PREDICTION_H

#include "core/labels/classifier.h"

typedef struct rg_label_model {
    rg_classifier conservative; /* fitted with assumed_noise */
    rg_noise noise;             /* from the anchors */
    rg_classifier fitted;       /* with that noise */
} rg_label_model;

typedef struct rg_label_prediction {
    float score;
    int32_t suggested;
    int32_t predicted; /* the class that the other items predict, or RGRAPH_NONE */
    float confidence;  /* the probability of `predicted` */
    bool is_wrong;
    bool has_conflict; /* the item has another label too */
} rg_label_prediction;

/* Writes the RG_ESTIMATES_PER_ITEM most probable classes of item `v` under the conservative
 * classifier. */
void rg_estimate_classes(const rg_label_model *model, const rg_items *items, size_t v,
                         rg_class_estimate *estimates);

/* Writes one prediction for each given label of item `v`, and returns that for an unlabelled
 * row. */
rg_label_prediction rg_evaluate_item(const rg_label_model *model, const rg_items *items, size_t v,
                                     rg_label_prediction *predictions);

#endif
