/* Codes from shared scans of the atoms.
 *
 * A scan lists the atoms nearest to a target's residual, which is then called its anchor, and
 * bounds the cosine of every other atom by a cutoff. The target is solved against that shortlist
 * alone, which rotates its residual r by some angle phi. An atom violates only if it is within the
 * angle theta = acos(l1 / |r|) of r, and so within theta + phi of the anchor. Thus only listed
 * atoms with bounds above min_bound = cos(theta + phi) are measured, and if the cutoff is below
 * min_bound the code is proven optimal with no further scan. */
#include "common/memory.h"
#include "common/span.h"
#include "core/solver/shortlist.h"
#include "core/solver/support.h"

#include <math.h>
#include <stdlib.h>

/* In radians: a shortlist should cover MIN_ROTATION, and need not cover more than MAX_ROTATION. */
constexpr double MIN_ROTATION = 0.001;
constexpr double MAX_ROTATION = 0.06;

/* min_bound assumes a rotation directly towards an atom, which is rare. An approximate search
 * assumes this fraction of the angle. */
constexpr double APPROXIMATE_ROTATION_FRACTION = 0.25;

/* Continuation: a larger alpha is approached in growing steps, as the support changes less and
 * less. */
constexpr double INITIAL_ALPHA = 20;
constexpr double INITIAL_DIVISOR = 2;
constexpr double DIVISOR_GROWTH = 1.5;

/* Of the violation cosine. Looser bounds leave so many atoms ambiguous that a precise scan is
 * cheaper. */
constexpr double MAX_RELATIVE_SLACK = 0.5;

constexpr size_t APPROXIMATE_SHORTLIST_LENGTH = 32;

/* Limits a target's scans in an approximate search. Late ones find little, and have too few targets
 * to fill the panels. */
constexpr int ROUTES_PER_SCAN = 4;

typedef struct pursuit {
    rg_probe probe;
    const float *target;
    float *anchor; /* the probe's direction, from the second scan on */
    rg_code *code;
    bool started, done;
    size_t rounds;
    size_t scan_count;    /* with the final penalty */
    double penalty_scale; /* current penalty / final penalty */
    double scale_divisor; /* the next divisor of penalty_scale */
    rg_support support;
} pursuit;

/* A longer list makes each round slower but saves scans, whose cost grows with the atom count. */
static size_t get_shortlist_length(const rg_problem *problem, size_t support_size, bool precise)
{
    constexpr int MIN_LENGTH = 64;
    constexpr int MAX_LENGTH = 320;
    constexpr int VALUES_PER_ENTRY = 60000;
    constexpr int VALUES_PER_BOUND = 16; /* the overhead of a bound, in columns */
    size_t atoms = rg_get_all_members(problem->partitions).count;
    size_t values = atoms * (problem->partitions->dictionary->cols + VALUES_PER_BOUND);
    size_t per_atom = problem->params->alpha > INITIAL_ALPHA ? 5 : 2;
    size_t length = rg_max(MIN_LENGTH, rg_min(MAX_LENGTH, values / VALUES_PER_ENTRY));
    length *= support_size && !precise ? 2 : 1; /* MAX_ROTATION usually limits a later list */
    return (problem->route_count ? APPROXIMATE_SHORTLIST_LENGTH : length) + per_atom * support_size;
}

/* The cosine with the residual above which an atom violates. */
static double compute_violation_cosine(const rg_working_set *set, const rg_residual *r)
{
    return fmin(1, (set->penalty.l1 + set->tolerance) / r->norm);
}

/* From the chord, since a cosine near 1 would lose a small angle to rounding. */
static double compute_rotation(const rg_solver *solver, const pursuit *p, const rg_residual *r)
{
    double chord = rg_compute_chord(solver->set.dictionary, r->direction, p->probe.direction);
    return 2 * asin(fmin(1, chord / 2)) *
           (solver->problem->route_count ? APPROXIMATE_ROTATION_FRACTION : 1);
}

/* Negative once even the atoms orthogonal to the anchor may violate. */
static double compute_min_bound(const rg_working_set *set, const rg_residual *r, double rotation)
{
    return cos(fmin(M_PI, acos(compute_violation_cosine(set, r)) + rotation));
}

/* Solving directly for a small l1 fills the support with the first shortlists' atoms, which must
 * then be exchanged one by one. Lowering l1 from scan to scan adds few wrong atoms. */
static rg_penalty compute_scaled_penalty(const rg_solver *solver, const pursuit *p)
{
    rg_penalty penalty = rg_compute_penalty(solver->problem->params, p->code->coherence);
    return (rg_penalty){penalty.l1 * p->penalty_scale, penalty.l2 * p->penalty_scale};
}

/* Finds the nearest atom. If the bounds are too loose to prove it, requests a precise scan. */
static void start_pursuit(rg_solver *solver, pursuit *p, const rg_residual *r)
{
    rg_probe *probe = &p->probe;
    if (probe->size > probe->requested_count)
        rg_probe_compact(probe, solver->set.dictionary);
    rg_measure_at_anchor(solver, probe, r, 0);
    rg_probe_trim(probe, probe->requested_count);

    bool requires_solve = rg_solver_begin(solver, p->code);
    if (!probe->precise && probe->cutoff > p->code->coherence) {
        rg_probe_set_precise(probe);
        return;
    }
    probe->tracks_nearest = false;
    p->started = true;
    p->done = !requires_solve;
    if (requires_solve) {
        p->penalty_scale = fmax(1, p->code->coherence / INITIAL_ALPHA / solver->set.penalty.l1);
        p->scale_divisor = INITIAL_DIVISOR;
        solver->set.penalty = compute_scaled_penalty(solver, p);
    }
}

/* Saves the support, and sets the probe's direction to the residual's. */
static rgraph_status suspend_pursuit(rg_solver *solver, pursuit *p, const rg_residual *r)
{
    const rg_working_set *set = &solver->set;
    if (rg_support_save(&p->support, set, &solver->cosine_cache_bytes))
        return RGRAPH_OUT_OF_MEMORY;
    p->probe.direction = memcpy(p->anchor, r->direction, set->dictionary->stride * sizeof(float));
    p->probe.requested_count = get_shortlist_length(solver->problem, set->size, p->probe.precise);
    p->probe.threshold = (float)fmax(0, compute_min_bound(set, r, MIN_ROTATION));
    p->probe.cutoff = (float)fmax(0, compute_min_bound(set, r, MAX_ROTATION));
    return RGRAPH_OK;
}

/* Solves against the shortlist, then finishes the code or suspends it until the next scan. */
static rgraph_status solve_shortlist(rg_solver *solver, pursuit *p, rg_residual *r)
{
    size_t rounds_before = p->rounds;
    rg_round_outcome outcome = RG_ROUND_IMPROVED;
    double min_bound = 0;
    while (outcome == RG_ROUND_IMPROVED) {
        bool at_anchor = p->rounds == rounds_before;
        rg_solver_set_tolerance(solver, RG_DOT_NOISE * r->norm);
        min_bound =
            compute_min_bound(&solver->set, r, at_anchor ? 0 : compute_rotation(solver, p, r));
        if (!at_anchor)
            rg_measure_after_rotation(solver, &p->probe, r,
                                      compute_violation_cosine(&solver->set, r), min_bound);
        else if (solver->count == 0) /* else start_pursuit() has just measured it */
            rg_measure_at_anchor(solver, &p->probe, r, min_bound);
        rgraph_status status = rg_solver_run_round(solver, &p->rounds, &outcome);
        if (!status && outcome == RG_ROUND_IMPROVED)
            status = rg_residual_update(r, solver, p->target, p->probe.size);
        if (status)
            return status;
    }

    if (p->penalty_scale > 1 && outcome == RG_ROUND_OPTIMAL) {
        p->penalty_scale = fmax(1, p->penalty_scale / p->scale_divisor);
        p->scale_divisor *= DIVISOR_GROWTH;
        solver->set.penalty = compute_scaled_penalty(solver, p);
        return suspend_pursuit(solver, p, r);
    }

    /* A precise list holds the largest cosines, so if none of them violates, no other does. */
    bool unchanged = p->rounds == rounds_before;
    p->done = outcome == RG_ROUND_LIMIT_REACHED ||
              ++p->scan_count * ROUTES_PER_SCAN == solver->problem->route_count ||
              p->probe.cutoff <= min_bound || (unchanged && p->probe.precise);
    if (p->done)
        return rg_solver_finish(solver, r->norm, outcome == RG_ROUND_OPTIMAL, p->code);
    bool is_loose =
        p->probe.bound_slack > MAX_RELATIVE_SLACK * compute_violation_cosine(&solver->set, r);
    p->probe.precise |= unchanged || (is_loose && !solver->problem->route_count);
    return suspend_pursuit(solver, p, r);
}

static rgraph_status advance_pursuit(rg_solver *solver, pursuit *p, rg_residual *r)
{
    solver->none_dropped = false;
    rgraph_status status =
        rg_support_restore(&p->support, &solver->set, compute_scaled_penalty(solver, p));
    if (!status)
        status = rg_residual_update(r, solver, p->target, p->probe.size);
    if (!status && !p->started)
        start_pursuit(solver, p, r);
    return !status && p->started && !p->done ? solve_shortlist(solver, p, r) : status;
}

static rgraph_status run_scans(rg_solver *solver, pursuit *pursuits, size_t count, rg_residual *r)
{
    const rg_problem *problem = solver->problem;
    const float *targets[RG_MAX_BATCH_SIZE] = {};
    for (size_t i = 0; i < count; i++)
        targets[i] = pursuits[i].target;
    [[gnu::cleanup(rg_scope_clear)]] rg_scope scope = {};
    rgraph_status status = rg_scope_init(&scope, problem->partitions, problem->canceled, targets,
                                         count, problem->route_count);
    rg_probe *probes[RG_MAX_BATCH_SIZE];
    for (size_t pending_count = count; !status && pending_count;) {
        pending_count = 0;
        for (size_t i = 0; i < count; i++)
            if (!pursuits[i].done)
                probes[pending_count++] = &pursuits[i].probe;
        status = rg_scan_atoms(&scope, probes, pending_count);
        for (size_t i = 0; !status && i < count; i++)
            if (!pursuits[i].done)
                status = advance_pursuit(solver, &pursuits[i], r);
    }
    return status;
}

rgraph_status rg_solve_by_scans(rg_solver *solver, const rg_target *targets, size_t count,
                                rg_code *codes)
{
    size_t length = solver->set.dictionary->stride;
    RG_AUTO_FREE pursuit *pursuits = rg_allocate_zeros(count, sizeof *pursuits);
    /* Aligned blocks of this size, reallocated for each batch, would fragment glibc's heap. */
    RG_AUTO_FREE float *anchors = malloc(count * length * sizeof(float) + 1);
    [[gnu::cleanup(rg_residual_clear)]] rg_residual r = {};
    if (!rg_residual_init(&r, length) || !pursuits || !anchors)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        pursuits[i] = (pursuit){
            .probe = {.direction = targets[i].direction,
                      .self = targets[i].self == RG_NO_ROW
                                  ? RG_NO_POSITION
                                  : solver->set.dictionary->row_to_position[targets[i].self],
                      .requested_count = get_shortlist_length(solver->problem, 0, false),
                      .tracks_nearest = true},
            .target = targets[i].direction,
            .anchor = anchors + i * length,
            .code = &codes[i],
        };
    rgraph_status status = run_scans(solver, pursuits, count, &r);
    for (size_t i = 0; i < count; i++) {
        rg_probe_clear(&pursuits[i].probe);
        free(pursuits[i].support.memory);
    }
    return status;
}
