/* Converts decoded values to cells. A number or a date gets a template instead of its text, so it
 * is neither formatted nor parsed. */
#include "formats/columnar/columns.h"

#include "common/vectorised.h"
#include "formats/number.h"

#include <math.h>
#include <string.h>

/* The keys of a cell_vector. Dictionary entry i has the key KEY_VALUE + i. */
enum : uint16_t {
    KEY_NULL = NO_KEY + 1,
    KEY_VALUE,
    KEY_WHOLE, /* a small integer, a date at midnight, or true */
};

static cell classify_text(const char *text, size_t size, char decimal_mark)
{
    cell field = {.text = text, .size = size};
    cell_classify(&field, decimal_mark);
    if (field.kind == CELL_NESTED && !cell_contains(&field, '"'))
        field.quoting = CELL_CSV_QUOTED; /* a string such as "[1, 2]" keeps its text */
    return field;
}

cell arrow_create_number(double value, uint8_t notation)
{
    if (G_LIKELY(isfinite(value)))
        return (cell){.text = "", .quoting = CELL_BINARY, .notation = notation, .value = value};
    const char *text = isnan(value) ? "" : value > 0 ? "inf" : "-inf";
    return classify_text(text, strlen(text), '.');
}

static cell create_date(const arrow_values *values, size_t index)
{
#define DATE_TIME "@" TEMPLATE_ISO_DATE " " TEMPLATE_ISO_TIME
    static const char *const templates[][2] = {
        {DATE_TIME, DATE_TIME "+00:00"},
        {DATE_TIME ".\1\1\1", DATE_TIME ".\1\1\1+00:00"},
        {DATE_TIME ".\1\1\1\1\1\1", DATE_TIME ".\1\1\1\1\1\1+00:00"},
    };
    return (cell){.text = values->kind == ARROW_DATE
                              ? "@" TEMPLATE_ISO_DATE
                              : templates[values->decimals / 3][values->kind == ARROW_UTC_TIME],
                  .kind = CELL_DATE,
                  .quoting = CELL_BINARY,
                  .value = ((const double *)values->data)[index]};
}

/* Abbreviates a value that is too long or not UTF-8. A list of numbers has no text. */
static cell create_nested(const arrow_values *values, size_t index)
{
    static_assert(ARROW_MAX_JSON_SIZE == UPLOAD_MAX_TOKEN);
    size_t size = arrow_get_size(values, index);
    const char *text = values->kind == ARROW_NESTED ? arrow_get_bytes(values, index) : nullptr;
    if (!text || size > UPLOAD_MAX_TOKEN || !g_utf8_validate_len(text, size, nullptr)) {
        text = size == 0 ? "[]" : text && *text == '{' ? "{...}" : "[...]";
        size = strlen(text);
    }
    return (cell){.text = text, .size = size, .kind = CELL_NESTED};
}

static bool read_text(const arrow_values *values, size_t index, char decimal_mark, cell *field,
                      problem *error)
{
    size_t size = arrow_get_size(values, index);
    const char *text = arrow_get_bytes(values, index);
    if (values->kind == ARROW_BYTES && !g_utf8_validate_len(text, size, nullptr)) {
        *field = create_nested(values, index);
        return true;
    }
    if (size > UPLOAD_MAX_TOKEN)
        return problem_set(
            error, PROBLEM_TOO_LARGE,
            "The text \"%.40s...\" is longer than the limit of %d bytes. Shorten it.", text,
            UPLOAD_MAX_TOKEN);
    if (memchr(text, '\0', size))
        return problem_set(error, PROBLEM_BAD_DATA,
                           "The text that starts with \"%.40s\" contains a NUL. Remove it.", text);
    *field = classify_text(text, size, decimal_mark);
    return true;
}

bool arrow_read_cell(const arrow_values *values, size_t index, char decimal_mark, cell *field,
                     problem *error)
{
    const double *numbers = values->data;
    arrow_kind kind = arrow_is_null(values, index) ? ARROW_NULL : values->kind;
    switch (kind) {
    case ARROW_NULL:
        *field = EMPTY_CELL;
        break;
    case ARROW_NESTED:
    case ARROW_LIST:
        *field = create_nested(values, index);
        break;
    case ARROW_FLOAT:
    case ARROW_DOUBLE:
        double value = values->kind == ARROW_DOUBLE ? numbers[index] : 0;
        if (values->kind == ARROW_FLOAT)
            number_widen_floats((const float *)values->data + index, 1, &value);
        *field = value == 0 && signbit(value) ? classify_text("-0.0", strlen("-0.0"), '.')
                                              : arrow_create_number(value, NOTATION_FLOAT);
        break;
    case ARROW_FIXED_POINT:
        *field = arrow_create_number(numbers[index], NOTATION_INTEGER + values->decimals);
        break;
    case ARROW_BOOLEAN:
        const char *text = numbers[index] ? "True" : "False";
        *field = (cell){text, strlen(text), .form = FORM_BOOLEAN, .value = numbers[index]};
        break;
    case ARROW_DATE:
    case ARROW_DATE_TIME:
    case ARROW_UTC_TIME:
        *field = create_date(values, index);
        break;
    case ARROW_TEXT:
    case ARROW_BYTES:
        return read_text(values, index, decimal_mark, field, error);
    }
    return true;
}

/* The loops over numbers have no branch and select among doubles, so that they are vectorised. */

/* Infinities and -0.0 are read as text. Most vectors have neither, and no NaN. */
RG_VECTORISED static void set_float_keys(cell_vector *vector)
{
    const uint64_t exponent_one = 1ULL << 52, exponent_mask = 0x7ffULL << 52;
    const double *numbers = vector->numbers;
    size_t count = vector->count;
    uint64_t signs = 0;
    for (size_t i = 0; i < count; i++) { /* sets the sign for a full exponent, and for -0.0 */
        uint64_t bits;
        memcpy(&bits, numbers + i, sizeof bits);
        signs |= ((bits & exponent_mask) + exponent_one) | (bits & ~(bits - 1));
    }
    for (size_t i = 0; i < count; i++)
        vector->keys[i] = KEY_VALUE;
    for (size_t i = 0; signs >> 63 && i < count; i++) {
        double value = numbers[i], key = KEY_VALUE;
        key = (fabs(value) > DBL_MAX) | ((value == 0) & (copysign(1, value) < 0)) ? NO_KEY : key;
        vector->keys[i] = (int)(isnan(value) ? KEY_NULL : key);
    }
}

/* Takes 8 keys at a time, so it may overwrite up to 7 past `count`. */
static void set_null_keys(const uint8_t *validity, size_t first_bit, size_t count, uint16_t *keys)
{
    static const uint16_t masks[] = {1, 2, 4, 8, 16, 32, 64, 128};
    for (size_t i = 0; i < count; i += 8) {
        size_t bit = first_bit + i, last_bit = first_bit + MIN(i + 8, count) - 1;
        uint16_t bits = (validity[bit / 8] | validity[last_bit / 8] << 8) >> bit % 8;
#pragma omp simd
        for (size_t k = 0; k < 8; k++)
            keys[i + k] = bits & masks[k] ? keys[i + k] : KEY_NULL;
    }
}

RG_VECTORISED void arrow_read_vector(const arrow_values *values, size_t first, cell_vector *vector)
{
    arrow_kind kind = values->kind;
    size_t count = vector->count;
    uint16_t *keys = vector->keys;
    vector->key_count = MIN(KEY_WHOLE + 1 + values->dictionary_size, MAX_VECTOR_ROWS);
    if (kind == ARROW_FLOAT)
        number_widen_floats((const float *)values->data + first, count, vector->buffer);
    else if (kind > ARROW_FLOAT && kind < ARROW_TEXT)
        vector->numbers = (const double *)values->data + first;

    const double *numbers = vector->numbers;
    if (kind == ARROW_FLOAT || kind == ARROW_DOUBLE) {
        set_float_keys(vector);
    } else if (kind == ARROW_FIXED_POINT) {
        for (size_t i = 0; i < count; i++) {
            bool is_small = (numbers[i] >= 0) & (numbers[i] < SMALL_INTEGER_LIMIT);
            keys[i] = (int)(is_small ? (double)KEY_WHOLE : KEY_VALUE);
        }
    } else if (kind == ARROW_BOOLEAN) {
        for (size_t i = 0; i < count; i++)
            keys[i] = (int)(numbers[i] != 0 ? (double)KEY_WHOLE : KEY_VALUE);
    } else if (kind >= ARROW_DATE && kind < ARROW_TEXT) {
        for (size_t i = 0; i < count; i++) {
            bool is_whole = numbers[i] + 0x1.8p52 - 0x1.8p52 == numbers[i];
            keys[i] = (int)(is_whole ? (double)KEY_WHOLE : KEY_VALUE);
        }
    } else if (values->indices) {
        for (size_t i = 0; i < count; i++) {
            uint32_t index = values->indices[first + i];
            keys[i] = index < MAX_VECTOR_ROWS - KEY_VALUE ? KEY_VALUE + index : NO_KEY;
        }
    } else {
        for (size_t i = 0; i < count; i++)
            keys[i] = kind == ARROW_NULL ? KEY_VALUE : NO_KEY;
    }
    if (values->validity)
        set_null_keys(values->validity, values->first_bit + first, count, keys);
}
