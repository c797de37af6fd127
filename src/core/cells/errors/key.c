/* Repeated values in a column that should be unique: the table's key, a code of fixed length, or a
 * sequence of integers or days. A row that duplicates another entirely does not count. A new row is
 * not checked, because the rules do not hold the keys. */
#include "core/cells/errors/detectors.h"

constexpr double SAMPLE_VALUES = 4096;

/* The identity of the number plus 1, or of the text with its last digit incremented. The zeros of
 * "5214.0" do not count as digits. */
static uint64_t get_successor(const rg_column_fit *fit, size_t row)
{
    if (!fit->hashes)
        return rg_number_to_identity(rg_identity_to_number(rg_get_fitted_identity(fit, row)) + 1);
    char text[RG_TEXT_BUFFER_SIZE];
    rg_char_buffer buffer;
    char *end = rg_encode_text(rg_decode_text(rg_get_cell_text(fit, row), buffer), text);
    char *point = strrchr(text, '.');
    if (point && point + 1 + strspn(point + 1, "0") == end)
        end = point;
    while (end > text && !rg_is_digit(end[-1]))
        end--;
    if (end == text)
        return 0;
    end[-1]++;
    return rg_hash_text(text);
}

double rg_estimate_successor_fraction(rg_column_fit *fit)
{
    RG_AUTO_MAP successors = {};
    double count = 0, found_count = 0;
    RG_FOR_EACH_SLOT(slot, &fit->values)
    if (rg_is_sampled(slot->key, SAMPLE_VALUES / fit->rules->distinct_count)) {
        count++;
        rg_map_insert(&successors, rg_make_key(RG_TAG_VALUE, get_successor(fit, slot->value)));
    }
    for (size_t row = 0; row < fit->parent->table->matrix.rows; row++)
        if (fit->keys[row] && rg_map_get(&successors, fit->keys[row]).key)
            found_count += rg_map_insert(&successors, fit->keys[row])->count++ == 0;
    fit->map.failed |= successors.failed;
    return found_count / fmax(count, 1);
}

/* Numbers drawn at random repeat about half as often as they have a successor. */
static bool is_sequence(rg_column_fit *fit, double repeated_count)
{
    return rg_estimate_successor_fraction(fit) * fit->rules->distinct_count >
           fit->parent->parameters->min_successor_ratio * (repeated_count + 1);
}

/* A column that refers to a key of another table has mostly pairs among its repeated values. */
static rgraph_status fit_keys(rg_column_fit *fit)
{
    const rgraph_table *table = fit->parent->table;
    const rgraph_source_column *source = &table->source_columns[fit->index];
    const rg_parameters *p = fit->parent->parameters;
    double repeated_count = 0, pair_count = 0;
    RG_FOR_EACH_SLOT(slot, &fit->values)
    {
        repeated_count += slot->total > 1;
        pair_count += slot->total == 2;
    }
    if (repeated_count == 0 || 2 * fit->rules->distinct_count < fit->rules->rows)
        return RGRAPH_OK;
    double confidence =
        rg_step_down(fmax(pair_count - 1, 0) / fit->rules->distinct_count, p->tolerated_rate);
    bool is_number = source->type == RGRAPH_SOURCE_NUMBER || source->type == RGRAPH_SOURCE_DATE;
    if (!is_number) /* some names are numbered, and the others may recur any number of times */
        repeated_count =
            fmax(repeated_count, fit->rules->rows - (double)fit->rules->distinct_count);
    if (confidence < RGRAPH_MIN_CELL_PROBABILITY ||
        !(source->is_key || (fit->is_code && !is_number) || is_sequence(fit, repeated_count)))
        return RGRAPH_OK;
    fit->rules->key_confidence = confidence;
    for (size_t row = 0; row < table->matrix.rows; row++) {
        if (!fit->keys[row] || rg_map_get(&fit->values, fit->keys[row]).total < 2)
            continue;
        fit->parent->is_suspect[row] = true;
        if (fit->parent->is_duplicate[row])
            continue;
        rg_slot *slot = rg_map_insert(
            &fit->map, rg_make_key(RG_TAG_REPEATED_KEY, rg_get_fitted_identity(fit, row)));
        if (slot->count++ == 0)
            slot->value = row;
        slot->total = row;
    }
    return RGRAPH_OK;
}

/* By Laplace's rule, each of n rows with one key is wrong with probability n / (n + 1). */
static void check_keys(rg_row_check *check)
{
    for (size_t column = 0; check->fit && column < check->rules->shape.column_count; column++) {
        rg_checked_cell *cell = &check->cells[column];
        double confidence = check->rules->columns[column].key_confidence;
        if (confidence == 0)
            continue;
        rg_slot slot = rg_map_get(&cell->map, rg_make_key(RG_TAG_REPEATED_KEY, cell->identity));
        if (!slot.key)
            continue;
        rg_finding finding = {rg_probability_to_odds(confidence * slot.count / (slot.count + 1)),
                              .error = rg_make_cell_error(RGRAPH_CELL_DUPLICATE_KEY)};
        finding.error.support = slot.count;
        finding.error.total = check->rules->columns[column].rows;
        finding.error.other_row = slot.value == check->row.index ? slot.total : slot.value;
        rg_add_finding(&cell->finding, finding);
    }
}

const rg_detector rg_key_detector = {fit_keys, .check_row = check_keys};
