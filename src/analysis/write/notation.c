/* The notation is inferred from examples, the cells of the nearest rows. That needs no list of
 * formats, and follows a file whose notation changes halfway. */
#include "analysis/write/notation.h"

#include "analysis/cell_errors.h"
#include "formats/cells/date.h"
#include "formats/number.h"
#include "table/describe.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr int WINDOW_ROWS = 32;
constexpr int SECONDS_PER_DAY = 86400;
constexpr int ABBREVIATION_LENGTH = 3;

typedef struct example {
    char text[RGRAPH_SOURCE_BUFFER_SIZE];
    double value;
} example;

/* The wrong cell's own notation is suspect, so it is an example only if there is no other. */
static size_t collect_examples(const table *data, size_t row, size_t column, example *examples)
{
    size_t end = MIN(MAX(row + WINDOW_ROWS / 2, (size_t)WINDOW_ROWS), data->matrix.rows), count = 0;
    for (size_t other = end - MIN(end, (size_t)WINDOW_ROWS); other <= end; other++) {
        if (other == row || (other == end && count > 0))
            continue;
        char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
        size_t source_row = other < end ? other : row;
        example *next = &examples[count];
        next->value =
            get_feature_value(data, source_row, data->core.source_columns[column].feature);
        const char *text = rgraph_source_get_text(&data->core, column, source_row, buffer);
        count += isfinite(next->value) &&
                 !rgraph_source_is_missing(&data->core, column, source_row) &&
                 g_strlcpy(next->text, text, sizeof next->text) < sizeof next->text;
    }
    return count;
}

/* Numbers ------------------------------------------------------------------------------------- */

typedef struct number_notation {
    const example *nearest;      /* to the value, so it has the right sign and multiplier */
    const char *digits, *suffix; /* in its text */
    double multiplier;
    int min_decimals, max_decimals, min_integer_digits;
    char separator[4]; /* of thousands */
} number_notation;

static double compute_distance(double a, double b)
{
    return (signbit(a) != signbit(b)) * DBL_MAX_EXP + fabs(log1p(fabs(a)) - log1p(fabs(b)));
}

/* Skips an example with no digit, or with an exponent. */
static void learn_number(number_notation *notation, const example *sample, char decimal_mark,
                         double value)
{
    const char *digits = sample->text + strcspn(sample->text, G_CSET_DIGITS),
               *end = strchr(digits, 0);
    while (end > digits && !g_ascii_isdigit(end[-1]))
        end--;
    digits -= digits > sample->text && digits[-1] == decimal_mark;
    double written;
    if (strcspn(digits, "eE") < (size_t)(end - digits) ||
        !number_read(digits, end - digits, decimal_mark, &written))
        return;
    const char *mark = memchr(digits, decimal_mark, end - digits);
    const char *integer_end = mark ? mark : end, *group = digits + strspn(digits, G_CSET_DIGITS);
    int decimals = mark ? (int)(end - mark - 1) : 0;
    notation->min_decimals = MIN(notation->min_decimals, decimals);
    notation->max_decimals = MAX(notation->max_decimals, decimals);
    if (group < integer_end)
        g_utf8_strncpy(notation->separator, g_utf8_get_char(group) <= 0xffff ? group : "", 1);
    else if (*digits == '0')
        notation->min_integer_digits = (int)(integer_end - digits);
    if (notation->nearest &&
        compute_distance(notation->nearest->value, value) <= compute_distance(sample->value, value))
        return;
    notation->nearest = sample;
    notation->digits = digits;
    notation->suffix = end;
    notation->multiplier = written ? exp10(round(log10(fabs(sample->value) / written))) : 1;
}

static bool append_number(const schema_column *column, char decimal_mark, const example *examples,
                          size_t count, double value, GString *out)
{
    number_notation notation = {.min_decimals = INT_MAX};
    for (size_t i = 0; i < count; i++)
        learn_number(&notation, &examples[i], decimal_mark, value);
    if (!notation.nearest || (notation.nearest->value < 0 && value >= 0))
        return false;
    if (notation.multiplier == 1 && column->decimals != SCHEMA_UNKNOWN_DECIMALS)
        notation.max_decimals = MAX(notation.max_decimals, column->decimals);

    g_autoptr(GString) plain = g_string_new(nullptr);
    double magnitude = fabs(value) / notation.multiplier;
    for (int decimals = notation.min_decimals; decimals <= notation.max_decimals; decimals++) {
        g_string_printf(plain, "%0*.*f", notation.min_integer_digits + decimals + (decimals > 0),
                        decimals, magnitude);
        if (fabs(g_ascii_strtod(plain->str, nullptr) - magnitude) <= 2 * DBL_EPSILON * magnitude)
            break;
    }
    const char *prefix = notation.nearest->text;
    if (notation.nearest->value >= 0) { /* its sign, if any, is that of a plus or a zero */
        prefix += *prefix == '-' || (*prefix == '+' && value < 0);
        g_string_append(out, value < 0 ? "-" : "");
    }
    g_string_append_len(out, prefix, notation.digits - prefix);
    size_t integer_digits = strcspn(plain->str, ".");
    for (size_t i = 0; i < plain->len; i++) {
        if (i > 0 && i < integer_digits && (integer_digits - i) % 3 == 0)
            g_string_append(out, notation.separator);
        g_string_append_c(out, i == integer_digits ? decimal_mark : plain->str[i]);
    }
    g_string_append(out, notation.suffix);
    return true;
}

/* Dates --------------------------------------------------------------------------------------- */

typedef enum date_field {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_SHORT_YEAR,
    FIELD_HOUR,
    FIELD_CLOCK_HOUR, /* 1 to 12 */
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_WEEKDAY, /* this and the next are only written as words */
    FIELD_MERIDIEM,
    FIELD_COUNT,
} date_field;

typedef struct date_parts {
    int fields[FIELD_COUNT];
} date_parts;

/* What one example cannot show, such as the padding of December, accumulates here. */
typedef struct date_style {
    unsigned unpadded_fields, unabbreviated_fields;
    bool is_month_first;
} date_style;

static date_parts split_date(double days)
{
    struct tm parts = {};
    gmtime_r(&(time_t){llround(days * SECONDS_PER_DAY)}, &parts);
    return (date_parts){{parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                         (parts.tm_year + 1900) % 100, parts.tm_hour, (parts.tm_hour + 11) % 12 + 1,
                         parts.tm_min, parts.tm_sec, parts.tm_wday, parts.tm_hour / 12}};
}

/* Returns "" for a field that has no name. */
static const char *get_field_name(const date_parts *date, date_field field)
{
    static const char *const months[] = {"",        "january",  "february", "march",  "april",
                                         "may",     "june",     "july",     "august", "september",
                                         "october", "november", "december"};
    static const char *const weekdays[] = {"sunday",   "monday", "tuesday", "wednesday",
                                           "thursday", "friday", "saturday"};
    int value = date->fields[field];
    return field == FIELD_MONTH      ? months[value]
           : field == FIELD_WEEKDAY  ? weekdays[value]
           : field == FIELD_MERIDIEM ? (value ? "pm" : "am")
                                     : "";
}

static bool is_field_token(const char *token, size_t size, const date_parts *date, date_field field)
{
    if (g_ascii_isdigit(*token))
        return field < FIELD_WEEKDAY && size <= 4 &&
               g_ascii_strtoll(token, nullptr, 10) == date->fields[field];
    return (size >= ABBREVIATION_LENGTH || field == FIELD_MERIDIEM) &&
           g_ascii_strncasecmp(token, get_field_name(date, field), size) == 0;
}

/* Appends `field` of `date`, written like `token`. */
static void append_field(const char *token, size_t size, const date_parts *date, date_field field,
                         date_style *style, GString *out)
{
    if (g_ascii_isdigit(*token)) {
        style->unpadded_fields |= (unsigned)(size == 1) << field;
        g_string_append_printf(out, "%0*d", style->unpadded_fields >> field & 1 ? 1 : (int)size,
                               date->fields[field]);
        return;
    }
    style->unabbreviated_fields |= (unsigned)(size > ABBREVIATION_LENGTH) << field;
    const char *name = get_field_name(date, field);
    for (size_t i = 0; name[i] && (i < size || style->unabbreviated_fields >> field & 1); i++)
        g_string_append_c(out, g_ascii_isupper(token[MIN(i, size - 1)]) ? g_ascii_toupper(name[i])
                                                                        : name[i]);
}

/* Replaces each number or word of `sample` that equals a field of its date, the first unused one.
 */
static void rewrite_date(const example *sample, const date_parts *date, date_style *style,
                         GString *out)
{
    date_parts original = split_date(sample->value);
    bool has_meridiem = strcasestr(sample->text, "m.") || strcasestr(sample->text, "am") ||
                        strcasestr(sample->text, "pm");
    unsigned used_fields = 1U << (has_meridiem ? FIELD_HOUR : FIELD_CLOCK_HOUR);
    if (sample->value < 1 && sample->value >= 0) /* a time of day */
        used_fields |= (1U << FIELD_HOUR) - 1;
    for (const char *token = sample->text, *end; *token; token = end) {
        end = token + 1;
        while ((g_ascii_isdigit(*token) && g_ascii_isdigit(*end)) ||
               (g_ascii_isalpha(*token) && g_ascii_isalpha(*end)))
            end++;
        date_field field = g_ascii_isalnum(*token) ? 0 : FIELD_COUNT;
        while (field < FIELD_COUNT &&
               (used_fields >> field & 1 || !is_field_token(token, end - token, &original, field)))
            field++;
        if (field == FIELD_MONTH && !style->is_month_first &&
            !(used_fields & (1U << FIELD_YEAR | 1U << FIELD_DAY)) &&
            is_field_token(token, end - token, &original, FIELD_DAY))
            field = FIELD_DAY; /* the first 03 of 03/03/2024 */
        if (field < FIELD_COUNT)
            append_field(token, end - token, date, field, style, out);
        else
            g_string_append_len(out, token, end - token);
        used_fields |= 1U << field | (unsigned)(field == FIELD_YEAR) << FIELD_SHORT_YEAR;
    }
}

/* A rewrite counts only if it parses as `value`: a UTC offset, for one, hides the fields. */
static bool append_date(const schema_column *column, const example *examples, size_t count,
                        double value, GString *out)
{
    date_rules rules = {column->dates == DATES_MONTH_FIRST, column->pivot_year};
    date_parts date = split_date(value);
    date_style style = {.is_month_first = rules.month_first};
    size_t start = out->len;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < count; i++) {
        rewrite_date(&examples[i], &date, &style, g_string_truncate(text, 0));
        cell parsed = cell_trim(&(cell){.text = text->str, .size = text->len});
        if (date_read(&parsed, rules) && fabs(parsed.value - value) * SECONDS_PER_DAY < 1)
            g_string_append(g_string_truncate(out, start), text->str);
    }
    return out->len > start;
}

void notation_append_value(const table *data, size_t row, size_t column, double value, GString *out)
{
    size_t feature = data->core.source_columns[column].feature, start = out->len;
    const schema_column *schema = table_get_feature(data, feature);
    char decimal_mark = data->schema.decimal ? data->schema.decimal : '.';
    example examples[WINDOW_ROWS];
    size_t count = collect_examples(data, row, column, examples);
    if (schema->type == TYPE_DATE
            ? append_date(schema, examples, count, value, out)
            : append_number(schema, decimal_mark, examples, count, value, out))
        return;
    table_append_value(data, feature, value, out);
    g_strdelimit(out->str + start, ".", decimal_mark);
}
