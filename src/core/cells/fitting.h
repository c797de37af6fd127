/* The stages that fit the cell model to a table's sample. They do nothing for vectors. */
#ifndef CORE_CELLS_FITTING_H
#define CORE_CELLS_FITTING_H

#include "core/cells/cells.h"
#include "core/prepare/preparation.h"

typedef struct rg_cell_fit {
    const rg_preparation *preparation; /* input */
    rg_cells *cells;                   /* output */

    /* Private: the sampled rows' values, and their cells. */
    size_t count;
    double *values;
    rg_cell *sample_cells;
} rg_cell_fit;

extern const rg_stage rg_cell_stages[];

void rg_cell_fit_clear(rg_cell_fit *fit);

/* Peak memory, including the model. */
size_t rg_estimate_cell_fit_bytes(size_t rows, size_t cols);

#endif
