#include "analysis/batch.h"

#include "base/budget.h"

#include <math.h>
#include <rgraph/model.h>

/* A JSON record may omit a key whose value is missing. */
static bool omits_missing(const table *batch)
{
    const char *format = json_string_value(json_object_get(batch->report, "format"));
    return format && g_str_has_suffix(format, "json");
}

bool batch_check(const loaded_model *loaded, const scored_rows *rows, double false_alarm_rate,
                 batch_report *report, problem *error)
{
    const table *batch = rows->data;
    *report = (batch_report){.reference = &loaded->reference, .rows = rows};
    for (size_t row = 0; row < batch->matrix.rows; row++) {
        report->scored_count += !isnan(rows->score[row]);
        report->flagged_count += row_is_outlier(rows, row);
    }
    report->expected_count =
        report->scored_count * rgraph_model_attained_rate(loaded->model, false_alarm_rate);

    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    if (!budget_reserve(&reserved_bytes, batch->matrix.rows * RGRAPH_DEFECT_BYTES_PER_ROW, error))
        return false;
    rgraph_status status =
        rgraph_find_drift(loaded->profile, &batch->core, rows->p_value,
                          MAX(rgraph_model_held_out_rows(loaded->model), 1), &report->drift);
    if (!status)
        status = rgraph_find_defects(loaded->profile, &batch->core, rows->cell_errors,
                                     omits_missing(batch), &report->defects);
    report->has_passed = !report->drift.drifted && report->defects.total == 0;
    return !status ||
           problem_set(error, status == RGRAPH_OUT_OF_MEMORY ? PROBLEM_NO_MEMORY : PROBLEM_INTERNAL,
                       "Cannot check the batch: %s.", rgraph_status_message(status));
}
