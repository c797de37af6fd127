/* Decides whether a large table needs a graph of all its rows, which costs several times as much as
 * the other measures together.
 *
 * A pilot detection scores the sample exactly, together with decoys: rows in which each cell comes
 * from another sampled row, so that they break every relation between the columns. `whitened` is
 * then fitted to the graph's evidence by least squares. The graph is redundant if replacing its
 * evidence by that fit preserves both the flags and the top of the sample's ranking. */
#ifndef CORE_PIPELINE_PILOT_H
#define CORE_PIPELINE_PILOT_H

#include "core/pipeline/detection.h"
#include "core/prepare/preparation.h"

typedef struct rg_pilot {
    /* Input. */
    const rg_preparation *preparation;
    const rgraph_params *params;
    atomic_bool *canceled;

    /* Output. */
    bool is_graph_redundant;
    double reliability, whitened_factor; /* as in rg_data_properties, for the whole table */

    double *cells;
    rg_nested_detection nested;
} rg_pilot;

/* False if no pilot will run, whatever the table's values are. */
bool rg_may_need_pilot(const rgraph_table *table, const rgraph_params *params);

void rg_schedule_pilot(rg_schedule *schedule, rg_pilot *pilot);
void rg_pilot_clear(rg_pilot *pilot);

#endif
