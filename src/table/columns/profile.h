/* Per-column statistics of a pass over a file's rows. They do not depend on row order. */
#ifndef TABLE_COLUMNS_PROFILE_H
#define TABLE_COLUMNS_PROFILE_H

#include "base/string_set.h"
#include "formats/cells/date.h"
#include "formats/cells/suffix.h"

#include <rgraph/rgraph.h>

constexpr int MAX_LEVELS = 10000; /* unless column_types declares the column a category */

/* Plain numbers are not counted, so kinds[CELL_NUMBER] and forms[FORM_PLAIN] are incomplete. */
typedef struct cell_counts {
    uint32_t total; /* if it is 0, so is every member */
    uint32_t kinds[CELL_KIND_COUNT], forms[FORM_COUNT];
    uint32_t non_integers; /* counted for dates, and for numbers in a column with a name hint */
    uint32_t likely_dates; /* numbers in a HINT_DATE column that pass date_is_likely() */
    uint32_t invalid;      /* cells encoded as an infinity */
    uint32_t multiplied_amounts; /* such as $2M */
    uint32_t expected_suffixes, plural_suffixes;
    uint32_t decades[DECADE_COUNT]; /* of two-digit years */
    suffix_vote suffix_vote;        /* the last member: those before it are summed across batches */
} cell_counts;

/* The levels of a category, or the invalid texts of any other column. */
typedef struct column_dictionary {
    string_set distinct;
    region frequencies; /* a uint32_t per invalid text */
    bool overflowed;    /* entries past MAX_LEVELS were discarded */
} column_dictionary;

typedef struct table_profile {
    size_t rows;
    bool is_complete;                       /* the pass read every row */
    const cell_counts *counts;              /* per column */
    column_dictionary *const *dictionaries; /* per column, or nullptr */
    const rgraph_matrix *values;
} table_profile;

#endif
