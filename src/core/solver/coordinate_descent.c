/* Coordinate descent on a working set. A sweep costs size^2 against about size^3 for the active-set
 * method, so it is faster on large supports of nearly orthogonal atoms, which outliers have. On
 * coherent atoms it converges slowly, and aborts once its rate predicts more than `size` sweeps. */
#include "core/solver/working_set.h"

#include <math.h>

constexpr int SWEEPS_PER_CHECK = 6;

/* Minimises over each weight in turn, and accumulates correlation_deltas in floats for speed.
 * Returns the largest change, which approximates the largest violation. */
static double run_sweep(rg_working_set *set)
{
    double largest = 0, l1 = set->penalty.l1, shrink = 1 / (1 + set->penalty.l2);
    double negligible = set->tolerance / 8;
    for (size_t slot = 0; slot < set->size; slot++) {
        double unpenalised =
            set->correlations[slot] + set->correlation_deltas[slot] + set->weights[slot];
        double excess = fabs(unpenalised) - l1;
        double weight = copysign(excess > 0 ? excess : 0, unpenalised) * shrink;
        double change = weight - set->weights[slot];
        if (change == 0 || (fabs(change) <= negligible * shrink && weight * set->weights[slot] > 0))
            continue;
        largest = fabs(change) > largest ? fabs(change) : largest;
        set->weights[slot] = weight;
        set->dictionary->kernels->add_scaled(set->correlation_deltas, (float)-change,
                                             set->gram + slot * set->capacity, set->size);
    }
    return largest / shrink;
}

static bool run_sweeps(rg_working_set *set)
{
    double tolerance = set->tolerance / 4, previous_violation = run_sweep(set);
    for (size_t sweeps_left = set->size; sweeps_left > SWEEPS_PER_CHECK;) {
        double violation = previous_violation;
        for (size_t i = 0; i < SWEEPS_PER_CHECK && violation > tolerance; i++, sweeps_left--)
            violation = run_sweep(set);
        if (violation <= tolerance)
            return true;
        if (violation *
                pow(violation / previous_violation, (double)sweeps_left / SWEEPS_PER_CHECK) >
            tolerance)
            return false;
        previous_violation = violation;
    }
    return false;
}

bool rg_solve_by_coordinate_descent(rg_working_set *set)
{
    memset(set->correlation_deltas, 0, set->size * sizeof *set->correlation_deltas);
    bool converged = run_sweeps(set);
    for (size_t slot = 0; slot < set->size; slot++)
        set->correlations[slot] += set->correlation_deltas[slot];
    return converged;
}
