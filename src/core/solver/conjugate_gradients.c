/* Conjugate gradients on a working set. They are fastest on large supports whose Gram matrix has
 * few distinct eigenvalues: equidistant atoms, or far more atoms than columns. There coordinate
 * descent converges slowly, and a Cholesky factor costs size^3.
 *
 * The method estimates each atom's sign, solves for those signs as the active-set method does, and
 * then corrects all wrong signs at once. That need not terminate, so it leaves the set unchanged
 * until it succeeds, and limits the number of matrix-vector products. */
#include "core/solver/working_set.h"

#include "core/util/vector.h"

#include <math.h>

constexpr int ATOMS_PER_PRODUCT = 6; /* with more products, a Cholesky factor is faster */
constexpr int MAX_PRODUCTS = 96;

typedef struct cg_state {
    rg_working_set *set;
    size_t size, products_left;
    double *weight_deltas;
    float *correlation_deltas; /* caused by weight_deltas */
    float *residuals, *direction, *product, *signs;
} cg_state;

/* product = G direction */
static void multiply_gram(cg_state *t)
{
    const rg_working_set *set = t->set;
    size_t length = rg_round_up(t->size, RG_PADDING);
    set->dictionary->kernels->compute_dots(t->direction, set->vectors, t->size, length, t->product);
    t->products_left--;
}

static void take_step(const cg_state *t, float step_length)
{
    for (size_t i = 0; i < t->size; i++) {
        t->weight_deltas[i] += step_length * t->direction[i];
        t->correlation_deltas[i] -= step_length * t->product[i];
    }
}

/* Computes the optimality residual of each atom whose sign is not 0. Returns the largest
 * magnitude. */
static double compute_residuals(const cg_state *t)
{
    const rg_working_set *set = t->set;
    double largest = 0;
    for (size_t i = 0; i < t->size; i++) {
        double residual = set->correlations[i] + t->correlation_deltas[i] -
                          set->penalty.l1 * t->signs[i] -
                          set->penalty.l2 * (set->weights[i] + t->weight_deltas[i]);
        t->residuals[i] = (float)residual * fabsf(t->signs[i]);
        largest = fabsf(t->residuals[i]) > largest ? fabsf(t->residuals[i]) : largest;
    }
    return largest;
}

static bool solve_for_signs(cg_state *t)
{
    for (float previous_squared = INFINITY; compute_residuals(t) > t->set->tolerance / 4;) {
        if (t->products_left == 0)
            return false;
        float squared = rg_compute_dot(t->residuals, t->residuals, t->size);
        for (size_t i = 0; i < t->size; i++)
            t->direction[i] = t->residuals[i] + squared / previous_squared * t->direction[i];
        multiply_gram(t);
        float curvature =
            rg_compute_dot(t->direction, t->product, t->size) +
            (float)t->set->penalty.l2 * rg_compute_dot(t->direction, t->direction, t->size);
        if (!(curvature > 0))
            return false;
        take_step(t, squared / curvature);
        previous_squared = squared;
    }
    return true;
}

/* Clears the sign of each atom whose weight has the opposite sign, and sets `direction` to the step
 * that zeroes those weights. Assigns a sign to each violator. Returns the number of changes. */
static size_t update_signs(const cg_state *t, size_t *dropped_count)
{
    const rg_working_set *set = t->set;
    size_t changed_count = 0;
    for (size_t i = 0; i < t->size; i++) {
        double weight = set->weights[i] + t->weight_deltas[i],
               correlation = set->correlations[i] + t->correlation_deltas[i];
        bool sign_flipped = weight * t->signs[i] < 0;
        bool violates =
            t->signs[i] == 0 && fabs(correlation) > set->penalty.l1 + set->tolerance / 2;
        t->direction[i] = sign_flipped ? (float)-weight : 0;
        t->signs[i] = sign_flipped ? 0 : violates ? (float)copysign(1, correlation) : t->signs[i];
        *dropped_count += sign_flipped;
        changed_count += sign_flipped || violates;
    }
    return changed_count;
}

static bool iterate_signs(cg_state *t)
{
    for (bool solved = false;; solved = true) {
        size_t dropped_count = 0;
        if (update_signs(t, &dropped_count) == 0 && solved)
            return true;
        if (t->products_left == 0)
            return false;
        if (dropped_count) {
            multiply_gram(t);
            take_step(t, 1);
        }
        if (!solve_for_signs(t))
            return false;
    }
}

bool rg_solve_by_conjugate_gradients(rg_working_set *set)
{
    size_t size = set->size, length = rg_round_up(size, RG_PADDING);
    float **scratch = set->scratch;
    cg_state t = {set,
                  size,
                  rg_min(size / ATOMS_PER_PRODUCT, MAX_PRODUCTS),
                  set->weight_deltas,
                  set->correlation_deltas,
                  scratch[0],
                  scratch[1],
                  scratch[2],
                  scratch[3]};
    memset(t.direction, 0, length * sizeof(float));
    for (size_t i = 0; i < size; i++) {
        set->vectors[i] = set->gram + i * set->capacity;
        t.weight_deltas[i] = t.correlation_deltas[i] = 0;
        t.signs[i] = (float)((set->weights[i] > 0) - (set->weights[i] < 0));
    }
    if (!iterate_signs(&t))
        return false;
    for (size_t i = 0; i < size; i++) {
        set->weights[i] = t.signs[i] != 0 ? set->weights[i] + t.weight_deltas[i] : 0;
        set->correlations[i] += t.correlation_deltas[i];
    }
    return true;
}
