#include "analysis/write/text.h"

#include <jansson.h>
#include <string.h>

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, size);
    return 0;
}

static void append_json_string(GString *out, const char *text)
{
    json_auto_t *string = json_string_nocheck(text);
    json_dump_callback(string, append_bytes, out, JSON_ENCODE_ANY);
}

/* CSV ----------------------------------------------------------------------------------------- */

#define CELL_SEPARATORS ";\t\r\n" /* besides the comma, in some spreadsheets */
#define CSV_CONTENT_TYPE "text/csv; charset=utf-8"
#define RFC_QUOTED_CHARS ",\"\t\r\n"
#define ALL_QUOTED_CHARS RFC_QUOTED_CHARS ";(|!"

/* Skips the characters that are in `ascii` or satisfy `is_skipped`, up to `end`. */
static const char *skip_characters(const char *text, const char *end, const char *ascii,
                                   gboolean (*is_skipped)(gunichar))
{
    for (; text < end; text = g_utf8_next_char(text)) {
        if (strchr(ascii, *text))
            continue;
        gunichar character = g_utf8_get_char_validated(text, end - text);
        if (!g_unichar_validate(character) ||
            !(is_skipped(character) || g_unichar_isspace(character) || character == u'°' ||
              g_unichar_type(character) == G_UNICODE_CURRENCY_SYMBOL))
            break;
    }
    return text;
}

/* Whether the sign at `text` starts a number with at most a unit, such as -$1,200 or -3.5 m/s, or a
 * phone number. Neither can name a function or another cell, nor end in an operator. */
static bool is_signed_number(const char *text)
{
    const char *end = text + strcspn(text, CELL_SEPARATORS);
    while (end[-1] == ' ')
        end--;
    const char *unit = skip_characters(
        text + 1, end,
        *text == '+' ? G_CSET_DIGITS ".,':-/()" : G_CSET_DIGITS ".,':", g_unichar_isdigit);
    bool has_digits = text + strcspn(text, G_CSET_DIGITS CELL_SEPARATORS) < unit;
    if (g_ascii_tolower(*unit) == 'e' && unit[1] && strchr(G_CSET_DIGITS "+-", unit[1]))
        unit += 2 + strspn(unit + 2, G_CSET_DIGITS);
    return has_digits && skip_characters(unit, end, "%/.", g_unichar_isalpha) == end &&
           !strchr("+-/:(,", end[-1]);
}

/* Readers trim the spaces around an unquoted field, and a spreadsheet may split it at a space. An
 * operator between two spaces is then no formula. */
static bool has_significant_space(const char *text)
{
    for (const char *space = text; (space = strchr(space, ' ')); space++)
        if (space == text || !space[1] || (strchr("=+-@", space[1]) && space[2] != ' '))
            return true;
    return false;
}

/* Prevents CSV injection: a spreadsheet evaluates a cell that starts like a formula, unless an
 * apostrophe precedes it. If it splits lines at semicolons or tabs, it ignores the quotes, so a
 * cell can also start after one of those, and span commas. Quoting ( | and ! makes them literal in
 * such a cell that starts with a signed number. */
static void append_escaped(GString *out, const char *text, bool keeps_numbers,
                           const char *quoted_chars)
{
    size_t plain_size = strcspn(text, ALL_QUOTED_CHARS);
    bool quoted = strpbrk(text + plain_size, quoted_chars) || has_significant_space(text);
    bool cell_start = true;
    if (!quoted && !text[plain_size] && !(*text && strchr("=+-@", *text))) {
        g_string_append_len(out, text, plain_size);
        return;
    }
    bool is_placeholder =
        keeps_numbers && (!text[strspn(text, "+-")] || g_ascii_strcasecmp(text, "-inf") == 0);
    if (quoted)
        g_string_append_c(out, '"');
    for (const char *cursor = text; *cursor; cursor++) {
        bool is_formula =
            cell_start && (*cursor == '+' || *cursor == '-'
                               ? !keeps_numbers || !(is_placeholder || is_signed_number(cursor))
                               : *cursor == '=' || *cursor == '@');
        if (is_formula || (cursor == text && strchr("\t\r", *cursor)))
            g_string_append_c(out, '\'');
        if (*cursor == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *cursor);
        cell_start = strchr(CELL_SEPARATORS, *cursor) || (cell_start && strchr(" \"", *cursor));
    }
    if (quoted)
        g_string_append_c(out, '"');
}

static void append_csv_string(GString *out, const char *text)
{
    append_escaped(out, text, false, ALL_QUOTED_CHARS);
}

/* Most cells are plain numbers, which take a fast path. */
static void append_escaped_cell(GString *out, const char *text, const char *quoted_chars)
{
    const char *end = text + (*text == '-');
    while ((unsigned char)(*end - '0') < 10 || *end == '.')
        end++;
    if (*end)
        append_escaped(out, text, true, quoted_chars);
    else
        g_string_append_len(out, text, end - text);
}

static void append_csv_cell(GString *out, const char *text)
{
    append_escaped_cell(out, text, ALL_QUOTED_CHARS);
}

static void append_minimal_csv_cell(GString *out, const char *text)
{
    append_escaped_cell(out, text, RFC_QUOTED_CHARS);
}

bool csv_starts_signed_cell(const char *field, bool is_first)
{
    for (const char *cell = is_first ? field : strpbrk(field, CELL_SEPARATORS); cell;
         cell = strpbrk(cell, CELL_SEPARATORS)) {
        cell += strspn(cell, " \"" CELL_SEPARATORS);
        if (*cell == '+' || *cell == '-')
            return true;
    }
    return false;
}

const text_style json_style = {append_json_string, append_json_string, "null", "application/json"};
const text_style csv_style = {append_csv_string, append_csv_cell, "", CSV_CONTENT_TYPE};
const text_style minimal_csv_style = {append_csv_string, append_minimal_csv_cell, "",
                                      CSV_CONTENT_TYPE};
