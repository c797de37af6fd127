/* Jansson takes ten times as long as Python to parse a number, yajl with strtod() about as long as
 * Python, and neither accepts NaN. So this scanner parses the matrix, and Jansson only unescapes
 * strings. */
#include "formats/json/scan.h"

#include "formats/number.h"

#include <math.h>
#include <string.h>

constexpr int MAX_ESCAPED_VALUE_BYTES = 48;

int json_scan_peek(json_scanner *scanner)
{
    for (; scanner->position < scanner->content->end; scanner->position++) {
        unsigned char byte = *scanner->position;
        if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t'))
            return byte;
    }
    return -1;
}

int json_scan_peek_array(json_scanner scanner)
{
    if (json_scan_peek(&scanner) != '[')
        return 0;
    scanner.position++;
    return json_scan_peek(&scanner);
}

/* Returns text such as "line 3, character 14", to be freed with g_free(). */
static char *format_location(const json_scanner *scanner)
{
    const char *start = scanner->content->start, *next = nullptr;
    size_t line = 1;
    for (; !scanner->is_speculative && (next = memchr(start, '\n', scanner->position - start));
         start = next + 1)
        line++;
    return g_strdup_printf("line %zu, character %zu", line,
                           (size_t)(scanner->position - start) + 1);
}

bool json_scan_fail(const json_scanner *scanner, const char *expected)
{
    g_autofree char *location = format_location(scanner);
    size_t remaining = scanner->content->end - scanner->position;
    if (remaining == 0)
        return problem_set(
            scanner->error, PROBLEM_BAD_DATA,
            "The JSON is truncated: it ends at %s, where %s should follow. Send all of it.",
            location, expected);
    g_autofree char *found = g_strndup(scanner->position, MIN(remaining, 20));
    found[strcspn(found, "\r\n")] = '\0';
    return problem_set(scanner->error, PROBLEM_BAD_DATA,
                       "The JSON is not valid at %s: expected %s, but found \"%s\". Write it with "
                       "a JSON library, or name its real format in the option format.",
                       location, expected, found);
}

static bool reject_over_limit(const json_scanner *scanner, const char *subject, size_t limit,
                              const char *unit)
{
    g_autofree char *location = format_location(scanner);
    return problem_set(scanner->error, PROBLEM_TOO_LARGE,
                       "At %s, the JSON has %s than the limit of %zu %s.", location, subject, limit,
                       unit);
}

static bool reject_long_token(const json_scanner *scanner)
{
    return reject_over_limit(scanner, "a longer value", UPLOAD_MAX_TOKEN, "bytes. Shorten it");
}

row_status json_scan_item(json_scanner *scanner, size_t index, char close)
{
    int next = json_scan_peek(scanner);
    if (index == 0) {
        if (next != (close == ']' ? '[' : '{'))
            return json_scan_fail(scanner, close == ']' ? "a list" : "an object");
        scanner->position++;
        next = json_scan_peek(scanner);
    }
    if (next == close) {
        scanner->position++;
        return ROW_END;
    }
    if (index == 0)
        return ROW_READ;
    if (next != ',')
        return json_scan_fail(scanner, close == ']' ? "a comma or ]" : "a comma or }");
    scanner->position++;
    if (json_scan_peek(scanner) == close)
        return json_scan_fail(scanner, "another item after the trailing comma");
    return ROW_READ;
}

static bool scan_string(json_scanner *scanner, cell *value)
{
    const char *start = scanner->position + 1, *pos = start, *end = scanner->content->end;
    unsigned char all_bits = 0;
    for (; pos < end && *pos != '"' && (unsigned char)*pos >= ' '; pos++) {
        if (pos - start >= UPLOAD_MAX_TOKEN)
            return reject_long_token(scanner);
        pos += *pos == '\\' && pos + 1 < end && (pos[1] == '"' || pos[1] == '\\');
        all_bits |= *pos;
    }
    scanner->position = pos;
    if (pos == end || *pos != '"')
        return json_scan_fail(scanner, "a closing quote");
    if (all_bits >= 0x80 && !g_utf8_validate_len(start, pos - start, nullptr)) {
        g_autofree char *location = format_location(scanner);
        return problem_set(scanner->error, PROBLEM_BAD_DATA,
                           "The string that ends at %s is not UTF-8. Save the file as UTF-8, or "
                           "name its encoding, as in charset=windows-1252.",
                           location);
    }
    *value = (cell){start, pos - start, CELL_TEXT, FORM_PLAIN, CELL_JSON_QUOTED, .value = 0};
    scanner->position++;
    return true;
}

bool json_scan_key(json_scanner *scanner, cell *key)
{
    if (json_scan_peek(scanner) != '"')
        return json_scan_fail(scanner, "a key in double quotes");
    if (!scan_string(scanner, key))
        return false;
    if (json_scan_peek(scanner) != ':')
        return json_scan_fail(scanner, "a colon");
    scanner->position++;
    return true;
}

/* Only balances brackets. A caller that needs the contents parses and validates them separately. */
static bool skip_nested(json_scanner *scanner, size_t depth, cell *value)
{
    static const bool is_structural[256] = {['['] = 1, [']'] = 1, ['{'] = 1, ['}'] = 1, ['"'] = 1};
    const char *start = scanner->position, *end = scanner->content->end;
    size_t level = depth;
    do {
        const char *pos = scanner->position;
        while (pos < end && !is_structural[(unsigned char)*pos])
            pos++;
        scanner->position = pos;
        if (!scanner->is_speculative)
            region_release_pages(&scanner->content->memory, pos);
        cell text;
        if (pos == end)
            return json_scan_fail(scanner, "a closing bracket");
        if (*pos == '"') {
            if (!scan_string(scanner, &text))
                return false;
            continue;
        }
        level += *pos == '[' || *pos == '{' ? 1 : -1;
        if (level > UPLOAD_MAX_DEPTH)
            return reject_over_limit(scanner, "deeper nesting", UPLOAD_MAX_DEPTH,
                                     "levels. Send a flat list of numbers for each row");
        scanner->position++;
    } while (level > depth);
    size_t size = scanner->position - start;
    *value = (cell){.text = start, .size = size, .kind = CELL_NESTED};
    if (size > UPLOAD_MAX_TOKEN || !g_utf8_validate_len(start, size, nullptr))
        cell_abbreviate_nested(value);
    return true;
}

static bool scan_literal(json_scanner *scanner, cell *value)
{
    static const cell literals[] = {
        {"true", 4, CELL_NUMBER, FORM_BOOLEAN, CELL_UNQUOTED, .value = 1},
        {"false", 5, CELL_NUMBER, FORM_BOOLEAN, CELL_UNQUOTED, .value = 0},
        {"null", 4, CELL_EMPTY, FORM_PLAIN, CELL_UNQUOTED, .value = 0},
        {"NaN", 3, CELL_MISSING, FORM_PLAIN, CELL_UNQUOTED, .value = 0},
        {"Infinity", 8, CELL_MISSING, FORM_INFINITE, CELL_UNQUOTED, .value = INFINITY},
        {"-Infinity", 9, CELL_MISSING, FORM_INFINITE, CELL_UNQUOTED, .value = -INFINITY},
    };
    size_t remaining = scanner->content->end - scanner->position;
    for (size_t i = 0; i < G_N_ELEMENTS(literals); i++) {
        if (remaining >= literals[i].size &&
            memcmp(scanner->position, literals[i].text, literals[i].size) == 0) {
            scanner->position += literals[i].size;
            *value = literals[i].kind == CELL_EMPTY ? EMPTY_CELL : literals[i];
            return true;
        }
    }
    return json_scan_fail(scanner, "a value");
}

static bool scan_number(json_scanner *scanner, cell *value)
{
    const char *start = scanner->position;
    const char *stop =
        number_scan(start, scanner->content->end, '.', &value->value, &value->notation);
    if (!stop)
        return scan_literal(scanner, value);
    if (stop - start > UPLOAD_MAX_TOKEN)
        return reject_long_token(scanner);
    /* Otherwise 1,000.5 would parse as two numbers. */
    if ((*start == '0') & (stop - start > 1) && g_ascii_isdigit(start[1]))
        return json_scan_fail(scanner, "a number without a leading zero");
    value->text = start;
    value->size = stop - start;
    value->kind = isfinite(value->value) ? CELL_NUMBER : CELL_MISSING;
    value->form = isfinite(value->value) ? FORM_PLAIN : FORM_INFINITE;
    value->quoting = CELL_UNQUOTED;
    scanner->position = stop;
    return true;
}

/* Unescapes short strings first, since escapes may hide a value, as in "\u20ac5" or "N\/A". */
static void classify_string(cell *value)
{
    bool has_escapes = value->size <= MAX_ESCAPED_VALUE_BYTES && cell_contains(value, '\\');
    g_autoptr(GString) buffer = has_escapes ? g_string_new(nullptr) : nullptr;
    cell decoded = *value;
    if (!has_escapes || cell_decode(&decoded, buffer, &(problem){}))
        cell_classify(&decoded, '.');
    value->kind = decoded.kind;
    value->form = decoded.form;
    value->value = decoded.value;
}

bool json_scan_value(json_scanner *scanner, size_t depth, cell *value)
{
    int next = json_scan_peek(scanner);
    if (next == '[' || next == '{')
        return skip_nested(scanner, depth, value);
    if (next != '"')
        return scan_number(scanner, value);
    if (!scan_string(scanner, value))
        return false;
    classify_string(value);
    return true;
}

bool json_scan_array(json_scanner *scanner, size_t depth, size_t max_cells, cell_row *row)
{
    for (size_t index = 0;; index++) {
        row_status status = json_scan_item(scanner, index, ']');
        if (status != ROW_READ)
            return status == ROW_END;
        if (index == max_cells)
            return reject_over_limit(scanner, "a longer row", max_cells,
                                     "columns. Send fewer, or raise max_columns");
        cell *value = cell_row_push(row);
        if (!json_scan_value(scanner, depth + 1, value))
            return false;
        if (value->kind == CELL_EMPTY && value->quoting == CELL_UNQUOTED)
            *value = (cell){.text = "null", .size = 4, .kind = CELL_MISSING};
    }
}

bool json_scan_end(json_scanner *scanner)
{
    return json_scan_peek(scanner) < 0 || json_scan_fail(scanner, "the end of the body");
}
