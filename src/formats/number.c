/* Number parsing dominates text parsing, and strtod() alone takes longer on short numbers than all
 * of numpy.loadtxt. So the common cases have a fast path: when the significand and the power of ten
 * are both exact, one multiplication or division rounds correctly (Clinger, 1990). Other numbers
 * fall back to strtod(). */
#include "formats/number.h"

#include "common/vectorised.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr int MAX_EXACT_DIGITS = 19;     /* fit in 64 bits */
constexpr int MAX_EXACT_LONG_POWER = 27; /* 5^27 < 2^64 */
constexpr int MAX_EXPONENT = 1000000;    /* far outside the range of double */
constexpr int MAX_NUMBER_LENGTH = MAX_EXPONENT / 2;
constexpr int GROUPED_BUFFER_SIZE = 64;

const double powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* Adds the exponent after the 'e' at `pos` to `*exponent` and returns its end, or returns `pos` if
 * it is incomplete. */
static const char *scan_exponent(const char *pos, const char *end, long *exponent)
{
    const char *next = pos + 1;
    bool negative = next < end && *next == '-';
    next += next < end && (*next == '-' || *next == '+');
    if (!number_is_digit(next, end))
        return pos;
    long sum = 0;
    for (; number_is_digit(next, end); next++)
        sum = MIN(sum * 10 + (*next - '0'), MAX_EXPONENT);
    *exponent += negative ? -sum : sum;
    return next;
}

/* Whether the `count` digits at `pos`, excluding leading zeros, fit in a uint64_t. */
static bool can_fit_uint64(const char *pos, size_t count)
{
    for (; count > MAX_EXACT_DIGITS && (*pos == '0' || *pos == '.' || *pos == ','); pos++)
        count -= *pos == '0';
    return count <= MAX_EXACT_DIGITS;
}

/* 10^k / 2^k, for a `power` k of at most 18. */
static uint64_t get_power_of_five(long power)
{
    return (int64_t)powers_of_ten[power] >> power;
}

/* Sets `value` to digits * 10^exponent. Returns false if correct rounding is not guaranteed. */
static bool scale_exactly(uint64_t digits, long exponent, double *value)
{
    long power = labs(exponent);
    if (digits >> DBL_MANT_DIG == 0 && power <= MAX_EXACT_POWER) {
        double exact = (int64_t)digits;
        *value = exponent < 0 ? exact / powers_of_ten[power] : exact * powers_of_ten[power];
        return true;
    }
    if (power > MAX_EXACT_LONG_POWER)
        return false;
    uint64_t factor = get_power_of_five(power / 2) * get_power_of_five(power - power / 2);
    if (exponent >= 0) {
        *value = (double)((unsigned __int128)digits * factor) * (1 << power);
        return true;
    }
    /* The quotient has 62 or 63 bits. Its last one records a remainder, which breaks a tie. */
    int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(factor);
    unsigned __int128 dividend = (unsigned __int128)digits << shift;
    uint64_t quotient = dividend / factor, scale_bits = (uint64_t)(DBL_MAX_EXP - 1 - shift - power)
                                                        << (DBL_MANT_DIG - 1);
    memcpy(value, &scale_bits, sizeof *value);
    *value *= (int64_t)(quotient | (quotient * factor != (uint64_t)dividend));
    return true;
}

static double parse_with_strtod(const char *pos, const char *end)
{
    g_autofree char *copy = g_strndup(pos, end - pos);
    return g_ascii_strtod(g_strdelimit(copy, ",", '.'), nullptr);
}

/* Whether `value`, which was parsed from at most MAX_EXACT_DIGITS `digits`, rounds to them. */
static bool has_same_digits(double value, uint64_t digits, unsigned long decimals)
{
    return decimals <= TEMPLATE_MAX_SCALE && (digits >> (DBL_MANT_DIG - 1) == 0 ||
                                              rg_template_scale_value(value, decimals) == digits);
}

const char *number_finish_scan(const char *first, const char *pos, const char *end, uint64_t digits,
                               size_t count, long exponent, double *value, uint8_t *notation)
{
    const char *mantissa_end = pos;
    if (pos < end && (*pos | 0x20) == 'e')
        pos = scan_exponent(pos, end, &exponent);
    bool fits = can_fit_uint64(first, count);
    if (pos - first > MAX_NUMBER_LENGTH)
        *value = NAN;
    else if (!fits || !scale_exactly(digits, exponent, value))
        *value = parse_with_strtod(first, pos);
    *notation = fits && has_same_digits(*value, digits, -exponent)
                    ? 1 - exponent + (pos > mantissa_end) * NOTATION_EXPONENT
                    : 0;
    return pos;
}

/* Returns the size in bytes of the thousands separator at `pos`, or 0. */
static size_t get_separator_size(const char *pos, char decimal_mark)
{
    static const char *const separators[] = {" ", "'", "\u00a0", "\u2009", "\u202f", "\u2019"};
    if (decimal_mark && *pos == (decimal_mark == '.' ? ',' : '.'))
        return 1;
    for (size_t i = 0; i < G_N_ELEMENTS(separators); i++)
        if (g_str_has_prefix(pos, separators[i]))
            return strlen(separators[i]);
    return 0;
}

/* Removes separators that group the leading digits in threes, as in 12,345,678, or in twos before
 * the last three, as in India's 1,23,45,678. */
static void strip_group_separators(char *text, char decimal_mark)
{
    static const char digits[] = "0123456789";
    size_t leading_digits = strspn(text, digits), group_digits = 0;
    if (leading_digits == 0 || leading_digits > 3 || *text == '0')
        return;
    for (char *pos = text + leading_digits;; pos += group_digits) {
        size_t size = get_separator_size(pos, decimal_mark);
        bool allows_two_digits = leading_digits < 3 && group_digits < 3 && *pos == ',';
        group_digits = strspn(pos + size, digits);
        if (size == 0 || (group_digits != 3 && !(allows_two_digits && group_digits == 2 &&
                                                 pos[size + group_digits] == ',')))
            return;
        memmove(pos, pos + size, strlen(pos + size) + 1);
    }
}

bool number_read(const char *text, size_t size, char decimal_mark, double *value)
{
    static const char minus[] = "\u2212";
    if (number_scan(text, text + size, decimal_mark, value, &(uint8_t){}) == text + size)
        return true;
    if (size >= GROUPED_BUFFER_SIZE || memchr(text, '\0', size))
        return false;

    char copy[GROUPED_BUFFER_SIZE] = "";
    char *plain = memcpy(copy, text, size);
    if (g_str_has_prefix(plain, minus)) {
        plain += strlen(minus) - 1;
        *plain = '-';
    }
    strip_group_separators(plain + (*plain == '-' || *plain == '+'), decimal_mark);
    const char *end = plain + strlen(plain);
    return number_scan(plain, end, decimal_mark, value, &(uint8_t){}) == end;
}

static_assert(NOTATION_FLOAT == 2 + TEMPLATE_MAX_SCALE);

/* Returns `value` rounded to a multiple of 1 / `scale` if that is the same float, or else
 * `fallback`. Adding and subtracting 1.5 * 2^52 rounds to an integer. */
static double round_if_same_float(float value, double scale, double fallback)
{
    double rounded = (value * scale + 0x1.8p52 - 0x1.8p52) / scale;
    return (float)rounded == value ? rounded : fallback;
}

/* Returns the most decimals for which all numbers with the binary exponent of `value` stay below
 * 2^bits when scaled. log10(2) is 1233 / 2^12. */
static int compute_max_decimals(double value, int bits)
{
    uint64_t representation;
    memcpy(&representation, &value, sizeof representation);
    return (bits + 1022 - (int)(representation >> 52 & 0x7ff)) * 1233 >> 12;
}

/* The first scale leaves a float 2 bits short of its precision, and 100 times that exceeds it. The
 * second loop has no branch, so that it is vectorised. */
RG_VECTORISED void number_widen_floats(const float *floats, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        int decimals = compute_max_decimals(floats[i], FLT_MANT_DIG - 2);
        values[i] = powers_of_ten[CLAMP(decimals, 0, MAX_EXACT_POWER - 2)];
    }
    for (size_t i = 0; i < count; i++) {
        float value = floats[i];
        double scale = values[i], shortest = round_if_same_float(value, 100 * scale, value);
        shortest = round_if_same_float(value, 10 * scale, shortest);
        shortest = round_if_same_float(value, scale, shortest);
        values[i] = fabsf(value) < 0x1p24F ? copysign(shortest, value) : value;
    }
}

/* The 17 digits of a value from 1e-15 to 1e15, and the power of ten of the first. With the value as
 * m 2^e, they are m 5^k 2^(e + k) for some k <= 32, and m 5^k fits in 128 bits. */
static uint64_t compute_17_digits(double value, int *power)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(value, &exponent) * 0x1p53), digits = UINT64_MAX;
    for (int k = 16 - (int)floor((exponent - 1) * M_LN2 / M_LN10); digits >= (uint64_t)1e17; k--) {
        unsigned __int128 product = mantissa;
        for (int remaining = k; remaining > 0; remaining -= 16)
            product *= get_power_of_five(MIN(remaining, 16));
        int shift = DBL_MANT_DIG - exponent - k;
        unsigned __int128 under_half = ((unsigned __int128)1 << (shift - 1)) - 1;
        digits = (product + under_half + (product >> shift & 1)) >> shift; /* ties go to even */
        *power = 16 - k;
    }
    return digits;
}

/* Equivalent to "%.17g", which would dominate the time to serialize scores. */
void number_append(GString *out, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!(fabs(value) >= 1e-15 && fabs(value) < 1e15)) {
        g_string_append(out, g_ascii_dtostr(text, sizeof text, value));
        return;
    }
    int power = 0;
    uint64_t digits = compute_17_digits(fabs(value), &power);
    bool is_scientific = power < -4;
    int decimals = is_scientific ? 16 : 16 - power;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    char *end = text + sizeof text, *first = end;
    for (int digit_index = 0; digits > 0 || digit_index <= decimals; digit_index++, digits /= 10) {
        if (digit_index == decimals && digit_index > 0)
            *--first = '.';
        *--first = (char)('0' + digits % 10);
    }
    if (value < 0)
        *--first = '-';
    g_string_append_len(out, first, end - first);
    if (is_scientific)
        g_string_append_len(out, (char[]){'e', '-', '0' - power / 10, '0' - power % 10}, 4);
}

void number_append_short(GString *out, double value)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    g_string_append(out, rg_template_format((char[]){TEMPLATE_SHORTEST, 0}, value, buffer));
}

void number_append_count(GString *out, uint64_t count)
{
    char text[sizeof "18446744073709551615"], *end = text + sizeof text;
    const char *first = number_format_count(count, end);
    g_string_append_len(out, first, end - 1 - first);
}
