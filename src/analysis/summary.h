/* A job's `result` member: a summary that saves most callers a second request. */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "table/table.h"

/* `data` must include its values, for the reasons of the top rows. */
json_t *job_build_summary(const table *data, const rgraph_result *result);

#endif
