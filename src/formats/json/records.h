/* Lays JSON records out as rows: one column for each key, and then one for each value of the array
 * of features, if the records have one. */
#ifndef FORMATS_JSON_RECORDS_H
#define FORMATS_JSON_RECORDS_H

#include "base/string_set.h"
#include "formats/header.h"
#include "formats/json/scan.h"
#include "formats/parse_context.h"

typedef struct json_records {
    parse_context *upload;
    string_set keys;     /* indexed by column */
    size_t array_column; /* the column whose key holds the features, or NO_COLUMN */
    size_t array_size;
    bool needs_rescan; /* a record had an undiscovered key or array */
} json_records;

/* Adds the keys of the record at `scanner`, and detects its feature array. */
[[nodiscard]] bool json_records_discover_keys(json_records *records, json_scanner *scanner,
                                              size_t depth);

/* Builds the header for the discovered keys, with `extra_cols` more columns at its end. The caller
 * must call header_finish(). */
[[nodiscard]] bool json_records_build_header(const json_records *records, size_t extra_cols,
                                             column_header *header);

/* At an undiscovered key or array, sets `needs_rescan` and returns false without an error. */
[[nodiscard]] bool json_records_read(json_records *records, json_scanner *scanner, size_t depth,
                                     size_t index, cell_row *row);

#endif
