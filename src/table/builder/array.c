/* An array that already has the core's layout is used in place, in the spool file's mapping. Any
 * other is copied once, and source pages are released as they are read. */
#include "table/builder/builder.h"

#include "table/builder/missing.h"
#include "table/columns/plan.h"

#include <math.h>
#include <stdckdint.h>
#include <string.h>

constexpr int BLOCK_COLS = 16; /* Fortran-order columns that are transposed together */

typedef struct packed_array {
    const binary_layout *layout;
    const char *values;
    size_t rows, cols, item_size;
} packed_array;

/* Returns the offset of `column` in items. Columns are numbered in C order, also in a Fortran-order
 * array. */
static size_t get_column_offset(const packed_array *array, size_t column)
{
    const binary_layout *layout = array->layout;
    if (layout->channels_first)
        column = column % layout->shape[1] * (array->cols / layout->shape[1]) +
                 column / layout->shape[1];
    if (!layout->is_fortran_order)
        return column;
    size_t offset = 0;
    for (size_t axis = layout->dim_count - 1; axis > 0; axis--) {
        offset = offset * layout->shape[axis] + column % layout->shape[axis];
        column /= layout->shape[axis];
    }
    return offset * array->rows;
}

static const char *get_row_start(const packed_array *array, size_t row)
{
    return array->values +
           row * (array->layout->is_fortran_order ? 1 : array->cols) * array->item_size;
}

static inline void copy_items(char *dest, const char *source, const size_t *offsets, size_t count,
                              size_t item_size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(dest + i * item_size, source + offsets[i] * item_size, item_size);
}

/* Copies the items of `row` at `offsets` to `dest`, in host byte order. With a constant item size,
 * each memcpy() compiles to one move. */
static void gather_items(const packed_array *array, size_t row, const size_t *offsets, size_t count,
                         char *dest)
{
    const char *source = get_row_start(array, row);
    if (array->layout->is_byte_swapped)
        for (size_t i = 0, size = array->item_size; i < count; i++)
            binary_copy_item(dest + i * size, source + offsets[i] * size, size, true);
    else if (array->item_size == 1)
        copy_items(dest, source, offsets, count, 1);
    else if (array->item_size == 2)
        copy_items(dest, source, offsets, count, 2);
    else if (array->item_size == 4)
        copy_items(dest, source, offsets, count, 4);
    else
        copy_items(dest, source, offsets, count, 8);
    for (size_t i = 0; array->layout->is_bool && i < count; i++)
        dest[i] = dest[i] != 0;
}

static bool copy_features(parse_context *upload, const packed_array *array, const size_t *offsets,
                          size_t feature_count, char *dest)
{
    bool is_fortran_order = array->layout->is_fortran_order;
    size_t step = is_fortran_order ? BLOCK_COLS : feature_count;
    for (size_t first = 0; first < feature_count; first += step) {
        size_t count = MIN(step, feature_count - first);
        for (size_t row = 0; row < array->rows; row++) {
            gather_items(array, row, offsets + first, count,
                         dest + (row * feature_count + first) * array->item_size);
            if (!is_fortran_order &&
                !parse_checkpoint(upload, get_row_start(array, row), upload->error))
                return false;
        }
        if (is_fortran_order &&
            !parse_checkpoint(upload, array->values + offsets[first] * array->item_size,
                              upload->error))
            return false;
    }
    return true;
}

/* With `are_labels`, a non-finite value becomes an empty label. */
static bool format_column(parse_context *upload, const packed_array *array, size_t column,
                          bool are_labels, text_builder *texts)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t row = 0; row < array->rows; row++) {
        const char *item =
            get_row_start(array, row) + get_column_offset(array, column) * array->item_size;
        double value = binary_read_item(array->layout, item, g_string_truncate(text, 0));
        bool is_missing = are_labels && !isfinite(value);
        if (!text_builder_add(texts, text->str, is_missing ? 0 : text->len, upload->error))
            return false;
    }
    return true;
}

static bool copy_ids_and_labels(parse_context *upload, const packed_array *array,
                                const column_plan *plan)
{
    g_auto(text_builder) ids = {};
    g_auto(text_builder) labels = {};
    return (plan->id_column == NO_COLUMN ||
            format_column(upload, array, plan->id_column, false, &ids)) &&
           (plan->label_column == NO_COLUMN ||
            format_column(upload, array, plan->label_column, true, &labels)) &&
           builder_set_texts(upload, &ids, &labels);
}

static bool has_native_layout(const packed_array *array, size_t feature_count)
{
    const binary_layout *layout = array->layout;
    unsigned char bits = 0;
    for (size_t i = 0; layout->is_bool && i < array->rows * array->cols; i++)
        bits |= array->values[i];
    return !layout->is_byte_swapped && !layout->is_fortran_order && !layout->channels_first &&
           bits <= 1 && feature_count == array->cols &&
           (uintptr_t)array->values % array->item_size == 0;
}

/* If `plan` is nullptr, every column is a feature. */
static bool load_values(parse_context *upload, const packed_array *array, const column_plan *plan)
{
    table *result = upload->result;
    size_t feature_count = plan ? plan->encoded_cols : array->cols;
    result->matrix =
        (rgraph_matrix){array->layout->dtype, array->rows, feature_count, array->values};
    if (has_native_layout(array, feature_count) && (!plan || !upload->reference_table)) {
        result->memory = region_steal(&upload->content.memory);
        return region_charge_budget(&result->memory, upload->error);
    }
    g_autofree size_t *offsets = g_new0(size_t, feature_count);
    for (size_t j = 0; j < array->cols; j++)
        if (!plan || plan->columns[j].encoded_index != NO_ENCODED_INDEX)
            offsets[plan ? plan->columns[j].encoded_index : j] = get_column_offset(array, j);
    if (!region_resize(&result->memory, array->rows * feature_count * array->item_size,
                       upload->error))
        return false;
    result->matrix.values = result->memory.bytes;
    return copy_features(upload, array, offsets, feature_count, result->memory.bytes);
}

static bool reject_missing(parse_context *upload, const column_plan *plan)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    size_t row = 0, feature = 0;
    if (upload->options.missing != MISSING_REJECT || !missing_find(upload, &row, &feature))
        return true;
    g_autofree double *values = g_new(double, matrix->cols);
    rgraph_matrix_row(matrix, row, values);
    return problem_set(
        upload->error, PROBLEM_BAD_DATA,
        "The value at row %zu, column %zu is %s, not a finite number. " MISSING_ADVICE, row,
        plan ? plan_find_source_column(plan, feature) : feature,
        isnan(values[feature]) ? "NaN" : "infinite");
}

static void count_missing(const rgraph_matrix *matrix, column_plan *plan)
{
    g_autofree double *values = g_new(double, matrix->cols);
    for (size_t row = 0; (row = missing_find_next_row(matrix, row)) < matrix->rows; row++) {
        rgraph_matrix_row(matrix, row, values);
        for (size_t j = 0; j < plan->header->count; j++) {
            planned_column *column = &plan->columns[j];
            column->schema.missing_count +=
                column->encoded_index != NO_ENCODED_INDEX && isnan(values[column->encoded_index]);
            column->schema.invalid_count +=
                column->encoded_index != NO_ENCODED_INDEX && isinf(values[column->encoded_index]);
        }
    }
}

/* New rows may omit a feature that their job ignored: fills it with NaN. */
static bool fill_absent_features(parse_context *upload, const column_plan *plan)
{
    const bool *ignored = upload->reference ? upload->reference->ignored_columns : nullptr;
    size_t matched_count = 0;
    for (size_t j = 0; j < plan->header->count; j++)
        matched_count += plan->columns[j].encoded_index != NO_ENCODED_INDEX;
    for (size_t i = 0; ignored && matched_count < plan->encoded_cols && i < plan->encoded_cols; i++)
        if (ignored[i] && !missing_fill_feature(upload, i))
            return false;
    return true;
}

static bool read_with_plan(parse_context *upload, const packed_array *array)
{
    column_header header = header_create_unnamed(array->cols);
    g_auto(column_plan) plan = {};
    if (!plan_init(&plan, upload, &header) || !plan_check_numeric(&plan) ||
        !copy_ids_and_labels(upload, array, &plan) || !load_values(upload, array, &plan) ||
        !fill_absent_features(upload, &plan) || !reject_missing(upload, &plan))
        return false;
    count_missing(&upload->result->matrix, &plan);
    return plan_set_schema(&plan, plan.encoded_cols);
}

static bool is_plan_required(const parse_context *upload, const packed_array *array)
{
    if (upload_has_column_options(&upload->options))
        return true;
    if (upload->reference_table)
        return upload->reference_table->matrix.cols != array->cols;
    return array->layout->dim_count == 2 && !plan_is_schemaless(upload, array->cols);
}

static bool check_shape(parse_context *upload, const packed_array *array)
{
    if (!parse_check_size(upload, array->rows, array->cols, array->layout->dtype))
        return false;
    if (array->rows == 0 || array->cols == 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The array is empty: it has %zu row%s and %zu column%s.",
                           COUNT_AND_PLURAL(array->rows), COUNT_AND_PLURAL(array->cols));
    size_t expected_size = array->rows * array->cols * array->item_size,
           size = body_get_size(&upload->content);
    if (size == expected_size)
        return true;
    return problem_set(upload->error, PROBLEM_BAD_DATA,
                       "An array of %zu x %zu %s takes %zu byte%s, but the file has %zu. %s",
                       array->rows, array->cols, rgraph_dtype_name(array->layout->dtype),
                       COUNT_AND_PLURAL(expected_size), size,
                       size < expected_size ? "It is truncated." : "Save one array in each file.");
}

bool builder_read_array(parse_context *upload, const binary_layout *layout)
{
    packed_array array = {layout, upload->content.start, layout->shape[0], 1,
                          rgraph_dtype_size(layout->dtype)};
    for (size_t axis = 1; axis < layout->dim_count; axis++)
        if (ckd_mul(&array.cols, array.cols, layout->shape[axis]))
            array.cols = SIZE_MAX;
    if (!check_shape(upload, &array))
        return false;

    if (!(is_plan_required(upload, &array)
              ? read_with_plan(upload, &array)
              : load_values(upload, &array, nullptr) && reject_missing(upload, nullptr)))
        return false;
    const size_t *shape = layout->image_shape;
    if (upload->result->matrix.cols == shape[0] * shape[1] * shape[2] &&
        upload->options.image_shape[0] == 0)
        memcpy(upload->options.image_shape, shape, sizeof layout->image_shape);
    return true;
}

bool builder_set_texts(parse_context *upload, text_builder *ids, text_builder *labels)
{
    table *result = upload->result;
    text_list list;
    return (result->ids.bytes || table_adopt_texts(result, ids, &result->ids, upload->error)) &&
           (labels->count == 0 || result->core.labels.of_row ||
            (text_builder_finish(labels, &list, upload->error) &&
             table_set_labels(result, list, upload->error)));
}
