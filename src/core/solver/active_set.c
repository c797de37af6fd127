/* The active-set method on a working set: exact after finitely many steps, however coherent the
 * atoms are.
 *
 * With the active atoms' signs s fixed, the objective is quadratic, and the step d to its minimum
 * solves (G + l2 I) d = correlations - l1 s - l2 c. The method moves along d, deactivates any atom
 * whose weight reaches zero, and at the minimum activates the worst violator. Until it returns,
 * set->correlations are those of the initial weights, and weight_deltas holds the change. */
#include "core/solver/working_set.h"

#include <math.h>

/* Each activation decreases the objective, so only rounding can make the method cycle. */
constexpr int MAX_ACTIVATIONS_PER_ATOM = 8;

/* Rounding makes the Gram matrix of dependent atoms indefinite, by about this times sqrt(size). A
 * ridge of that size restores definiteness. It only shortens the step: the right side is unchanged,
 * and so is the optimum. */
constexpr double ROUNDING_RIDGE = 3e-7;

static double compute_right_side(const rg_working_set *set, size_t slot, double correlation)
{
    return correlation - set->penalty.l1 * set->signs[slot] - set->penalty.l2 * set->weights[slot];
}

static void activate_atom(rg_working_set *set, size_t slot, double sign, double correlation)
{
    size_t last = set->system.size;
    const float *cosines = set->gram + slot * set->capacity;
    set->active[last] = (uint32_t)slot;
    set->signs[slot] = sign > 0 ? 1 : -1;
    for (size_t i = 0; i <= last; i++)
        set->step[i] = cosines[set->active[i]];
    set->step[last] += fmax(set->penalty.l2, ROUNDING_RIDGE * sqrt((double)set->size));
    rg_cholesky_append(&set->system, set->step, compute_right_side(set, slot, correlation));
}

static void deactivate_atom(rg_working_set *set, size_t index)
{
    size_t slot = set->active[index];
    set->weight_deltas[slot] -= set->weights[slot];
    set->weights[slot] = 0;
    set->signs[slot] = 0;
    rg_cholesky_remove(&set->system, index);
    memmove(set->active + index, set->active + index + 1,
            (set->system.size - index) * sizeof *set->active);
}

/* Takes the longest step that flips no sign. Returns true if that is the full step. */
static bool take_step(rg_working_set *set)
{
    size_t size = set->system.size, blocking_index = size;
    double length = 1;
    rg_cholesky_solve(&set->system, set->step);
    for (size_t i = 0; i < size; i++) {
        size_t slot = set->active[i];
        if (set->signs[slot] * (set->weights[slot] + length * set->step[i]) <= 0) {
            length = set->step[i] != 0 ? fmax(0, -set->weights[slot] / set->step[i]) : 0;
            blocking_index = i;
        }
    }
    for (size_t i = 0; i < size; i++) {
        set->weights[set->active[i]] += length * set->step[i];
        set->weight_deltas[set->active[i]] += length * set->step[i];
        set->system.half_solved[i] *= 1 - length;
    }
    if (blocking_index < size)
        deactivate_atom(set, blocking_index);
    return blocking_index == size;
}

static void update_correlations(rg_working_set *set)
{
    size_t count = 0;
    for (size_t slot = 0; slot < set->size; slot++) {
        set->vectors[count] = set->gram + slot * set->capacity;
        set->step[count] = set->weight_deltas[slot];
        count += set->weight_deltas[slot] != 0;
    }
    set->dictionary->kernels->subtract(set->correlations, set->vectors, set->step, count,
                                       set->size);
}

/* Activates the inactive atom with the largest violation. Returns false if none violates. */
static bool activate_worst(rg_working_set *set)
{
    float *weight_deltas = set->scratch[0], *correlation_deltas = set->correlation_deltas;
    uint32_t *inactive = set->inactive;
    size_t count = 0, worst = 0;
    for (uint32_t slot = 0; slot < set->size; slot++) {
        weight_deltas[slot] = (float)set->weight_deltas[slot];
        inactive[count] = slot;
        count += !set->signs[slot];
    }
    for (size_t i = 0; i < count; i++)
        set->vectors[i] = set->gram + inactive[i] * set->capacity;
    set->dictionary->kernels->compute_dots(weight_deltas, set->vectors, count,
                                           rg_round_up(set->size, RG_PADDING), correlation_deltas);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double magnitude = fabs(set->correlations[inactive[i]] - correlation_deltas[i]);
        worst = magnitude > largest ? i : worst;
        largest = magnitude > largest ? magnitude : largest;
    }
    if (largest <= set->penalty.l1 + set->tolerance / 2)
        return false;
    double correlation = set->correlations[inactive[worst]] - correlation_deltas[worst];
    activate_atom(set, inactive[worst], correlation, correlation);
    return true;
}

rgraph_status rg_solve_by_active_set(rg_working_set *set, const atomic_bool *canceled)
{
    memset(set->weight_deltas, 0, set->size * sizeof *set->weight_deltas);
    memset(set->scratch[0], 0, rg_round_up(set->size, RG_PADDING) * sizeof(float));
    for (size_t i = 0; i < set->system.size; i++)
        set->step[i] = compute_right_side(set, set->active[i], set->correlations[set->active[i]]);
    rg_cholesky_set_right_side(&set->system, set->step);
    for (size_t slot = 0; slot < set->size && !rg_check_canceled(canceled); slot++)
        if (set->weights[slot] != 0 && !set->signs[slot])
            activate_atom(set, slot, set->weights[slot], set->correlations[slot]);

    for (size_t activations = 0; !rg_check_canceled(canceled); activations++) {
        while (!take_step(set))
            continue;
        if (activations == MAX_ACTIVATIONS_PER_ATOM * set->size || !activate_worst(set)) {
            update_correlations(set);
            return RGRAPH_OK;
        }
    }
    return RGRAPH_CANCELED;
}
