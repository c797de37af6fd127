/* Kernel ridge regression of the labels on the items' directions and lengths. It models whole
 * classes, where the graph uses only a few neighbours. Call the functions in declaration order. */
#ifndef CORE_LABELS_RIDGE_H
#define CORE_LABELS_RIDGE_H

#include "core/labels/items.h"
#include "core/labels/kernel_basis.h"

/* What remains of the regression once it is solved. */
typedef struct rg_ridge_model {
    rg_kernel_basis landmarks;
    uint64_t class_count;
    int32_t *labels;     /* the classes that have a fitted item, in ascending order */
    float *coefficients; /* class_count x landmarks */
} rg_ridge_model;

typedef struct rg_ridge {
    const rg_items *items;
    const rg_index *index;
    const double *log_length; /* by row */
    rg_ridge_model *model;    /* the caller frees its arrays */
    size_t fitted_count;
    uint32_t *order;  /* all items: first the fitted ones, which begin with the landmarks */
    uint32_t *rows;   /* a row of each, in that order */
    float *kernels;   /* fitted x landmarks */
    double *products; /* K'K of each tile */
    float *whitening; /* landmarks x landmarks, lower triangular */
} rg_ridge;

size_t rg_estimate_ridge_bytes(size_t rows, size_t dims);

rgraph_status rg_ridge_init(rg_ridge *ridge, const rg_items *items, const rg_index *index,
                            const double *log_length, rg_ridge_model *model);

size_t rg_ridge_count_fit_tiles(const rg_ridge *ridge);
rgraph_status rg_ridge_fit(const rg_ridge *ridge, size_t tile);

rgraph_status rg_ridge_solve(rg_ridge *ridge);

/* Sets each candidate's `ridge`, and makes the regression's best class a candidate. */
size_t rg_ridge_count_predict_tiles(const rg_ridge *ridge);
rgraph_status rg_ridge_predict(const rg_ridge *ridge, size_t tile);

void rg_ridge_clear(rg_ridge *ridge);

/* As rg_ridge_predict(), for a new row with a unit `direction`. */
void rg_ridge_predict_row(const rg_ridge_model *model, const float *direction, double log_length,
                          rg_candidates *candidates);

#endif
