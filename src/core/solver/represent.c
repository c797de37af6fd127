#include "core/solver/represent.h"

#include "core/solver/shortlist.h"

/* Correlations from the Gram matrix carry its rounding errors, which must stay far below l1. */
constexpr double MAX_GRAM_ALPHA = 200;

static bool can_use_gram(const rg_problem *problem, const rg_target *targets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (targets[i].self == RG_NO_ROW ||
            targets[i].direction !=
                rg_get_direction(problem->partitions->dictionary, targets[i].self))
            return false;
    return problem->partitions->dictionary->gram && problem->params->alpha <= MAX_GRAM_ALPHA;
}

rgraph_status rg_represent_targets(const rg_problem *problem, const rg_target *targets,
                                   size_t count, rg_code *codes)
{
    for (size_t i = 0; i < count; i++)
        codes[i] = rg_make_empty_code();
    rg_solver solver;
    rgraph_status status = rg_solver_init(&solver, problem);
    if (!status && can_use_gram(problem, targets, count))
        status = rg_solve_by_gram(&solver, targets, count, codes);
    else if (!status)
        status = rg_solve_by_scans(&solver, targets, count, codes);
    rg_solver_clear(&solver);
    for (size_t i = 0; status && i < count; i++)
        rg_code_clear(&codes[i]);
    return status;
}

rgraph_status rg_represent_by_atoms(const rg_problem *problem, uint32_t row, rg_rows atoms,
                                    rg_code *code)
{
    const rg_dictionary *dictionary = problem->partitions->dictionary;
    [[gnu::cleanup(rg_solver_clear)]] rg_solver solver;
    rgraph_status status = rg_solver_init(&solver, problem);
    [[gnu::cleanup(rg_residual_clear)]] rg_residual r = {};
    if (status || !rg_residual_init(&r, dictionary->stride))
        return RGRAPH_OUT_OF_MEMORY;
    rg_round_outcome outcome = RG_ROUND_IMPROVED;
    for (size_t rounds = 0; !status && outcome == RG_ROUND_IMPROVED;) {
        if ((status =
                 rg_residual_update(&r, &solver, rg_get_direction(dictionary, row), atoms.count)))
            return status;
        rg_measure_atoms(&solver, &r, atoms);
        if (rounds == 0 && !rg_solver_begin(&solver, code))
            return RGRAPH_OK;
        rg_solver_set_tolerance(&solver, RG_DOT_NOISE * r.norm);
        status = rg_solver_run_round(&solver, &rounds, &outcome);
    }
    return status ? status : rg_solver_finish(&solver, r.norm, outcome == RG_ROUND_OPTIMAL, code);
}

size_t rg_estimate_solver_bytes(size_t target_count, size_t rows, size_t cols)
{
    /* Per column: each target's anchor and its copy, a block of atoms, the residual, and each
     * target's sketch, alone and in a panel. */
    size_t floats = 2 * target_count +
                    (target_count < RG_MIN_GEMM_PROBES ? 0 : rg_min(rows, RG_PRECISE_ROWS)) + 6;
    size_t levels = cols <= RG_MAX_PREFILTER_COLS
                        ? target_count + rg_round_up(target_count, RG_MAX_PANEL_WIDTH)
                        : 0;
    size_t vectors = rg_round_up(cols, RG_PADDING) * (floats * sizeof(float) + levels);
    /* A shortlist may hold thousands of ambiguous atoms. */
    size_t lists = target_count * rg_min(rows + 256, 2048) * sizeof(rg_ranked);
    size_t cached_cosines =
        rg_min(target_count * rg_min(rows * rows, RG_COSINE_CACHE_BYTES), RG_COSINE_CACHE_BYTES);
    return vectors + lists + cached_cosines + RG_TYPICAL_SET_BYTES + rows / 8;
}
