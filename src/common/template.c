#include "common/template.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int SECONDS_PER_DAY = 86400;
constexpr int DAYS_PER_ERA = 146097;  /* 400 years */
constexpr int DAYS_TO_EPOCH = 719468; /* from 0000-03-01 */
constexpr double MAX_DAYS = 3e6;

/* With |value| = m 2^e, the product is m 5^scale 2^(e + scale), and m 5^scale fits in 128 bits. */
uint64_t rg_template_scale_value(double value, int scale)
{
    static const uint64_t small_powers[] = {1, 5, 25, 125, 625, 3125, 15625};
    static const uint64_t large_powers[] = {1, 78125, 6103515625, 476837158203125};
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int shift = 1075 - (int)(bits >> 52 & 0x7ff) - scale;
    uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    uint64_t power = small_powers[scale % 7] * large_powers[scale / 7];
    unsigned __int128 product = (unsigned __int128)mantissa * power;
    if (shift >= 128 || shift < -11)
        return shift > 0 ? 0 : UINT64_MAX;
    product = shift > 0 ? ((product >> (shift - 1)) + 1) >> 1 : product << -shift;
    return product >> 64 ? UINT64_MAX : (uint64_t)product;
}

/* Converts to the proleptic Gregorian calendar, in years that start on 1 March. */
bool rg_template_split_date(double days, int decimals, uint64_t fields[TEMPLATE_SIGN])
{
    static const int tick_counts[] = {1, 10, 100, 1000, 10'000, 100'000, 1'000'000};
    if (!(days >= -DAYS_TO_EPOCH && days < MAX_DAYS) || decimals > TEMPLATE_MAX_SECOND_DECIMALS)
        return false;
    int64_t whole_days = (int64_t)floor(days), ticks_per_second = tick_counts[decimals];
    int64_t ticks = (int64_t)((days - whole_days) * SECONDS_PER_DAY * ticks_per_second + 0.5);
    uint64_t seconds = (whole_days + DAYS_TO_EPOCH) * SECONDS_PER_DAY + ticks / ticks_per_second;
    fields[TEMPLATE_DIGIT] = ticks % ticks_per_second;
    unsigned day = seconds / SECONDS_PER_DAY, time = seconds % SECONDS_PER_DAY;
    unsigned year = (4 * day + 3) / DAYS_PER_ERA * 100;
    day = (4 * day + 3) % DAYS_PER_ERA | 3;
    year += day / 1461;
    day = day % 1461 / 4 * 5 + 2;
    unsigned month = day / 153;
    fields[TEMPLATE_YEAR] = year + (month >= 10);
    fields[TEMPLATE_MONTH] = (month + 2) % 12 + 1;
    fields[TEMPLATE_DAY] = day % 153 / 5 + 1;
    fields[TEMPLATE_HOUR] = time / 3600;
    fields[TEMPLATE_MINUTE] = time / 60 % 60;
    fields[TEMPLATE_SECOND] = time % 60;
    return true;
}

const char *rg_template_build_fixed_point(int decimals, char decimal_mark,
                                          char template[TEMPLATE_MAX_SIZE + 1])
{
    const char head[] = {TEMPLATE_SCALE_BASE + decimals, TEMPLATE_SIGN, TEMPLATE_DIGIT,
                         decimals ? decimal_mark : '\0'};
    memcpy(template, head, sizeof head);
    memset(template + sizeof head, TEMPLATE_DIGIT, decimals);
    template[sizeof head + decimals] = '\0';
    return template;
}

/* A value of up to DBL_DIG digits without an exponent, as most are, needs no snprintf(). */
static const char *format_shortest(double value, int min_decimals, char *buffer)
{
    double power = 1;
    for (int decimals = 0; (fabs(value) >= 1e-4 || value == 0) && fabs(value) * power < 1e15;
         decimals++) {
        if ((double)llrint(value * power) / power == value) {
            char template[TEMPLATE_MAX_SIZE + 1];
            decimals = decimals ? decimals : min_decimals;
            return rg_template_format(rg_template_build_fixed_point(decimals, '.', template), value,
                                      buffer);
        }
        power *= 10;
    }
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(buffer, RGRAPH_SOURCE_BUFFER_SIZE, "%.*g", digits, value);
        if (strtod(buffer, nullptr) == value)
            break;
    }
    return buffer;
}

const char *rg_template_format(const char *template, double value,
                               char buffer[RGRAPH_SOURCE_BUFFER_SIZE])
{
    uint64_t fields[TEMPLATE_SIGN] = {};
    size_t size = strlen(template), leftmost[TEMPLATE_SIGN] = {};
    int scale = *template - TEMPLATE_SCALE_BASE, decimals = 0;
    if (*template == TEMPLATE_SHORTEST || *template == TEMPLATE_FLOAT)
        return format_shortest(value, *template == TEMPLATE_FLOAT, buffer);
    if (size > TEMPLATE_MAX_SIZE)
        return "";
    for (size_t i = 1; *template == TEMPLATE_DATE && i < size; i++)
        decimals += template[i] == TEMPLATE_DIGIT;
    if (scale >= 0 && scale <= TEMPLATE_MAX_SCALE)
        fields[TEMPLATE_DIGIT] = rg_template_scale_value(value, scale);
    else if (*template != TEMPLATE_DATE || !rg_template_split_date(value, decimals, fields))
        return "";

    for (size_t i = size; --i > 0;)
        if ((unsigned char)template[i] < TEMPLATE_SIGN)
            leftmost[(unsigned char)template[i]] = i;
    char *first = buffer + RGRAPH_SOURCE_BUFFER_SIZE - 1;
    *first = '\0';
    for (size_t i = size; --i > 0;) {
        unsigned char byte = template[i];
        if (byte > TEMPLATE_SIGN)
            *--first = (char)byte;
        else if (byte == TEMPLATE_SIGN && signbit(value))
            *--first = '-';
        else if (byte < TEMPLATE_SIGN)
            do
                *--first = (char)('0' + fields[byte] % 10);
            while ((fields[byte] /= 10) && i == leftmost[byte]);
    }
    return first;
}
