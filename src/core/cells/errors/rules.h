/* What the detectors learned about each source column: all that they need to check a new row. Of
 * the table's texts it holds only frequent values and words, counts of character trigrams, and one
 * example of each pattern. */
#ifndef CORE_CELLS_ERRORS_RULES_H
#define CORE_CELLS_ERRORS_RULES_H

#include "core/cells/errors/map.h"
#include "core/util/arrays.h"

/* A column has one map. Its keys are rg_make_key(tag, hash). */
typedef enum rg_tag {
    RG_TAG_VALUE,         /* count: rows, if at least 2; value: its text, if it can be suggested */
    RG_TAG_WORD,          /* the same */
    RG_TAG_VALUE_VARIANT, /* a value with at most one deletion. count, value: as of the most
                             frequent such value; total: the rows of all */
    RG_TAG_WORD_VARIANT,  /* the same */
    RG_TAG_WORD_PAIR,     /* two adjacent words, both repeated */
    RG_TAG_SHAPE,         /* a valid shape */
    RG_TAG_REPEATED_KEY,  /* count: distinct rows; value, total: two of them */
    RG_TAG_GROUP, /* by determinant and its value. value: the dependent's mode; count of total */
    RG_TAG_PAIR,  /* by group and another dependent value. count: rows, if at least 2 */
    RG_TAG_CODE,  /* a text in a numeric feature. count: distinct rows, if at least 2 */
    RG_TAG_NGRAM, /* characters of valid tokens. count: as an n-gram; total: as a context */
    RG_TAG_TOKEN_LENGTH, /* count: the valid tokens that have it */
} rg_tag;

/* How a misspelling differs from its source. Valid values differ in each way at its own rate. */
typedef enum rg_edit_class {
    RG_EDIT_NUMBER, /* in a number */
    RG_EDIT_CODE,  /* in a word of at most 2 letters, by a meaningful suffix, or by several edits */
    RG_EDIT_SHORT, /* in a word of 3 or 4 letters; of a word's end or its initial */
    RG_EDIT_LETTER, /* inside a longer word; any transposition of letters; of symbols or case */
    RG_EDIT_CLASS_COUNT,
    RG_EDIT_NONE, /* it is too far from the source */
} rg_edit_class;

/* The noisy channel of a column's values, or of its words. */
typedef struct rg_channel {
    double error_rate;   /* per occurrence, as fitted */
    double exponent;     /* a valid token has at least c occurrences with probability c^-exponent */
    double ngram_weight; /* valid tokens per token that trained the trigram model */
} rg_channel;

typedef struct rg_pattern_rule {
    double odds;               /* that a value without a valid shape is wrong; 0 if unused */
    uint32_t support, example; /* rows with a valid shape, and the text of one */
} rg_pattern_rule;

typedef struct rg_dependency {
    uint64_t determinant;      /* a column */
    double confidence;         /* the probability that a clear violation is an error; 0 if unused */
    double exactness;          /* the probability that it has no valid exceptions */
    double missing_confidence; /* multiplies `confidence` for a missing value */
    double violation_rate, collision_rate; /* the latter is that of two random dependent values */
    double novelty_rate; /* of the rows, those whose dependent value is valid and unique */
    double injectivity;  /* the dependent's values per group, up to 1 */
} rg_dependency;

constexpr int RG_SHAPE_VIEW_COUNT = 4;
constexpr int RG_MAX_DEPENDENCIES = 2;
constexpr int RG_MAX_COMMON_VALUES = 8;

/* Saved byte for byte. */
typedef struct rg_column_rules {
    uint64_t first_slot, slot_count, first_byte, text_size; /* of its map, in rg_cell_rules */
    uint32_t is_checked;
    uint32_t rows;           /* that have a value */
    uint64_t distinct_count; /* of its values, sampled or not */
    double error_rate;       /* of misspelt and malformed values among its rows */
    double typo_rate; /* the same per value or word, whichever is higher, and with no prior */

    rg_channel channels[2];          /* by RG_TAG_VALUE and RG_TAG_WORD */
    uint32_t max_misspelt_counts[2]; /* likewise; a more frequent token has no source */
    uint64_t source_lengths[2];      /* likewise; a mask of the lengths near those of sources */
    uint64_t common_values[RG_MAX_COMMON_VALUES]; /* their keys, the most frequent first */
    uint64_t required_chars;                      /* a mask of those that most values contain */
    rg_pattern_rule patterns[RG_SHAPE_VIEW_COUNT];
    double constant_confidence; /* the probability that every cell should be common_values[0] */
    double max_placeholders;    /* a more frequent placeholder is probably valid */
    double key_confidence;      /* the probability that the column's values should be unique */
    rg_dependency dependencies[RG_MAX_DEPENDENCIES]; /* in which it is the dependent */
} rg_column_rules;

typedef struct rg_cell_rules {
    struct {
        uint64_t column_count, slot_count, text_size;
    } shape;
    rg_column_rules *columns;
    rg_slot *slots;
    char *texts;
} rg_cell_rules;

/* Returns a read-only view. */
rg_map rg_get_column_map(const rg_cell_rules *rules, size_t column);

void rg_cell_rules_list_arrays(rg_cell_rules *rules, rg_arrays *list);
bool rg_cell_rules_is_valid(const rg_cell_rules *rules);

#endif
