/* The decoded columns of a Parquet or Arrow IPC file. */
#ifndef FORMATS_COLUMNAR_COLUMNS_H
#define FORMATS_COLUMNAR_COLUMNS_H

#include "base/lock.h"
#include "formats/columnar/bridge.h"
#include "formats/parse_context.h"

typedef struct column_state {
    size_t first_chunk, end_chunk; /* those that are loaded */
    size_t unpacked_bytes;         /* of all chunks before end_chunk */
    bool is_resident;              /* all chunks stay loaded */
    bool has_times;                /* a chunk's kind is not ARROW_DATE */
} column_state;

typedef struct columnar_table {
    parse_context *upload;
    const arrow_bridge *bridge;
    arrow_file *file;
    size_t rows, column_count;
    arrow_chunk *chunks; /* [row >> chunk_shift][column] */
    unsigned chunk_shift;
    column_state *states;

    region chunk_memory, state_memory, body_memory;
    pthread_mutex_t mutex; /* guards the members below */
    size_t reserved_bytes;
    problem reserve_error;
} columnar_table;

bool parquet_has_signature(const body *content);
bool arrow_has_signature(const body *content);

/* Takes the upload's body, and loads the first chunks. If a column has bytes, which may be image
 * files, loads all chunks. `columns` must be zero-initialized, and needs columnar_clear() even
 * after a failure. */
[[nodiscard]] bool columnar_open(columnar_table *columns, parse_context *upload, bool is_parquet);
void columnar_clear(columnar_table *columns);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(columnar_table, columnar_clear)

/* Implement load_rows() and prefetch_rows() of column_access. */
[[nodiscard]] bool columnar_load_rows(columnar_table *columns, size_t first_row, size_t end_row);
[[nodiscard]] bool columnar_load_tile(columnar_table *columns, size_t tile, size_t first_row,
                                      size_t end_row, problem *error);

/* Sets `value` to the JSON under `key` in the file's metadata, or to nullptr if there is none. */
[[nodiscard]] bool columnar_load_metadata(columnar_table *columns, const char *key, json_t **value);

/* Returns the chunks of all columns that contain `row`, and sets its `index` in them. */
static inline arrow_chunk *columnar_get_chunks(const columnar_table *columns, size_t row,
                                               size_t *index)
{
    *index = row & (((size_t)1 << columns->chunk_shift) - 1);
    return columns->chunks + (row >> columns->chunk_shift) * columns->column_count;
}

static inline bool arrow_is_null(const arrow_values *values, size_t index)
{
    size_t bit = values->first_bit + index;
    return values->validity ? !(values->validity[bit / 8] >> bit % 8 & 1)
                            : values->kind == ARROW_NULL;
}

/* Returns the two offsets of value `index`, which must not be null. */
static inline const int64_t *arrow_get_offsets(const arrow_values *values, size_t index)
{
    return values->offsets + (values->indices ? (size_t)values->indices[index] : index);
}

/* Returns the bytes or items in value `index`, which has offsets unless it is null. */
static inline size_t arrow_get_size(const arrow_values *values, size_t index)
{
    return arrow_is_null(values, index)
               ? 0
               : arrow_get_offsets(values, index)[1] - *arrow_get_offsets(values, index);
}

static inline const char *arrow_get_bytes(const arrow_values *values, size_t index)
{
    return arrow_get_size(values, index)
               ? (const char *)values->data + *arrow_get_offsets(values, index)
               : "";
}

/* Reads `vector->count` values from `first`. */
void arrow_read_vector(const arrow_values *values, size_t first, cell_vector *vector);

/* Returns the cell of a binary number. */
cell arrow_create_number(double value, uint8_t notation);

/* Sets `field` as the CSV reader would for the text that pandas writes for value `index`. */
[[nodiscard]] bool arrow_read_cell(const arrow_values *values, size_t index, char decimal_mark,
                                   cell *field, problem *error);

/* Passes the rows to the upload's sink. */
[[nodiscard]] bool columnar_read_rows(columnar_table *columns);

#endif
