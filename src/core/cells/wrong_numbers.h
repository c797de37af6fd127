/* The wrong cells of one row, fitted or new, and what each should have been.
 *
 * One wrong cell inflates the error of every cell that is predicted from it. So each suspect is
 * replaced by its prediction in turn, and the one whose correction leaves the most probable row is
 * wrong. It is then masked, and the search repeats until the rest of the row is probable. */
#ifndef CORE_CELLS_WRONG_NUMBERS_H
#define CORE_CELLS_WRONG_NUMBERS_H

#include "core/cells/cells.h"

#include <rgraph/cells.h>

constexpr int RG_MAX_WRONG_NUMBERS = 8;

/* Columns are those of the matrix, and values are in their units. */
typedef struct rg_wrong_number {
    uint32_t column;
    rgraph_cell_kind kind;     /* INVALID (infinite), RANGE, RELATION or MISSING */
    double probability;        /* that this cell or one of its alternatives is wrong */
    double expected;           /* has the column's precision and lies in its range */
    bool is_determined;        /* the row gives `expected` exactly */
    bool has_zero_factor;      /* a predictor is 0, and has no logarithm */
    bool is_plausible;         /* its row or its column's tail suggests that it is valid */
    double departure, typical; /* as in rgraph_deviation */
    uint32_t alternative_count, alternatives[RGRAPH_PREDICTORS_MOST];
    uint32_t predictor_count, predictors[RGRAPH_PREDICTORS_MOST];
    uint32_t feature, source; /* private: as in rg_correction */
} rg_wrong_number;

/* Lists the wrong numbers and dates among a row's `cells`, and the missing ones that it determines.
 * Returns their number. `sample_index` is from rg_find_sample_index(). Allocates nothing. */
size_t rg_find_wrong_numbers(rg_cell_evaluator *evaluator, const double *cells, size_t sample_index,
                             bool is_new, rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS]);

/* Whether a regression usually gives `feature` exactly, so that it can fill a missing cell. */
bool rg_has_exact_relation(const rg_cell_model *model, size_t feature);

typedef struct rg_diagnosis {
    size_t count;
    rg_wrong_number cells[RG_MAX_WRONG_NUMBERS]; /* the clearest first; categories too */
    bool is_whole_row;                           /* most of the row's cells are wrong */
} rg_diagnosis;

/* Finds the wrong cells of any type, and leaves them masked in evaluator->edited_cells. */
void rg_diagnose_row(rg_cell_evaluator *evaluator, const double *cells, size_t sample_index,
                     bool is_new, rg_diagnosis *diagnosis);

/* After rg_diagnose_row(): describes up to `max_count` of the other cells, the least probable
 * first. Sets only column, expected, departure, typical and the predictors. Returns their number.
 */
size_t rg_describe_other_cells(rg_cell_evaluator *evaluator, size_t max_count,
                               rg_wrong_number *descriptions);

#endif
