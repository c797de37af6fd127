/* Classifies one cell's text, independently of its column. */
#include "formats/cells/date.h"
#include "formats/cells/suffix.h"
#include "formats/number.h"

#include <math.h>
#include <string.h>

constexpr int MAX_KEYWORD_LENGTH = 9;
constexpr int FULL_WIDTH_LEAD_BYTE = '\xef'; /* of full-width digits in UTF-8 */
constexpr int LONG_LIST_BYTES = 100;

/* Numbers ------------------------------------------------------------------------------------- */

static const gunichar units[FORM_COUNT] = {
    [FORM_PERCENT] = '%', [FORM_DOLLAR] = '$', [FORM_EURO] = 0x20ac,
    [FORM_POUND] = 0xa3,  [FORM_YEN] = 0xa5,   [FORM_CURRENCY] = 0xa4,
};

gunichar cell_get_form_unit(cell_form form)
{
    return units[form];
}

static cell_form classify_unit(const char *pos)
{
    if (g_ascii_isalnum(*pos))
        return FORM_PLAIN;
    gunichar symbol = g_utf8_get_char(pos);
    for (cell_form form = FORM_PERCENT; form < FORM_CURRENCY; form++)
        if (symbol == units[form])
            return form;
    return g_unichar_type(symbol) == G_UNICODE_CURRENCY_SYMBOL ? FORM_CURRENCY : FORM_PLAIN;
}

static void narrow_cell(cell *trimmed, const char *start, const char *end)
{
    *trimmed = cell_trim(&(cell){.text = start, .size = end - start, .form = trimmed->form});
}

/* Returns the number of capitals before a dollar sign, as in R$ and US$. */
static size_t get_country_prefix_length(const cell *trimmed)
{
    size_t size = 0;
    while (size < 2 && size < trimmed->size && g_ascii_isupper(trimmed->text[size]))
        size++;
    return size < trimmed->size && trimmed->text[size] == '$' ? size : 0;
}

/* Strips one unit from either end, as in $5 and 5 %. */
static void strip_unit(cell *trimmed)
{
    if (trimmed->size == 0 || trimmed->form != FORM_PLAIN)
        return;
    const char *end = trimmed->text + trimmed->size, *last = g_utf8_prev_char(end);
    const char *first = trimmed->text + get_country_prefix_length(trimmed);
    if ((trimmed->form = classify_unit(first)))
        narrow_cell(trimmed, g_utf8_next_char(first), end);
    else if ((trimmed->form = classify_unit(last)))
        narrow_cell(trimmed, trimmed->text, last);
}

/* Strips a sign outside the unit, as in -$5, or the accounting notations (5) and 5-. Returns -1, 1,
 * or 0 if there is none. */
static int strip_sign(cell *trimmed)
{
    const char *start = trimmed->text, *end = start + trimmed->size;
    if (trimmed->size > 2 && *start == '(' && end[-1] == ')') {
        narrow_cell(trimmed, start + 1, end - 1);
        return -1;
    }
    if (trimmed->size > 1 && end[-1] == '-' && g_ascii_isdigit(end[-2])) {
        narrow_cell(trimmed, start, end - 1);
        return -1;
    }
    if (trimmed->size < 3 || (*start != '-' && *start != '+') || !classify_unit(start + 1))
        return 0;
    narrow_cell(trimmed, start + 1, end);
    return *start == '-' ? -1 : 1;
}

static bool is_zero_padded(const cell *trimmed)
{
    size_t digits = 0;
    while (digits < trimmed->size && g_ascii_isdigit(trimmed->text[digits]))
        digits++;
    return digits == trimmed->size && digits >= 3 && *trimmed->text == '0';
}

bool cell_read_number(cell *field, char decimal_mark)
{
    cell trimmed = cell_trim(field);
    trimmed.form = FORM_PLAIN;
    strip_unit(&trimmed);
    int sign = strip_sign(&trimmed);
    strip_unit(&trimmed);
    double value = 0;
    bool is_money = trimmed.form > FORM_PERCENT;
    if (trimmed.size == 0 ||
        !(is_money ? suffix_read_amount(&trimmed, decimal_mark, &value)
                   : number_read(trimmed.text, trimmed.size, decimal_mark, &value)) ||
        (sign && value < 0))
        return false;
    field->value = sign ? sign * value : value;
    field->form = !trimmed.form && is_zero_padded(&trimmed) ? FORM_ZERO_PADDED : trimmed.form;
    return true;
}

/* Keywords ------------------------------------------------------------------------------------ */

/* Booleans, infinities, formula errors, and missing values in NumPy, pandas, R, SQL and Excel. */
static const struct {
    char text[MAX_KEYWORD_LENGTH + 1];
    cell_kind kind;
    cell_form form;
    double value;
} keywords[] = {
    {"true", CELL_NUMBER, FORM_BOOLEAN, 1},
    {"false", CELL_NUMBER, FORM_BOOLEAN, 0},
    {"none", CELL_MISSING, FORM_NONE, 0},
    {"inf", CELL_MISSING, FORM_INFINITE, INFINITY},
    {"+inf", CELL_MISSING, FORM_INFINITE, INFINITY},
    {"-inf", CELL_MISSING, FORM_INFINITE, -INFINITY},
    {"infinity", CELL_MISSING, FORM_INFINITE, INFINITY},
    {"+infinity", CELL_MISSING, FORM_INFINITE, INFINITY},
    {"-infinity", CELL_MISSING, FORM_INFINITE, -INFINITY},
    {"#div/0!", CELL_MISSING, FORM_ERROR, 0},
    {"#value!", CELL_MISSING, FORM_ERROR, 0},
    {"#ref!", CELL_MISSING, FORM_ERROR, 0},
    {"#num!", CELL_MISSING, FORM_ERROR, 0},
    {"#name?", CELL_MISSING, FORM_ERROR, 0},
    {"#null!", CELL_MISSING, FORM_ERROR, 0},
#define MISSING_KEYWORD(text) {text, CELL_MISSING, FORM_PLAIN, 0}
    MISSING_KEYWORD("nan"),
    MISSING_KEYWORD("-nan"),
    MISSING_KEYWORD("nat"),
    MISSING_KEYWORD("na"),
    MISSING_KEYWORD("n/a"),
    MISSING_KEYWORD("n.a."),
    MISSING_KEYWORD("<na>"),
    MISSING_KEYWORD("null"),
    MISSING_KEYWORD("\\n"),
    MISSING_KEYWORD("#n/a"),
    MISSING_KEYWORD("#na"),
#undef MISSING_KEYWORD
};

static bool match_keyword(cell *trimmed)
{
    if (trimmed->size > MAX_KEYWORD_LENGTH || !strchr("tTfFnNiI+-<\\#", *trimmed->text) ||
        g_ascii_isdigit(trimmed->text[trimmed->size - 1]))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if ((*trimmed->text | 0x20) == (*keywords[i].text | 0x20) &&
            cell_equals_ignore_case(trimmed, keywords[i].text)) {
            trimmed->kind = keywords[i].kind;
            trimmed->form = keywords[i].form;
            trimmed->value = keywords[i].value;
            return true;
        }
    }
    return false;
}

/* Matches placeholders for a missing value: ?, --, ... or a dash. */
static bool is_punctuation(const cell *trimmed)
{
    const char *end = trimmed->text + trimmed->size;
    for (const char *pos = trimmed->text; pos < end; pos = g_utf8_next_char(pos))
        if (!strchr("?-.*_:", *pos) &&
            g_unichar_type(g_utf8_get_char(pos)) != G_UNICODE_DASH_PUNCTUATION)
            return false;
    return true;
}

/* pandas writes a column of lists or tuples as "[0.5, 0.25]" or "(0.5, 0.25)", and PostgreSQL one
 * of arrays as "{0.5,0.25}". */
static bool is_list_of_numbers(const cell *trimmed)
{
    const char *pos = trimmed->text, *end = pos + trimmed->size;
    const char brackets[] = {*pos, end[-1], '\0'};
    if (strcmp(brackets, "[]") != 0 && strcmp(brackets, "()") != 0 && strcmp(brackets, "{}") != 0)
        return false;
    while (*pos == *brackets || *pos == ' ')
        pos++;
    double value = 0;
    const char *stop = number_scan(pos, end, '.', &value, &(uint8_t){});
    return stop && (*stop == ',' || *stop == ' ');
}

/* Matches three or more integers between commas. */
static bool is_comma_list(const cell *trimmed)
{
    size_t comma_count = 0;
    for (size_t i = 0; i < trimmed->size; i++) {
        if (i > 0 && trimmed->text[i] == ',' && trimmed->text[i - 1] != ',')
            comma_count++;
        else if (!g_ascii_isdigit(trimmed->text[i]))
            return false;
    }
    return comma_count >= 2;
}

static cell_kind classify_text(cell *trimmed, char decimal_mark)
{
    if (trimmed->size == 0)
        return CELL_EMPTY;
    if (match_keyword(trimmed))
        return trimmed->kind;
    if (date_read(trimmed, (date_rules){}))
        return CELL_DATE;
    if (g_ascii_isalpha(*trimmed->text) && get_country_prefix_length(trimmed) == 0)
        return CELL_TEXT;
    if (cell_read_number(trimmed, decimal_mark)) {
        if (isfinite(trimmed->value))
            return CELL_NUMBER;
        trimmed->form = FORM_INFINITE;
        return CELL_MISSING;
    }
    if (is_list_of_numbers(trimmed)) {
        trimmed->form = trimmed->size > LONG_LIST_BYTES ? FORM_LONG_LIST : FORM_PLAIN;
        return CELL_NESTED;
    }
    cell other = *trimmed;
    if ((decimal_mark != '.' && cell_read_number(&other, '.')) ||
        (decimal_mark != ',' && cell_read_number(&other, ',')))
        return CELL_OTHER_DECIMAL_MARK;
    if (suffix_read_number(trimmed, decimal_mark))
        return CELL_TEXT;
    if (!decimal_mark && (suffix_read_number(trimmed, '.') || suffix_read_number(trimmed, ',')))
        return CELL_OTHER_DECIMAL_MARK;
    if (is_comma_list(trimmed))
        trimmed->form = FORM_COMMA_LIST;
    return is_punctuation(trimmed) ? CELL_MISSING : CELL_TEXT;
}

void cell_classify(cell *field, char decimal_mark)
{
    cell trimmed = {.text = field->text, .size = field->size}; /* a whole copy would stall */
    if (trimmed.size > 0 &&
        !(g_ascii_isgraph(*trimmed.text) && g_ascii_isgraph(trimmed.text[trimmed.size - 1])))
        trimmed = cell_trim(&trimmed);
    g_autofree char *normalized = nullptr;
    if (trimmed.size > 0 && *trimmed.text == FULL_WIDTH_LEAD_BYTE &&
        (normalized = cell_normalize(&trimmed, G_NORMALIZE_NFKC)))
        trimmed = (cell){.text = normalized, .size = strlen(normalized)};
    field->kind = classify_text(&trimmed, decimal_mark);
    field->form = trimmed.form;
    field->value = trimmed.value;
    if (normalized && suffix_is_present(field)) { /* suffix_get_key() reads the original text */
        field->kind = CELL_TEXT;
        field->form = FORM_PLAIN;
    }
}
