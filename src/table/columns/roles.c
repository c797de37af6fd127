/* Excludes the columns that are not measurements. */
#include "table/builder/values.h"
#include "table/columns/plan.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr int MIN_ROWS_FOR_INFERENCE = 20; /* fewer may be distinct or consecutive by chance */
constexpr int COUNTER_VIOLATION_DIVISOR = 10;
constexpr int COUNTER_SAMPLE_ROWS = 1024;
constexpr int MAX_ROWS_PER_INDEX = 10; /* a row number repeats once per concatenated table */
constexpr double MAX_EXACT_INTEGER = 9e15;
constexpr int LAST_SERIAL_DAY = 49674; /* 2035-12-31 */

typedef struct role_context {
    column_plan *plan;
    const table_profile *profile;
    region scratch;
    bool failed;
} role_context;

/* Sets `buckets` to a zeroed array whose length is a power of two above `count`. Returns the index
 * mask (length - 1), or 0 on failure. */
static size_t reset_scratch(role_context *context, size_t count, uint64_t **buckets)
{
    size_t size = (size_t)1 << g_bit_storage(count);
    context->failed |=
        !region_reserve(&context->scratch, size * sizeof **buckets, context->plan->upload->error);
    if (context->failed)
        return 0;
    *buckets = memset(context->scratch.bytes, 0, size * sizeof **buckets);
    return size - 1;
}

/* Inserts the hash of `value` with linear probing. Returns false if it was already present. */
static bool add_value(uint64_t *buckets, size_t mask, double value)
{
    uint64_t hash = hash_string(&value, sizeof value);
    size_t index = hash & mask;
    hash |= 1;
    while (buckets[index] && buckets[index] != hash)
        index = (index + 1) & mask;
    bool is_new = !buckets[index];
    buckets[index] = hash;
    return is_new;
}

/* Values -------------------------------------------------------------------------------------- */

static double get_value(const role_context *context, const planned_column *column, size_t row)
{
    return values_get(context->profile->values, row, column->encoded_index);
}

static bool is_constant(const role_context *context, const planned_column *column)
{
    double first = NAN;
    for (size_t row = 0; row < context->profile->rows; row++) {
        double value = get_value(context, column, row);
        if (isnan(first))
            first = value;
        else if (value != first && !isnan(value))
            return false;
    }
    return true;
}

static bool is_integer(double value)
{
    return fabs(value) < MAX_EXACT_INTEGER && value == (double)(int64_t)value;
}

/* Rejects most columns of a long table without reading a tenth of their rows, by a stratified
 * sample in which half of the values are fractions or repeats. */
static bool may_be_counter(const role_context *context, const planned_column *column)
{
    size_t rows = context->profile->rows, stratum_rows = rows / COUNTER_SAMPLE_ROWS, violations = 0;
    if (stratum_rows < COUNTER_VIOLATION_DIVISOR)
        return true;
    uint64_t buckets[2 * COUNTER_SAMPLE_ROWS] = {};
    for (size_t i = 0; i < COUNTER_SAMPLE_ROWS; i++) {
        double value = get_value(context, column, i * stratum_rows + i * i % stratum_rows);
        violations += !isnan(value) &&
                      !(is_integer(value) && add_value(buckets, G_N_ELEMENTS(buckets) - 1, value));
    }
    return 2 * violations < COUNTER_SAMPLE_ROWS;
}

/* Whether nearly all values are distinct integers whose successor is also present. Values are
 * recorded in a bitset, modulo at least 64 * present_count. Spreadsheet serial dates are
 * consecutive too, and are not counters. */
static bool is_counter(role_context *context, const planned_column *column, size_t present_count)
{
    size_t violations = 0, max_violations = present_count / COUNTER_VIOLATION_DIVISOR,
           consecutive_pairs = 0, serial_days = 0;
    uint64_t *bits = nullptr;
    size_t mask = 0;
    for (size_t row = 0; row < context->profile->rows && violations <= max_violations; row++) {
        double value = get_value(context, column, row);
        serial_days += value >= UNIX_EPOCH_SERIAL && value <= LAST_SERIAL_DAY;
        if (!is_integer(value)) {
            violations += !isnan(value);
            continue;
        }
        if (!mask && !(mask = reset_scratch(context, present_count, &bits)))
            return false;
        uint64_t bit_index = (int64_t)value, bit = 1ULL << bit_index % 64;
        violations += (bits[bit_index / 64 & mask] & bit) != 0;
        bits[bit_index / 64 & mask] |= bit;
    }
    for (size_t i = 0; mask && violations <= max_violations && i <= mask; i++)
        consecutive_pairs +=
            __builtin_popcountll(bits[i] & (bits[i] >> 1 | bits[(i + 1) & mask] << 63));
    return consecutive_pairs + 1 + max_violations >= present_count &&
           serial_days + max_violations < present_count;
}

/* Whether nearly all values are distinct and, unlike quantities, at least 75% have the same number
 * of digits. */
static bool are_serial_numbers(role_context *context, const planned_column *column,
                               size_t present_count)
{
    size_t duplicates = 0, max_frequency = 0, length_histogram[DBL_DECIMAL_DIG + 1] = {};
    uint64_t *buckets = nullptr;
    size_t mask = reset_scratch(context, 2 * context->profile->rows, &buckets);
    for (size_t row = 0;
         mask && row < context->profile->rows && duplicates <= compute_tolerance(present_count);
         row++) {
        double value = get_value(context, column, row);
        if (!(value >= 1))
            continue;
        size_t frequency = ++length_histogram[(size_t)fmin(log10(value), DBL_DECIMAL_DIG)];
        max_frequency = MAX(max_frequency, frequency);
        duplicates += !add_value(buckets, mask, value);
    }
    return duplicates <= compute_tolerance(present_count) && 4 * max_frequency >= 3 * present_count;
}

/* Whether the numbers repeat too often to number the rows. */
static bool has_few_values(role_context *context, const planned_column *column,
                           size_t present_count)
{
    if (column->conversion != CONVERT_NUMBER || column->schema.type != TYPE_NUMBER)
        return false;
    size_t count = 0, max_count = present_count / MAX_ROWS_PER_INDEX;
    uint64_t *buckets = nullptr;
    size_t mask = reset_scratch(context, 2 * (max_count + 1), &buckets);
    for (size_t row = 0; mask && row < context->profile->rows && count <= max_count; row++)
        count += add_value(buckets, mask, get_value(context, column, row));
    return count <= max_count;
}

/* A table without names keeps constant columns, as an array does. Consecutive years or days are not
 * a counter, since other columns depend on them. */
static role_reason find_value_based_reason(role_context *context, const planned_column *column,
                                           bool are_integers)
{
    const column_plan *plan = context->plan;
    size_t present_count = context->profile->rows - column->schema.missing_count;
    if (column->encoded_index == NO_ENCODED_INDEX || plan->upload->reference_table)
        return REASON_NONE;
    if (plan->header->has_feature_names && is_constant(context, column))
        return REASON_CONSTANT;
    if (column->conversion != CONVERT_NUMBER || column->schema.type != TYPE_NUMBER ||
        column->hint == HINT_DATE || present_count < MIN_ROWS_FOR_INFERENCE)
        return REASON_NONE;
    if (may_be_counter(context, column) && is_counter(context, column, present_count))
        return REASON_COUNTER;
    return column->hint == HINT_SERIAL && are_integers &&
                   are_serial_numbers(context, column, present_count)
               ? REASON_KEY
               : REASON_NONE;
}

/* Rules --------------------------------------------------------------------------------------- */

static role_reason find_exclusion_reason(role_context *context, size_t index)
{
    const column_plan *plan = context->plan;
    const planned_column *column = &plan->columns[index];
    const cell_counts *counts = &context->profile->counts[index];
    size_t rows = context->profile->rows, present_count = rows - column->schema.missing_count;
    bool are_pixels = plan->upload->options.image_shape[0] > 0;
    bool is_number = column->schema.type == TYPE_NUMBER;
    bool are_integers = counts->non_integers <= compute_tolerance(present_count) &&
                        2 * counts->non_integers < present_count;

    if (counts->kinds[CELL_EMPTY] == rows ||
        (present_count == 0 && plan->header->has_feature_names))
        return REASON_EMPTY;
    if (2 * counts->kinds[CELL_NESTED] > present_count)
        return REASON_NESTED;
    if (column->hint == HINT_INDEX)
        return REASON_INDEX;
    bool has_key_name =
        column->hint == HINT_KEY ||
        (column->hint == HINT_ROW_NUMBER && !has_few_values(context, column, present_count));
    if (column->hint == HINT_ID || (has_key_name && (are_integers || !is_number)))
        return REASON_KEY;
    if (column->schema.type == TYPE_TEXT)
        return REASON_FREE_TEXT;
    if (plan->header->item_count > 0)
        return REASON_ARRAY_PRESENT;
    if (is_number && !are_pixels &&
        ((column->hint == HINT_CODE && (are_integers || counts->forms[FORM_CODE] > 0)) ||
         counts->forms[FORM_ZERO_PADDED] > compute_tolerance(present_count)))
        return REASON_CODE;
    return are_pixels ? REASON_NONE : find_value_based_reason(context, column, are_integers);
}

/* If no feature remains, restores the numeric constants and counters as features. */
static void restore_fallback_features(column_plan *plan)
{
    size_t count = plan->header->count;
    for (size_t j = 0; j < count; j++)
        if (is_feature(&plan->columns[j]))
            return;
    for (size_t j = 0; j < count; j++) {
        schema_column *schema = &plan->columns[j].schema;
        if (schema->type == TYPE_NUMBER &&
            (schema->reason == REASON_CONSTANT || schema->reason == REASON_COUNTER)) {
            schema->role = ROLE_FEATURE;
            schema->reason = REASON_NONE;
        }
    }
}

bool infer_roles(column_plan *plan, const table_profile *profile)
{
    role_context context = {.plan = plan, .profile = profile};
    for (size_t j = 0; j < plan->header->count && !context.failed; j++) {
        schema_column *schema = &plan->columns[j].schema;
        if (!plan->columns[j].has_role) {
            schema->reason = find_exclusion_reason(&context, j);
            schema->role = schema->reason ? ROLE_IGNORED : ROLE_FEATURE;
        }
        context.failed |= !work_check_active(plan->upload->work, plan->upload->error);
    }
    restore_fallback_features(plan);
    region_clear(&context.scratch);
    return !context.failed;
}
