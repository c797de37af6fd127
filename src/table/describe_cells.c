#include "table/describe.h"

#include "common/template.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

constexpr double MAX_EXACT_INTEGER = 1e15; /* below it, a double holds every integer */
constexpr gunichar GENERIC_CURRENCY_SIGN = 0xa4;
constexpr int ROUNDED_DIGITS = 4; /* significant digits, if a column's decimals are unknown */

static void append_date(const schema_column *column, double days, GString *out)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    bool has_time = column->has_times || column->dates == DATES_TIME_OF_DAY;
    g_string_append(out, rg_template_format(schema_get_date_template(column),
                                            has_time ? days : round(days), buffer));
}

static void append_digits(const schema_column *column, double value, int digits, GString *out)
{
    static const char *const multipliers[] = {"", "K", "M", "B"};
    size_t power = 0;
    for (; column->has_multipliers && fabs(value) >= 1000 && power + 1 < G_N_ELEMENTS(multipliers);
         power++)
        value /= 1000;
    g_string_append(out, value < 0 ? "-" : "");
    if (column->unit && column->unit != '%' && column->unit != GENERIC_CURRENCY_SIGN)
        g_string_append_unichar(out, column->unit);
    g_string_append_printf(out, "%.*g%s%s%s%s", digits, fabs(value), multipliers[power],
                           column->unit == '%' ? "%" : "", *column->suffix ? " " : "",
                           column->suffix);
}

/* Rounds to `column->decimals`, but keeps the integer part and at least two significant digits. */
static void append_rounded(const schema_column *column, double value, GString *out)
{
    int integer_digits = value == 0 ? 1 : (int)floor(log10(fabs(value))) + 1;
    int digits = column->decimals == SCHEMA_UNKNOWN_DECIMALS
                     ? MAX(integer_digits, ROUNDED_DIGITS)
                     : MAX(integer_digits + column->decimals, 2);
    bool is_abbreviated = integer_digits > (column->has_multipliers ? ROUNDED_DIGITS : DBL_DIG);
    append_digits(column, value, is_abbreviated ? ROUNDED_DIGITS : MIN(digits, DBL_DIG), out);
}

static bool is_date(const schema_column *column, double value)
{
    return column->type == TYPE_DATE &&
           rg_template_split_date(round(value), 0, (uint64_t[TEMPLATE_SIGN]){});
}

void table_append_value(const table *data, size_t feature, double value, GString *out)
{
    const schema_column *column = table_get_feature(data, feature);
    const char *level = table_get_level(data, feature, value);
    if (level) {
        g_string_append(out, level);
    } else if (!isfinite(value)) {
        g_string_append(out, isnan(value) ? "missing" : value > 0 ? "inf" : "-inf");
    } else if (is_date(column, value)) {
        append_date(column, value, out);
    } else {
        append_rounded(column, value, out);
    }
}

json_t *table_value_to_json(const table *data, size_t feature, double value)
{
    const schema_column *column = table_get_feature(data, feature);
    if (isnan(value))
        return json_null();
    if (isfinite(value) && !is_date(column, value) && !table_get_level(data, feature, value))
        return fabs(value) < MAX_EXACT_INTEGER && value == rint(value)
                   ? json_integer((json_int_t)value)
                   : json_real(value);
    g_autoptr(GString) text = g_string_new(nullptr);
    table_append_value(data, feature, value, text);
    return json_string(text->str);
}

bool table_is_imputed(const table *data, size_t row, size_t feature)
{
    size_t index = row * data->matrix.cols + feature;
    return data->imputed && data->imputed[index / 8] >> index % 8 & 1;
}

static int compare_indices(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

const char *table_get_invalid_text(const table *data, size_t row, size_t feature)
{
    const invalid_cell_list *invalid = &data->invalid;
    if (!invalid->indices)
        return nullptr;
    uint64_t index = row * data->matrix.cols + feature;
    const uint64_t *found = bsearch(&index, invalid->indices, text_list_count(invalid->texts),
                                    sizeof index, compare_indices);
    return found ? text_list_get(invalid->texts, found - invalid->indices) : nullptr;
}

json_t *table_cell_to_json(const table *data, size_t row, size_t feature, double value)
{
    const char *text = table_get_invalid_text(data, row, feature);
    if (text)
        return json_string(text);
    return table_value_to_json(data, feature, table_is_imputed(data, row, feature) ? NAN : value);
}

void table_append_cell(const table *data, size_t row, size_t feature, double value, GString *out)
{
    const schema_column *column = table_get_feature(data, feature);
    const char *text = table_get_invalid_text(data, row, feature);
    value = table_is_imputed(data, row, feature) ? NAN : value;
    if (text) {
        g_string_append(out, text);
    } else if (column->type != TYPE_NUMBER || !isfinite(value)) {
        table_append_value(data, feature, value, out);
    } else {
        bool is_low_precision =
            data->matrix.dtype == RGRAPH_FLOAT32 || data->matrix.dtype == RGRAPH_FLOAT16;
        append_digits(column, value,
                      is_low_precision && value != rint(value) ? FLT_DIG + 1 : DBL_DIG, out);
    }
}
