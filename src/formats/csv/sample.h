/* The first rows of a CSV file, from which its dialect and its header are detected. */
#ifndef FORMATS_CSV_SAMPLE_H
#define FORMATS_CSV_SAMPLE_H

#include "formats/csv/csv.h"

constexpr int CSV_SAMPLE_ROWS = 128;
constexpr size_t NO_ROW = SIZE_MAX;

typedef struct csv_sample {
    size_t count;
    cell_row rows[CSV_SAMPLE_ROWS];
    csv_scanner row_starts[CSV_SAMPLE_ROWS + 1]; /* and the end of the last row */
    size_t width;          /* the modal cell count, weighted toward numeric rows */
    bool has_hash_ids;     /* most rows, and the last, start with an id such as #A49 */
    size_t column_count;   /* `width` minus trailing columns that are empty in every row */
    size_t first_data_row; /* the first row that cannot be a note, or `count` */
} csv_sample;

/* Call csv_sample_clear() even after a failure. */
[[nodiscard]] bool csv_sample_read(csv_sample *sample, csv_scanner scanner, problem *error);
void csv_sample_clear(csv_sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(csv_sample, csv_sample_clear)

/* If most rows are narrower than the header, but at least one in the file is not, pads them with
 * empty cells and sets `width` to the header's. */
void csv_sample_pad_rows(csv_sample *sample);

/* Sets `has_hash_ids`, `column_count` and `first_data_row`, which the functions below require. */
void csv_sample_analyze(csv_sample *sample);

bool csv_sample_is_comment(const csv_sample *sample, size_t index);

/* Whether at least half of the present cells of `column` after `after_row` are of `kind`. */
bool csv_sample_has_majority_kind(const csv_sample *sample, size_t after_row, size_t column,
                                  cell_kind kind);

/* Counts the cells of row `index` that are text or dates above a column of another value kind. */
size_t csv_sample_count_names(const csv_sample *sample, size_t index);

/* Whether, starting at `first_row`, the first column is 0, 1, 2, ... or 1, 2, 3, ... */
bool csv_sample_has_row_numbers(const csv_sample *sample, size_t first_row);

/* Sets `header_row` to first_data_row if its numbers are column names. Fails if that is
 * ambiguous. */
[[nodiscard]] bool csv_detect_numeric_header(parse_context *upload, const csv_sample *sample,
                                             size_t *header_row);

#endif
