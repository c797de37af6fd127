/* The excess of a row's objective over its lower bound. With unit rows that bound is l1 - l1^2/2,
 * which a duplicate of the row attains. It is not a logarithm, so it counts only where rows are
 * represented poorly, and not where one is merely less close to perfect than another.
 *
 * It is undefined for a row that is zero or orthogonal to all others. That can be a table's most
 * common row, such as "none of these" among binary columns, so the other measures decide. */
#include "core/evidence/measures.h"

#include <math.h>

rgraph_status rg_measure_fit(const rg_graph_features *graph, float *measures)
{
    for (size_t i = 0; i < graph->count; i++) {
        const rg_graph_row *row = &graph->rows[i];
        double l1 = rg_compute_penalty(rg_index_get_params(graph->index), row->coherence).l1;
        measures[i] = row->term_count ? fmax(row->objective / l1 - (1 - l1 / 2), 0) : NAN;
    }
    return RGRAPH_OK;
}
