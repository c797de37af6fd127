/* Passes decoded columns to the table builder, which reads them by column or by row. */
#include "formats/columnar/columns.h"

#include "formats/number.h"

#include <math.h>
#include <string.h>

constexpr size_t BATCH_CELLS = 65536;
static const char unnamed_index_prefix[] = "__index_level_";

typedef struct row_reader {
    columnar_table *columns;
    column_header header;
    GArray *file_columns; /* a size_t per named column of the header; NO_COLUMN for the range */
    int64_t range_start, range_step; /* pandas stores a RangeIndex only in the metadata */
    const char *first_position;      /* row i has the position first_position + i */
    char decimal_mark;
} row_reader;

/* Rows ---------------------------------------------------------------------------------------- */

static size_t get_file_column(const row_reader *reader, size_t column)
{
    return g_array_index(reader->file_columns, size_t, column);
}

static const arrow_chunk *get_chunk(const row_reader *reader, size_t row, size_t column,
                                    size_t *index)
{
    return &columnar_get_chunks(reader->columns, row, index)[get_file_column(reader, column)];
}

static bool load_rows(void *state, size_t first_row, size_t end_row)
{
    return columnar_load_rows(((row_reader *)state)->columns, first_row, end_row);
}

static bool prefetch_rows(void *state, size_t tile, size_t first_row, size_t end_row,
                          problem *error)
{
    return columnar_load_tile(((row_reader *)state)->columns, tile, first_row, end_row, error);
}

static void read_vector(void *state, size_t first_row, size_t column, cell_vector *vector)
{
    size_t index;
    if (get_file_column(state, column) == NO_COLUMN) {
        vector->key_count = NO_KEY + 1;
        memset(vector->keys, NO_KEY, sizeof vector->keys);
        return;
    }
    const arrow_chunk *chunk = get_chunk(state, first_row, column, &index);
    arrow_read_vector(&chunk->values, index, vector);
}

static bool read_cell(void *state, size_t row, size_t column, cell *field, problem *error)
{
    const row_reader *reader = state;
    size_t index;
    if (get_file_column(reader, column) == NO_COLUMN) {
        *field = arrow_create_number(reader->range_start + (double)row * reader->range_step,
                                     NOTATION_INTEGER);
        return true;
    }
    const arrow_chunk *chunk = get_chunk(reader, row, column, &index);
    return arrow_read_cell(&chunk->values, index, reader->decimal_mark, field, error);
}

/* The items keep their exact values, as in an npy file. */
static bool get_items(void *state, size_t first_row, rgraph_matrix *items)
{
    const row_reader *reader = state;
    size_t index, count = reader->header.item_count;
    const arrow_chunk *chunk = get_chunk(reader, first_row, reader->header.array_column, &index);
    for (size_t i = 0; i < items->rows; i++)
        if (arrow_get_size(&chunk->values, index + i) != count)
            return false;
    size_t first = chunk->values.offsets[index];
    for (size_t k = 0; chunk->child.validity && k < items->rows * count; k++)
        if (arrow_is_null(&chunk->child, first + k))
            return false;
    items->dtype = chunk->child.kind == ARROW_FLOAT ? RGRAPH_FLOAT32 : RGRAPH_FLOAT64;
    items->cols = count;
    items->values = (const char *)chunk->child.data + first * rgraph_dtype_size(items->dtype);
    return true;
}

static bool read_item_cells(const row_reader *reader, size_t row, cell *cells, problem *error)
{
    size_t index, count = reader->header.item_count;
    const arrow_chunk *chunk = get_chunk(reader, row, reader->header.array_column, &index);
    const arrow_values items = chunk->child;
    size_t size = arrow_get_size(&chunk->values, index);
    if (size != count && size > 0)
        return problem_set(
            error, PROBLEM_BAD_DATA,
            "In row %zu, \"%.60s\" has %zu value%s, but an earlier row has %zu. Give "
            "every row the same number, or name the column in ignore_columns.",
            row, header_get_name(&reader->header, reader->header.array_column),
            COUNT_AND_PLURAL(size), count);
    for (size_t k = 0, i = chunk->values.offsets[index]; k < count; k++, i++) {
        if (G_UNLIKELY(size == 0 || arrow_is_null(&items, i)))
            cells[k] = EMPTY_CELL;
        else
            cells[k] =
                arrow_create_number(items.kind == ARROW_FLOAT ? ((const float *)items.data)[i]
                                                              : ((const double *)items.data)[i],
                                    NOTATION_FLOAT);
    }
    return true;
}

static row_status read_next_row(void *state, row_cursor *cursor, cell_row *row, problem *error)
{
    const row_reader *reader = state;
    const column_header *header = &reader->header;
    size_t row_index = cursor->position - reader->first_position;
    if (row_index == reader->columns->rows)
        return ROW_END;
    while (row->capacity < header->count)
        cell_row_grow(row);
    row->count = header->count;
    for (size_t j = 0; j < header->first_item; j++)
        if (!read_cell(state, row_index, j, &row->cells[j], error))
            return ROW_FAILED;
    if (header->item_count > 0 &&
        !read_item_cells(reader, row_index, row->cells + header->first_item, error))
        return ROW_FAILED;
    cursor->position++;
    cursor->rows++;
    return ROW_READ;
}

/* A power of two that divides the rows of a chunk. */
static size_t get_batch_rows(const row_reader *reader)
{
    size_t rows = CLAMP(BATCH_CELLS / reader->header.count, 1, MAX_VECTOR_ROWS);
    return (size_t)1 << MIN(g_bit_storage(rows) - 1, reader->columns->chunk_shift);
}

static const char *predict_row_start(void *state, const char *pos)
{
    const row_reader *reader = state;
    return pos - (pos - reader->first_position) % get_batch_rows(reader);
}

/* The header ---------------------------------------------------------------------------------- */

/* Makes `file_column`, the header's next column, the embedding if it has lists of numbers. */
static bool select_embedding(row_reader *reader, size_t file_column, const char *name)
{
    const columnar_table *columns = reader->columns;
    parse_context *upload = columns->upload;
    if (columns->chunks[file_column].values.kind != ARROW_LIST ||
        upload->sink->is_ignored(upload, name))
        return true;
    size_t size = 0;
    for (size_t row = 0, index; row < columns->rows && size == 0; row++) {
        const arrow_chunk *chunks = columnar_get_chunks(columns, row, &index);
        size = arrow_get_size(&chunks[file_column].values, index);
    }
    if (size == 0)
        return true;
    if (reader->header.item_count > 0)
        return problem_set(
            upload->error, PROBLEM_BAD_DATA,
            "The file has two columns of number lists, \"%.60s\" and \"%.60s\". Name one in "
            "ignore_columns.",
            columns->bridge->get_name(columns->file,
                                      get_file_column(reader, reader->header.array_column)),
            name);
    reader->header.array_column = reader->file_columns->len;
    reader->header.item_count = size;
    return true;
}

static bool add_column(row_reader *reader, size_t file_column, const char *name)
{
    problem *error = reader->columns->upload->error;
    if (!g_utf8_validate(name, -1, nullptr))
        return problem_set(error, PROBLEM_BAD_DATA, "The name of column %zu is not valid UTF-8.",
                           file_column);
    if (file_column != NO_COLUMN && !select_embedding(reader, file_column, name))
        return false;
    g_array_append_val(reader->file_columns, file_column);
    size_t size = g_str_has_prefix(name, unnamed_index_prefix) ? 0 : strlen(name);
    return header_add_name(&reader->header, &(cell){.text = name, .size = size}, error);
}

/* pandas' default index, 0, 1, 2, ..., is not a column. */
static bool add_range_index(row_reader *reader, json_t *range)
{
    const char *name = json_string_value(json_object_get(range, "name"));
    reader->range_start = json_integer_value(json_object_get(range, "start"));
    reader->range_step = json_integer_value(json_object_get(range, "step"));
    if (fabs((double)reader->range_start) +
            fabs((double)reader->range_step) * reader->columns->rows >
        0x1p53)
        return problem_set(reader->columns->upload->error, PROBLEM_BAD_DATA,
                           "The pandas RangeIndex exceeds 2^53. Save the frame with index=True.");
    return !json_is_object(range) ||
           (!name && reader->range_start == 0 && reader->range_step == 1) ||
           add_column(reader, NO_COLUMN, name ? name : "");
}

/* pandas writes its index columns last, but first in CSV. */
static bool build_header(row_reader *reader, columnar_table *columns)
{
    json_auto_t *pandas = nullptr;
    if (!columnar_load_metadata(columns, "pandas", &pandas))
        return false;
    json_t *indices = json_object_get(pandas, "index_columns");
    size_t count = columns->column_count, index_count = MIN(json_array_size(indices), count);
    size_t first = count - index_count;
    if (index_count == 0 || g_strcmp0(json_string_value(json_array_get(indices, 0)),
                                      columns->bridge->get_name(columns->file, first)) != 0)
        first = 0;
    if (!add_range_index(reader, json_array_get(indices, 0)))
        return false;
    for (size_t j = first; j < first + count; j++)
        if (!add_column(reader, j % count, columns->bridge->get_name(columns->file, j % count)))
            return false;
    column_header *header = &reader->header;
    header->first_item = reader->file_columns->len;
    header->count = header->first_item + header->item_count;
    header->has_feature_names = header->item_count == 0;
    return parse_check_size(columns->upload, columns->rows, header->count, RGRAPH_UINT8) &&
           header_finish(header, columns->upload->error);
}

bool columnar_read_rows(columnar_table *columns)
{
    static const column_access access = {load_rows, prefetch_rows, read_vector, read_cell,
                                         get_items};
    parse_context *upload = columns->upload;
    body *content = &upload->content;
    if (!region_resize(&content->memory, columns->rows + 1, upload->error))
        return false;
    content->start = content->memory.bytes;
    content->end = content->start + columns->rows;
    g_autoptr(GArray) file_columns = g_array_new(false, false, sizeof(size_t));
    row_reader reader = {columns, header_create_unnamed(0), file_columns,
                         .first_position = content->start,
                         .decimal_mark = upload->options.decimal ? upload->options.decimal : '.'};
    row_cursor cursor = {.position = content->start, .decimal_mark = reader.decimal_mark};
    bool ok =
        build_header(&reader, columns) &&
        upload->sink->read_rows(upload, &reader.header,
                                &(row_source){&reader, cursor, read_next_row, predict_row_start,
                                              get_batch_rows(&reader), &access},
                                &cursor);
    header_clear(&reader.header);
    return ok;
}
