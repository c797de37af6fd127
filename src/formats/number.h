/* Numbers to and from text. Reading gives the nearest double, and printing reads back exactly. */
#ifndef FORMATS_NUMBER_H
#define FORMATS_NUMBER_H

#include "common/template.h"

#include <float.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>

constexpr int MAX_EXACT_POWER = 22; /* 5^22 < 2^53 */
extern const double powers_of_ten[MAX_EXACT_POWER + 1];

/* A byte times this constant fills a word, to test eight bytes of text at once. */
constexpr uint64_t EACH_BYTE = 0x0101010101010101;

/* Marks a notation whose text has an exponent. */
constexpr int NOTATION_EXPONENT = 0x40;
constexpr int NOTATION_INTEGER = 1;
constexpr int NOTATION_FLOAT = 29; /* of a binary number: see TEMPLATE_FLOAT */

static inline bool number_is_fixed_point(uint8_t notation)
{
    return notation > 0 && notation < NOTATION_EXPONENT;
}

/* Writes and returns the template of a notation that is fixed-point, or NOTATION_FLOAT. */
static inline const char *number_build_template(uint8_t notation, char decimal_mark,
                                                char template[TEMPLATE_MAX_SIZE + 1])
{
    if (notation == NOTATION_FLOAT)
        return memcpy(template, (char[]){TEMPLATE_FLOAT, 0}, 2);
    return rg_template_build_fixed_point(notation - NOTATION_INTEGER, decimal_mark, template);
}

static inline bool number_is_digit(const char *pos, const char *end)
{
    return pos < end && (unsigned)(*pos - '0') < 10;
}

static inline const char *number_scan_digits(const char *pos, const char *end, uint64_t *digits)
{
    for (; number_is_digit(pos, end); pos++)
        *digits = *digits * 10 + (*pos - '0');
    return pos;
}

/* Takes eight digits at once, by adding adjacent pairs three times. */
static inline const char *number_scan_fraction(const char *pos, const char *end, uint64_t *digits)
{
    for (uint64_t word; end - pos >= 8; pos += 8) {
        memcpy(&word, pos, sizeof word);
        word = GUINT64_FROM_LE(word) ^ '0' * EACH_BYTE;
        if ((word | (word + (0x80 - 10) * EACH_BYTE)) & 0x80 * EACH_BYTE)
            break;
        word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
        word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
        *digits = *digits * 100'000'000 + (word * (1 + (10000ULL << 32)) >> 32);
    }
    return number_scan_digits(pos, end, digits);
}

/* The slow path of number_scan(), for an unsigned mantissa from `first` to `pos`. */
const char *number_finish_scan(const char *first, const char *pos, const char *end, uint64_t digits,
                               size_t count, long exponent, double *value, uint8_t *notation);

/* Parses a plain number such as -12.5e3 at `pos`, and returns its end, or nullptr if there is none.
 * `decimal_mark` is '.', ',' or 0 for none. Overflow gives an infinity, and more than
 * MAX_NUMBER_LENGTH bytes give NaN.
 *
 * Sets `notation` to 1 + k if the text has no redundant sign, zero or mark, and |value| * 10^k
 * rounds to its digits. Otherwise sets it to 0. */
[[gnu::always_inline]] static inline const char *
number_scan(const char *pos, const char *end, char decimal_mark, double *value, uint8_t *notation)
{
    static const double signs[] = {1, -1};
    if (pos == end)
        return nullptr;
    bool negative = *pos == '-', is_positive = *pos == '+';
    const char *first = pos + (negative | is_positive);

    uint64_t digits = 0;
    long decimals = 0;
    pos = number_scan_digits(first, end, &digits);
    size_t count = pos - first;
    bool is_plain = !is_positive & (count > 0) && (count == 1) | (*first != '0');
    /* "5." is a number, but the comma of "5," is punctuation. */
    if (pos < end && *pos == decimal_mark &&
        (decimal_mark == '.' || (decimal_mark && number_is_digit(pos + 1, end)))) {
        const char *fraction = pos + 1;
        pos = number_scan_fraction(fraction, end, &digits);
        decimals = pos - fraction;
        count += decimals;
        is_plain &= decimals > 0;
    }
    if (count == 0)
        return nullptr;

    is_plain &= !(negative & (digits == 0)); /* an integer matrix would lose the sign of -0 */
    if (G_LIKELY(count <= DBL_DIG && (pos == end || (*pos | 0x20) != 'e'))) {
        double magnitude = (int64_t)digits; /* exact, and it prints back */
        *value = signs[negative] * (decimals ? magnitude / powers_of_ten[decimals] : magnitude);
        *notation = is_plain * (1 + decimals);
        return pos;
    }
    pos = number_finish_scan(first, pos, end, digits, count, -decimals, value, notation);
    *value *= signs[negative];
    *notation *= is_plain;
    return pos;
}

/* Reads the whole text as a number, which may have grouped thousands or a typographic minus. */
bool number_read(const char *text, size_t size, char decimal_mark, double *value);

/* Converts each float to the double nearest to its shortest decimal text, such as 0.1f to 0.1. */
void number_widen_floats(const float *floats, size_t count, double *values);

/* Appends a finite `value` with 17 significant digits. */
void number_append(GString *out, double value);

/* Appends `value` with the fewest digits that round-trip, such as 0.1. Slow if they are many. */
void number_append_short(GString *out, double value);

void number_append_count(GString *out, uint64_t count);

/* Writes `count` and a NUL before `end`, and returns the first digit. Faster than snprintf(). */
static inline const char *number_format_count(uint64_t count, char *end)
{
    *--end = '\0';
    do
        *--end = (char)('0' + count % 10);
    while (count /= 10);
    return end;
}

#endif
