/* The part common to the Gram and scan solvers. Each repeats one round: measure the residual's
 * correlations with some candidate atoms, admit the worst violators to the working set, and solve
 * the set again. */
#ifndef CORE_SOLVER_SOLVER_H
#define CORE_SOLVER_SOLVER_H

#include "core/solver/working_set.h"

constexpr int RG_COSINE_CACHE_BYTES = 4 << 20;

typedef struct rg_solver {
    const rg_problem *problem;
    rg_working_set set;
    size_t cosine_cache_bytes; /* still available for the cosines of suspended supports */

    bool none_dropped;      /* the last solve kept every atom of the working set */
    size_t count, capacity; /* of the candidates, none of which is in the working set */
    uint32_t *rows;
    float *correlations;
    const float **vectors;
    rg_ranked *violators;
} rg_solver;

rgraph_status rg_solver_init(rg_solver *solver, const rg_problem *problem);
void rg_solver_clear(rg_solver *solver);

/* Empties the candidates, and reserves `capacity` of them. */
rgraph_status rg_solver_reserve(rg_solver *solver, size_t capacity);

/* Starts `code` from the candidates' correlations with the target itself. Returns false if there is
 * nothing to solve, in which case `code` is complete. */
[[nodiscard]] bool rg_solver_begin(rg_solver *solver, rg_code *code);

/* `noise` is the rounding error of the correlations. */
void rg_solver_set_tolerance(rg_solver *solver, double noise);

/* Returns the maximum number of violators that the next round admits. */
size_t rg_solver_get_admission_limit(const rg_solver *solver);

typedef enum rg_round_outcome {
    RG_ROUND_IMPROVED,
    RG_ROUND_OPTIMAL,
    RG_ROUND_LIMIT_REACHED
} rg_round_outcome;

/* The working set's correlations must be current too. `rounds` counts the target's rounds. */
rgraph_status rg_solver_run_round(rg_solver *solver, size_t *rounds, rg_round_outcome *outcome);

/* Completes the code from the working set. */
rgraph_status rg_solver_finish(const rg_solver *solver, double residual, bool converged,
                               rg_code *code);

/* The two solvers. The first requires dictionary->gram, and targets that are dictionary rows. */
rgraph_status rg_solve_by_gram(rg_solver *solver, const rg_target *targets, size_t count,
                               rg_code *codes);
rgraph_status rg_solve_by_scans(rg_solver *solver, const rg_target *targets, size_t count,
                                rg_code *codes);

#endif
