/* Numbers with a suffix: a unit, as in 72 kg, or a multiplier, as in 1.2M. Such a cell is text,
 * unless its column shares the suffix. */
#ifndef FORMATS_CELLS_SUFFIX_H
#define FORMATS_CELLS_SUFFIX_H

#include "formats/cells/cell.h"
#include "formats/upload.h"

/* The key of every multiplier. No unit has it. */
#define SUFFIX_MULTIPLIER_KEY "*"

/* Identifies a suffix: a unit in the singular, or SUFFIX_MULTIPLIER_KEY. Padded with zeros. */
typedef struct suffix_key {
    char text[UPLOAD_SUFFIX_SIZE];
} suffix_key;

/* Boyer-Moore majority vote. If one key is in the majority, it leads in any order of the cells. */
typedef struct suffix_vote {
    suffix_key leader;
    uint32_t lead;
} suffix_vote;

void suffix_merge_votes(suffix_vote *sum, const suffix_vote *term);

/* Parses a trimmed cell as a number with a suffix. Sets `value`, and sets `form` to FORM_QUANTITY
 * or FORM_CODE. */
bool suffix_read_number(cell *trimmed, char decimal_mark);

/* Parses a trimmed cell as a number with an optional multiplier, as follows a currency sign. */
bool suffix_read_amount(const cell *trimmed, char decimal_mark, double *value);

static inline bool suffix_is_present(const cell *field)
{
    return field->form == FORM_QUANTITY || field->form == FORM_CODE;
}

/* `field` must be decoded, and satisfy suffix_is_present(). */
suffix_key suffix_get_key(const cell *field, bool *is_plural);
bool suffix_matches_column(const cell *field, const char *suffix, bool has_multipliers);

#endif
