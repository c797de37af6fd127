#include "core/score/records.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/span.h"
#include "core/score/result.h"
#include "core/util/text.h"

#include <math.h>
#include <rgraph/labels.h>
#include <rgraph/source.h>
#include <string.h>

constexpr int TILE_CELLS = 1 << 18;
constexpr size_t NO_KEY = SIZE_MAX;

/* Rows that differ in their key are duplicates only if chance explains at most this fraction of the
 * rate at which the table's rows repeat. */
constexpr double MAX_COINCIDENCE_FRACTION = 0.25;
constexpr size_t MIN_NATURAL_PAIRS = 10;

/* Hashes -------------------------------------------------------------------------------------- */

static uint64_t mix_hash(uint64_t hash, uint64_t value)
{
    return rg_next_random(&(uint64_t){hash ^ value});
}

/* Numbers and dates compare by value, and all missing values are equal. */
static uint64_t hash_cell(const rgraph_table *table, size_t column, size_t row)
{
    const rgraph_source_column *source = &table->source_columns[column];
    uint32_t code = rgraph_source_get_code(table, column, row);
    if (source->kinds[code] == RGRAPH_ENTRY_TEXT)
        return rg_hash_folded_text(rgraph_source_get_entry(source, code));
    return source->kinds[code] == RGRAPH_ENTRY_MISSING
               ? 0
               : mix_hash(0, rgraph_source_get_identity(table, column, row));
}

/* Columns ------------------------------------------------------------------------------------- */

/* Returns the column that identifies a record: the id or another key, or else a row number. */
static size_t find_key(const rgraph_table *table)
{
    size_t key = NO_KEY;
    int best_rank = 0;
    for (size_t j = 0; j < table->source_column_count; j++) {
        const rgraph_source_column *source = &table->source_columns[j];
        int rank = source->is_row_number ? 1
                   : !source->is_key     ? 0
                                         : 2 + (source->role == RGRAPH_ROLE_ID);
        if (rank > 0 && rank >= best_rank && source->entry_count > 0) {
            best_rank = rank;
            key = j;
        }
    }
    return key;
}

static bool is_compared(const rg_records *records, size_t column, size_t key)
{
    const rgraph_source_column *source = &records->table->source_columns[column];
    if (records->ignores_labels && source->role == RGRAPH_ROLE_LABEL)
        return false;
    return column != key && source->role != RGRAPH_ROLE_SPLIT && !source->is_row_number &&
           source->entry_count > 0;
}

/* Unnamed numbers are vectors, which have near duplicates, unless text accompanies them. */
static bool has_records(const rg_records *records)
{
    const rgraph_table *table = records->table;
    bool has_features = false, has_text = false;
    for (size_t j = 0; j < table->source_column_count; j++) {
        const rgraph_source_column *source = &table->source_columns[j];
        has_features |= source->role == RGRAPH_ROLE_FEATURE;
        has_text |= source->type == RGRAPH_SOURCE_TEXT && !source->is_key;
    }
    return has_features && (table->columns || has_text) && records->result->params.merge_duplicates;
}

/* Stages -------------------------------------------------------------------------------------- */

static size_t count_serial_tiles(const void *state)
{
    return has_records(state);
}

static rgraph_status allocate_hashes(void *state, size_t)
{
    rg_records *records = state;
    const rgraph_label_review *review = records->result->labels;
    records->ignores_labels = review && review->issue_rows[RGRAPH_LABEL_CONFLICT] > 0;
    records->hashes = rg_allocate_zeros(records->result->rows, sizeof *records->hashes);
    return records->hashes ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static size_t get_tile_row_count(const rgraph_table *table)
{
    return TILE_CELLS / table->source_column_count + 1;
}

static size_t count_row_tiles(const void *state)
{
    const rg_records *records = state;
    return has_records(records)
               ? rg_count_tiles(records->result->rows, get_tile_row_count(records->table))
               : 0;
}

static rgraph_status hash_rows(void *state, size_t tile)
{
    const rg_records *records = state;
    const rgraph_table *table = records->table;
    rg_span rows = rg_get_tile_span(records->result->rows, get_tile_row_count(table), tile);
    for (size_t j = 0, key = find_key(table); j < table->source_column_count; j++)
        if (is_compared(records, j, key))
            for (size_t row = rows.first; row < rows.end; row++)
                records->hashes[row] = mix_hash(records->hashes[row], hash_cell(table, j, row));
    return RGRAPH_OK;
}

/* The minimum keeps collisions from inflating the frequencies in a small table. */
static size_t count_slots(size_t rows)
{
    return rg_max(4 * rows, 1 << 15);
}

static size_t find_slot(uint64_t hash, size_t slot_count)
{
    return (size_t)((unsigned __int128)hash * slot_count >> 64);
}

/* Points each scored row at the first one with its hash. */
static void link_equal_hashes(const rg_records *records, int32_t *slots)
{
    rgraph_result *result = records->result;
    size_t slot_count = count_slots(result->rows);
    memset(slots, 0xff, slot_count * sizeof *slots);
    result->duplicates = 0;
    for (size_t row = 0; row < result->rows; row++) {
        if (result->node[row] == RGRAPH_NONE)
            continue;
        size_t slot = find_slot(records->hashes[row], slot_count);
        while (slots[slot] != RGRAPH_NONE && records->hashes[slots[slot]] != records->hashes[row])
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        result->duplicate_of[row] = slots[slot];
        if (slots[slot] == RGRAPH_NONE)
            slots[slot] = (int32_t)row;
        else
            result->duplicates++;
    }
}

/* A mistake repeats a record once, or all records equally often. If many groups are pairs and about
 * as many are larger, distinct things share their values, as aircraft of one model do. */
static bool has_natural_groups(const int32_t *duplicate_counts, size_t rows)
{
    size_t pair_count = 0, larger_count = 0;
    for (size_t row = 0; row < rows; row++) {
        pair_count += duplicate_counts[row] == 1;
        larger_count += duplicate_counts[row] > 1;
    }
    return pair_count >= MIN_NATURAL_PAIRS && 2 * larger_count >= pair_count;
}

/* Two customers who share a region and a plan are not one customer. So a group keeps its key in the
 * comparison if other rows could be expected to match it: with independent columns, their number is
 * rows times the product of its cells' frequencies outside the group, with a pseudocount of 1/2. */
static rgraph_status restore_needed_keys(const rg_records *records, size_t key, int32_t *counts)
{
    const rgraph_table *table = records->table;
    const rgraph_result *result = records->result;
    size_t rows = result->rows, slot_count = count_slots(rows);
    RG_AUTO_FREE int32_t *duplicate_counts = rg_allocate_zeros(rows, sizeof *duplicate_counts);
    RG_AUTO_FREE float *probabilities = rg_allocate(rows, sizeof *probabilities);
    if (!duplicate_counts || !probabilities)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < rows; row++) {
        probabilities[row] = 1;
        if (result->duplicate_of[row] != RGRAPH_NONE)
            duplicate_counts[result->duplicate_of[row]]++;
    }
    bool has_candidates = !has_natural_groups(duplicate_counts, rows);
    float max_probability =
        has_candidates ? MAX_COINCIDENCE_FRACTION * result->duplicates / rows / rows : 0;
    for (size_t j = 0; j < table->source_column_count && has_candidates; j++) {
        if (!is_compared(records, j, key))
            continue;
        memset(counts, 0, slot_count * sizeof *counts);
        for (size_t row = 0; row < rows; row++)
            counts[find_slot(hash_cell(table, j, row), slot_count)]++;
        has_candidates = false;
        for (size_t row = 0; row < rows; row++) {
            if (duplicate_counts[row] == 0)
                continue;
            int32_t count = counts[find_slot(hash_cell(table, j, row), slot_count)];
            probabilities[row] *=
                (count - duplicate_counts[row] - 0.5f) / (rows - duplicate_counts[row]);
            has_candidates |= probabilities[row] > max_probability;
        }
    }
    for (size_t row = 0; row < rows; row++) {
        size_t first = rg_get_original_row(result, row);
        if (duplicate_counts[first] > 0 && probabilities[first] > max_probability)
            records->hashes[row] = mix_hash(records->hashes[row], hash_cell(table, key, row));
    }
    return RGRAPH_OK;
}

static rgraph_status link_records(const rg_records *records)
{
    rgraph_result *result = records->result;
    RG_AUTO_FREE int32_t *slots = rg_allocate(count_slots(result->rows), sizeof *slots);
    if (!slots)
        return RGRAPH_OUT_OF_MEMORY;
    link_equal_hashes(records, slots);
    size_t key = find_key(records->table);
    if (key != NO_KEY && result->duplicates > 0) {
        if (restore_needed_keys(records, key, slots))
            return RGRAPH_OUT_OF_MEMORY;
        link_equal_hashes(records, slots);
    }
    return RGRAPH_OK;
}

static size_t count_conflict_row_tiles(const void *state)
{
    const rg_records *records = state;
    return records->ignores_labels ? count_row_tiles(records) : 0;
}

static size_t count_conflict_serial_tiles(const void *state)
{
    const rg_records *records = state;
    return records->ignores_labels;
}

/* Distinct records may have equal features and different labels. So a conflict remains only between
 * rows that are duplicates but for their labels. */
static rgraph_status clear_false_conflicts(void *state, size_t)
{
    rg_records *records = state;
    const rgraph_result *result = records->result;
    const int32_t *labels = records->table->labels.of_row;
    RG_AUTO_FREE bool *has_conflict = rg_allocate_zeros(result->rows, sizeof *has_conflict);
    RG_AUTO_FREE int32_t *group_labels = rg_allocate(result->rows, sizeof *group_labels);
    if (!has_conflict || !group_labels || link_records(records))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++) {
        size_t first = rg_get_original_row(result, row);
        if (first == row || group_labels[first] == RGRAPH_NONE)
            group_labels[first] = labels[row];
        has_conflict[first] |= labels[row] != RGRAPH_NONE && labels[row] != group_labels[first];
    }
    rgraph_label_review *review = result->labels;
    for (size_t row = 0; row < result->rows; row++) {
        if (review->issue[row] != RGRAPH_LABEL_CONFLICT ||
            has_conflict[rg_get_original_row(result, row)])
            continue;
        review->issue[row] = RGRAPH_LABEL_NO_ISSUE;
        review->issue_rows[RGRAPH_LABEL_CONFLICT]--;
        review->issue_rows[RGRAPH_LABEL_NO_ISSUE]++;
    }
    memset(records->hashes, 0, result->rows * sizeof *records->hashes);
    records->ignores_labels = false;
    return RGRAPH_OK;
}

static rgraph_status mark_duplicates(void *state, size_t)
{
    const rg_records *records = state;
    rgraph_result *result = records->result;
    if (link_records(records))
        return RGRAPH_OUT_OF_MEMORY;
    if (result->duplicates <= result->scored / 2)
        result->warnings &= ~(1U << RGRAPH_WARNING_MOSTLY_COPIES);
    return RGRAPH_OK;
}

const rg_stage rg_record_stages[] = {
    {.name = "scoring", .run = allocate_hashes, .count_tiles = count_serial_tiles},
    {.name = "scoring", .run = hash_rows, .count_tiles = count_conflict_row_tiles},
    {.name = "scoring", .run = clear_false_conflicts, .count_tiles = count_conflict_serial_tiles},
    {.name = "scoring", .run = hash_rows, .count_tiles = count_row_tiles},
    {.name = "scoring", .run = mark_duplicates, .count_tiles = count_serial_tiles},
    {},
};

void rg_records_clear(rg_records *records)
{
    free(records->hashes);
}
