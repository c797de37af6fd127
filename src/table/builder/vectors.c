/* Converts a batch of a typed format by column. Only the first cell with each key goes through
 * batch_convert_cell(), and the others repeat its result. */
#include "table/builder/pass.h"

#include "common/vectorised.h"
#include "table/builder/missing.h"

#include <math.h>
#include <string.h>

constexpr size_t GROUP_COLS = 8; /* that are transposed together: a cache line of each row */
constexpr size_t PREFETCH_ROWS = 32;
constexpr size_t MAX_SIMD_KEYS = 6; /* up to which a loop per key beats a lookup per cell */

typedef struct key_result {
    double value;
    uint32_t code;
    uint16_t count; /* of cells, or 0 while the result is unknown */
    bool is_number; /* each cell has its own value */
} key_result;

typedef struct vector_converter {
    row_batch *batch;
    const row_pass *pass;
    size_t first_row;
    cell_vector vector;
    key_result results[MAX_VECTOR_ROWS];
    uint32_t *codes;
    const double *columns[GROUP_COLS]; /* converted: a buffer, or the source's own numbers */
    double buffers[GROUP_COLS][MAX_VECTOR_ROWS + GROUP_COLS]; /* padded against cache aliasing */
    cell first_cells[MAX_VECTOR_ROWS];                        /* of each key */
} vector_converter;

/* Resolves CODE_PLAIN if an earlier round has added its template, so that the merge need not. */
static uint32_t find_plain_entry(const row_pass *pass, column_source source, uint32_t code)
{
    if (code / CODE_PLAIN != 1 || source.recorded_index == pass->recorded_count)
        return code;
    uint32_t known = pass->recorded[source.recorded_index].plain_codes[code ^ CODE_PLAIN];
    return known ? known - 1 : code;
}

/* Converts cell `index`. `result` gets a count of 1 if it holds for all cells with that key. */
static bool convert_first_cell(vector_converter *converter, column_source source, size_t index,
                               key_result *result)
{
    row_batch *batch = converter->batch;
    const row_source *rows = converter->pass->source;
    size_t deferred_count = batch->deferred_texts.texts.count;
    cell field;
    batch->rows = index;
    if (!rows->columns->read_cell(rows->state, converter->first_row + index, source.column, &field,
                                  &batch->error))
        return false;
    bool is_plain = is_plain_number(source, &field);
    if (!is_plain &&
        !batch_convert_cell(batch, converter->pass, source, &field, &result->value, &result->code))
        return false;
    if (is_plain && !record_cell(batch, converter->pass, source.recorded_index, &field,
                                 result->value = field.value, &result->code))
        return false;
    converter->vector.buffer[index] = result->value;
    converter->codes[index] = result->code =
        find_plain_entry(converter->pass, source, result->code);
    if (converter->vector.keys[index] == NO_KEY)
        return true;
    const planned_column *column = &converter->pass->plan->columns[source.column];
    result->is_number = field.quoting == CELL_BINARY;
    bool is_repeatable =
        !result->is_number || is_plain ||
        (field.kind == CELL_DATE ? column->conversion == CONVERT_DATE
                                 : is_integer_code(result->code) && column->hint != HINT_DATE);
    result->count = is_repeatable && !isinf(result->value) &&
                    batch->deferred_texts.texts.count == deferred_count;
    converter->first_cells[result - converter->results] = field;
    return true;
}

static void count_repeats(const vector_converter *converter, column_source source)
{
    for (size_t key = 0; key < converter->vector.key_count; key++) {
        const cell *field = &converter->first_cells[key];
        if (converter->results[key].count > 1 && !is_plain_number(source, field))
            batch_count_cell(converter->batch, converter->pass, source, field,
                             converter->results[key].count - 1);
    }
}

/* Repeats the first cell's result if all cells are numbers with its key. */
static bool repeat_first_cell(vector_converter *converter)
{
    const cell_vector *vector = &converter->vector;
    key_result *result = &converter->results[vector->keys[0]];
    size_t count = vector->count;
    if (!result->count || !result->is_number ||
        memcmp(vector->keys, vector->keys + 1, (count - 1) * sizeof *vector->keys) != 0)
        return false;
    uint32_t code = result->code;
    if (code < CODE_REPEATED)
        converter->codes[0] |= CODE_REPEATED;
    for (size_t i = 1; code >= CODE_REPEATED && i < count; i++)
        converter->codes[i] =
            is_integer_code(code) ? CODE_INTEGER | (int32_t)vector->numbers[i] : code;
    result->count = count;
    return true;
}

/* Copies the result of `key` to the cells that have it, and counts them. It selects by masks, since
 * a condition would compile to masked stores, which are slow. */
RG_VECTORISED static void repeat_result(vector_converter *converter, uint16_t key)
{
    typedef uint64_t double_bits [[gnu::may_alias]];
    const cell_vector *vector = &converter->vector;
    key_result *result = &converter->results[key];
    const double *numbers = vector->numbers;
    double_bits *values = (double_bits *)vector->buffer, value = *(double_bits *)&result->value;
    bool is_number = result->is_number, is_integer = is_number && is_integer_code(result->code);
    uint32_t *codes = converter->codes, base_code = is_integer ? CODE_INTEGER : result->code;
    size_t count = vector->count;
    uint16_t match_count = 0;
#pragma omp simd reduction(+ : match_count)
    for (size_t i = 0; i < count; i++) {
        int16_t mask = -(vector->keys[i] == key);
        uint32_t code = base_code | (is_integer ? (int32_t)(mask ? numbers[i] : 0) : 0);
        values[i] ^= (values[i] ^ (is_number ? ((const double_bits *)numbers)[i] : value)) & mask;
        codes[i] ^= (codes[i] ^ code) & mask;
        match_count -= mask;
    }
    result->count += match_count;
}

/* With few keys, the first loop converts only the cells without a result, and clears their keys. */
static bool convert_later_cells(vector_converter *converter, column_source source)
{
    cell_vector *vector = &converter->vector;
    const double *numbers = vector->numbers;
    double *values = vector->buffer;
    uint32_t *codes = converter->codes;
    bool has_few_keys = vector->key_count <= MAX_SIMD_KEYS;
    vector->keys[0] = NO_KEY;
    for (size_t i = 1, count = vector->count; i < count; i++) {
        key_result *result = &converter->results[vector->keys[i]];
        if (G_UNLIKELY(!result->count)) {
            if (!convert_first_cell(converter, source, i, result))
                return false;
            vector->keys[i] = NO_KEY;
            continue;
        }
        if (has_few_keys)
            continue;
        result->count++;
        values[i] = *(result->is_number ? &numbers[i] : &result->value);
        codes[i] = result->code;
        if (is_integer_code(result->code) && result->is_number)
            codes[i] = CODE_INTEGER | (uint32_t)values[i];
    }
    for (size_t key = 0; has_few_keys && key < vector->key_count; key++)
        if (converter->results[key].count)
            repeat_result(converter, key);
    vector->numbers = values;
    return true;
}

/* Leaves the converted values in the vector's `numbers`. */
static bool convert_vector(vector_converter *converter, column_source source, double *buffer)
{
    const row_pass *pass = converter->pass;
    cell_vector *vector = &converter->vector;
    vector->numbers = vector->buffer = buffer;
    if (source.column == NO_ENCODED_INDEX) {
        for (size_t i = 0; i < vector->count; i++)
            buffer[i] = NAN;
        return true;
    }
    converter->codes = (uint32_t *)converter->batch->codes.bytes +
                       get_code_index(converter->batch, pass, 0, source.recorded_index);
    pass->source->columns->read_vector(pass->source->state, converter->first_row, source.column,
                                       vector);
    memset(converter->results, 0, vector->key_count * sizeof *converter->results);
    if (!convert_first_cell(converter, source, 0, &converter->results[vector->keys[0]]) ||
        !(repeat_first_cell(converter) || convert_later_cells(converter, source)))
        return false;
    count_repeats(converter, source);
    return true;
}

/* Uses the feature array as the batch's matrix, if its items are all the encoded columns. */
static bool borrow_items(const vector_converter *converter)
{
    const row_pass *pass = converter->pass;
    const column_header *header = pass->plan->header;
    rgraph_matrix *items = &converter->batch->matrix;
    if (header->item_count != pass->plan->encoded_cols)
        return false;
    for (size_t k = 0; k < header->item_count; k++)
        if (!pass->sources[k].is_plain || pass->sources[k].column != header->first_item + k)
            return false;
    return pass->source->columns->get_items(pass->source->state, converter->first_row, items) &&
           missing_find_next_row(items, 0) == items->rows;
}

/* Copies `count` converted columns to the batch's rows, from the encoded column `first`. */
static void transpose_group(const vector_converter *converter, size_t first, size_t count)
{
    size_t cols = converter->pass->plan->encoded_cols, rows = converter->vector.count;
    double *row = (double *)converter->batch->matrix.values + first;
    const double *columns[GROUP_COLS];
    memcpy((void *)columns, (const void *)converter->columns, count * sizeof *columns);
    for (size_t i = 0; i < rows; i++, row += cols) {
        __builtin_prefetch(row + MIN(PREFETCH_ROWS, rows - 1 - i) * cols + count - 1, 1);
        for (size_t k = 0; k < GROUP_COLS && k < count; k++)
            row[k] = columns[k][i];
    }
}

/* Invalid cells must be listed in row order, so at most one column may have any. */
static bool convert_columns(vector_converter *converter)
{
    const row_pass *pass = converter->pass;
    const column_plan *plan = pass->plan;
    row_batch *batch = converter->batch;
    size_t rows = converter->vector.count, invalid_column_count = 0;
    /* A matrix of doubles cannot widen, so it is written directly. */
    void *destination =
        pass->matrix.dtype == RGRAPH_FLOAT64 ? batch_get_destination(batch, pass) : nullptr;
    batch->matrix = (rgraph_matrix){RGRAPH_FLOAT64, rows, pass->matrix.cols,
                                    destination ? destination : batch->values.bytes};
    if (plan->header->item_count > 0 && !borrow_items(converter))
        return false;
    for (size_t j = plan->header->item_count; j < pass->source_count; j++) {
        column_source source = pass->sources[j];
        size_t deferred_count = batch->deferred_texts.texts.count;
        if (!convert_vector(converter, source, converter->buffers[j % GROUP_COLS]))
            return false;
        converter->columns[j % GROUP_COLS] = converter->vector.numbers;
        if (j < plan->encoded_cols && (j + 1 == plan->encoded_cols || (j + 1) % GROUP_COLS == 0))
            transpose_group(converter, j - j % GROUP_COLS, j % GROUP_COLS + 1);
        invalid_column_count += batch->deferred_texts.texts.count > deferred_count &&
                                (plan->columns[source.column].conversion != CONVERT_LEVEL ||
                                 plan->upload->reference_table);
        if (invalid_column_count > 1)
            return false;
    }
    return true;
}

bool batch_convert_vectors(row_batch *batch, const row_pass *pass, size_t max_rows)
{
    const row_source *source = pass->source;
    const char *end = pass->plan->upload->content.end;
    g_autofree vector_converter *converter = g_new(vector_converter, 1);
    converter->batch = batch;
    converter->pass = pass;
    converter->first_row = batch->start - source->start.position;
    size_t rows = MIN(source->batch_bytes - converter->first_row % source->batch_bytes, max_rows);
    converter->vector.count = rows = MIN(rows, (size_t)(end - batch->start));
    batch->code_block_shift = MAX(g_bit_storage(source->batch_bytes - 1), ROW_CODE_BLOCK_SHIFT);
    if (rows == 0 || !batch_reserve_rows(batch, pass, rows) || !convert_columns(converter))
        return false;
    batch->rows = rows;
    batch->cursor.rows += rows;
    batch->cursor.position += rows;
    batch->status = batch->cursor.position == end ? ROW_END : ROW_READ;
    return true;
}
