/* The source columns of a table: every column of its file, feature or not, with each cell's text.
 *
 * A column is dictionary-encoded. Each row has a code, which indexes the column's distinct entries.
 * An entry is usually a cell's text. In a numeric or date feature it may be a template, which
 * stands for all cells of one notation and yields their text from the matrix's value. */
#ifndef RGRAPH_SOURCE_H
#define RGRAPH_SOURCE_H

#include <rgraph/rgraph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rgraph_source_type {
    RGRAPH_SOURCE_NUMBER,
    RGRAPH_SOURCE_CATEGORY,
    RGRAPH_SOURCE_DATE,
    RGRAPH_SOURCE_TEXT,
} rgraph_source_type;

typedef enum rgraph_source_role {
    RGRAPH_ROLE_FEATURE, /* rgraph_table.ignored_columns may still exclude it */
    RGRAPH_ROLE_ID,
    RGRAPH_ROLE_LABEL,
    RGRAPH_ROLE_OTHER,    /* not a feature, such as free text, a code or a constant */
    RGRAPH_ROLE_EXCLUDED, /* by the user */
    RGRAPH_ROLE_SPLIT,    /* such as train or test. Duplicates may differ in it */
} rgraph_source_role;

typedef enum rgraph_entry_kind {
    RGRAPH_ENTRY_TEXT,
    RGRAPH_ENTRY_MISSING,  /* the text of a missing value, such as "" or "NA" */
    RGRAPH_ENTRY_TEMPLATE, /* not a text: call rgraph_source_get_text() */
} rgraph_entry_kind;

struct rgraph_source_column {
    const char *name; /* "" if it has none */
    rgraph_source_type type;
    rgraph_source_role role;
    int32_t feature;   /* its column in the matrix, or RGRAPH_NONE */
    int32_t reference; /* of new rows: the model's source column that it matches, or RGRAPH_NONE */
    bool is_key;       /* an arbitrary identifier, unique but for a few rows. A name is not a key */
    bool is_row_number;

    /* Entries are case-sensitive and not normalized. Their order depends on the order of the rows,
     * and a row need not use each. There is none if the column's cells were not kept. */
    uint32_t entry_count;
    const uint8_t *kinds;    /* one rgraph_entry_kind per entry */
    const uint32_t *offsets; /* of each entry in `texts` */
    const char *texts;       /* NUL-terminated UTF-8 */

    /* One unsigned integer of `code_size` bytes per row: 1, 2 or 4. If `code_size` is 0, a row's
     * code is row % entry_count, which covers constant and unique columns. */
    const void *codes;
    uint8_t code_size;
    /* The feature's value gives the code instead: 0 if it is not finite, 1 + the index of a level,
     * and else 1. */
    bool has_implicit_codes;
};

/* The size of the buffer that holds the text of a template. */
#define RGRAPH_SOURCE_BUFFER_SIZE 96

static inline const char *rgraph_source_get_entry(const rgraph_source_column *column, uint32_t code)
{
    return column->texts + column->offsets[code];
}

/* `column` indexes table->source_columns. These two functions require entry_count > 0. */
uint32_t rgraph_source_get_code(const rgraph_table *table, size_t column, size_t row);

/* Returns a number that two cells of `column` share if they have the same text entry, or the same
 * value under templates. It groups the rows by any column, numeric features included. */
uint64_t rgraph_source_get_identity(const rgraph_table *table, size_t column, size_t row);

/* A cell that was not kept is missing. */
bool rgraph_source_is_missing(const rgraph_table *table, size_t column, size_t row);

/* Returns the cell's text as it was sent: an entry, or `buffer`. A cell that was not kept is "". */
const char *rgraph_source_get_text(const rgraph_table *table, size_t column, size_t row,
                                   char buffer[RGRAPH_SOURCE_BUFFER_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
