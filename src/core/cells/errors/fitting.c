#include "core/cells/errors/fitting.h"

#include "common/memory.h"

constexpr size_t TILE_ROWS = 1 << 14;

static size_t count_column_tiles(const void *state)
{
    return ((const rg_rule_fit *)state)->table.table->source_column_count;
}

static size_t count_row_tiles(const void *state)
{
    const rg_rule_fit *fit = state;
    return rg_count_tiles(fit->table.table->matrix.rows, TILE_ROWS);
}

/* Labels have their own review, and the coordinates of a vector are not cells. */
static bool should_check(const rg_rule_fit *fit, const rgraph_source_column *source)
{
    const bool *ignored_columns = fit->table.table->ignored_columns;
    if (source->feature != RGRAPH_NONE &&
        (!fit->encoder->shape.is_table || (ignored_columns && ignored_columns[source->feature])))
        return false;
    return source->entry_count > 0 && source->role != RGRAPH_ROLE_EXCLUDED &&
           source->role != RGRAPH_ROLE_LABEL && source->role != RGRAPH_ROLE_SPLIT;
}

static rgraph_status allocate_columns(void *state, size_t)
{
    rg_rule_fit *fit = state;
    rg_table_fit *t = &fit->table;
    size_t column_count = t->table->source_column_count;
    t->row_keys = rg_allocate(t->table->matrix.rows, sizeof *t->row_keys);
    t->is_duplicate = rg_allocate(t->table->matrix.rows, sizeof *t->is_duplicate);
    t->is_suspect = rg_allocate_zeros(t->table->matrix.rows, sizeof *t->is_suspect);
    t->columns = rg_allocate_zeros(column_count, sizeof *t->columns);
    fit->rules->columns = rg_allocate_zeros(column_count, sizeof *fit->rules->columns);
    if (!t->row_keys || !t->is_duplicate || !t->is_suspect || !t->columns || !fit->rules->columns)
        return RGRAPH_OUT_OF_MEMORY;
    fit->rules->shape.column_count = column_count;
    for (size_t column = 0; column < column_count; column++) {
        t->columns[column] = (rg_column_fit){t, column, .rules = &fit->rules->columns[column]};
        fit->rules->columns[column].is_checked =
            should_check(fit, &t->table->source_columns[column]);
    }
    return RGRAPH_OK;
}

static rgraph_status hash_entries(void *state, size_t column)
{
    const rg_table_fit *t = &((rg_rule_fit *)state)->table;
    const rgraph_source_column *source = &t->table->source_columns[column];
    if (!t->columns[column].rules->is_checked || rg_is_numeric_feature(source))
        return RGRAPH_OK;
    uint64_t *hashes = t->columns[column].hashes = rg_allocate(source->entry_count, sizeof *hashes);
    for (uint32_t code = 0; hashes && code < source->entry_count; code++)
        hashes[code] = rg_hash_text(rgraph_source_get_entry(source, code));
    return hashes ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static rgraph_status hash_rows(void *state, size_t tile)
{
    const rg_table_fit *t = &((rg_rule_fit *)state)->table;
    rg_span rows = rg_get_tile_span(t->table->matrix.rows, TILE_ROWS, tile);
    for (size_t row = rows.first; row < rows.end; row++) {
        uint64_t key = 0;
        for (size_t column = 0; column < t->table->source_column_count; column++)
            if (t->columns[column].rules->is_checked &&
                !t->table->source_columns[column].is_row_number)
                key += rg_make_key(
                    column, rg_get_identity(t->table, column, row, t->columns[column].hashes));
        t->row_keys[row] = rg_make_key(key, 0);
    }
    return RGRAPH_OK;
}

/* A filter has one word for every 4 keys. A key sets one bit of its word's low half, and if that
 * was set already, the same bit of the high half. So most unique keys need no slot in a map. */
static uint64_t *get_filter_word(uint64_t *filter, size_t key_count, uint64_t key)
{
    return &filter[(key >> 32) * (key_count / 4 + 1) >> 32];
}

static bool may_repeat(uint64_t *filter, size_t key_count, uint64_t key)
{
    return *get_filter_word(filter, key_count, key) >> 32 >> (key >> 1 & 31) & 1;
}

/* Returns nullptr if out of memory. */
static uint64_t *create_filter(const uint64_t *keys, size_t key_count)
{
    uint64_t *filter = rg_allocate_zeros(key_count / 4 + 1, sizeof *filter);
    for (size_t i = 0; filter && i < key_count; i++) {
        uint64_t *word = get_filter_word(filter, key_count, keys[i]),
                 bit = 1U << (keys[i] >> 1 & 31);
        *word |= bit | (*word & bit) << 32;
    }
    return filter;
}

/* Equal rows are interchangeable, so numbering them keeps samples independent of row order. */
static rgraph_status number_duplicates(void *state, size_t)
{
    const rg_table_fit *t = &((rg_rule_fit *)state)->table;
    size_t rows = t->table->matrix.rows;
    RG_AUTO_FREE uint64_t *filter = create_filter(t->row_keys, rows);
    RG_AUTO_MAP counts = {.failed = !filter};
    for (size_t row = 0; !counts.failed && row < rows; row++) {
        uint64_t key = t->row_keys[row];
        uint32_t number = may_repeat(filter, rows, key) ? rg_map_insert(&counts, key)->count++ : 0;
        t->is_duplicate[row] = number > 0;
        t->row_keys[row] = rg_make_key(key, number);
    }
    return counts.failed ? RGRAPH_OUT_OF_MEMORY : RGRAPH_OK;
}

/* Sets fit->keys. Returns false for a numeric feature with fractions, which is a measurement. */
static bool read_keys(rg_column_fit *fit)
{
    const rgraph_table *table = fit->parent->table;
    for (size_t row = 0; row < table->matrix.rows; row++) {
        uint64_t identity = rg_is_left_out(table, row) ? 0
                            : fit->hashes
                                ? fit->hashes[rgraph_source_get_code(table, fit->index, row)]
                                : rg_get_fitted_identity(fit, row);
        double number = identity && !fit->hashes ? rg_identity_to_number(identity) : 0;
        if (number != floor(number))
            return false;
        fit->keys[row] = identity ? rg_make_key(RG_TAG_VALUE, identity) : 0;
    }
    return true;
}

static void count_values(rg_column_fit *fit)
{
    size_t rows = fit->parent->table->matrix.rows, unique_count = 1;
    RG_AUTO_FREE uint64_t *filter = create_filter(fit->keys, rows);
    fit->values.failed = !filter;
    for (size_t i = 0; filter && i <= rows / 4; i++)
        unique_count += __builtin_popcount(filter[i] ^ filter[i] >> 32);
    double sampled_fraction = (double)RG_MAX_RARE_VALUES / unique_count;
    for (size_t row = 0; filter && row < rows; row++) {
        uint64_t key = fit->keys[row],
                 later_key = fit->keys[rg_min(row + RG_PREFETCH_ROWS, rows - 1)];
        __builtin_prefetch(get_filter_word(filter, rows, later_key));
        rg_map_prefetch(&fit->values, later_key);
        fit->rules->rows += key != 0;
        if (key && (may_repeat(filter, rows, key) || rg_is_sampled(key, sampled_fraction))) {
            rg_slot *slot = rg_map_insert(&fit->values, key);
            *slot =
                (rg_slot){key, row, slot->count + 1, slot->total + !fit->parent->is_duplicate[row]};
        } else {
            fit->rules->distinct_count += key != 0;
        }
    }
    fit->rules->distinct_count += fit->values.count;
    const rgraph_source_column *source = &fit->parent->table->source_columns[fit->index];
    for (uint32_t code = 0; fit->hashes && code < source->entry_count; code++) {
        uint64_t key = rg_make_key(RG_TAG_VALUE, fit->hashes[code]);
        if (source->kinds[code] == RGRAPH_ENTRY_TEXT || !rg_map_get(&fit->values, key).total)
            continue;
        rg_slot *missing = rg_map_insert(&fit->values, key);
        fit->rules->rows -= missing->count;
        missing->total = 0;
    }
}

static rgraph_status check_entries(rg_column_fit *fit)
{
    const rgraph_table *table = fit->parent->table;
    const rgraph_source_column *source = &table->source_columns[fit->index];
    rg_char_buffer buffer;
    for (uint32_t code = 0; code < source->entry_count; code++) {
        double odds = rg_check_value(rg_get_value(fit, code, buffer)).odds;
        if (odds * fit->parent->parameters->max_context_ratio < RGRAPH_MIN_CELL_PROBABILITY)
            continue;
        if (!fit->value_odds &&
            !(fit->value_odds = rg_allocate_zeros(source->entry_count, sizeof *fit->value_odds)))
            return RGRAPH_OUT_OF_MEMORY;
        fit->value_odds[code] = odds;
    }
    for (size_t row = 0; fit->value_odds && row < table->matrix.rows; row++)
        if (fit->value_odds[rgraph_source_get_code(table, fit->index, row)] > 0)
            fit->parent->is_suspect[row] = true;
    return RGRAPH_OK;
}

static rgraph_status fit_values(void *state, size_t column)
{
    rg_column_fit *fit = &((rg_rule_fit *)state)->table.columns[column];
    if (!fit->rules->is_checked)
        return RGRAPH_OK;
    RG_AUTO_FREE uint64_t *keys = fit->keys =
        rg_allocate(fit->parent->table->matrix.rows, sizeof *keys);
    if (!keys)
        return RGRAPH_OUT_OF_MEMORY;
    if (!read_keys(fit)) {
        fit->rules->distinct_count = fit->parent->table->matrix.rows; /* an upper bound */
        return RGRAPH_OK;
    }
    count_values(fit);
    rgraph_status status = fit->values.failed ? RGRAPH_OUT_OF_MEMORY : RGRAPH_OK;
    for (const rg_detector *const *detector = rg_detectors; !status && *detector; detector++)
        if ((*detector)->fit_values)
            status = (*detector)->fit_values(fit);
    rg_map_clear(&fit->values);
    return status || !fit->hashes ? status : check_entries(fit);
}

static rgraph_status fit_relations(void *state, size_t column)
{
    rg_column_fit *fit = &((rg_rule_fit *)state)->table.columns[column];
    rgraph_status status = RGRAPH_OK;
    for (const rg_detector *const *detector = rg_detectors; !status && *detector; detector++)
        if ((*detector)->fit_relations && fit->rules->is_checked)
            status = (*detector)->fit_relations(fit);
    return fit->map.failed ? RGRAPH_OUT_OF_MEMORY : status;
}

static rgraph_status concatenate_maps(void *state, size_t)
{
    const rg_rule_fit *fit = state;
    rg_cell_rules *rules = fit->rules;
    for (size_t column = 0; column < rules->shape.column_count; column++) {
        const rg_map *map = &fit->table.columns[column].map;
        rg_column_rules *c = &rules->columns[column];
        c->first_slot = rules->shape.slot_count;
        c->first_byte = rules->shape.text_size;
        rules->shape.slot_count += c->slot_count = map->capacity;
        rules->shape.text_size += c->text_size = map->text_size;
    }
    rg_arrays arrays = {};
    rg_cell_rules_list_arrays(rules, &arrays);
    if (rg_arrays_allocate(&arrays))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t column = 0; column < rules->shape.column_count; column++) {
        rg_map *map = &fit->table.columns[column].map, target = rg_get_column_map(rules, column);
        if (target.slots)
            memcpy(target.slots, map->slots, map->capacity * sizeof *map->slots);
        if (target.texts)
            memcpy(target.texts, map->texts, map->text_size);
        rg_map_clear(map);
    }
    return RGRAPH_OK;
}

const rg_stage rg_rule_fit_stages[] = {
    {.name = "scoring", .run = allocate_columns},
    {.name = "scoring", .run = hash_entries, .count_tiles = count_column_tiles},
    {.name = "scoring", .run = hash_rows, .count_tiles = count_row_tiles},
    {.name = "scoring", .run = number_duplicates},
    {.name = "scoring", .run = fit_values, .count_tiles = count_column_tiles},
    {.name = "scoring", .run = fit_relations, .count_tiles = count_column_tiles},
    {.name = "scoring", .run = concatenate_maps},
    {},
};

/* A row's key, the entries of a few columns of distinct texts, and the keys and maps of two. */
size_t rg_estimate_rule_fit_bytes(size_t rows, size_t threads)
{
    return rows *
           (4 * (sizeof(uint64_t) + sizeof(float)) + rg_min(threads, 2) * 4 * sizeof(rg_slot));
}

void rg_rule_fit_clear(rg_rule_fit *fit)
{
    rg_table_fit *t = &fit->table;
    for (size_t column = 0; t->columns && column < t->table->source_column_count; column++) {
        rg_map_clear(&t->columns[column].map);
        free(t->columns[column].hashes);
        free(t->columns[column].value_odds);
        free(t->columns[column].sample);
    }
    free(t->columns);
    free(t->row_keys);
    free(t->is_duplicate);
    free(t->is_suspect);
    *t = (rg_table_fit){};
}
