/* A value of a table. It points into the body, and is decoded only if its text is needed. */
#ifndef FORMATS_CELLS_CELL_H
#define FORMATS_CELLS_CELL_H

#include "base/problem.h"

#include <stdint.h>

typedef enum cell_kind {
    CELL_NUMBER,
    CELL_EMPTY,
    CELL_MISSING, /* NaN, NA and the like, or an infinity */
    CELL_TEXT,
    CELL_DATE,
    CELL_OTHER_DECIMAL_MARK, /* a number only under another decimal mark */
    CELL_NESTED,             /* a list or an object */
    CELL_KIND_COUNT,
} cell_kind;

/* The cell's notation, which refines its kind. */
typedef enum cell_form {
    FORM_PLAIN,
    /* Of a number. Those from FORM_PERCENT to FORM_CURRENCY are its unit. */
    FORM_PERCENT,
    FORM_DOLLAR,
    FORM_EURO,
    FORM_POUND,
    FORM_YEN,
    FORM_CURRENCY, /* any other */
    FORM_BOOLEAN,
    FORM_ZERO_PADDED, /* three digits or more, of which the first is 0 */
    /* Of a text. With a suffix, `value` is set, and the column decides whether it is a number. */
    FORM_QUANTITY,   /* 72 kg, 1.2M */
    FORM_CODE,       /* 12A, 2nd */
    FORM_COMMA_LIST, /* 1,2,3 */
    /* Of a missing value. */
    FORM_INFINITE,
    FORM_NONE,  /* the word None, which among categories is a level */
    FORM_ERROR, /* of a spreadsheet's formula, such as #REF!; invalid among numbers and dates */
    /* Of a date. */
    FORM_DAY_FIRST,       /* 31/01/2024 */
    FORM_MONTH_FIRST,     /* 01/31/2024 */
    FORM_AMBIGUOUS_ORDER, /* 01/02/2024; `value` assumes day first */
    FORM_DOTTED,          /* 01.02.2024: ambiguous, conventionally day first */
    FORM_TIME_ONLY,
    /* Of a nested value. */
    FORM_LONG_LIST, /* of numbers, written as text */
    FORM_COUNT,
} cell_form;

typedef enum cell_quoting {
    CELL_UNQUOTED,
    CELL_CSV_QUOTED,
    CELL_JSON_QUOTED,
    /* `size` is 0 until the cell is decoded. A number's text follows from its `notation`, and a
     * date's from the template in `text`. */
    CELL_BINARY,
} cell_quoting;

typedef struct cell {
    const char *text; /* valid UTF-8, without its quotes */
    uint32_t size;
    uint8_t kind, form, quoting;
    uint8_t notation; /* from number_scan(), or 0 */
    double value;     /* of a number, a date or an infinity */
} cell;

#define EMPTY_CELL ((cell){.text = "", .kind = CELL_EMPTY})

/* Sets `kind`, `form` and `value` from the text. */
void cell_classify(cell *field, char decimal_mark);

/* Returns the cell without leading and trailing white space. */
cell cell_trim(const cell *field);

/* Returns the text in the Unicode normalization `form`, to be freed with g_free(). Returns nullptr
 * if the text is ASCII or longer than MAX_NORMALIZED_BYTES: reordering combining marks takes
 * quadratic time. */
char *cell_normalize(const cell *field, GNormalizeMode form);

/* Parses the text as a number, optionally with a currency or percent sign or in parentheses, and
 * sets `value` and `form`. */
bool cell_read_number(cell *field, char decimal_mark);

/* Returns the code point of the unit symbol for `form`, or 0 if `form` is not a unit. */
gunichar cell_get_form_unit(cell_form form);

bool cell_equals(const cell *field, const char *text);

/* `word` must be ASCII. */
bool cell_equals_ignore_case(const cell *field, const char *word);

bool cell_contains(const cell *field, char byte);

/* Unescapes the text. If it has escapes, the cell then points into `buffer`. */
[[nodiscard]] bool cell_decode(cell *field, GString *buffer, problem *error);

/* Sets the text to that of a level or a label: True becomes true, 3.0 (an integer in a pandas
 * column with missing values) becomes 3, and macOS's decomposed accents are composed (NFC). The
 * cell may then point into `buffer`. */
[[nodiscard]] bool cell_canonicalize(cell *field, GString *buffer, problem *error);

/* Replaces the text of a JSON list or object with [...] or {...}. */
void cell_abbreviate_nested(cell *field);

/* Returns 1 for true, yes, t, y and 1, 0 for their opposites, and -1 for any other cell. */
int cell_read_boolean(const cell *field);

/* Whether the cell is a list or an object, and not a string that spells one. */
static inline bool cell_is_container(const cell *field)
{
    return field->kind == CELL_NESTED && field->quoting == CELL_UNQUOTED;
}

/* Whether the cell is missing in a column of text, where None, inf and #REF! are values. */
static inline bool cell_is_missing_level(const cell *field)
{
    return field->kind == CELL_EMPTY || (field->kind == CELL_MISSING && field->form == FORM_PLAIN);
}

/* The arguments for "%.*s" that quote the start of a cell in a message. */
#define CELL_EXCERPT(field) (int)MIN((field)->size, 40), (field)->text

/* Zero-initialized, it is empty. Readers keep `count` within the column limit. */
typedef struct cell_row {
    cell *cells;
    size_t count, capacity;
    size_t line;           /* 1-based, or 0 if the format has no lines */
    size_t reserved_bytes; /* in the memory budget */
} cell_row;

void cell_row_grow(cell_row *row);
void cell_row_clear(cell_row *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cell_row, cell_row_clear)

static inline cell *cell_row_push(cell_row *row)
{
    if (row->count == row->capacity)
        cell_row_grow(row);
    return &row->cells[row->count++];
}

size_t cell_row_count_kind(const cell_row *row, cell_kind kind);

typedef enum row_status {
    ROW_FAILED, /* false, so problem_set() can be returned */
    ROW_READ,
    ROW_END,
} row_status;

#endif
