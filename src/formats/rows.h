/* The rows of a table, as a sequence of cells that can be read in parallel. */
#ifndef FORMATS_ROWS_H
#define FORMATS_ROWS_H

#include "formats/cells/cell.h"

#include <rgraph/rgraph.h>

constexpr int SIDE_LIST_COUNT = 2;

/* A position between two rows. A copy can read ahead on any thread. */
typedef struct row_cursor {
    const char *position;
    /* The cursor started at a predicted row boundary, and its counters are relative to that. It
     * must not modify shared state and may fail for any reason: a non-speculative cursor then
     * rereads its rows. */
    bool is_speculative;
    size_t rows, lines, skipped_lines; /* consumed so far */

    const char *side_lists[SIDE_LIST_COUNT]; /* JSON: positions in the id and label lists */
    const char *lookahead_end;               /* CSV: the end of a nonempty row found by lookahead */
    size_t total_label_count;                /* CSV: rows with a label such as "Total" */
    char decimal_mark;                       /* CSV: 0 until detected */
} row_cursor;

constexpr int MAX_VECTOR_ROWS = 8192;
constexpr size_t LOAD_TILE_COUNT = 32;
constexpr int NO_KEY = 0;
constexpr int SMALL_INTEGER_LIMIT = 1 << 29;

/* Consecutive cells of a column. Those with the same key, other than NO_KEY, differ at most in
 * their number. Of integers, either all or none are in [0, SMALL_INTEGER_LIMIT). */
typedef struct cell_vector {
    size_t count, key_count; /* both at most MAX_VECTOR_ROWS */
    uint16_t keys[MAX_VECTOR_ROWS];
    const double *numbers; /* of the cells that are numbers or dates. Initially `buffer` */
    double *buffer;        /* the caller's, for `count` numbers */
} cell_vector;

/* Column-wise access to a typed format, in which a cursor advances by one byte per row. */
typedef struct column_access {
    /* Must precede the reading of those rows. `first_row` is 0, or not less than in the last call.
     * Not thread-safe. */
    bool (*load_rows)(void *state, size_t first_row, size_t end_row);
    /* Does part `tile` of LOAD_TILE_COUNT of a later load_rows(). It may run concurrently with the
     * other parts, and with the reading of the loaded rows from `first_row`. */
    bool (*prefetch_rows)(void *state, size_t tile, size_t first_row, size_t end_row,
                          problem *error);
    /* Reads `vector->count` cells, which must not span a multiple of `batch_bytes` rows. */
    void (*read_vector)(void *state, size_t first_row, size_t column, cell_vector *vector);
    bool (*read_cell)(void *state, size_t row, size_t column, cell *field, problem *error);
    /* Points `items` at `items->rows` rows of the feature array, under the same condition. Returns
     * false if a row or an item is null, or if a row has another length. */
    bool (*get_items)(void *state, size_t first_row, rgraph_matrix *items);
} column_access;

typedef struct row_source {
    void *state;
    row_cursor start;
    /* On ROW_READ, `row` has at least as many cells as the header has columns. */
    row_status (*read_row)(void *state, row_cursor *cursor, cell_row *row, problem *error);
    /* Optional. Returns the probable start of a row after `pos`, or nullptr. */
    const char *(*predict_row_start)(void *state, const char *pos);
    size_t batch_bytes; /* the distance between the starts of batches, or 0 for the default */
    const column_access *columns; /* optional */
} row_source;

/* Makes the rows from the position `start` to `stop` readable. Reports to the upload's error. */
[[nodiscard]] static inline bool row_source_load(const row_source *source, const char *start,
                                                 const char *stop)
{
    const char *first = source->start.position;
    return !source->columns ||
           source->columns->load_rows(source->state, start - first, stop - first);
}

#endif
