#include "core/solver/solver.h"

#include "common/memory.h"
#include "common/span.h"

#include <math.h>
#include <stdlib.h>

constexpr int MIN_ADMITTED = 16;
constexpr int MIN_TIED = 32;

constexpr double RELATIVE_TOLERANCE = 1e-4; /* of l1 */
constexpr float ORTHOGONAL_COSINE = 1e-6F;  /* a float cosine this small is rounding noise */

rgraph_status rg_solver_init(rg_solver *solver, const rg_problem *problem)
{
    *solver = (rg_solver){.problem = problem, .cosine_cache_bytes = RG_COSINE_CACHE_BYTES};
    return rg_working_set_init(&solver->set, problem->partitions->dictionary, problem->memory);
}

static void free_candidates(rg_solver *solver)
{
    free(solver->rows);
    free(solver->correlations);
    free((void *)solver->vectors);
    free(solver->violators);
}

void rg_solver_clear(rg_solver *solver)
{
    rg_working_set_clear(&solver->set);
    free_candidates(solver);
}

rgraph_status rg_solver_reserve(rg_solver *solver, size_t capacity)
{
    solver->count = 0;
    if (capacity <= solver->capacity)
        return RGRAPH_OK;
    free_candidates(solver);
    solver->capacity = rg_max(capacity, 2 * solver->capacity);
    solver->rows = rg_allocate(solver->capacity, sizeof *solver->rows);
    solver->correlations = rg_allocate(solver->capacity, sizeof *solver->correlations);
    solver->vectors = (const float **)rg_allocate(solver->capacity, sizeof *solver->vectors);
    solver->violators = rg_allocate(solver->capacity, sizeof *solver->violators);
    bool allocated = solver->rows && solver->correlations && solver->vectors && solver->violators;
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

bool rg_solver_begin(rg_solver *solver, rg_code *code)
{
    rg_ranked nearest = rg_make_ranked(ORTHOGONAL_COSINE, 0);
    for (size_t i = 0; i < solver->count; i++) {
        rg_ranked candidate = rg_make_ranked(fabsf(solver->correlations[i]), solver->rows[i]);
        nearest = candidate > nearest ? candidate : nearest;
    }
    *code = rg_make_empty_code();
    if (rg_ranked_get_magnitude(nearest) == ORTHOGONAL_COSINE)
        return false;
    code->nearest = rg_ranked_get_item(nearest);
    code->coherence = fminf(rg_ranked_get_magnitude(nearest), 1);
    rg_working_set_restart(&solver->set,
                           rg_compute_penalty(solver->problem->params, code->coherence));
    float duplicate_coherence = solver->problem->duplicate_coherence;
    code->converged = 0;
    solver->none_dropped = false;
    return duplicate_coherence == 0 || code->coherence < duplicate_coherence;
}

void rg_solver_set_tolerance(rg_solver *solver, double noise)
{
    solver->set.tolerance = RELATIVE_TOLERANCE * solver->set.penalty.l1 + noise;
}

/* If a solve drops none of many atoms, they are nearly independent, and most violators will
 * stay. */
size_t rg_solver_get_admission_limit(const rg_solver *solver)
{
    size_t size = solver->set.size;
    bool tied = solver->none_dropped && size >= MIN_TIED;
    size_t increment =
        solver->set.coordinates_failed ? size / 5 : size / 2; /* coherent atoms compete */
    return rg_max(MIN_ADMITTED, tied ? size * size / MIN_TIED : increment);
}

static size_t list_violators(rg_solver *solver)
{
    float threshold = (float)(solver->set.penalty.l1 + solver->set.tolerance);
    size_t count = 0;
    for (size_t i = 0; i < solver->count; i++) {
        float magnitude = fabsf(solver->correlations[i]);
        solver->violators[count] = rg_make_ranked(magnitude, (uint32_t)i);
        count += magnitude > threshold;
    }
    return count;
}

static bool is_support_optimal(const rg_working_set *set)
{
    for (size_t slot = 0; slot < set->size; slot++)
        if (!(rg_working_set_get_violation(set, slot) <= set->tolerance)) /* also for a NaN */
            return false;
    return true;
}

rgraph_status rg_solver_run_round(rg_solver *solver, size_t *rounds, rg_round_outcome *outcome)
{
    rg_working_set *set = &solver->set;
    size_t violators = list_violators(solver);
    if (!violators && is_support_optimal(set)) {
        *outcome = RG_ROUND_OPTIMAL;
        return RGRAPH_OK;
    }
    if (set->size >= RG_MAX_SUPPORT || ++*rounds > RG_MAX_ROUNDS) {
        *outcome = RG_ROUND_LIMIT_REACHED;
        return RGRAPH_OK;
    }

    size_t admitted = rg_min(rg_min(violators, rg_solver_get_admission_limit(solver)),
                             RG_MAX_SUPPORT - set->size);
    if (admitted < violators)
        rg_ranked_select(solver->violators, violators, admitted);
    rgraph_status status = RGRAPH_OK;
    for (size_t i = 0; !status && i < admitted; i++) {
        size_t candidate = rg_ranked_get_item(solver->violators[i]);
        status =
            rg_working_set_add(set, solver->rows[candidate], 0, solver->correlations[candidate]);
    }
    size_t size_before_solve = set->size;
    if (!status)
        status = rg_working_set_solve(set, solver->problem->canceled);
    solver->none_dropped = set->size == size_before_solve && !set->gradients_failed;
    *outcome = RG_ROUND_IMPROVED;
    return status;
}

rgraph_status rg_solver_finish(const rg_solver *solver, double residual, bool converged,
                               rg_code *code)
{
    const rg_working_set *set = &solver->set;
    code->terms = malloc(rg_max(set->size, 1) * sizeof *code->terms);
    if (!code->terms)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t slot = 0; slot < set->size; slot++)
        code->terms[slot] = (rgraph_term){set->rows[slot], (float)set->weights[slot]};
    rg_sort_terms(code->terms, set->size);
    code->size = (uint32_t)set->size;
    code->residual = (float)residual;
    code->objective = (float)rg_compute_objective(code, set->penalty);
    code->converged = converged;
    return RGRAPH_OK;
}
