/* Codes from a stored Gram matrix G, one target at a time. The correlations of row j's residual
 * with every atom are G[j] - sum c_i G[i], so no round depends on the number of columns. */
#include "core/solver/solver.h"

#include "common/memory.h"

#include <math.h>

constexpr double COSINE_NOISE = 1e-7;

static void list_candidates(rg_solver *solver, uint32_t self, const double *correlations,
                            double threshold)
{
    rg_rows atoms = rg_get_all_members(solver->problem->partitions);
    solver->count = 0;
    for (size_t i = 0; i < atoms.count; i++) {
        uint32_t row = atoms.rows[i];
        if (fabs(correlations[row]) > threshold && row != self &&
            !rg_working_set_contains(&solver->set, row)) {
            solver->rows[solver->count] = row;
            solver->correlations[solver->count++] = (float)correlations[row];
        }
    }
}

static void compute_correlations(rg_working_set *set, uint32_t self, double *correlations)
{
    const rg_dictionary *dictionary = set->dictionary;
    const float *cosines = rg_get_gram_row(dictionary, self);
    for (size_t row = 0; row < dictionary->rows; row++)
        correlations[row] = cosines[row];
    for (size_t slot = 0; slot < set->size; slot++)
        set->vectors[slot] = rg_get_gram_row(dictionary, set->rows[slot]);
    dictionary->kernels->subtract(correlations, set->vectors, set->weights, set->size,
                                  dictionary->rows);
    for (size_t slot = 0; slot < set->size; slot++)
        set->correlations[slot] = correlations[set->rows[slot]];
}

/* r . r = x . r - sum c_i (a_i . r) */
static double compute_residual_norm(const rg_working_set *set, uint32_t self,
                                    const double *correlations)
{
    double squared = correlations[self];
    for (size_t slot = 0; slot < set->size; slot++)
        squared -= set->weights[slot] * set->correlations[slot];
    return sqrt(fmax(squared, 0));
}

static rgraph_status solve_target(rg_solver *solver, uint32_t self, double *correlations,
                                  rg_code *code)
{
    rg_working_set *set = &solver->set;
    rg_working_set_restart(set, (rg_penalty){});
    compute_correlations(set, self, correlations);
    list_candidates(solver, self, correlations, 0);
    if (!rg_solver_begin(solver, code))
        return RGRAPH_OK;
    rg_solver_set_tolerance(solver, COSINE_NOISE);

    for (size_t rounds = 0;;) {
        rg_round_outcome outcome = RG_ROUND_LIMIT_REACHED;
        rgraph_status status = rg_solver_run_round(solver, &rounds, &outcome);
        if (status)
            return status;
        if (outcome != RG_ROUND_IMPROVED)
            return rg_solver_finish(solver, compute_residual_norm(set, self, correlations),
                                    outcome == RG_ROUND_OPTIMAL, code);
        compute_correlations(set, self, correlations);
        list_candidates(solver, self, correlations, set->penalty.l1);
    }
}

rgraph_status rg_solve_by_gram(rg_solver *solver, const rg_target *targets, size_t count,
                               rg_code *codes)
{
    RG_AUTO_FREE double *correlations = rg_allocate(solver->set.dictionary->rows, sizeof(double));
    if (!correlations)
        return RGRAPH_OUT_OF_MEMORY;
    rgraph_status status =
        rg_solver_reserve(solver, rg_get_all_members(solver->problem->partitions).count);
    for (size_t i = 0; !status && i < count; i++)
        status = solve_target(solver, targets[i].self, correlations, &codes[i]);
    return status;
}
