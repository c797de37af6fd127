/* A model as one file: its result's sections, its table's, and the caller's notes. A loaded model
 * points into the file for all but its result. */
#include "common/memory.h"
#include "core/labels/labels.h"
#include "core/model/model.h"
#include "core/model/old_formats.h"

#include <stdlib.h>
#include <string.h>

static const rg_file_type model_file = {"rgraph model", 2};

typedef struct table_header {
    uint64_t dtype, image_shape[3];
    uint64_t classes, has_class_names;
} table_header;

typedef struct column_record {
    uint32_t type, level_count, has_name, has_levels;
} column_record;

/* Copies `string` and its NUL to strings + size, unless `strings` is nullptr. Returns the new
 * size. */
static size_t append_string(char *strings, size_t size, const char *string)
{
    if (strings)
        memcpy(strings + size, string, strlen(string) + 1);
    return size + strlen(string) + 1;
}

/* Concatenates each column's name and levels, and then the class names. Returns the size. */
static size_t join_strings(const rgraph_table *table, char *strings)
{
    size_t size = 0;
    for (size_t c = 0; table->columns && c < table->matrix.cols; c++) {
        const rgraph_column *column = &table->columns[c];
        size = column->name ? append_string(strings, size, column->name) : size;
        for (size_t i = 0; column->levels && i < column->level_count; i++)
            size = append_string(strings, size, column->levels[i]);
    }
    for (size_t i = 0; table->labels.names && i < table->labels.count; i++)
        size = append_string(strings, size, table->labels.names[i]);
    return size;
}

static size_t get_matrix_byte_count(const rgraph_matrix *matrix)
{
    return matrix->rows * matrix->cols * rgraph_dtype_size(matrix->dtype);
}

static rgraph_status write_file(const rgraph_model *model, rg_section columns, rg_section strings,
                                rg_section notes, rgraph_writer *write, void *context)
{
    const rgraph_table *table = &model->table;
    const size_t *shape = table->image_shape;
    table_header header = {table->matrix.dtype,
                           {shape[0], shape[1], shape[2]},
                           table->labels.count,
                           table->labels.names != nullptr};
    size_t label_count = table->labels.of_row ? table->matrix.rows : 0;
    const rg_section model_sections[] = {
        {"table", &header, sizeof header},
        {"table.values", table->matrix.values, get_matrix_byte_count(&table->matrix)},
        {"table.labels", table->labels.of_row, label_count * sizeof(int32_t)},
        columns,
        strings,
        notes,
    };
    rg_result_records records;
    rg_section sections[RG_MAX_RESULT_SECTIONS + RG_MAX_ARRAYS +
                        sizeof model_sections / sizeof *model_sections];
    size_t count = rg_list_result_sections(model->result, &records, sections);
    rg_arrays arrays = {};
    rg_held_out_list_arrays((rg_held_out *)&model->held_out, &arrays);
    rg_adjustment_list_arrays((rg_adjustment *)&model->adjustment, model->result, &arrays);
    count += rg_arrays_to_sections(&arrays, sections + count);
    memcpy(sections + count, model_sections, sizeof model_sections);
    return rg_sections_write(model_file, sections,
                             count + sizeof model_sections / sizeof *model_sections, write,
                             context);
}

rgraph_status rgraph_model_save(const rgraph_model *model, const void *notes, size_t notes_size,
                                rgraph_writer *write, void *context)
{
    const rgraph_table *table = &model->table;
    size_t cols = table->columns ? table->matrix.cols : 0;
    RG_AUTO_FREE column_record *records = rg_allocate(cols, sizeof *records);
    RG_AUTO_FREE char *strings = rg_allocate(join_strings(table, nullptr), 1);
    if (!records || !strings)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t c = 0; c < cols; c++) {
        const rgraph_column *column = &table->columns[c];
        records[c] = (column_record){column->type, column->level_count, column->name != nullptr,
                                     column->levels != nullptr};
    }
    return write_file(model, (rg_section){"table.columns", records, cols * sizeof *records},
                      (rg_section){"table.texts", strings, join_strings(table, strings)},
                      (rg_section){"notes", notes, notes_size}, write, context);
}

/* The strings that have not been consumed yet. */
typedef struct string_list {
    const char **next;
    size_t remaining;
} string_list;

static rgraph_status split_strings(rg_section section, rgraph_model *model, string_list *list)
{
    const char *strings = section.bytes;
    if (section.size > 0 && strings[section.size - 1] != '\0')
        return RGRAPH_BAD_BYTES;
    size_t count = 0;
    for (size_t i = 0; i < section.size; i++)
        count += strings[i] == '\0';
    model->strings = rg_allocate(count, sizeof *model->strings);
    if (!model->strings)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++, strings += strlen(strings) + 1)
        model->strings[i] = strings;
    *list = (string_list){model->strings, count};
    return RGRAPH_OK;
}

/* Returns nullptr if fewer than `count` remain. */
static const char *const *take_strings(string_list *list, size_t count)
{
    if (count > list->remaining)
        return nullptr;
    list->next += count;
    list->remaining -= count;
    return list->next - count;
}

static bool read_column(const column_record *record, string_list *strings, rgraph_column *column)
{
    const char *const *name = take_strings(strings, record->has_name != 0);
    const char *const *levels = take_strings(strings, record->has_levels ? record->level_count : 0);
    if (!name || !levels || record->type > RGRAPH_COLUMN_DATE)
        return false;
    *column = (rgraph_column){record->has_name ? *name : nullptr, record->type, record->level_count,
                              record->has_levels ? levels : nullptr};
    return true;
}

static bool columns_match_encoder(const rgraph_model *model)
{
    const rg_encoder *encoder = &rg_get_reference(model->result)->encoder;
    for (size_t f = 0; f < encoder->shape.features; f++) {
        const rgraph_column *column = &model->columns[encoder->features[f].column];
        if (encoder->features[f].level_count !=
            (column->type == RGRAPH_COLUMN_CATEGORY ? column->level_count : 0))
            return false;
    }
    return true;
}

static rgraph_status read_columns(rg_section section, string_list *strings, rgraph_model *model)
{
    size_t cols = model->result->cols;
    const column_record *records = section.bytes;
    if (section.size == 0)
        return RGRAPH_OK;
    if (section.size != cols * sizeof *records)
        return RGRAPH_BAD_BYTES;
    model->table.columns = model->columns = rg_allocate(cols, sizeof *model->columns);
    if (!model->columns)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t c = 0; c < cols; c++)
        if (!read_column(&records[c], strings, &model->columns[c]))
            return RGRAPH_BAD_BYTES;
    return model->result->calibration->is_converted || columns_match_encoder(model)
               ? RGRAPH_OK
               : RGRAPH_BAD_BYTES;
}

static bool read_labels(const table_header *header, rg_section section, string_list *strings,
                        rgraph_model *model)
{
    const rgraph_result *result = model->result;
    rgraph_labels *labels = &model->table.labels;
    if (section.size == 0)
        return true;
    if (section.size != result->rows * sizeof(int32_t) || header->classes > INT32_MAX)
        return false;
    *labels =
        (rgraph_labels){section.bytes, header->classes,
                        header->has_class_names ? take_strings(strings, header->classes) : nullptr};
    return (labels->names || !header->has_class_names) &&
           rg_labels_are_valid(labels, result->rows) &&
           (!result->labels || result->labels->classes == labels->count);
}

static bool read_matrix(const table_header *header, rg_section values, rgraph_model *model)
{
    const rgraph_result *result = model->result;
    const uint64_t *shape = header->image_shape;
    if (header->dtype >= RGRAPH_DTYPE_COUNT || !rg_is_valid_image_shape(shape, result->cols))
        return false;
    model->table.matrix = (rgraph_matrix){header->dtype, result->rows, result->cols, values.bytes};
    for (size_t i = 0; i < 3; i++)
        model->table.image_shape[i] = shape[i];
    return values.size == get_matrix_byte_count(&model->table.matrix);
}

static rgraph_status read_table(const rg_sections *file, rgraph_model *model)
{
    rg_section section = rg_sections_find(file, "table");
    const table_header *header = section.bytes;
    if (section.size != sizeof *header ||
        !read_matrix(header, rg_sections_find(file, "table.values"), model))
        return RGRAPH_BAD_BYTES;
    string_list strings;
    rgraph_status status = split_strings(rg_sections_find(file, "table.texts"), model, &strings);
    if (!status)
        status = read_columns(rg_sections_find(file, "table.columns"), &strings, model);
    if (!status && !read_labels(header, rg_sections_find(file, "table.labels"), &strings, model))
        status = RGRAPH_BAD_BYTES;
    if (!status)
        status = rg_schema_apply(&model->result->calibration->schema, &model->table,
                                 &model->schema_buffers);
    /* Levels size allocations, and need no names in the file. */
    bool has_too_many_levels =
        !status && rg_count_used_levels(&model->table) > rg_min(file->size, INT32_MAX);
    return has_too_many_levels ? RGRAPH_BAD_BYTES : status;
}

static size_t read_dims(const rg_sections *file)
{
    rg_encoder encoder;
    if (rg_is_0_2_0_file(file))
        return rg_read_0_2_0_dims(file);
    return rg_sections_read(file, "encoder", &encoder.shape, sizeof encoder.shape)
               ? encoder.shape.dims
               : 0;
}

/* Everything except the matrix may be copied, and even a one-byte string gets a pointer. */
size_t rgraph_model_load_need(const void *bytes, size_t size)
{
    rg_sections file;
    rg_result_header header;
    if (rg_sections_open(model_file, bytes, size, &file) ||
        !rg_sections_read(&file, "result", &header, sizeof header) || header.rows > size / 32 ||
        read_dims(&file) > size)
        return 0;
    return size - rg_sections_find(&file, "table.values").size +
           rg_sections_find(&file, "table.texts").size * sizeof(char *) +
           rg_sections_find(&file, "table.columns").size * 2 +
           rg_estimate_index_bytes(header.rows, read_dims(&file));
}

rgraph_status rg_model_read(const void *bytes, size_t size, rgraph_model **model)
{
    *model = nullptr;
    if ((uintptr_t)bytes % sizeof(double) != 0)
        return RGRAPH_BAD_ARGUMENT;
    rg_sections file;
    rgraph_status status = rg_sections_open(model_file, bytes, size, &file);
    rgraph_model *loaded = status ? nullptr : calloc(1, sizeof *loaded);
    if (!loaded)
        return status ? status : RGRAPH_OUT_OF_MEMORY;
    status = rg_result_load_sections(&file, &loaded->owned_result);
    loaded->result = loaded->owned_result;
    loaded->notes = rg_sections_find(&file, "notes");
    if (!status)
        status = read_table(&file, loaded);
    if (!status && !loaded->result->calibration->is_converted)
        status = rg_held_out_load(&loaded->held_out, &file, loaded->result);
    if (!status && !loaded->result->calibration->is_converted)
        status = rg_adjustment_load(&loaded->adjustment, &file, loaded->result);
    loaded->table.left_out_rows = loaded->adjustment.left_out_rows;
    if (status)
        rgraph_model_free(loaded);
    else
        *model = loaded;
    return status;
}
