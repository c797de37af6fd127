/* Escapes user-supplied text in a response. */
#ifndef ANALYSIS_WRITE_TEXT_H
#define ANALYSIS_WRITE_TEXT_H

#include <glib.h>

/* How a text format encodes a string and a null value. */
typedef struct text_style {
    void (*append_string)(GString *out, const char *text);
    /* For a cell of the file. In CSV, a signed number or a phone number is not escaped. */
    void (*append_cell)(GString *out, const char *text);
    const char *null, *content_type;
} text_style;

extern const text_style json_style, csv_style;

/* Does not quote a cell for ; ( | or !. That is safe until csv_starts_signed_cell() is true for a
 * field of the line. */
extern const text_style minimal_csv_style;

/* Whether a spreadsheet that splits lines at semicolons or tabs finds a cell that starts with a
 * sign in the escaped `field`. That cell can span the next fields. `is_first`: `field` starts its
 * line. */
bool csv_starts_signed_cell(const char *field, bool is_first);

#endif
