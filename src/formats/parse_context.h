/* The state of parsing one upload, shared by the readers and the sink that takes their output. */
#ifndef FORMATS_PARSE_CONTEXT_H
#define FORMATS_PARSE_CONTEXT_H

#include "formats/binary/binary.h"
#include "formats/header.h"
#include "formats/rows.h"
#include "formats/transport/body.h"

typedef struct parse_context parse_context;

/* Takes a reader's output. */
typedef struct parse_sink {
    /* Sets `end` to the cursor after the last row. */
    bool (*read_rows)(parse_context *upload, const column_header *header, const row_source *source,
                      row_cursor *end);
    /* `upload->content` must span exactly the array's values. */
    bool (*read_array)(parse_context *upload, const binary_layout *layout);
    /* Sets the rows' ids and labels, unless a column gave them. Either may be empty. */
    bool (*set_texts)(parse_context *upload, text_builder *ids, text_builder *labels);
    /* Whether ignore_columns or the reference table ignores the column `name`. */
    bool (*is_ignored)(const parse_context *upload, const char *name);
} parse_sink;

struct parse_context {
    body content;
    upload_options options; /* from the query, overridden by form fields */
    const upload_limits *limits;
    const work_context *work;
    problem *error;
    json_t *report; /* the result's */

    /* For new rows: the table that they must match, and its decimal mark. Otherwise zeros. */
    const rgraph_table *reference;
    char reference_decimal_mark;

    const parse_sink *sink;
    bool has_cells;               /* the reader has passed rows of cells, and not an array */
    const table *reference_table; /* the sink's view of `reference` */
    table *result;
};

/* Fails if the body has the signature of an unsupported format, such as HDF5. */
[[nodiscard]] bool reject_unsupported_binary(parse_context *upload);

/* Fails if the decoded text is in a format that could be misparsed as CSV, such as ARFF. */
[[nodiscard]] bool reject_unsupported_text(parse_context *upload, bool is_sent_as_csv);

/* Fails if `rows`, `cols` or the matrix's size in bytes exceeds `upload->limits`. */
[[nodiscard]] bool parse_check_size(parse_context *upload, size_t rows, size_t cols,
                                    rgraph_dtype dtype);

/* Releases the body's pages before `pos`, and checks for cancellation: returns false once the
 * client has disconnected. Not thread-safe. */
[[nodiscard]] bool parse_checkpoint(parse_context *upload, const char *pos, problem *error);

/* Sets `key` in the result's report. Takes ownership of `value`. */
void parse_set_report(parse_context *upload, const char *key, json_t *value);

/* Counts a skipped file in the result's report, and names the first few. `path` need not be valid
 * UTF-8. It is nullptr for a hidden file, which is only counted. */
void parse_report_skipped_file(parse_context *upload, const char *path);

#endif
