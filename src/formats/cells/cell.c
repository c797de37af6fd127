#include "formats/cells/cell.h"

#include "base/budget.h"
#include "formats/number.h"

#include <jansson.h>
#include <string.h>

constexpr int MAX_NORMALIZED_BYTES = 256;

bool cell_equals(const cell *field, const char *text)
{
    return strlen(text) == field->size && memcmp(text, field->text, field->size) == 0;
}

bool cell_equals_ignore_case(const cell *field, const char *word)
{
    return field->size > 0 && (*field->text | 0x20) == (*word | 0x20) &&
           field->size == strlen(word) && g_ascii_strncasecmp(field->text, word, field->size) == 0;
}

bool cell_contains(const cell *field, char byte)
{
    return memchr(field->text, byte, field->size) != nullptr;
}

static bool is_padding(const char *pos)
{
    gunichar character = g_utf8_get_char(pos);
    return g_unichar_isspace(character) || character == 0xfeff;
}

cell cell_trim(const cell *field)
{
    cell trimmed = *field;
    const char *start = trimmed.text, *end = start + trimmed.size;
    if (start == end || (g_ascii_isgraph(*start) && g_ascii_isgraph(end[-1])))
        return trimmed;
    while (start < end && is_padding(start))
        start = g_utf8_next_char(start);
    while (start < end && is_padding(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    trimmed.text = start;
    trimmed.size = end - start;
    return trimmed;
}

char *cell_normalize(const cell *field, GNormalizeMode form)
{
    if (field->size > MAX_NORMALIZED_BYTES)
        return nullptr;
    for (size_t i = 0; i < field->size; i++)
        if ((unsigned char)field->text[i] > 0x7f)
            return g_utf8_normalize(field->text, field->size, form);
    return nullptr;
}

static bool decode_json(const cell *field, GString *out, problem *error)
{
    json_auto_t *text = json_loadb(field->text - 1, field->size + 2, JSON_DECODE_ANY, nullptr);
    if (!text)
        return problem_set(
            error, PROBLEM_BAD_DATA,
            "The string \"%.*s\" contains an invalid escape, a lone surrogate or a NUL. Remove it.",
            CELL_EXCERPT(field));
    g_string_assign(out, json_string_value(text));
    return true;
}

static void decode_csv(const cell *field, GString *out)
{
    g_string_truncate(out, 0);
    for (size_t i = 0; i < field->size; i += 1 + (field->text[i] == '"'))
        g_string_append_c(out, field->text[i]);
}

static void format_binary(const cell *field, GString *out)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE], number_template[TEMPLATE_MAX_SIZE + 1];
    const char *template = field->kind == CELL_DATE
                               ? field->text
                               : number_build_template(field->notation, '.', number_template);
    g_string_assign(out, rg_template_format(template, field->value, buffer));
}

bool cell_decode(cell *field, GString *buffer, problem *error)
{
    if (field->quoting == CELL_UNQUOTED ||
        (field->quoting != CELL_BINARY &&
         !cell_contains(field, field->quoting == CELL_CSV_QUOTED ? '"' : '\\')))
        return true;
    if (field->quoting == CELL_CSV_QUOTED)
        decode_csv(field, buffer);
    else if (field->quoting == CELL_BINARY)
        format_binary(field, buffer);
    else if (!decode_json(field, buffer, error))
        return false;
    field->text = buffer->str;
    field->size = buffer->len;
    field->quoting = CELL_UNQUOTED;
    return true;
}

void cell_abbreviate_nested(cell *field)
{
    field->text = *field->text == '[' ? "[...]" : "{...}";
    field->size = strlen(field->text);
}

bool cell_canonicalize(cell *field, GString *buffer, problem *error)
{
    if (field->form == FORM_BOOLEAN) {
        field->text = field->value ? "true" : "false";
        field->size = strlen(field->text);
        return true;
    }
    if (!cell_decode(field, buffer, error))
        return false;
    *field = cell_trim(field);
    g_autofree char *composed = cell_normalize(field, G_NORMALIZE_NFC);
    if (composed) {
        field->text = g_string_assign(buffer, composed)->str;
        field->size = buffer->len;
    }
    if (field->kind == CELL_NUMBER && field->size > 2 &&
        memcmp(field->text + field->size - 2, ".0", 2) == 0)
        field->size -= 2;
    return true;
}

int cell_read_boolean(const cell *field)
{
    static const char *const words[] = {"false", "true", "no", "yes", "f", "t", "n", "y", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (cell_equals_ignore_case(field, words[i]))
            return i % 2;
    return -1;
}

void cell_row_grow(cell_row *row)
{
    row->capacity += row->capacity / 2 + 16;
    row->cells = g_renew(cell, row->cells, row->capacity);
    budget_force_reserve(&row->reserved_bytes, row->capacity * sizeof(cell));
}

void cell_row_clear(cell_row *row)
{
    g_free(row->cells);
    budget_release(&row->reserved_bytes);
    *row = (cell_row){};
}

size_t cell_row_count_kind(const cell_row *row, cell_kind kind)
{
    size_t count = 0;
    for (size_t j = 0; j < row->count; j++)
        count += row->cells[j].kind == kind;
    return count;
}
