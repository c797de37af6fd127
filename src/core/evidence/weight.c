/* The sum of a representation's absolute weights: Soltanolkotabi and Candes's l1 thresholding. */
#include "core/evidence/measures.h"

#include <math.h>

rgraph_status rg_measure_weight(const rg_graph_features *graph, float *measures)
{
    for (size_t i = 0; i < graph->count; i++) {
        const rg_graph_row *row = &graph->rows[i];
        measures[i] = log(row->term_count ? rg_compute_l1_norm(row->terms, row->term_count) +
                                                graph->parameters->log_epsilon
                                          : 1 / graph->parameters->log_epsilon);
    }
    return RGRAPH_OK;
}
