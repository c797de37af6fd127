/* The fitted part of a review, which predicts the class of a new row. It is saved with the result.
 */
#ifndef CORE_LABELS_PREDICTOR_H
#define CORE_LABELS_PREDICTOR_H

#include "core/labels/classifier.h"
#include "core/labels/ridge.h"
#include "core/util/arrays.h"

typedef struct rgraph_label_predictor {
    rg_classifier classifier;
    rg_ridge_model ridge;
    rg_class_sizes sizes;
} rg_label_predictor;

void rg_predictor_list_arrays(rg_label_predictor *predictor, rg_arrays *list);
void rg_predictor_free(rg_label_predictor *predictor);

/* Validates all input. Sets `predictor` to nullptr if the file has none. The caller frees it even
 * if this fails. */
rgraph_status rg_predictor_load(const rg_sections *file, size_t classes,
                                rg_label_predictor **predictor);

typedef struct rg_new_row {
    const rg_code *code;    /* its representation by the fitted rows */
    const float *direction; /* `dims` floats */
    size_t dims;
    double log_length;
} rg_new_row;

/* The most probable class of `row`, or RGRAPH_NONE if `result` has no predictor. `labels` are those
 * that `result` was fitted to. */
int32_t rg_suggest_label(const rgraph_result *result, const rgraph_labels *labels, rg_new_row row);

#endif
