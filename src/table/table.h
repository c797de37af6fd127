/* A typed table: the output of every reader. The library takes `core`; the other fields name its
 * rows and columns, and record how they were parsed.
 *
 * A finished table is immutable, so threads may share it. A shallow copy of the struct is a view,
 * which is how values are attached to a table that was loaded without them. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "table/schema.h"

#include <jansson.h>
#include <rgraph/rgraph.h>

/* One id per row, or empty if rows are identified by their indices. */
typedef text_list row_ids;

constexpr int ROW_ID_BUFFER_SIZE = 24;

/* Returns the id of `row`. If `ids` is empty, formats `row` in `buffer`. */
const char *get_row_id(row_ids ids, size_t row, char buffer[ROW_ID_BUFFER_SIZE]);

typedef enum image_issue {
    ISSUE_BLANK,
    ISSUE_DARK,
    ISSUE_BRIGHT,
    ISSUE_BLURRY,
    ISSUE_ODD_SIZE,
    ISSUE_UNREADABLE,
    ISSUE_COUNT,
} image_issue;

const char *image_issue_to_string(image_issue issue);

constexpr int IMAGE_SIGNATURE_BYTES = 1091; /* of an image_signature: see images/signature.h */

/* Cells whose text has no numeric encoding: an invalid value, which is an infinity in the matrix,
 * and a new row's unknown level, which is its column's level_count. */
typedef struct invalid_cell_list {
    const uint64_t *indices; /* row * cols + feature, ascending */
    text_list texts;
} invalid_cell_list;

/* A feature's indices in the schema's `columns` and `levels`. */
typedef struct feature_location {
    uint32_t column, first_level;
} feature_location;

constexpr int NETWORK_ID_SIZE = 64;

/* The origin of a matrix that has the embeddings of images, in place of their pixels. */
typedef struct table_embedding {
    char network[NETWORK_ID_SIZE]; /* see images/network.h; empty for any other matrix */
    uint64_t image_shape[3];       /* of the rows of pixels */
    uint64_t has_thumbnails;       /* whether those were embedded, rather than only the rows */
} table_embedding;

typedef struct table {
    /* One matrix column per feature. A category is its level's index, a date is in days since 1970,
     * and a missing value is NaN. */
    union {
        rgraph_table core;
        rgraph_matrix matrix; /* short for core.matrix */
    };
    table_schema schema;
    row_ids ids;
    text_list classes; /* the distinct labels, sorted */
    struct {
        const int32_t *of_row; /* an index into `names`, or RGRAPH_NONE; nullptr without splits */
        text_list names;
    } splits;
    struct {
        const struct image_signature *items;
        size_t count; /* one per row, or 0 */
    } signatures;
    struct {
        const int32_t *rows; /* the reference's row that each duplicates, or RGRAPH_NONE */
        row_ids reference_ids;
    } matches; /* of new images, if their reference has signatures */
    invalid_cell_list invalid;
    struct {
        const char *bytes;
        size_t size;
    } source;               /* the blob that core.source_columns points into: see source.h */
    const uint8_t *imputed; /* bit row * cols + feature: imputed by missing=mean; or nullptr */
    const uint8_t *issues;  /* per row, bit i is set for image_issue i; nullptr unless inspected */
    const uint64_t *thumbnail_offsets; /* rows + 1, or nullptr: see table_locate_thumbnail() */
    table_embedding embedding;
    /* Metadata for display only: name, format, options, and counts such as skipped_lines,
     * dropped_rows and filled_values. */
    json_t *report;

    const feature_location *features; /* nullptr if the schema does not list them */
    region memory;  /* owns the values if they were parsed; may map the spool file */
    GArray *blocks; /* of regions: all other memory that the table owns */
} table;

/* Accepts nullptr. */
void table_free(table *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/* Returns the bytes that the table owns, including its values if it was parsed from a file. */
size_t table_get_memory_size(const table *data);

static inline size_t matrix_get_size(const rgraph_matrix *matrix)
{
    return matrix->rows * matrix->cols * rgraph_dtype_size(matrix->dtype);
}

/* Returns the bytes at matrix.values: those of the matrix, and then any thumbnails. */
size_t table_get_values_size(const table *data);

/* Returns the size of the thumbnail of `row` (images/thumbnail.h), or 0 if it has none. Sets
 * `*offset` to its position in the values. */
size_t table_locate_thumbnail(const table *data, size_t row, size_t *offset);

/* Returns whether the rows are grey or RGB images. */
static inline bool table_has_pictures(const table *data)
{
    return data->core.image_shape[2] == 1 || data->core.image_shape[2] == 3;
}

static inline bool table_is_embedded(const table *data)
{
    return *data->embedding.network;
}

/* Returns the name of `feature`, or nullptr if it has none. */
const char *table_get_feature_name(const table *data, size_t feature);

/* Returns the number by which options refer to `feature`: its column in the file, or its index in
 * an array. */
size_t table_get_feature_number(const table *data, size_t feature);

const schema_column *table_get_feature(const table *data, size_t feature);

/* Returns the name of level `value` of `feature`, or nullptr if `value` is not a level. */
const char *table_get_level(const table *data, size_t feature, double value);

/* Returns the index of the level `text`, or the feature's level_count if there is none. */
size_t table_find_level(const table *data, size_t feature, const char *text, size_t size);

/* Returns the text that marks a missing value in a numeric or date feature, or nullptr. */
const char *table_get_missing_marker(const table *data, size_t feature);

/* Sets `ignored[feature]` for each feature in `list`, comma-separated names or numbers. Rejects an
 * unknown column, and a list that leaves no feature. */
[[nodiscard]] bool table_find_ignored(const table *data, const char *list, bool *ignored,
                                      problem *error);

/* For readers --------------------------------------------------------------------------------- */

table *table_new(void);

/* Returns zeroed memory with the lifetime of the table, or nullptr. */
[[nodiscard]] void *table_allocate(table *data, size_t size, problem *error);

/* Takes ownership of `memory`, and returns its bytes. */
void *table_adopt_region(table *data, region *memory);

/* Finishes `builder` and leaves it empty. `list` has the lifetime of the table. */
[[nodiscard]] bool table_adopt_texts(table *data, text_builder *builder, text_list *list,
                                     problem *error);

/* Sets `names` to the distinct texts, sorted, and `*codes` to each text's index in them, or to
 * RGRAPH_NONE for "". `*codes` is nullptr if all texts are "". */
[[nodiscard]] bool table_encode_texts(table *data, text_list texts, text_list *names,
                                      const int32_t **codes, problem *error);

/* Encodes one label per row, where "" means unlabelled. Does not retain `row_labels`. */
[[nodiscard]] bool table_set_labels(table *data, text_list row_labels, problem *error);

/* The last step: derives core.columns, core.keeps_gaps and the label names from the other
 * fields. */
[[nodiscard]] bool table_finish(table *data, problem *error);

#endif
