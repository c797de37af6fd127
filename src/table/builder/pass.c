#include "table/builder/pass.h"

#include "base/budget.h"
#include "table/builder/values.h"

#include <string.h>

constexpr int BATCH_BYTES = 256 << 10;
constexpr int PREVIEW_ROWS = 256;
constexpr int BATCHES_PER_THREAD = 4;
constexpr int MAX_BATCHES = 32;
constexpr int MAX_RECORDING_TILES = 32;
constexpr int MAX_ROUND_COLUMNS = 1 << 16; /* bounds the batches' per-column counts */

typedef struct batch_round {
    row_pass *pass;
    row_batch *batches;
    size_t batch_count;
    size_t prefetch_count; /* tiles that prepare the next round */
} batch_round;

/* Dictionaries -------------------------------------------------------------------------------- */

static column_dictionary *ensure_dictionary(row_pass *pass, size_t column, problem *error)
{
    if (!pass->dictionaries[column] &&
        budget_reserve(&pass->dictionary_bytes, pass->dictionary_bytes + sizeof(column_dictionary),
                       error))
        pass->dictionaries[column] = g_new0(column_dictionary, 1);
    return pass->dictionaries[column];
}

/* Adds `text` to the dictionary of `column`. For a level, sets `value` to its index. */
static bool intern_text(row_pass *pass, size_t column, const char *text, size_t size, double *value)
{
    const planned_column *planned = &pass->plan->columns[column];
    problem *error = pass->plan->upload->error;
    column_dictionary *dictionary = ensure_dictionary(pass, column, error);
    if (!dictionary || dictionary->overflowed)
        return dictionary != nullptr;
    size_t used_bytes = dictionary->distinct.texts.count * sizeof(uint32_t);
    uint32_t index = 0;
    if (!string_set_add(&dictionary->distinct, text, size, &index, error))
        return false;
    bool is_level = planned->conversion == CONVERT_LEVEL;
    dictionary->overflowed = index >= MAX_LEVELS && !(planned->has_type && is_level);
    if (is_level)
        *value = index;
    else if (index * sizeof index < used_bytes)
        ((uint32_t *)dictionary->frequencies.bytes)[index]++;
    else
        return region_append(&dictionary->frequencies, &used_bytes, &(uint32_t){1}, sizeof index,
                             error);
    return true;
}

static bool merge_deferred_texts(row_pass *pass, row_batch *batch)
{
    const column_plan *plan = pass->plan;
    const uint64_t *indices = (const uint64_t *)batch->deferred_texts.indices.bytes;
    const char *text = batch->deferred_texts.texts.memory.bytes;
    for (size_t i = 0; i < batch->deferred_texts.texts.count; i++) {
        size_t size = strlen(text), column = pass->sources[indices[i] % plan->encoded_cols].column;
        double *value = (double *)batch->matrix.values + indices[i];
        bool is_level =
            plan->columns[column].conversion == CONVERT_LEVEL && !plan->upload->reference_table;
        if (!plan->upload->reference_table && !intern_text(pass, column, text, size, value))
            return false;
        if (is_level)
            batch->dtype = values_find_dtype(value, 1, batch->dtype, false);
        else if (!cell_texts_add(&pass->invalid_cells,
                                 pass->cursor.rows * plan->encoded_cols + indices[i], text, size,
                                 plan->upload->error))
            return false;
        text += size + 1;
    }
    return true;
}

/* Rounds -------------------------------------------------------------------------------------- */

static ptrdiff_t get_batch_bytes(const row_source *source)
{
    return source->batch_bytes ? source->batch_bytes : BATCH_BYTES;
}

static void plan_round(batch_round *round, size_t max_batches, size_t max_rows)
{
    const row_pass *pass = round->pass;
    const row_source *source = pass->source;
    const char *start = pass->cursor.position, *end = pass->plan->upload->content.end;
    for (round->batch_count = 0; start && round->batch_count < max_batches; round->batch_count++) {
        row_batch *batch = &round->batches[round->batch_count];
        row_cursor speculative_cursor = {.position = start,
                                         .is_speculative = true,
                                         .lookahead_end = pass->cursor.lookahead_end,
                                         .decimal_mark = pass->cursor.decimal_mark};
        batch->cursor = round->batch_count == 0 ? pass->cursor : speculative_cursor;
        batch->start = start;
        batch->max_rows = max_rows;
        bool is_last = end - start <= get_batch_bytes(source);
        batch->stop = is_last ? end + 1 : start + get_batch_bytes(source);
        start = is_last || !source->predict_row_start
                    ? nullptr
                    : source->predict_row_start(source->state, batch->stop);
        batch->stop = start ? start : batch->stop;
    }
}

/* The tiles that prepare the next round start first, since one may take longer than all batches.
 * One takes its page faults: batches that fault on the same huge page would each zero a copy. */
static bool convert_tile(void *context, size_t tile, problem *error)
{
    const batch_round *round = context;
    const row_pass *pass = round->pass;
    const row_source *source = pass->source;
    if (tile >= round->prefetch_count) {
        batch_convert(&round->batches[tile - round->prefetch_count], pass);
        return true;
    }
    size_t first_row = round->batches->start - source->start.position;
    size_t rows = round->batches[round->batch_count - 1].stop - round->batches->start;
    if (tile + 1 < round->prefetch_count)
        return source->columns->prefetch_rows(source->state, tile, first_row, first_row + 2 * rows,
                                              error);
    size_t row_bytes = pass->matrix.cols * rgraph_dtype_size(pass->matrix.dtype);
    region_prefault(&pass->values, (first_row + rows) * row_bytes, rows * row_bytes);
    return true;
}

static bool convert_round(batch_round *round)
{
    const row_pass *pass = round->pass;
    parse_context *upload = pass->plan->upload;
    round->prefetch_count = pass->source->columns && round->batch_count > 1
                                ? MIN(pass->plan->header->count, LOAD_TILE_COUNT) + 1
                                : 0;
    return row_source_load(pass->source, pass->cursor.position,
                           round->batches[round->batch_count - 1].stop) &&
           work_for_each(upload->work, round->prefetch_count + round->batch_count, convert_tile,
                         round, upload->error);
}

static void advance_cursor(row_cursor *cursor, const row_cursor *next)
{
    if (!next->is_speculative) {
        *cursor = *next;
        return;
    }
    cursor->position = next->position;
    cursor->lookahead_end = next->lookahead_end ? next->lookahead_end : cursor->lookahead_end;
    cursor->rows += next->rows;
    cursor->lines += next->lines;
    cursor->skipped_lines += next->skipped_lines;
    cursor->total_label_count += next->total_label_count;
}

static void merge_counts(cell_counts *sum, const cell_counts *term)
{
    if (term->total == 0)
        return;
    for (size_t i = 0; i < offsetof(cell_counts, suffix_vote) / sizeof(uint32_t); i++)
        ((uint32_t *)sum)[i] += ((const uint32_t *)term)[i];
    suffix_merge_votes(&sum->suffix_vote, &term->suffix_vote);
}

static bool merge_batch(row_pass *pass, row_batch *batch)
{
    for (size_t j = 0; j < batch->counts.size / sizeof(cell_counts); j++)
        merge_counts(&pass->counts[j], (const cell_counts *)batch->counts.bytes + j);
    if (!merge_deferred_texts(pass, batch))
        return false;
    advance_cursor(&pass->cursor, &batch->cursor);
    pass->at_end = batch->status == ROW_END;
    return true;
}

/* Merges the batches in order, and truncates the round at the first failed or mispredicted one. */
static bool merge_round(batch_round *round)
{
    row_pass *pass = round->pass;
    if (round->batches[0].status == ROW_FAILED) {
        *pass->plan->upload->error = round->batches[0].error;
        return false;
    }
    for (size_t i = 0; i < round->batch_count; i++) {
        row_batch *batch = &round->batches[i];
        if (pass->at_end || batch->status == ROW_FAILED || batch->start != pass->cursor.position)
            round->batch_count = i;
        else if (!merge_batch(pass, batch))
            return false;
    }
    return true;
}

static bool store_batch(void *context, size_t index, problem *)
{
    const batch_round *round = context;
    const rgraph_matrix *matrix = &round->pass->matrix;
    const row_batch *batch = &round->batches[index];
    size_t first = matrix->rows;
    for (const row_batch *previous = round->batches; previous < batch; previous++)
        first += previous->rows;
    size_t row_bytes = matrix->cols * rgraph_dtype_size(matrix->dtype);
    region_prefault(&round->pass->values, first * row_bytes, batch->rows * row_bytes);
    values_convert(&batch->matrix, matrix->dtype, round->pass->values.bytes + first * row_bytes);
    return true;
}

/* Tile t of n takes the recorded columns from t / n to (t + 1) / n of all. */
static bool record_columns(void *context, size_t tile, problem *error)
{
    const batch_round *round = context;
    size_t count = round->pass->recorded_count, tile_count = MIN(count, MAX_RECORDING_TILES);
    for (size_t k = 0; k < round->batch_count; k++)
        for (size_t i = tile * count / tile_count; i < (tile + 1) * count / tile_count; i++)
            if (!record_merge_column(round->pass, i, &round->batches[k], error))
                return false;
    return true;
}

static bool reserve_matrix(row_pass *pass, rgraph_dtype dtype)
{
    parse_context *upload = pass->plan->upload;
    bool is_final = pass_get_expected_rows(pass) > 0;
    size_t rows = MAX(pass_get_expected_rows(pass), pass->cursor.rows);
    size_t size = rows * pass->matrix.cols * rgraph_dtype_size(dtype) + 1;
    if (!parse_check_size(upload, rows, pass->matrix.cols, dtype))
        return false;
    if (size <= pass->values.size)
        return true;
    if (!(is_final ? region_resize : region_reserve)(&pass->values, size, upload->error))
        return false;
    if (is_final)
        region_use_huge_pages(&pass->values);
    return true;
}

static bool store_round(batch_round *round)
{
    row_pass *pass = round->pass;
    parse_context *upload = pass->plan->upload;
    rgraph_matrix *matrix = &pass->matrix;
    rgraph_dtype dtype = matrix->dtype;
    bool is_stored = true;
    for (size_t i = 0; i < round->batch_count; i++) {
        const row_batch *batch = &round->batches[i];
        dtype = rgraph_dtype_size(batch->dtype) > rgraph_dtype_size(dtype) ? batch->dtype : dtype;
        is_stored &= batch->is_stored;
    }
    if (!reserve_matrix(pass, dtype))
        return false;

    matrix->values = pass->values.bytes;
    if (dtype != matrix->dtype)
        values_convert(matrix, dtype, pass->values.bytes);
    matrix->dtype = dtype;
    if (!is_stored &&
        !work_for_each(upload->work, round->batch_count, store_batch, round, upload->error))
        return false;
    matrix->rows = pass->cursor.rows;
    return work_for_each(round->batch_count > 1 ? upload->work : nullptr,
                         MIN(pass->recorded_count, MAX_RECORDING_TILES), record_columns, round,
                         upload->error);
}

/* Doubles batch_count after a round whose row boundaries were all predicted correctly. Otherwise
 * reduces it to the number of merged batches, to limit wasted work. */
static bool run_rounds(batch_round *round, size_t max_batches, bool is_preview)
{
    row_pass *pass = round->pass;
    parse_context *upload = pass->plan->upload;
    size_t batch_count = 1;
    do {
        plan_round(round, batch_count, is_preview ? PREVIEW_ROWS : SIZE_MAX);
        size_t planned_count = round->batch_count;
        if (!convert_round(round) || !merge_round(round) || !store_round(round) ||
            !parse_checkpoint(upload, pass->cursor.position, upload->error))
            return false;
        batch_count =
            MIN(round->batch_count == planned_count ? 2 * batch_count : round->batch_count,
                max_batches);
    } while (!pass->at_end && !is_preview);
    return true;
}

/* The pass ------------------------------------------------------------------------------------ */

static bool allocate_buffers(row_pass *pass)
{
    const column_plan *plan = pass->plan;
    problem *error = plan->upload->error;
    size_t width = plan->header->count, recorded_count = 0;
    for (size_t j = 0; j < width; j++)
        recorded_count += plan_is_recorded(plan, j);
    if (!(pass->recorded = region_allocate_zeros(
              &pass->recorded_memory, recorded_count * sizeof(recorded_column), error)) ||
        !(pass->counts =
              region_allocate_zeros(&pass->count_memory, width * sizeof(cell_counts), error)) ||
        !(pass->dictionaries = (column_dictionary **)region_allocate_zeros(
              &pass->dictionary_memory, width * sizeof(column_dictionary *), error)) ||
        !(pass->sources = region_allocate_zeros(
              &pass->source_memory, (plan->encoded_cols + width) * sizeof(column_source), error)))
        return false;
    for (; pass->source_count < plan->encoded_cols; pass->source_count++)
        pass->sources[pass->source_count].column = NO_ENCODED_INDEX;
    for (size_t j = 0; j < width; j++) {
        const planned_column *column = &plan->columns[j];
        size_t index = plan_is_recorded(plan, j) ? pass->recorded_count++ : recorded_count;
        if (index < recorded_count)
            pass->recorded[index].column = j;
        pass->sources[column->encoded_index == NO_ENCODED_INDEX ? pass->source_count++
                                                                : column->encoded_index] =
            (column_source){j, index,
                            column->conversion == CONVERT_NUMBER && column->hint == HINT_NONE};
    }
    return true;
}

bool pass_run(row_pass *pass, column_plan *plan, const row_source *source, bool is_preview)
{
    *pass = (row_pass){.plan = plan,
                       .source = source,
                       .cursor = source->start,
                       .matrix = {.dtype = RGRAPH_UINT8, .cols = plan->encoded_cols}};
    size_t thread_count = work_get_thread_count(plan->upload->work), max_batches = 1;
    if (thread_count > 1 && !is_preview &&
        plan->upload->content.end - plan->upload->content.start > get_batch_bytes(source))
        max_batches = CLAMP(MAX_ROUND_COLUMNS / (plan->header->count + 1), 1,
                            MIN(BATCHES_PER_THREAD * thread_count, MAX_BATCHES));
    g_autofree row_batch *batch_array = g_new0(row_batch, max_batches);
    batch_round round = {.pass = pass, .batches = batch_array};
    bool ok = allocate_buffers(pass) && run_rounds(&round, max_batches, is_preview);
    for (size_t i = 0; i < max_batches; i++)
        batch_clear(&batch_array[i]);
    return ok;
}

void pass_clear(row_pass *pass)
{
    for (size_t j = 0; pass->dictionaries && j < pass->plan->header->count; j++) {
        if (pass->dictionaries[j]) {
            string_set_clear(&pass->dictionaries[j]->distinct);
            region_clear(&pass->dictionaries[j]->frequencies);
            g_free(pass->dictionaries[j]);
        }
    }
    budget_release(&pass->dictionary_bytes);
    region_clear(&pass->source_memory);
    region_clear(&pass->count_memory);
    region_clear(&pass->dictionary_memory);
    region_clear(&pass->values);
    for (size_t i = 0; i < pass->recorded_count; i++) {
        source_builder_clear(&pass->recorded[i].builder);
        region_clear(&pass->recorded[i].levels);
        region_clear(&pass->recorded[i].integers);
    }
    region_clear(&pass->recorded_memory);
    cell_texts_clear(&pass->invalid_cells);
    *pass = (row_pass){};
}
