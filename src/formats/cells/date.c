/* strptime() would have to try each format in turn, and GLib parses only ISO 8601 and allocates for
 * each value. This parser reads up to three parts, each a number or a month name, and an optional
 * time. */
#include "formats/cells/date.h"

#include "formats/cells/zone.h"

#include <math.h>
#include <string.h>

constexpr double SECONDS_PER_DAY = 86400.0;
constexpr double MAX_SERIAL = 1e6;
constexpr double MAX_UNIX_SECONDS = 1e11;
constexpr int MIN_LIKELY_DAY = -5569;     /* 1954 */
constexpr int MIN_LIKELY_UNIX_DAY = 3652; /* 1980: small numbers are rarely Unix times */
constexpr int MAX_LIKELY_DAY = 47482;     /* 2100 */
constexpr int POSIX_PIVOT_YEAR = 69;
constexpr int DAYS_TO_1970 = 719162; /* from 0001-01-01 */

typedef struct text_span {
    const char *position, *end;
} text_span;

typedef struct date_part {
    int value;
    int digits; /* 0 for a month's name */
} date_part;

static int peek_byte(const text_span *text)
{
    return text->position < text->end ? *text->position : '\0';
}

static bool accept_byte(text_span *text, char byte)
{
    bool found = peek_byte(text) == byte;
    text->position += found;
    return found;
}

static bool accept_word(text_span *text, const char *word)
{
    size_t size = strlen(word);
    bool found = (peek_byte(text) | 0x20) == *word &&
                 (size_t)(text->end - text->position) >= size &&
                 g_ascii_strncasecmp(text->position, word, size) == 0;
    text->position += found ? size : 0;
    return found;
}

static date_part parse_digits(text_span *text, int max_digits)
{
    date_part part = {};
    for (; part.digits < max_digits && (unsigned)(peek_byte(text) - '0') < 10; part.digits++)
        part.value = part.value * 10 + *text->position++ - '0';
    return part;
}

/* Consumes a prefix of at least three letters of one of `names`. Returns its 1-based index, or
 * 0. */
static int parse_name(text_span *text, const char *const *names)
{
    const char *start = text->position;
    if (text->end - start < 3)
        return 0;
    const char prefix[] = {start[0] | 0x20, start[1] | 0x20, start[2] | 0x20};
    for (int i = 0; names[i]; i++) {
        if (memcmp(names[i], prefix, sizeof prefix) != 0)
            continue;
        text_span rest = *text;
        for (const char *name = names[i]; *name && (peek_byte(&rest) | 0x20) == *name; name++)
            rest.position++;
        if (!g_ascii_isalpha(peek_byte(&rest))) {
            *text = rest;
            return i + 1;
        }
    }
    return 0;
}

/* Days ---------------------------------------------------------------------------------------- */

/* Returns days since 1970-01-01, or NaN for an invalid date. */
static double compute_epoch_days(int year, int month, int day)
{
    static const int days_before_month[] = {0,   31,  59,  90,  120, 151, 181,
                                            212, 243, 273, 304, 334, 365};
    if (year < 1 || month < 1 || month > 12 || day < 1)
        return NAN;
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > days_before_month[month] - days_before_month[month - 1] + (is_leap && month == 2))
        return NAN;
    int elapsed_years = year - 1;
    int days = elapsed_years * 365 + elapsed_years / 4 - elapsed_years / 100 + elapsed_years / 400;
    return days + days_before_month[month - 1] + (is_leap && month > 2) + day - 1 - DAYS_TO_1970;
}

static int expand_year(date_part part, date_rules rules)
{
    int pivot_year = rules.pivot_year ? rules.pivot_year : POSIX_PIVOT_YEAR;
    if (part.digits == 2)
        return part.value + (part.value < pivot_year ? 2000 : 1900);
    return part.digits == 4 ? part.value : 0;
}

static bool parse_date_part(text_span *text, date_part *part)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", nullptr};
    *part = parse_digits(text, 4);
    if (part->digits == 0)
        return (part->value = parse_name(text, months)) > 0;
    if (g_ascii_islower(peek_byte(text)))
        (void)(accept_word(text, "st") || accept_word(text, "nd") || accept_word(text, "rd") ||
               accept_word(text, "th"));
    return true;
}

/* Returns the separator's first character, or 0 if there is none. */
static int parse_separator(text_span *text)
{
    int first = peek_byte(text);
    if (accept_byte(text, '\\')) /* JSON may escape a slash */
        return accept_byte(text, '/') ? '/' : 0;
    if (!(accept_byte(text, '-') || accept_byte(text, '/') || accept_byte(text, '.') ||
          accept_byte(text, ',')) &&
        first != ' ')
        return 0;
    accept_byte(text, ' ');
    return first;
}

/* `parts` holds a numeric day and month in unknown order, then the year. */
static double resolve_day_month_order(const date_part parts[3], int separator, date_rules rules,
                                      cell_form *form)
{
    /* 1.2.10 is a version, and 1-2-10 a score. */
    if (parts[2].digits == 2 && separator != '/' && parts[0].digits + parts[1].digits < 4)
        return NAN;
    int year = expand_year(parts[2], rules);
    double day_first_days = compute_epoch_days(year, parts[1].value, parts[0].value);
    double month_first_days = compute_epoch_days(year, parts[0].value, parts[1].value);
    if (isnan(day_first_days) || isnan(month_first_days)) {
        *form = isnan(day_first_days) ? FORM_MONTH_FIRST : FORM_DAY_FIRST;
        return isnan(day_first_days) ? month_first_days : day_first_days;
    }
    if (day_first_days != month_first_days)
        *form = separator == '.' ? FORM_DOTTED : FORM_AMBIGUOUS_ORDER;
    return rules.month_first ? month_first_days : day_first_days;
}

/* Returns the first day of a month and year in either order. 2024.01 is a number, and gives NaN. */
static double compute_month_start(const date_part parts[2], int separator)
{
    bool year_first = parts[0].digits == 4;
    date_part year = parts[!year_first], month = parts[year_first];
    if (year.digits != 4 ||
        (month.digits > 0 && (month.digits != 2 || (separator != '-' && separator != '/'))))
        return NAN;
    return compute_epoch_days(year.value, month.value, 1);
}

static double parse_date(text_span *text, date_rules rules, cell_form *form)
{
    date_part parts[3];
    int separator = 0;
    if (!parse_date_part(text, &parts[0]) || !(separator = parse_separator(text)) ||
        !parse_date_part(text, &parts[1]))
        return NAN;
    if (text->position == text->end)
        return compute_month_start(parts, separator);
    int second_separator = parse_separator(text);
    if (!second_separator || !parse_date_part(text, &parts[2]) || parts[2].digits == 0)
        return NAN;

    if (parts[0].digits == 0)
        return parts[1].digits ? compute_epoch_days(expand_year(parts[2], rules), parts[0].value,
                                                    parts[1].value)
                               : NAN;
    if (parts[1].digits > 2 || (parts[1].digits > 0 && (second_separator != separator ||
                                                        separator == ' ' || separator == ',')))
        return NAN;
    if (parts[0].digits == 4)
        return parts[2].digits <= 2
                   ? compute_epoch_days(parts[0].value, parts[1].value, parts[2].value)
                   : NAN;
    if (parts[1].digits == 0)
        return compute_epoch_days(expand_year(parts[2], rules), parts[1].value, parts[0].value);
    return parts[0].digits <= 2 ? resolve_day_month_order(parts, separator, rules, form) : NAN;
}

/* Times --------------------------------------------------------------------------------------- */

/* Consumes the rest of the text as a zone name. Returns its offset in seconds, or NaN. */
static double parse_zone_name(text_span *text, double local_seconds)
{
    accept_byte(text, ' ');
    const char *name = text->position;
    text->position = text->end;
    return name == text->end ? 0 : zone_get_offset(name, text->end - name, local_seconds);
}

/* Returns the offset from UTC in seconds, or NaN. A number takes precedence over a name after it,
 * as in Go's "+0100 CET". */
static double parse_utc_offset(text_span *text, double local_seconds)
{
    accept_byte(text, ' ');
    bool has_prefix = accept_word(text, "utc") || accept_word(text, "gmt");
    int sign = accept_byte(text, '+') - accept_byte(text, '-');
    if (sign == 0)
        return has_prefix ? 0 : parse_zone_name(text, local_seconds);
    date_part hours = parse_digits(text, 2);
    accept_byte(text, ':');
    date_part minutes = parse_digits(text, 2);
    return hours.digits >= 2 - has_prefix && minutes.digits != 1 &&
                   !isnan(parse_zone_name(text, local_seconds))
               ? sign * (hours.value * 60 + minutes.value) * 60.0
               : NAN;
}

/* Consumes "am", "PM", "p.m." or the like. Returns 'a', 'p', or 0 if there is none. */
static int parse_meridiem(text_span *text)
{
    text_span rest = *text;
    accept_byte(&rest, ' ');
    if (rest.end - rest.position > 3 && memcmp(rest.position, "\u202f", 3) == 0)
        rest.position += 3; /* CLDR's narrow no-break space */
    int letter = accept_word(&rest, "a") ? 'a' : accept_word(&rest, "p") ? 'p' : 0;
    if (accept_byte(&rest, '.'))
        accept_byte(&rest, ' ');
    if (!letter || !accept_word(&rest, "m") || g_ascii_isalpha(peek_byte(&rest)))
        return 0;
    accept_byte(&rest, '.');
    *text = rest;
    return letter;
}

/* Returns seconds since midnight, or NaN. Only a 12-hour time may omit its minutes. */
static double parse_time(text_span *text)
{
    date_part hour = parse_digits(text, 2), minute = {.digits = 2}, second = {.digits = 2};
    bool has_minutes = accept_byte(text, ':');
    if (has_minutes)
        minute = parse_digits(text, 2);
    double fraction = 0;
    if (accept_byte(text, ':')) {
        second = parse_digits(text, 2);
        if (accept_byte(text, '.') || accept_byte(text, ',')) {
            date_part part = parse_digits(text, 9);
            fraction = part.value / pow(10, part.digits);
        }
    }
    int meridiem = parse_meridiem(text);
    if (hour.digits == 0 || hour.value > (meridiem ? 12 : 24) || !(has_minutes || meridiem) ||
        minute.digits != 2 || minute.value > 59 || second.digits != 2 || second.value > 60)
        return NAN;
    int hours = meridiem ? hour.value % 12 + 12 * (meridiem == 'p') : hour.value;
    return (hours * 60 + minute.value) * 60 + second.value + fraction;
}

static double parse_timestamp(text_span *text, date_rules rules, cell_form *form)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    nullptr};
    if (g_ascii_isalpha(*text->position) && parse_name(text, weekdays))
        parse_separator(text);
    double days = parse_date(text, rules, form);
    if (isnan(days) || text->position == text->end)
        return days;
    double seconds = accept_byte(text, 'T') || parse_separator(text) ? parse_time(text) : NAN;
    return days +
           (seconds - parse_utc_offset(text, days * SECONDS_PER_DAY + seconds)) / SECONDS_PER_DAY;
}

/* Every date has a digit within its first bytes, which most other text lacks. */
static bool has_early_digit(const cell *field)
{
    for (size_t i = 0; i < MIN(field->size, sizeof "Wednesday, September, 1"); i++)
        if (g_ascii_isdigit(field->text[i]))
            return true;
    return false;
}

bool date_read(cell *field, date_rules rules)
{
    const text_span whole = {field->text, field->text + field->size};
    if (field->size < 3 || !has_early_digit(field))
        return false;
    text_span text = whole;
    cell_form form = FORM_PLAIN;
    double days = parse_timestamp(&text, rules, &form);
    if (isnan(days) && g_ascii_isdigit(*whole.position)) {
        text = whole;
        form = FORM_TIME_ONLY;
        days = parse_time(&text) / SECONDS_PER_DAY;
        if (isnan(parse_zone_name(&text, days)))
            return false;
    }
    if (isnan(days) || text.position < text.end)
        return false;
    field->value = days;
    field->form = form;
    return true;
}

/* Two-digit years ----------------------------------------------------------------------------- */

bool date_has_short_year(const cell *field)
{
    int digit_count = 0;
    cell trimmed = cell_trim(field);
    if (trimmed.size == 0 || !g_ascii_isalnum(*trimmed.text)) /* full-width digits */
        return false;
    for (size_t i = 0; i < field->size && field->text[i] != ':' && digit_count < 4; i++)
        digit_count = g_ascii_isdigit(field->text[i]) ? digit_count + 1 : 0;
    return digit_count < 4 && field->form != FORM_TIME_ONLY;
}

int date_get_decade(const cell *field)
{
    GDate date = {};
    g_date_set_julian(&date, (guint32)(field->value + DAYS_TO_1970 + 1));
    return g_date_get_year(&date) / 10 % DECADE_COUNT;
}

/* The emptiest decade is the last of the 100 years. A tie goes to the earlier candidate, so dates
 * lie far in the future only if they continue from the present. */
int date_choose_pivot_year(const uint32_t counts[DECADE_COUNT])
{
    static const int candidates[] = {2, 3, 4, 5, 6, 1, 0};
    int last_decade = candidates[0];
    for (size_t i = 1; i < G_N_ELEMENTS(candidates); i++)
        if (counts[candidates[i]] < counts[last_decade])
            last_decade = candidates[i];
    bool is_empty = memcmp(counts, (uint32_t[DECADE_COUNT]){}, DECADE_COUNT * sizeof *counts) == 0;
    return is_empty ? 0 : 10 * (last_decade + 1);
}

/* Numbers ------------------------------------------------------------------------------------- */

static double decode_yyyymmdd(double number)
{
    if (!(number >= 1e7 && number < 1e8) || number != floor(number))
        return NAN;
    int digits = (int)number;
    return compute_epoch_days(digits / 10000, digits / 100 % 100, digits % 100);
}

double date_from_number(double number)
{
    double days = decode_yyyymmdd(number);
    if (fabs(number) < MAX_SERIAL)
        return number - UNIX_EPOCH_SERIAL;
    return !isnan(days) ? days
                        : number / (fabs(number) < MAX_UNIX_SECONDS ? 1 : 1000) / SECONDS_PER_DAY;
}

bool date_is_likely(double number)
{
    double days = date_from_number(number);
    bool is_unix_time = fabs(number) >= MAX_SERIAL && isnan(decode_yyyymmdd(number));
    return days >= (is_unix_time ? MIN_LIKELY_UNIX_DAY : MIN_LIKELY_DAY) && days < MAX_LIKELY_DAY;
}
