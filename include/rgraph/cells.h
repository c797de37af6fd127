/* The wrong cells of a table. Only a table with source columns (source.h) has any, and every
 * `column` here indexes rgraph_table.source_columns. */
#ifndef RGRAPH_CELLS_H
#define RGRAPH_CELLS_H

#include <rgraph/rgraph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rgraph_cell_kind {
    RGRAPH_CELL_INVALID,       /* not a number or a date, in a column of those */
    RGRAPH_CELL_RANGE,         /* a number or a date far from the rest of its column */
    RGRAPH_CELL_RELATION,      /* a number or a date that contradicts the row's `predictors` */
    RGRAPH_CELL_SPELLING,      /* a misspelling of a more frequent value or word */
    RGRAPH_CELL_PATTERN,       /* it breaks the pattern of its column's values */
    RGRAPH_CELL_DEPENDENCY,    /* it differs from the rows that share its `predictors[0]` */
    RGRAPH_CELL_MISSING,       /* a missing value that the row or the column determines */
    RGRAPH_CELL_DUPLICATE_KEY, /* `other_row` has the same key */
    RGRAPH_CELL_REVIEWED,      /* a review gives another value: see reviews.h */
    RGRAPH_CELL_KIND_COUNT,
} rgraph_cell_kind;

/* "invalid", "duplicate_key" and so on; NULL for any other value. */
const char *rgraph_cell_kind_name(rgraph_cell_kind kind);

#define RGRAPH_MIN_CELL_PROBABILITY 0.1 /* less probable errors are not listed */
#define RGRAPH_MAX_RELATED_COLUMNS 3

typedef struct rgraph_cell_error {
    uint32_t row, column;
    uint32_t kind;     /* an rgraph_cell_kind */
    float probability; /* that the cell is wrong */
    double typical;    /* INVALID, RANGE, RELATION: the column's median; else NaN */

    /* The most probable true value. At most one of these two is set. See `is_determined`. */
    double expected_number; /* in the matrix's units, for a numeric or date feature; or NaN */
    uint32_t expected_text; /* an offset in rgraph_cell_errors.texts, or 0 */
    uint32_t example_text;  /* PATTERN: likewise, a value that has the column's pattern */

    /* Each list is padded with RGRAPH_NONE. */
    int32_t alternatives[RGRAPH_MAX_RELATED_COLUMNS]; /* columns that could be wrong instead */
    int32_t predictors[RGRAPH_MAX_RELATED_COLUMNS];   /* columns that give the expected value */

    /* `support` of `total` fitted rows, or both 0:
     *   SPELLING             have the expected value, or else the corrected word;
     *   PATTERN              have the column's pattern;
     *   DEPENDENCY, MISSING  have the expected value, among those that share any predictors[0];
     *   DUPLICATE_KEY        have this key. */
    uint32_t support, total;
    int32_t other_row;      /* DUPLICATE_KEY: another row with this key; else RGRAPH_NONE */
    uint32_t is_determined; /* the data determine the expected value, so it may replace the cell */
} rgraph_cell_error;

/* Read-only. A cell is listed at most once. */
typedef struct rgraph_cell_errors {
    size_t count;
    rgraph_cell_error *items; /* by row, then in the order of the fitted table's columns */
    uint32_t *ranking; /* indices of `items` by descending probability, ties in their order */
    size_t text_size;
    char *texts; /* NUL-terminated UTF-8 */
} rgraph_cell_errors;

/* Never NULL: the list is empty for a matrix, and for a result saved before 0.3.0. */
const rgraph_cell_errors *rgraph_result_cell_errors(const rgraph_result *result);

/* Returns the `*count` consecutive items of `row`. */
const rgraph_cell_error *rgraph_find_cell_errors(const rgraph_cell_errors *errors, size_t row,
                                                 size_t *count);

/* The number of items with a probability of at least `min_probability`: a prefix of `ranking`. */
size_t rgraph_count_cell_errors(const rgraph_cell_errors *errors, double min_probability);

/* Returns the text at `offset`, such as expected_text, or NULL if `offset` is 0. */
static inline const char *rgraph_get_cell_text(const rgraph_cell_errors *errors, uint32_t offset)
{
    return offset ? errors->texts + offset : NULL;
}

/* As rgraph_batch_create(), but also checks the cells of `rows` against what the model learned, and
 * counts wrong ones in the scores, as a detection does. It does not check for repeated keys. All
 * that `rows` points to must outlive the batch. */
rgraph_status rgraph_batch_create_table(const rgraph_model *model, const rgraph_table *rows,
                                        const rgraph_outputs *outputs, rgraph_batch **batch);

/* Copies the wrong cells of a batch whose tiles have all run. Clear `errors` even if this fails. */
rgraph_status rgraph_batch_list_cell_errors(const rgraph_batch *batch, rgraph_cell_errors *errors);
void rgraph_cell_errors_clear(rgraph_cell_errors *errors);

#ifdef __cplusplus
}
#endif

#endif
