/* Decides whether a scored batch passes: whether it has neither drift nor a defect. */
#ifndef ANALYSIS_BATCH_H
#define ANALYSIS_BATCH_H

#include "analysis/model_file.h"
#include "analysis/scored_rows.h"

typedef struct batch_report {
    const table *reference;
    const scored_rows *rows; /* borrowed, with their values */
    size_t scored_count, flagged_count;
    double expected_count; /* of flagged rows, if the batch were clean */
    bool has_passed;
    rgraph_drift drift;
    rgraph_defects defects;
} batch_report;

/* `rows` must have been scored by `loaded`, and have the threshold of `false_alarm_rate`. */
[[nodiscard]] bool batch_check(const loaded_model *loaded, const scored_rows *rows,
                               double false_alarm_rate, batch_report *report, problem *error);

#endif
