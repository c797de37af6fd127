/* Finds the codes of targets; see code.h. */
#ifndef CORE_SOLVER_REPRESENT_H
#define CORE_SOLVER_REPRESENT_H

#include "core/search/scan.h"
#include "core/solver/code.h"
#include "core/util/budget.h"

constexpr int RG_MAX_BATCH_SIZE = RG_MAX_PROBES;

/* A target that exceeds the support or round limit is reported as not converged. */
constexpr int RG_MAX_SUPPORT = 2048;
constexpr int RG_MAX_ROUNDS = 400;

typedef struct rg_problem {
    const rg_partitions *partitions; /* their members are the atoms */
    const rgraph_params *params;
    const atomic_bool *canceled; /* may be nullptr */
    size_t route_count;          /* the partitions that each scan of a target visits; 0 for all */
    float duplicate_coherence;   /* if above 0, targets at least this coherent are not solved */
    rg_budget *memory;           /* counts large working sets; may be nullptr */
} rg_problem;

/* Solves at most RG_MAX_BATCH_SIZE targets, which share their passes over the atoms. In an exact
 * search a code does not depend on the other targets, beyond rounding. On failure no code has
 * terms. */
rgraph_status rg_represent_targets(const rg_problem *problem, const rg_target *targets,
                                   size_t count, rg_code *codes);

/* Solves the dictionary's `row` with only the distinct `atoms`, and no search. */
rgraph_status rg_represent_by_atoms(const rg_problem *problem, uint32_t row, rg_rows atoms,
                                    rg_code *code);

/* The peak memory of one call, excluding what it reserves in the budget. */
size_t rg_estimate_solver_bytes(size_t target_count, size_t rows, size_t cols);

#endif
