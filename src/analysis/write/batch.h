/* The API's `batch` object. */
#ifndef ANALYSIS_WRITE_BATCH_H
#define ANALYSIS_WRITE_BATCH_H

#include "analysis/batch.h"

json_t *batch_report_to_json(const batch_report *report);

/* Adds a warning if the batch has columns that the reference lacks. `warnings` is a list, or
 * nullptr for none, and so is the result. */
json_t *batch_add_warnings(const batch_report *report, json_t *warnings);

#endif
