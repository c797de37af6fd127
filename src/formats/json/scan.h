/* A pull parser for JSON. It also accepts the NaN and Infinity that Python writes. A copy of a
 * scanner reads ahead. */
#ifndef FORMATS_JSON_SCAN_H
#define FORMATS_JSON_SCAN_H

#include "formats/cells/cell.h"
#include "formats/transport/body.h"

typedef struct json_scanner {
    body *content;
    const char *position;
    problem *error;
    bool is_speculative; /* may run concurrently, so releases no pages and counts no lines */
} json_scanner;

/* Moves to the next byte that is not white space and returns it, or -1 at the end. */
int json_scan_peek(json_scanner *scanner);

/* Returns the first nonblank byte inside the array at `scanner`, or 0 if there is no array. */
int json_scan_peek_array(json_scanner scanner);

/* Reports a syntax error at `scanner`, naming the `expected` token. Always returns false. */
bool json_scan_fail(const json_scanner *scanner, const char *expected);

/* Moves to item `index` of the array or object that `close` ends: past the opening bracket for
 * item 0, else past a comma. At ROW_END it has moved past `close`. */
[[nodiscard]] row_status json_scan_item(json_scanner *scanner, size_t index, char close);

/* Reads a member's key and its colon. */
[[nodiscard]] bool json_scan_key(json_scanner *scanner, cell *key);

/* Reads any value. An array or an object is only skipped, and gives a CELL_NESTED. null gives a
 * CELL_EMPTY. `depth` counts the arrays and objects around the value. */
[[nodiscard]] bool json_scan_value(json_scanner *scanner, size_t depth, cell *value);

/* Appends an array's values to the row, with null as CELL_MISSING. */
[[nodiscard]] bool json_scan_array(json_scanner *scanner, size_t depth, size_t max_cells,
                                   cell_row *row);

/* Fails unless only white space remains. */
[[nodiscard]] bool json_scan_end(json_scanner *scanner);

#endif
