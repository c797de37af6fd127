/* Builds the per-row review from the per-item predictions. */
#ifndef CORE_LABELS_REPORT_H
#define CORE_LABELS_REPORT_H

#include "core/labels/prediction.h"

typedef struct rg_label_predictions {
    rg_label_prediction *labelled;   /* one per entry of the items' given_labels */
    rg_label_prediction *unlabelled; /* by item */
} rg_label_predictions;

/* Sets result->labels, and adds the warnings about labels. `noise_rate` is rg_noise.min_rate. */
rgraph_status rg_report_labels(rgraph_result *result, const rgraph_table *table,
                               const rg_items *items, rg_label_predictions predictions,
                               double noise_rate);

#endif
