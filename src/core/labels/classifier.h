/* An item's class probabilities, from the other items only: a softmax over a weighted sum of the
 * candidates' features, with the same weights for every class. */
#ifndef CORE_LABELS_CLASSIFIER_H
#define CORE_LABELS_CLASSIFIER_H

#include "core/labels/noise.h"

constexpr int RG_CLASSIFIER_FEATURES = 5;
constexpr int RG_MAX_CHOICES = RG_MAX_CANDIDATES + 2;

/* An item's candidates and then, as RGRAPH_NONE, all other classes together, if there are any. */
typedef struct rg_choices {
    float log_offset;
    size_t count, class_count; /* with and without the choice RGRAPH_NONE */
    size_t other_classes, other_items;
    int32_t label[RG_MAX_CHOICES];
    float features[RG_MAX_CHOICES][RG_CLASSIFIER_FEATURES];
} rg_choices;

typedef struct rg_classifier {
    double weights[RG_CLASSIFIER_FEATURES];
} rg_classifier;

/* The initial weights and prior mean w0. They suit well-separated classes, for which the labels
 * alone cannot calibrate the classifier's confidence. */
static inline rg_classifier rg_get_prior_classifier(void)
{
    return (rg_classifier){{3, 1.5, 3, 1.5, 0}};
}

/* `own_label` follows the candidates if it is not one of them. Pass RGRAPH_NONE to predict a class,
 * and the item's label only to score that label. */
void rg_choices_init(rg_choices *choices, const rg_parameters *parameters, rg_class_sizes sizes,
                     const rg_candidates *candidates, int32_t own_label);

/* The index of `label`, or choices->class_count if it is absent. */
size_t rg_find_choice(const rg_choices *choices, int32_t label);

/* Fills one probability for each choice. */
void rg_classifier_predict(const rg_classifier *classifier, const rg_choices *choices,
                           double *probability);

/* Updates the weights to maximise the likelihood of the given labels under `noise`. */
rgraph_status rg_classifier_fit(rg_classifier *classifier, const rg_items *items,
                                const rg_noise *noise);
size_t rg_estimate_classifier_bytes(size_t rows);

/* The argmax of the first `count` entries other than `excluded`, or `excluded` if there is none. */
size_t rg_find_argmax(const double *values, size_t count, size_t excluded);

/* Converts logits to probabilities in place. */
void rg_apply_softmax(double *values, size_t count);

#endif
