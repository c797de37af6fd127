/* One pass over a file's rows, which converts them according to a plan and profiles the columns.
 *
 * The text is split into batches at predicted row boundaries, and each round converts several
 * batches in parallel. A batch is merged only if its predecessor ended exactly at its start, so the
 * result equals that of a sequential read. The dictionaries change only between rounds. A typed
 * format decodes the next round's rows meanwhile. */
#ifndef TABLE_BUILDER_PASS_H
#define TABLE_BUILDER_PASS_H

#include "formats/number.h"
#include "table/builder/builder.h"
#include "table/columns/plan.h"
#include "table/source.h"

constexpr int MAX_SERIAL_ROWS = 4096; /* fewer rows are not worth a tile per column */
constexpr int CHUNK_ROWS = 256;       /* that are appended to a source column at once */

/* The texts of selected cells, in ascending order of index. */
typedef struct cell_texts {
    region indices; /* uint64_t: row * encoded_cols + encoded_index */
    text_builder texts;
} cell_texts;

[[nodiscard]] bool cell_texts_add(cell_texts *list, uint64_t index, const char *text, size_t size,
                                  problem *error);
void cell_texts_clear(cell_texts *list);

/* The file column from which an encoded column is read. */
typedef struct column_source {
    uint32_t column;         /* NO_ENCODED_INDEX if absent from new rows */
    uint32_t recorded_index; /* recorded_count if its texts are not kept */
    bool is_plain;           /* a plain number needs only to be copied */
} column_source;

/* A file column whose texts are kept. */
typedef struct recorded_column {
    uint32_t column;
    bool is_dropped;                          /* it is excluded, and too large to keep */
    uint32_t plain_codes[NOTATION_FLOAT + 1]; /* by cell.notation: 1 + its template, or 0 */
    region levels;   /* a uint32_t per entry: the level with exactly its text, or NO_STRING */
    region integers; /* a cache of cached_integer, indexed by the low bits of the value */
    source_builder builder;
} recorded_column;

typedef struct row_pass {
    column_plan *plan;
    const row_source *source;
    row_cursor cursor;
    bool at_end;

    /* The sources of the encoded columns, followed by all other file columns. */
    column_source *sources;
    size_t source_count;
    cell_counts *counts;
    column_dictionary **dictionaries;
    size_t dictionary_bytes; /* reserved in the memory budget */
    region source_memory, count_memory, dictionary_memory;

    rgraph_matrix matrix;
    region values;
    cell_texts invalid_cells;

    recorded_column *recorded; /* in the file's order */
    size_t recorded_count;
    region recorded_memory;
} row_pass;

/* Reads all rows from `source->start`, or only the first ones if `is_preview`. Call pass_clear()
 * even after a failure. */
[[nodiscard]] bool pass_run(row_pass *pass, column_plan *plan, const row_source *source,
                            bool is_preview);
void pass_clear(row_pass *pass);

/* Returns the row count of a source with column access, after the first round. Otherwise 0. */
static inline size_t pass_get_expected_rows(const row_pass *pass)
{
    return pass->source->columns && pass->matrix.rows > 0
               ? body_get_size(&pass->plan->upload->content)
               : 0;
}

/* Moves the output of a complete pass with the final plan to `upload->result`. */
[[nodiscard]] bool pass_finish(row_pass *pass);

typedef struct row_batch {
    row_cursor cursor;
    const char *start, *stop;
    size_t max_rows;
    row_status status; /* of the last attempt to read a row */
    problem error;

    size_t rows;
    region values, counts; /* double[rows][encoded_cols], and cell_counts per column */
    rgraph_matrix matrix;  /* `values`, rows of the pass's matrix, or the source's feature array */
    rgraph_dtype dtype;    /* the narrowest type that holds `matrix` and all earlier rows */
    bool is_stored;        /* in the pass's matrix */
    cell_texts deferred_texts; /* new levels and invalid values */
    region codes;              /* uint32_t, indexed by get_code_index() */
    unsigned code_block_shift;
    text_builder deferred_entries;
    cell_row row;
    GString *decode_buffer;
} row_batch;

/* Returns the batch's rows in the pass's matrix if that has capacity for all rows, or nullptr. */
void *batch_get_destination(const row_batch *batch, const row_pass *pass);

/* Converts rows until the cursor reaches `batch->stop`. Modifies only its own rows of `pass`. */
void batch_convert(row_batch *batch, const row_pass *pass);
void batch_clear(row_batch *batch);

/* Converts and records `field`, the cell of `source` in row `batch->rows`. */
[[nodiscard]] bool batch_convert_cell(row_batch *batch, const row_pass *pass, column_source source,
                                      const cell *field, double *value, uint32_t *code);

/* Counts `count` more cells that equal `field`. */
void batch_count_cell(row_batch *batch, const row_pass *pass, column_source source,
                      const cell *field, uint32_t count);

/* Reserves capacity for the values and codes of `rows` rows. */
[[nodiscard]] bool batch_reserve_rows(row_batch *batch, const row_pass *pass, size_t rows);

/* Converts up to `max_rows` rows of a source with column access, one column at a time. Returns
 * false if they must be converted by row. */
[[nodiscard]] bool batch_convert_vectors(row_batch *batch, const row_pass *pass, size_t max_rows);

/* A batch's code is an entry's index, or one of these flags with a payload. */
constexpr uint32_t CODE_DEFERRED = 1U << 31; /* the entry's offset in deferred_entries */
constexpr uint32_t CODE_PLAIN = 1U << 30;    /* the `notation` of a number without an exponent */
constexpr uint32_t CODE_INTEGER = SMALL_INTEGER_LIMIT; /* its value, if the matrix omits it */
constexpr uint32_t CODE_REPEATED = CODE_INTEGER / 2;   /* in row 0 only: the entry of all rows */

static inline bool is_integer_code(uint32_t code)
{
    return code / CODE_INTEGER == 1;
}

static inline bool is_plain_number(column_source source, const cell *field)
{
    return source.is_plain && field->kind == CELL_NUMBER && field->form == FORM_PLAIN;
}

/* Codes are read by column, so a block has those of one column in 2^code_block_shift rows. That is
 * a cache line if they are written by row, and the whole batch otherwise. */
constexpr unsigned ROW_CODE_BLOCK_SHIFT = 4;

static inline size_t get_code_index(const row_batch *batch, const row_pass *pass, size_t row,
                                    size_t recorded_index)
{
    unsigned shift = batch->code_block_shift;
    size_t block = (row >> shift) * (pass->recorded_count + 1) + recorded_index;
    return block << shift | row % ((size_t)1 << shift);
}

/* Sets the `code` of `field`. A finite `value` allows a template. */
[[nodiscard]] bool record_cell(row_batch *batch, const row_pass *pass, size_t recorded_index,
                               const cell *field, double value, uint32_t *code);

/* Appends the rows of `batch` to recorded column `index`. Columns may run concurrently. */
[[nodiscard]] bool record_merge_column(row_pass *pass, size_t index, const row_batch *batch,
                                       problem *error);

/* The steps of pass_finish() ------------------------------------------------------------------ */

/* Leaves templates only in features. Must precede the removal of columns from the matrix. */
[[nodiscard]] bool pass_expand_templates(row_pass *pass);

/* Sets the flags of keys and row numbers, and `id_column` unless the plan has one. */
void infer_keys(const row_pass *pass);

/* Sets the result's source columns, ids and labels. Requires its matrix and schema. */
[[nodiscard]] bool pass_finish_source(row_pass *pass);

/* Sets the result's labels from `builder`, and `is_missing` for each of its entries. */
[[nodiscard]] bool read_labels(const row_pass *pass, const source_builder *builder,
                               bool *is_missing);

/* Returns the text that marks a missing value in the file's `column`, or nullptr. */
const char *pass_get_missing_marker(const row_pass *pass, size_t column);

/* Returns the trimmed and classified cell of a recorded `text`. */
cell pass_classify_entry(const row_pass *pass, const char *text);

#endif
