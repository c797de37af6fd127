/* Dates and times, as days since 1970-01-01. */
#ifndef FORMATS_CELLS_DATE_H
#define FORMATS_CELLS_DATE_H

#include "formats/cells/cell.h"

constexpr int DECADE_COUNT = 10;
constexpr int UNIX_EPOCH_SERIAL = 25569; /* a spreadsheet's number for 1970-01-01 */

/* What only the column can decide. */
typedef struct date_rules {
    bool month_first; /* applies only if both orders give a valid date */
    int pivot_year;   /* a two-digit year below it is in the 2000s. 0 means POSIX's 69 */
} date_rules;

/* Parses the whole text, and sets `value` and `form`. A date with a UTC offset or a zone name is
 * converted to UTC; any other, and a time alone, is unchanged. */
bool date_read(cell *field, date_rules rules);

/* Whether the date in `field` has a two-digit year. */
bool date_has_short_year(const cell *field);

/* Returns the tens digit of the year of a date that date_has_short_year(). */
int date_get_decade(const cell *field);

/* Returns the pivot_year that splits a column's years where they are sparsest, or 0 if it has none.
 * `counts` is indexed by date_get_decade(). */
int date_choose_pivot_year(const uint32_t counts[DECADE_COUNT]);

/* Converts a number in a date column to days. Its magnitude selects the encoding: a spreadsheet
 * serial number, YYYYMMDD, or Unix time in seconds or milliseconds. */
double date_from_number(double number);

/* Whether date_from_number() gives a date from 1954 (1980 for Unix time) to 2099. */
bool date_is_likely(double number);

#endif
