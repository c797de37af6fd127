/* Per-class totals of the rows' predictions, and what they show about the labels as a whole. */
#ifndef CORE_LABELS_CLASSES_H
#define CORE_LABELS_CLASSES_H

#include "core/parameters.h"

typedef struct rg_class_totals {
    double given_count, predicted_count; /* rows with this label, and with this prediction */
    double confirmed_count;              /* rows with both */
    double z_sum, z_square_sum;          /* of the confirmed rows' outlier evidence */
} rg_class_totals;

typedef struct rg_class_summary {
    const rg_parameters *parameters;
    rg_class_totals *by_class, all;
} rg_class_summary;

/* Returns false if allocation fails. */
[[nodiscard]] bool rg_class_summary_init(rg_class_summary *summary, const rg_parameters *parameters,
                                         size_t classes);
void rg_class_summary_clear(rg_class_summary *summary);

/* Adds a labelled row whose outlier evidence is `z`. `predicted` may be RGRAPH_NONE. */
void rg_class_summary_add(rg_class_summary *summary, int32_t given, int32_t predicted, double z);

/* The fraction of the rows whose label is predicted; NaN if there are no rows. */
double rg_compute_agreement(const rg_class_summary *summary);

/* The bits of rgraph_result.warnings that show that no label can be flagged. */
uint32_t rg_find_label_warnings(const rg_class_summary *summary, const rgraph_labels *labels,
                                double noise_rate, bool is_table);

/* Whether the outlier evidence `z` is beyond the range of the confirmed rows of class `label`. */
bool rg_lies_apart(const rg_class_summary *summary, int32_t label, double z);

/* Whether class `label` is small enough to consist of errors in labelling class `other`, and most
 * of its rows do not predict each other. */
bool rg_is_tiny_class(const rg_class_summary *summary, int32_t label, int32_t other);

#endif
