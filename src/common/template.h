/* Templates reproduce the text of a number or a date from its value.
 *
 * A template's first byte is TEMPLATE_SCALE_BASE + scale, or one of the other heads below. The
 * rest is the text, with a placeholder for each digit. The placeholders of a field are filled from
 * the right, and its leftmost one takes all remaining digits. */
#ifndef COMMON_TEMPLATE_H
#define COMMON_TEMPLATE_H

#include <rgraph/source.h>

constexpr int TEMPLATE_MAX_SCALE = 27;          /* 5^27 < 2^64 */
constexpr int TEMPLATE_MAX_SIZE = 48;           /* in bytes, without the NUL */
constexpr int TEMPLATE_MAX_SECOND_DECIMALS = 6; /* a double of days resolves microseconds */

enum template_head : char {
    TEMPLATE_SHORTEST = '*', /* any number, with the fewest digits that round-trip */
    TEMPLATE_FLOAT = '.',    /* the same, but 3 is 3.0, as in Python */
    TEMPLATE_DATE = '@',
    TEMPLATE_SCALE_BASE = 'A',
};

enum template_placeholder : char {
    TEMPLATE_DIGIT = 1, /* of |value| * 10^scale, rounded; in a date, of the second's fraction */
    TEMPLATE_YEAR,
    TEMPLATE_MONTH,
    TEMPLATE_DAY,
    TEMPLATE_HOUR,
    TEMPLATE_MINUTE,
    TEMPLATE_SECOND,
    TEMPLATE_SIGN, /* "-" if the value is negative, else nothing */
};

/* The placeholders of 2024-01-31 and of 23:59:00. */
#define TEMPLATE_ISO_DATE "\2\2\2\2-\3\3-\4\4"
#define TEMPLATE_ISO_TIME "\5\5:\6\6:\7\7"

/* Returns |value| * 10^scale, rounded exactly to the nearest integer, or UINT64_MAX on overflow. */
uint64_t rg_template_scale_value(double value, int scale);

/* Sets the `fields` of a date's placeholders, for seconds with `decimals` decimals. Returns false
 * if `days` or `decimals` is out of range. */
bool rg_template_split_date(double days, int decimals, uint64_t fields[TEMPLATE_SIGN]);

/* Writes and returns the template of a number such as -12.50, which has `decimals` decimals. */
const char *rg_template_build_fixed_point(int decimals, char decimal_mark,
                                          char template[TEMPLATE_MAX_SIZE + 1]);

/* Returns the text of `value`, which lies in `buffer`. An invalid `template` gives "". */
const char *rg_template_format(const char *template, double value,
                               char buffer[RGRAPH_SOURCE_BUFFER_SIZE]);

#endif
