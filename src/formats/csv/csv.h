/* Declarations shared by the steps of the CSV reader. Each step has a file, and csv.c runs them. */
#ifndef FORMATS_CSV_CSV_H
#define FORMATS_CSV_CSV_H

#include "formats/header.h"
#include "formats/parse_context.h"

/* A position in the text. A copy of it reads ahead. */
typedef struct csv_scanner {
    const char *position, *end;
    size_t line;
    size_t max_cells;
    parse_context *upload; /* for parse_checkpoint(); nullptr in a speculative scanner */
    char delimiter;        /* a space stands for any run of spaces and tabs */
    char decimal_mark;     /* while 0, a decimal number is CELL_OTHER_DECIMAL_MARK */
    bool keeps_empty_rows; /* a line of only delimiters is a row */
} csv_scanner;

/* Reads the next nonblank row. On failure, `row` holds the cells before the error. */
[[nodiscard]] row_status csv_scan_row(csv_scanner *scanner, cell_row *row, problem *error);

/* Returns the number of cells in `row`, excluding trailing empty ones. */
size_t csv_get_trimmed_width(const cell_row *row);

bool csv_starts_with_hash(const cell_row *row);

/* Sets the scanner's delimiter, unless it has one, and moves it past a line such as "sep=;". */
void csv_detect_delimiter(csv_scanner *scanner);

/* Sets `scanner->decimal_mark` from the following rows. Fails if they are ambiguous. */
[[nodiscard]] bool csv_detect_decimal_mark(csv_scanner *scanner, problem *error);

typedef struct csv_layout {
    size_t skipped_lines;      /* before the first data row, excluding the header */
    size_t modal_width;        /* of the first rows. Less than the header's if most omit fields */
    size_t first_value_column; /* the first one of numbers or dates, or the column count */
    /* A bit for each such column among the first 64. It is 0 if a record lacks its first cell. */
    uint64_t value_columns;
    bool has_hash_ids;      /* the rows start with ids such as #A49 */
    bool allows_short_rows; /* a header gives the width, and a delimiter marks each empty field */
} csv_layout;

/* Names the columns, and moves the scanner to the first row. */
[[nodiscard]] bool csv_detect_header(csv_scanner *scanner, column_header *header,
                                     csv_layout *layout);

/* The end of the table that a sheet declares, or zeros. */
typedef struct csv_table_end {
    const char *position; /* after its last line */
    bool has_total;       /* in that line */
} csv_table_end;

/* As csv_read(), for a sheet that was converted to CSV. */
[[nodiscard]] bool csv_read_sheet(parse_context *upload, csv_table_end table_end);

#endif
