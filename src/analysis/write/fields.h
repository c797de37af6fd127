/* The fields of a scored row in `scores`, `top` and an explanation. Every number round-trips to the
 * same double. */
#ifndef ANALYSIS_WRITE_FIELDS_H
#define ANALYSIS_WRITE_FIELDS_H

#include "analysis/scored_rows.h"

/* In these functions, `reason` is nullptr unless the row is to be explained. */

/* Appends an object's members, without its braces. */
void fields_append_json(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                        GString *out);
void fields_append_csv(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                       GString *out);
json_t *fields_to_json(const scored_rows *rows, size_t row, const rgraph_reason *reason);

void fields_append_csv_names(const scored_rows *rows, bool explained, GString *out);
bool is_field_name(const char *name);

#endif
