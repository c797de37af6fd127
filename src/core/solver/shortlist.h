/* Converts a probe's shortlist into the solver's candidates, with few float dot products. */
#ifndef CORE_SOLVER_SHORTLIST_H
#define CORE_SOLVER_SHORTLIST_H

#include "core/solver/solver.h"

constexpr double RG_DOT_NOISE = 3e-7; /* of a float dot product of unit vectors */

typedef struct rg_residual {
    double *values;
    float *direction;
    double norm;
    float *buffer; /* for rg_sketch_query() */
    rg_query *sketch;
} rg_residual;

/* Returns false if out of memory. `residual` must be cleared even then. */
[[nodiscard]] bool rg_residual_init(rg_residual *residual, size_t stride);
void rg_residual_clear(rg_residual *residual);

/* Recomputes the residual of `target` and the support's correlations. Empties the solver's
 * candidates, and reserves capacity for `listed_count` of them. */
rgraph_status rg_residual_update(rg_residual *residual, rg_solver *solver, const float *target,
                                 size_t listed_count);

/* Both measure the listed atoms whose cosines with the residual may exceed `threshold`, or at least
 * the highest of those. The first requires the residual to be the probe's direction. The second is
 * for a residual that has since rotated, and skips atoms whose bounds are at most `min_bound`. */
void rg_measure_at_anchor(rg_solver *solver, rg_probe *probe, const rg_residual *residual,
                          double threshold);
void rg_measure_after_rotation(rg_solver *solver, const rg_probe *probe,
                               const rg_residual *residual, double threshold, double min_bound);

/* Measures those of `atoms` that are not in the working set. */
void rg_measure_atoms(rg_solver *solver, const rg_residual *residual, rg_rows atoms);

#endif
