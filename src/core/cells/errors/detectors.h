/* The table of detectors of wrong cells. To add one, write its file and an entry in detectors.c.
 *
 * They share one model, the noisy channel: a cell holds its true value or, at rates fitted to its
 * column, a corruption of it. Each detector models one kind of corruption, and gives the odds of
 * that against a valid value. The odds of a cell's detectors add up. The rest of the row is the
 * prior of the true value, so it scales the odds of each suggestion: see
 * rg_compute_context_ratio(). */
#ifndef CORE_CELLS_ERRORS_DETECTORS_H
#define CORE_CELLS_ERRORS_DETECTORS_H

#include "common/span.h"
#include "core/cells/cells.h"
#include "core/cells/errors/list.h"
#include "core/cells/errors/rules.h"
#include "core/prepare/preparation.h"
#include "core/util/text.h"

#include <math.h>
#include <rgraph/source.h>
#include <stdatomic.h>
#include <string.h>

/* Fitting ------------------------------------------------------------------------------------- */

constexpr size_t RG_MAX_RARE_VALUES = 1 << 15; /* sampled from a column */

typedef struct rg_column_fit rg_column_fit;

typedef struct rg_table_fit {
    const rgraph_table *table;
    const rg_parameters *parameters;
    rg_column_fit *columns;
    uint64_t *row_keys; /* for sampling: random, distinct, and independent of the rows' order */
    bool *is_duplicate; /* by row: an earlier row has the same cells */
    atomic_bool *is_suspect; /* by row: the rules may report a cell. Other rows skip them */
} rg_table_fit;

struct rg_column_fit {
    const rg_table_fit *parent;
    size_t index;
    rg_column_rules *rules;
    rg_map map;

    /* By entry, unless the column is a numeric feature. */
    uint64_t *hashes;
    float *value_odds; /* from check_value, or 0 if negligible; nullptr if all are */

    /* During fit_values. All are empty for a numeric feature with fractions. */
    uint64_t *keys;   /* by row: its key in `values`, or 0 if it is left out or has no number */
    rg_map values;    /* count: rows; total: distinct rows, or 0 if it is missing; value: a row. Has
                       * each repeated value, and a sample by rg_is_sampled() of the others */
    bool is_code;     /* its values have a fixed length and contain digits */
    uint32_t *sample; /* rows to prefilter it as a determinant, in whole groups; or nullptr */
    size_t sample_count;
    double coverage; /* the fraction of its rows that repeat a value */
};

static inline bool rg_is_left_out(const rgraph_table *table, size_t row)
{
    return table->left_out_rows && table->left_out_rows[row];
}

/* Whether the column is a feature whose cells are compared by their value in the matrix. */
static inline bool rg_is_numeric_feature(const rgraph_source_column *source)
{
    return source->feature != RGRAPH_NONE &&
           (source->type == RGRAPH_SOURCE_NUMBER || source->type == RGRAPH_SOURCE_DATE);
}

static inline uint64_t rg_number_to_identity(double number)
{
    uint64_t bits;
    memcpy(&bits, &(double){number + 0.0}, sizeof bits);
    return isnan(number) ? 0 : ~bits;
}

static inline double rg_identity_to_number(uint64_t identity)
{
    double number;
    memcpy(&number, &(uint64_t){~identity}, sizeof number);
    return number;
}

/* A cell's identity is a hash of its text or the complemented bits of its number, and 0 if it is
 * missing. It is the same in any table. `hashes` is an optional cache, by entry. */
static inline uint64_t rg_get_identity(const rgraph_table *table, size_t column, size_t row,
                                       const uint64_t *hashes)
{
    const rgraph_source_column *source = &table->source_columns[column];
    if (rg_is_numeric_feature(source))
        return rg_number_to_identity(rg_read_matrix_cell(&table->matrix, row, source->feature));
    uint32_t code = rgraph_source_get_code(table, column, row);
    if (source->kinds[code] != RGRAPH_ENTRY_TEXT)
        return 0;
    return hashes ? hashes[code] : rg_hash_text(rgraph_source_get_entry(source, code));
}

/* The identity of a cell that is being fitted; 0 in a row that is left out. */
static inline uint64_t rg_get_fitted_identity(const rg_column_fit *fit, size_t row)
{
    const rgraph_table *table = fit->parent->table;
    return rg_is_left_out(table, row) ? 0 : rg_get_identity(table, fit->index, row, fit->hashes);
}

/* Returns the entry of a cell, for a column that is not a numeric feature. */
const char *rg_get_cell_text(const rg_column_fit *fit, size_t row);

/* Stores the text of the value in `row`, so that it can be suggested. Returns its offset. */
uint32_t rg_store_value_text(rg_column_fit *fit, size_t row);

/* During fit_values: the fraction of the distinct values whose successor is a value too. */
double rg_estimate_successor_fraction(rg_column_fit *fit);

/* Checking ------------------------------------------------------------------------------------ */

typedef struct rg_finding {
    double odds;
    rgraph_cell_error error;
    uint64_t identity;      /* of the suggestion, or 0 */
    const char *suggestion; /* or nullptr */
    double suggestion_risk; /* the probability that the suggestion is wrong too, if the cell is */
    const char *example;
    uint64_t word_key; /* of a misspelt word, or 0 */
    double priority;   /* of a violation: scales its odds against those of a conflicting one */
} rg_finding;

/* A cell's value, without its row. */
typedef struct rg_value {
    const rg_parameters *parameters;
    const rg_column_rules *rules;
    const rg_map *map;
    rg_chars text;
    uint64_t hash;
    bool is_missing;
    bool is_new;  /* it is not among the map's counts */
    char *buffer; /* RG_TEXT_BUFFER_SIZE bytes for the suggestion; nullptr if none is needed */
} rg_value;

/* Returns the entry `code` of a column that is being fitted. */
rg_value rg_get_value(const rg_column_fit *fit, uint32_t code, rg_char_buffer buffer);

typedef struct rg_checked_cell {
    int32_t source; /* its column in the checked table, or RGRAPH_NONE if that lacks it */
    rg_map map;
    uint64_t identity;
    rg_finding finding; /* of all detectors so far */
    rg_finding violations[RG_MAX_DEPENDENCIES];
    char *buffers; /* for rg_check_value(); nullptr if that is skipped */
} rg_checked_cell;

typedef struct rg_checked_row {
    size_t index, sample_index; /* in the table, and as from rg_find_sample_index() */
    float *cell_evidence;       /* its weighted z-score of RGRAPH_EVIDENCE_CELL */
} rg_checked_row;

typedef struct rg_row_check {
    /* Input. */
    const rg_parameters *parameters;
    const rg_cell_rules *rules;
    const rgraph_table *table;
    const rg_table_fit *fit;  /* nullptr for new rows */
    bool has_fitted_columns;  /* otherwise the source columns are matched by `reference` */
    rg_cell_model cell_model; /* zeros if the result has none */
    const struct rg_dismissed_reports *dismissed; /* to omit; or nullptr */

    rg_checked_row row;
    bool has_suspect_number;
    rg_checked_cell *cells;   /* by column of the fitted table */
    int32_t *feature_columns; /* by column of the matrix: its index in `cells`, or RGRAPH_NONE */
    double *numbers;          /* likewise: the row */
    rg_cell_evaluator evaluator;
} rg_row_check;

typedef struct rg_detector {
    /* Fits a column alone, in the table's order. May allocate only through maps. */
    rgraph_status (*fit_values)(rg_column_fit *fit);
    rgraph_status (*fit_relations)(rg_column_fit *fit); /* once all columns have been fitted */

    rg_finding (*check_value)(const rg_value *value); /* one of these two is set */
    void (*check_row)(rg_row_check *check);           /* calls rg_add_finding() */
} rg_detector;

extern const rg_detector rg_spelling_detector, rg_pattern_detector, rg_placeholder_detector,
    rg_dependency_detector, rg_key_detector, rg_number_detector;
extern const rg_detector *const rg_detectors[]; /* terminated by nullptr */

/* Reads the row into check->numbers, and returns whether rg_number_detector may report a cell. */
bool rg_has_suspect_number(rg_row_check *check);

/* Adds the odds of `finding` to those of `total`, and keeps the better explanation. */
void rg_add_finding(rg_finding *total, rg_finding finding);

/* Runs every check_value, and returns their sum. value->buffer must be twice as large. */
rg_finding rg_check_value(rg_value value);

/* The likelihood ratio of the row's other cells, if `column` held `identity` instead. */
double rg_compute_context_ratio(const rg_row_check *check, size_t column, uint64_t identity);

/* The number of rows with the key `tag` and `hash`, including the checked one. */
static inline double rg_count_occurrences(const rg_value *value, rg_tag tag, uint64_t hash)
{
    return rg_max(rg_map_get(value->map, rg_make_key(tag, hash)).count + value->is_new, 1);
}

/* Falls from 1 to 0 as x passes `midpoint`. */
static inline double rg_step_down(double x, double midpoint)
{
    double square = x * x / (midpoint * midpoint);
    return 1 / (1 + square * square);
}

/* Near 1 if too few typing errors show that the column is prone to them, and else near 0. */
static inline double rg_estimate_typo_free_probability(const rg_parameters *p,
                                                       const rg_column_rules *rules)
{
    return rg_step_down(rules->typo_rate, p->rare_error_rate);
}

static inline double rg_probability_to_odds(double probability)
{
    return probability / (1 - probability);
}

#endif
