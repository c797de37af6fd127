/* A column takes the type of the majority of its cells, so a few invalid cells can be flagged. */
#include "table/builder/values.h"
#include "table/columns/plan.h"

#include <math.h>
#include <string.h>

constexpr int MIN_TOLERANCE = 3;
constexpr int TOLERANCE_DIVISOR = 20;
constexpr int MIXED_DIVISOR = 5; /* up to 1/5 of a column of numbers may be unique invalid texts */
constexpr int MAX_LEVELS_PER_SQRT = 10; /* a category has at most this * sqrt(cell_count) levels */

size_t compute_tolerance(size_t cell_count)
{
    return MAX(MIN_TOLERANCE, cell_count / TOLERANCE_DIVISOR);
}

static size_t count_present(const cell_counts *counts, size_t rows)
{
    return rows - counts->kinds[CELL_EMPTY] - counts->kinds[CELL_MISSING];
}

/* Sets `missing_marker` to the most frequent invalid text, such as "unknown" among ages, if it
 * occurs more than `tolerance` times. Returns its frequency, or 0. If `has_levels` is set, a text
 * with a digit, such as "2-10" or "<5", is one more level and not a marker. */
static size_t find_missing_marker(planned_column *column, const column_dictionary *dictionary,
                                  size_t tolerance, bool has_levels)
{
    const uint32_t *frequencies =
        dictionary ? (const uint32_t *)dictionary->frequencies.bytes : nullptr;
    size_t max_count = tolerance;
    for (size_t i = 0;
         frequencies && !dictionary->overflowed && i < dictionary->distinct.texts.count; i++) {
        if (frequencies[i] > max_count &&
            !(has_levels && strpbrk(string_set_get(&dictionary->distinct, i), "0123456789"))) {
            max_count = frequencies[i];
            column->missing_marker = i;
        }
    }
    return column->missing_marker == NO_STRING ? 0 : max_count;
}

static column_type infer_string_type(const column_dictionary *dictionary, size_t cell_count)
{
    if (!dictionary || dictionary->overflowed)
        return TYPE_TEXT;
    size_t levels = dictionary->distinct.texts.count;
    bool is_category = levels < cell_count && 2 * levels <= cell_count + 2 &&
                       levels <= MAX_LEVELS_PER_SQRT * sqrt(cell_count);
    return is_category || levels == 1 ? TYPE_CATEGORY : TYPE_TEXT;
}

/* Counts the invalid cells whose text repeats, and so may be a level, as "4+" is. */
static size_t count_repeated_texts(const column_dictionary *dictionary, uint32_t missing_marker)
{
    size_t count = 0;
    for (size_t i = 0; dictionary && i < dictionary->distinct.texts.count; i++) {
        uint32_t frequency = ((const uint32_t *)dictionary->frequencies.bytes)[i];
        count += frequency > 1 && i != missing_marker ? frequency : 0;
    }
    return count;
}

/* Whether the column's numbers are as frequent, on average, as a missing marker must be. */
static bool has_frequent_numbers(const planned_column *column, const table_profile *profile,
                                 size_t present_count)
{
    double distinct[2 * TOLERANCE_DIVISOR]; /* more than max_count */
    size_t count = 0, max_count = present_count / compute_tolerance(present_count);
    for (size_t row = 0; row < profile->rows && count <= max_count; row++) {
        size_t i = 0;
        distinct[count] = values_get(profile->values, row, column->encoded_index);
        while (i < count && distinct[i] != distinct[count])
            i++;
        count += i == count && isfinite(distinct[count]);
    }
    return count <= max_count;
}

static column_type infer_type(const column_plan *plan, size_t index, const table_profile *profile)
{
    planned_column *column = &plan->columns[index];
    const cell_counts *counts = &profile->counts[index];
    const column_dictionary *dictionary = profile->dictionaries[index];
    const uint32_t *kinds = counts->kinds;
    size_t present_count = count_present(counts, profile->rows);
    size_t date_count = kinds[CELL_DATE] + counts->likely_dates,
           tolerance = compute_tolerance(present_count);
    uint64_t notation_in_pass = hash_notation(column);
    size_t other_units = infer_unit(column, counts, present_count);
    size_t suffixed_count = counts->forms[FORM_QUANTITY] + counts->forms[FORM_CODE];
    if (present_count == 0)
        return TYPE_NUMBER;
    if (2 * kinds[CELL_NESTED] > present_count)
        return TYPE_TEXT;
    if (2 * counts->forms[FORM_BOOLEAN] > present_count && plan->header->has_feature_names)
        return TYPE_CATEGORY;

    column_type type = 2 * date_count > present_count ? TYPE_DATE : TYPE_NUMBER;
    size_t mismatch_count =
        kinds[CELL_TEXT] + kinds[CELL_OTHER_DECIMAL_MARK] + kinds[CELL_NESTED] +
        (type == TYPE_DATE ? 0 : kinds[CELL_DATE] + other_units - suffixed_count);
    if (2 * mismatch_count <= present_count) {
        /* Invalid texts are counted only by a complete pass that converted to this type. */
        bool are_counted = type == TYPE_DATE ? column->conversion == CONVERT_DATE
                                             : column->conversion == CONVERT_NUMBER &&
                                                   hash_notation(column) == notation_in_pass;
        if (mismatch_count + counts->forms[FORM_ERROR] > tolerance && profile->is_complete &&
            are_counted) {
            size_t marker_count =
                find_missing_marker(column, dictionary, tolerance,
                                    has_frequent_numbers(column, profile, present_count));
            size_t invalid_count = mismatch_count - MIN(mismatch_count, marker_count);
            if (type == TYPE_NUMBER && invalid_count <= present_count / MIXED_DIVISOR)
                invalid_count =
                    MIN(invalid_count, count_repeated_texts(dictionary, column->missing_marker));
            column->is_mixed = invalid_count > tolerance;
        }
        if (mismatch_count <= tolerance || !column->is_mixed)
            return type;
    }
    return infer_string_type(dictionary,
                             present_count + counts->forms[FORM_NONE] + counts->forms[FORM_ERROR]);
}

static void count_missing(planned_column *column, const cell_counts *counts,
                          const column_dictionary *dictionary)
{
    schema_column *schema = &column->schema;
    bool is_string_type = schema->type == TYPE_CATEGORY || schema->type == TYPE_TEXT;
    if (is_string_type)
        column->missing_marker = NO_STRING;
    size_t marker_count =
        column->missing_marker == NO_STRING
            ? 0
            : ((const uint32_t *)dictionary->frequencies.bytes)[column->missing_marker];
    schema->missing_count = counts->kinds[CELL_EMPTY] + counts->kinds[CELL_MISSING] + marker_count -
                            counts->forms[FORM_INFINITE] - counts->forms[FORM_ERROR] -
                            (is_string_type ? counts->forms[FORM_NONE] : 0);
    schema->invalid_count = counts->invalid - marker_count;
}

void infer_types(column_plan *plan, const table_profile *profile)
{
    date_notation file_order = infer_file_date_order(plan, profile);
    for (size_t j = 0; j < plan->header->count; j++) {
        planned_column *column = &plan->columns[j];
        schema_column *schema = &column->schema;
        const cell_counts *counts = &profile->counts[j];
        bool is_matched =
            plan->upload->reference_table && column->encoded_index != NO_ENCODED_INDEX;
        bool has_reference_order =
            is_matched &&
            table_get_feature(plan->upload->reference_table, column->encoded_index)->dates;
        column->missing_marker = NO_STRING;
        column->has_ambiguous_order = false;
        if (!column->has_type) {
            schema->type = infer_type(plan, j, profile);
        } else if (!is_matched) {
            infer_unit(column, counts, count_present(counts, profile->rows));
            if (!header_is_array_item(plan->header, j))
                find_missing_marker(column, profile->dictionaries[j],
                                    compute_tolerance(profile->rows), false);
        }
        if (schema->type != TYPE_NUMBER)
            clear_unit(schema);
        if (!is_matched)
            schema->pivot_year =
                schema->type == TYPE_DATE ? date_choose_pivot_year(counts->decades) : 0;
        if (schema->type != TYPE_DATE)
            schema->dates = DATES_UNAMBIGUOUS;
        else if (!has_reference_order || plan->upload->options.date_order)
            schema->dates = infer_date_order(plan, column, counts, file_order);
        schema->has_times = schema->type == TYPE_DATE && counts->non_integers > 0;
        count_missing(column, counts, profile->dictionaries[j]);
    }
}

static bool check_type(const column_plan *plan, size_t index, const table_profile *profile)
{
    const planned_column *column = &plan->columns[index];
    const cell_counts *counts = &profile->counts[index];
    size_t half = count_present(counts, profile->rows) / 2;
    const char *cause = nullptr;
    if (is_feature(column) && column->encoded_index != NO_ENCODED_INDEX &&
        column->has_ambiguous_order)
        cause = "has dates such as 01/02/2024 in which the order of day and month is ambiguous. "
                "Use date_order=day_first or date_order=month_first.";
    else if (column->has_role || plan->header->item_count > 0)
        return true;
    else if (counts->kinds[CELL_OTHER_DECIMAL_MARK] > half && counts->forms[FORM_COMMA_LIST] == 0)
        cause = "has lists, or numbers with a different decimal mark from the rest. Use one "
                "decimal mark, "
                "give its type in column_types, or leave it out with ignore_columns.";
    else if (counts->forms[FORM_LONG_LIST] > half)
        cause = "has lists of numbers inside strings. Send such embeddings as JSON Lines, with "
                "frame.to_json(path, orient=\"records\", lines=True), or leave the column out with "
                "ignore_columns.";
    if (!cause)
        return true;
    g_autofree char *label = header_format_column(plan->header, index);
    return problem_set(plan->upload->error, PROBLEM_BAD_DATA, "Column %s %s", label, cause);
}

bool check_types(const column_plan *plan, const table_profile *profile)
{
    for (size_t j = 0; j < plan->header->count; j++)
        if (!check_type(plan, j, profile))
            return false;
    return true;
}
