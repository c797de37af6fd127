/* The stages that measure the fitted rows, fit the rule to them, and score and flag them. */
#ifndef CORE_SCORE_SCORING_H
#define CORE_SCORE_SCORING_H

#include "core/cells/errors/fitting.h"
#include "core/score/result.h"

typedef struct rg_scoring {
    /* Input. The result has its reference and its arrays, and later its graph and walk. */
    rg_reference_fit *fit; /* may be resampled */
    const rg_index *const *index;
    float *const *objective; /* by row, as in rg_code */
    const atomic_bool *canceled;
    double whitened_factor; /* as in rg_data_properties */

    /* Output: its evidence, rule, scores, ranking, threshold and warnings. */
    rgraph_result *result;

    /* Private. A group of duplicates counts as rg_get_effective_row_count() rows. */
    bool *is_counted;      /* by row */
    uint32_t *group_sizes; /* by node: the number of counted rows merged into it */
    size_t counted_rows;
    rg_rule_fit rule_fit;
    rg_error_list *error_lists; /* by tile */
    size_t error_list_count;
} rg_scoring;

/* Runs the measures that do not read the graph. Its tiles can be exported. */
extern const rg_stage rg_cell_measure_stage;

/* Adds the stages that require the complete graph, including the lists below. */
void rg_schedule_scoring(rg_schedule *schedule, rg_scoring *scoring);
extern const rg_stage rg_graph_measure_stages[], rg_counting_stages[], rg_normalization_stages[];

void rg_schedule_cell_errors(rg_schedule *schedule, rg_scoring *scoring);

void rg_scoring_clear(rg_scoring *scoring);
size_t rg_estimate_scoring_bytes(size_t rows, size_t dims, size_t threads);

#endif
