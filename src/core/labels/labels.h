/* The stages that review a table's labels. They run after scoring.
 *
 * Each item's class probabilities come from the other items only: from their labels in the graph
 * (votes.c) and from a kernel regression (ridge.c), combined by a few fitted weights
 * (classifier.c). The most confident items of each class give the label error rates (noise.c), and
 * Bayes' rule then gives each label's score (prediction.c). */
#ifndef CORE_LABELS_LABELS_H
#define CORE_LABELS_LABELS_H

#include "core/graph/graph.h"

#include <rgraph/labels.h>

/* Set the first four fields and schedule the stages. They are skipped without labels. */
typedef struct rg_labelling {
    const rgraph_table *table;
    const rg_graph_input *input;
    const rg_graph_output *graph;
    rgraph_result *const *result; /* its scores and wrong cells are read, and `labels` is set */

    struct rg_label_work *work; /* private */
} rg_labelling;

extern const rg_stage rg_label_stages[];

void rg_labelling_clear(rg_labelling *labelling);

/* Peak memory, including the review. */
size_t rg_estimate_labelling_bytes(size_t rows, size_t dims);

/* Whether every row's class is RGRAPH_NONE or in [0, labels->count). */
bool rg_labels_are_valid(const rgraph_labels *labels, size_t rows);

#endif
