/* Detects whether a first line that holds numbers is a header, such as pandas' 0,1,2 or a line of
 * years. An ambiguous line is an error that asks for the option header. */
#include "formats/csv/sample.h"

#include <math.h>

constexpr int FIRST_YEAR = 1900;
constexpr int LAST_YEAR = 2100;
constexpr int MIN_EVIDENCE_ROWS = 3;
constexpr double STEP_TOLERANCE = 1e-9;

/* Properties of the sequence of numbers in a row. */
typedef struct series_traits {
    size_t count;
    bool is_zero_based; /* 0, 1, 2, ..., written as plain integers */
    bool are_years;     /* strictly increasing */
    bool is_arithmetic; /* three or more that increase in equal steps */
} series_traits;

static series_traits get_row_traits(const cell_row *row)
{
    series_traits traits = {.is_zero_based = true, .are_years = true, .is_arithmetic = true};
    double previous = -INFINITY, step = 0;
    for (const cell *field = row->cells; field < row->cells + row->count; field++) {
        if (field->kind != CELL_NUMBER || field->form == FORM_BOOLEAN)
            continue;
        double value = field->value;
        step = traits.count == 1 ? value - previous : step;
        traits.is_zero_based &=
            value == traits.count && !cell_contains(field, '.') && field->form == FORM_PLAIN;
        traits.are_years &=
            field->size == 4 && value > previous && value >= FIRST_YEAR && value <= LAST_YEAR;
        traits.is_arithmetic &=
            traits.count == 0 || fabs(value - previous - step) < STEP_TOLERANCE * step;
        traits.count++;
        previous = value;
    }
    traits.is_zero_based &= traits.count > 0;
    traits.are_years &= traits.count > 0;
    traits.is_arithmetic &= traits.count > 2;
    return traits;
}

/* Returns the union of the traits of the rows after first_data_row. `count` is their number. */
static series_traits get_data_traits(const csv_sample *sample)
{
    series_traits any = {};
    for (size_t i = sample->first_data_row + 1; i < sample->count; i++) {
        series_traits row = get_row_traits(&sample->rows[i]);
        any = (series_traits){
            any.count + 1, any.is_zero_based || (row.is_zero_based && row.count > 1),
            any.are_years || row.are_years, any.is_arithmetic || row.is_arithmetic};
    }
    return any;
}

static bool has_id_name(const cell_row *row, const char *id_column)
{
    for (const cell *field = row->cells; field < row->cells + row->count; field++)
        if (field->kind == CELL_TEXT && (cell_equals_ignore_case(field, "id") ||
                                         (id_column && cell_equals_ignore_case(field, id_column))))
            return true;
    return false;
}

bool csv_detect_numeric_header(parse_context *upload, const csv_sample *sample, size_t *header_row)
{
    size_t index = sample->first_data_row;
    if (index + 1 >= sample->count)
        return true;
    const cell_row *row = &sample->rows[index];
    size_t name_count = csv_sample_count_names(sample, index);
    series_traits first = get_row_traits(row), below = get_data_traits(sample);
    bool is_first_cell_empty = row->cells[0].kind == CELL_EMPTY;

    if (name_count > first.count || (name_count > 0 && (first.is_arithmetic || first.are_years)) ||
        (first.is_zero_based && first.count > 1 && (name_count > 0 || !below.is_zero_based)) ||
        (first.are_years && first.count > 1 && !below.are_years &&
         below.count >= MIN_EVIDENCE_ROWS) ||
        (is_first_cell_empty &&
         (first.is_zero_based || csv_sample_has_row_numbers(sample, index + 1))) ||
        has_id_name(row, upload->options.id_column)) {
        *header_row = index;
        return true;
    }
    const char *ambiguity =
        name_count > 0 ? "it has both numbers and text above columns of numbers"
        : first.is_zero_based && (first.count > 1 || sample->column_count == 1)
            ? "it counts from 0 like pandas' header"
        : first.is_arithmetic && !below.is_arithmetic && below.count > MIN_EVIDENCE_ROWS
            ? "its numbers increase in equal steps, unlike those below it"
            : nullptr;
    return !ambiguity || problem_set(upload->error, PROBLEM_BAD_DATA,
                                     "Line %zu could be a header or a row of data: %s. Use "
                                     "header=true or header=false.",
                                     row->line, ambiguity);
}
