/* Converts cells to numbers according to their columns' types. */
#include "table/builder/pass.h"

#include "table/builder/values.h"

#include <math.h>
#include <string.h>

constexpr int MAX_BATCH_CELLS = 1 << 20;    /* bounds a batch of nearly empty records */
constexpr int MAX_INVALID_TEXT_BYTES = 200; /* longer invalid text is truncated */

/* The cell that is being converted. */
typedef struct cell_context {
    row_batch *batch;
    const row_pass *pass;
    const planned_column *column;
    size_t column_index;
    cell_counts *counts;
} cell_context;

bool cell_texts_add(cell_texts *list, uint64_t index, const char *text, size_t size, problem *error)
{
    size_t used_bytes = list->texts.count * sizeof index;
    return region_append(&list->indices, &used_bytes, &index, sizeof index, error) &&
           text_builder_add(&list->texts, text, size, error);
}

void cell_texts_clear(cell_texts *list)
{
    region_clear(&list->indices);
    text_builder_clear(&list->texts);
}

static bool get_canonical_text(row_batch *batch, const cell *field, cell *name)
{
    *name = *field;
    if (cell_is_container(field) && !batch->row.line)
        cell_abbreviate_nested(name);
    return cell_canonicalize(name, batch->decode_buffer, &batch->error);
}

static bool defer_text(const cell_context *context, const cell *name)
{
    row_batch *batch = context->batch;
    uint64_t index =
        batch->rows * context->pass->plan->encoded_cols + context->column->encoded_index;
    return cell_texts_add(&batch->deferred_texts, index, name->text, name->size, &batch->error);
}

/* New rows: returns the reference's value for a boolean in any spelling, or else `fallback`. */
static double match_boolean(const planned_column *column, const cell *name, double fallback)
{
    int boolean = cell_read_boolean(name);
    return boolean < 0 || column->boolean_values[boolean] < 0 ? fallback
                                                              : column->boolean_values[boolean];
}

static bool convert_level(const cell_context *context, const cell *field, double *value)
{
    const table *reference_table = context->pass->plan->upload->reference_table;
    const column_dictionary *dictionary = context->pass->dictionaries[context->column_index];
    cell name;
    *value = cell_is_missing_level(field) ? NAN : 0;
    if (isnan(*value) || (dictionary && dictionary->overflowed))
        return true;
    if (!get_canonical_text(context->batch, field, &name))
        return false;
    if (reference_table) {
        *value =
            table_find_level(reference_table, context->column->encoded_index, name.text, name.size);
        if (*value == context->column->schema.level_count)
            *value = match_boolean(context->column, &name, *value);
        return *value < context->column->schema.level_count || defer_text(context, &name);
    }
    uint32_t level =
        dictionary ? string_set_find(&dictionary->distinct, name.text, name.size) : NO_STRING;
    if (level == NO_STRING)
        return defer_text(context, &name);
    *value = level;
    return true;
}

static bool convert_invalid(const cell_context *context, const cell *field, double *value)
{
    const table *reference_table = context->pass->plan->upload->reference_table;
    const char *missing_marker =
        reference_table ? table_get_missing_marker(reference_table, context->column->encoded_index)
                        : nullptr;
    cell name;
    if (!get_canonical_text(context->batch, field, &name))
        return false;
    if (name.size > MAX_INVALID_TEXT_BYTES)
        name.size = g_utf8_prev_char(name.text + MAX_INVALID_TEXT_BYTES + 1) - name.text;
    *value = missing_marker && cell_equals(&name, missing_marker)
                 ? NAN
                 : match_boolean(context->column, &name, INFINITY);
    if (!isinf(*value))
        return true;
    context->counts->invalid++;
    return defer_text(context, &name);
}

/* Returns NaN if `field` is not a number in the unit of `column`. */
static double convert_number(const schema_column *column, const cell *field)
{
    if (suffix_is_present(field))
        return suffix_matches_column(field, column->suffix, column->has_multipliers) ? field->value
                                                                                     : NAN;
    gunichar unit = field->form == FORM_PLAIN ? 0 : cell_get_form_unit(field->form);
    bool is_other_unit = unit && (*column->suffix || (column->unit && unit != column->unit));
    return field->kind == CELL_NUMBER && !is_other_unit ? field->value : NAN;
}

static double convert_date(const schema_column *column, const cell *field)
{
    date_rules rules = {column->dates == DATES_MONTH_FIRST, column->pivot_year};
    bool is_time_column = column->dates == DATES_TIME_OF_DAY;
    if (field->kind == CELL_NUMBER && field->form == FORM_PLAIN)
        return is_time_column ? field->value : date_from_number(field->value);
    if (field->kind != CELL_DATE || (field->form == FORM_TIME_ONLY) != is_time_column ||
        (field->form == FORM_DAY_FIRST && rules.month_first) ||
        (field->form == FORM_MONTH_FIRST && column->dates == DATES_DAY_FIRST) ||
        (field->form == FORM_AMBIGUOUS_ORDER && column->dates == DATES_UNAMBIGUOUS))
        return NAN;
    bool is_swapped =
        rules.month_first && (field->form == FORM_AMBIGUOUS_ORDER || field->form == FORM_DOTTED);
    if (!is_swapped && !(rules.pivot_year && date_has_short_year(field)))
        return field->value;
    cell reread = cell_trim(field);
    return date_read(&reread, rules) ? reread.value : NAN;
}

static void count_suffix(const cell_context *context, const cell *field, uint32_t count)
{
    bool is_plural;
    suffix_vote vote = {suffix_get_key(field, &is_plural), count};
    suffix_merge_votes(&context->counts->suffix_vote, &vote);
    context->counts->expected_suffixes +=
        count * g_str_equal(vote.leader.text, context->column->expected_suffix.text);
    context->counts->plural_suffixes += count * is_plural;
}

static inline void count_cell(const cell_context *context, const cell *field, uint32_t count)
{
    cell_counts *counts = context->counts;
    counts->total += count;
    counts->kinds[field->kind] += count;
    counts->forms[field->form] += count;
    if (suffix_is_present(field))
        count_suffix(context, field, count);
    if (field->kind != CELL_NUMBER && field->kind != CELL_DATE)
        return;
    if (field->kind == CELL_DATE && date_has_short_year(field))
        counts->decades[date_get_decade(field)] += count;
    if (field->form > FORM_PERCENT && field->form <= FORM_CURRENCY)
        counts->multiplied_amounts += count * g_ascii_isalpha(field->text[field->size - 1]);
    bool is_likely_date = field->kind == CELL_NUMBER && context->column->hint == HINT_DATE &&
                          date_is_likely(field->value);
    double value = is_likely_date ? date_from_number(field->value) : field->value;
    counts->likely_dates += count * is_likely_date;
    counts->non_integers += count * (value != rint(value));
}

static bool convert_cell(const cell_context *context, const cell *field, double *value)
{
    const planned_column *column = context->column;
    if (field->kind == CELL_EMPTY || (field->kind == CELL_MISSING && field->form != FORM_ERROR)) {
        *value = field->form == FORM_INFINITE ? field->value : NAN;
        context->counts->invalid += field->form == FORM_INFINITE;
        return true;
    }
    *value = (column->conversion == CONVERT_DATE ? convert_date : convert_number)(&column->schema,
                                                                                  field);
    return !isnan(*value) || convert_invalid(context, field, value);
}

static cell_context create_context(row_batch *batch, const row_pass *pass, column_source source)
{
    return (cell_context){batch, pass, &pass->plan->columns[source.column], source.column,
                          (cell_counts *)batch->counts.bytes + source.column};
}

void batch_count_cell(row_batch *batch, const row_pass *pass, column_source source,
                      const cell *field, uint32_t count)
{
    cell_context context = create_context(batch, pass, source);
    count_cell(&context, field, count);
}

/* A level is recorded first, since its entry usually gives its value without a second lookup. */
bool batch_convert_cell(row_batch *batch, const row_pass *pass, column_source source,
                        const cell *field, double *value, uint32_t *code)
{
    cell_context context = create_context(batch, pass, source);
    const planned_column *column = context.column;
    const cell *decoded = field;
    if (cell_is_container(field) && source.column == pass->plan->label_column)
        return problem_set(&batch->error, PROBLEM_BAD_DATA,
                           "The label of row %zu is a list or an object. Give each row one string "
                           "or number, or null.",
                           batch->cursor.rows - 1);
    cell copy;
    if (field->quoting == CELL_JSON_QUOTED &&
        (field->kind == CELL_DATE || suffix_is_present(field))) {
        copy = *field;
        decoded = &copy;
        if (!cell_decode(&copy, batch->decode_buffer, &batch->error))
            return false;
    }
    count_cell(&context, decoded, 1);
    if (column->conversion == CONVERT_NUMBER || column->conversion == CONVERT_DATE)
        return convert_cell(&context, decoded, value) &&
               record_cell(batch, pass, source.recorded_index, field, *value, code);
    if (!record_cell(batch, pass, source.recorded_index, field, NAN, code))
        return false;
    if (column->conversion != CONVERT_LEVEL)
        return true;
    uint32_t level =
        *code < CODE_PLAIN && field->kind == CELL_TEXT
            ? ((const uint32_t *)pass->recorded[source.recorded_index].levels.bytes)[*code]
            : NO_STRING;
    *value = level;
    return level != NO_STRING || convert_level(&context, field, value);
}

static bool convert_cells(row_batch *batch, const row_pass *pass, double *values)
{
    const cell *cells = batch->row.cells;
    const column_source *sources = pass->sources;
    uint32_t *codes = (uint32_t *)batch->codes.bytes + get_code_index(batch, pass, batch->rows, 0);
    for (size_t i = 0, count = pass->source_count; i < count; i++) {
        column_source source = sources[i];
        if (source.column == NO_ENCODED_INDEX) {
            values[i] = NAN;
            continue;
        }
        const cell *field = &cells[source.column];
        uint32_t *code = codes + ((size_t)source.recorded_index << ROW_CODE_BLOCK_SHIFT);
        if (G_LIKELY(is_plain_number(source, field))) {
            values[i] = field->value;
            *code = CODE_PLAIN | field->notation;
            if (G_UNLIKELY(!number_is_fixed_point(field->notation)) &&
                !record_cell(batch, pass, source.recorded_index, field, field->value, code))
                return false;
        } else if (!batch_convert_cell(batch, pass, source, field, &values[i], code)) {
            return false;
        }
    }
    return true;
}

bool batch_reserve_rows(row_batch *batch, const row_pass *pass, size_t rows)
{
    size_t value_count = (rows - 1) * pass->plan->encoded_cols + pass->source_count + 1;
    size_t code_count = get_code_index(batch, pass, rows - 1, pass->recorded_count + 1);
    return region_reserve(&batch->values, value_count * sizeof(double), &batch->error) &&
           region_reserve(&batch->codes, code_count * sizeof(uint32_t), &batch->error);
}

static bool convert_row(row_batch *batch, const row_pass *pass)
{
    if (!batch_reserve_rows(batch, pass, batch->rows + 1) ||
        !convert_cells(batch, pass,
                       (double *)batch->values.bytes + batch->rows * pass->plan->encoded_cols))
        return false;
    batch->rows++;
    return true;
}

/* Skips the columns of plain numbers: in a wide file, the counts are larger than a batch. */
static bool reset_counts(row_batch *batch, size_t width)
{
    bool is_new = batch->counts.size == 0;
    if (!region_resize(&batch->counts, width * sizeof(cell_counts), &batch->error))
        return false;
    cell_counts *counts = (cell_counts *)batch->counts.bytes;
    for (size_t j = 0; j < width; j++)
        if (is_new || counts[j].total > 0)
            counts[j] = (cell_counts){};
    return true;
}

static bool reset_batch(row_batch *batch, const row_pass *pass)
{
    batch->rows = 0;
    batch->code_block_shift = ROW_CODE_BLOCK_SHIFT;
    cell_texts_clear(&batch->deferred_texts);
    text_builder_clear(&batch->deferred_entries);
    if (!batch->decode_buffer)
        batch->decode_buffer = g_string_new(nullptr);
    return reset_counts(batch, pass->plan->header->count);
}

static row_status convert_rows(row_batch *batch, const row_pass *pass, size_t max_rows)
{
    const row_source *source = pass->source;
    row_status status = reset_batch(batch, pass);
    while (status == ROW_READ && batch->cursor.position < batch->stop && batch->rows < max_rows) {
        status = source->read_row(source->state, &batch->cursor, &batch->row, &batch->error);
        if (status == ROW_READ && !convert_row(batch, pass))
            status = ROW_FAILED;
    }
    batch->matrix =
        (rgraph_matrix){RGRAPH_FLOAT64, batch->rows, pass->matrix.cols, batch->values.bytes};
    return status;
}

void *batch_get_destination(const row_batch *batch, const row_pass *pass)
{
    size_t rows = pass_get_expected_rows(pass);
    size_t row_bytes = pass->matrix.cols * rgraph_dtype_size(pass->matrix.dtype);
    return rows > 0 && pass->values.size > rows * row_bytes
               ? pass->values.bytes + (batch->start - pass->source->start.position) * row_bytes
               : nullptr;
}

void batch_convert(row_batch *batch, const row_pass *pass)
{
    const column_plan *plan = pass->plan;
    size_t max_rows = MIN(batch->max_rows, MAX_BATCH_CELLS / (pass->source_count + 1) + 1);
    if (!pass->source->columns || !reset_batch(batch, pass) ||
        !batch_convert_vectors(batch, pass, max_rows))
        batch->status = convert_rows(batch, pass, max_rows);
    batch->dtype = values_find_matrix_dtype(&batch->matrix, pass->matrix.dtype,
                                            plan->upload->options.missing == MISSING_MEAN);
    void *destination = batch_get_destination(batch, pass);
    batch->is_stored =
        destination && batch->dtype == pass->matrix.dtype && batch->deferred_texts.texts.count == 0;
    if (batch->is_stored)
        values_convert(&batch->matrix, batch->dtype, destination);
}

void batch_clear(row_batch *batch)
{
    region_clear(&batch->values);
    region_clear(&batch->counts);
    region_clear(&batch->codes);
    cell_texts_clear(&batch->deferred_texts);
    text_builder_clear(&batch->deferred_entries);
    cell_row_clear(&batch->row);
    if (batch->decode_buffer)
        g_string_free(batch->decode_buffer, TRUE);
}
