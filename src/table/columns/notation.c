/* Infers how a column's values are written: the unit of its numbers, and the order and the century
 * of its dates. */
#include "table/columns/plan.h"

#include <string.h>

constexpr int OTHER_SUFFIX_DIVISOR = 10; /* more cells with another suffix mean mixed units */

/* Sets `column->unit` to the most frequent sign, and returns how many numbers have it. */
static size_t choose_sign(schema_column *column, const cell_counts *counts)
{
    size_t max_count = 0;
    for (cell_form form = FORM_PERCENT; form <= FORM_CURRENCY; form++) {
        if (counts->forms[form] > max_count) {
            max_count = counts->forms[form];
            column->unit = cell_get_form_unit(form);
        }
    }
    return max_count;
}

static bool is_frequent(size_t count, size_t present_count)
{
    return count > compute_tolerance(present_count) || 2 * count > present_count;
}

/* Whether the column's cells share a suffix, which becomes `expected_suffix`. A few suffixes among
 * bare numbers are typing errors, and a column of mostly 12A and 13A holds codes. The vote bounds
 * the leader's frequency from below, and the next pass counts it exactly. */
static bool choose_suffix(planned_column *column, const cell_counts *counts, size_t present_count)
{
    const suffix_vote *vote = &counts->suffix_vote;
    size_t total = counts->forms[FORM_QUANTITY] + counts->forms[FORM_CODE];
    size_t max_others = MAX(compute_tolerance(total), total / OTHER_SUFFIX_DIVISOR);
    bool is_counted = g_str_equal(column->expected_suffix.text, vote->leader.text);
    bool is_plausible = is_frequent(total, present_count) &&
                        4 * (size_t)counts->forms[FORM_QUANTITY] >= total && vote->lead > 0 &&
                        vote->lead + 2 * max_others >= total;
    column->expected_suffix = is_plausible ? vote->leader : (suffix_key){};
    size_t match_count = is_counted ? counts->expected_suffixes : total;
    return is_plausible && match_count + max_others >= total && 2 * match_count > total;
}

void clear_unit(schema_column *column)
{
    column->unit = column->has_multipliers = 0;
    memset(column->suffix, 0, sizeof column->suffix);
}

size_t infer_unit(planned_column *column, const cell_counts *counts, size_t present_count)
{
    schema_column *schema = &column->schema;
    size_t signed_count = 0,
           suffixed_count = counts->forms[FORM_QUANTITY] + counts->forms[FORM_CODE];
    for (cell_form form = FORM_PERCENT; form <= FORM_CURRENCY; form++)
        signed_count += counts->forms[form];
    clear_unit(schema);
    size_t other_sign_count = signed_count - choose_sign(schema, counts);
    schema->has_multipliers = is_frequent(counts->multiplied_amounts, present_count);
    if (!choose_suffix(column, counts, present_count))
        return other_sign_count + suffixed_count;
    if (g_str_equal(column->expected_suffix.text, SUFFIX_MULTIPLIER_KEY)) {
        schema->has_multipliers = true;
        return other_sign_count;
    }
    if (signed_count >= suffixed_count)
        return other_sign_count + suffixed_count;
    clear_unit(schema);
    g_snprintf(schema->suffix, sizeof schema->suffix, "%s%s", column->expected_suffix.text,
               2 * (size_t)counts->plural_suffixes > suffixed_count ? "s" : "");
    return signed_count;
}

static date_notation vote_date_order(size_t day_first, size_t month_first)
{
    return day_first == month_first  ? DATES_UNAMBIGUOUS
           : day_first > month_first ? DATES_DAY_FIRST
                                     : DATES_MONTH_FIRST;
}

date_notation infer_file_date_order(const column_plan *plan, const table_profile *profile)
{
    size_t day_first = 0, month_first = 0;
    for (size_t j = 0; j < plan->header->count; j++) {
        day_first += profile->counts[j].forms[FORM_DAY_FIRST];
        month_first += profile->counts[j].forms[FORM_MONTH_FIRST];
    }
    return vote_date_order(day_first, month_first);
}

/* Precedence: the option date_order, the column's unambiguous dates, then those of the other
 * columns. If none decides, ambiguous dates within the tolerance are invalid cells, and more set
 * has_ambiguous_order. */
date_notation infer_date_order(const column_plan *plan, planned_column *column,
                               const cell_counts *counts, date_notation file_order)
{
    const uint32_t *forms = counts->forms;
    size_t date_count = counts->kinds[CELL_DATE], ambiguous_count = forms[FORM_AMBIGUOUS_ORDER];
    date_notation column_order = vote_date_order(forms[FORM_DAY_FIRST], forms[FORM_MONTH_FIRST]);
    if (2 * forms[FORM_TIME_ONLY] > date_count)
        return DATES_TIME_OF_DAY;
    if (plan->upload->options.date_order)
        return plan->upload->options.date_order;
    if (column_order || ambiguous_count + forms[FORM_DOTTED] == 0)
        return column_order;
    if (file_order)
        return file_order;
    column->has_ambiguous_order = is_frequent(ambiguous_count, date_count);
    return column->has_ambiguous_order || ambiguous_count == 0 ? DATES_DAY_FIRST
                                                               : DATES_UNAMBIGUOUS;
}

uint64_t hash_notation(const planned_column *column)
{
    const schema_column *schema = &column->schema;
    uint64_t fields[] = {schema->unit,
                         schema->has_multipliers,
                         schema->dates,
                         schema->pivot_year,
                         hash_string(schema->suffix, sizeof schema->suffix),
                         hash_string(&column->expected_suffix, sizeof column->expected_suffix)};
    return hash_string(fields, sizeof fields);
}
