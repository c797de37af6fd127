/* Column i of R has i + 1 entries, and zeros after them to the end of its band. */
#include "core/util/cholesky.h"

#include "common/span.h"

#include <math.h>
#include <string.h>

/* Keeps the factor real if rounding has made H singular. */
constexpr double MIN_PIVOT = 1e-7;

static double *get_column(const rg_cholesky *system, size_t i)
{
    return system->upper + i * system->stride;
}

static double compute_dot(const double *a, const double *b, size_t length)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The number of leading columns that the tuned loops process. */
static size_t count_banded_columns(const rg_cholesky *system)
{
    return system->bands ? system->size / RG_BAND * RG_BAND : 0;
}

/* Replaces v by R' v in place, from the last entry, on which no earlier one depends. */
static void multiply_transposed(const rg_cholesky *system, double *vector)
{
    size_t end = system->size;
    for (; end > count_banded_columns(system); end--)
        vector[end - 1] = compute_dot(get_column(system, end - 1), vector, end);
    for (; system->bands && end > 0; end -= RG_BAND)
        system->bands->dot(vector, get_column(system, end - RG_BAND), system->stride, end,
                           vector + end - RG_BAND);
}

/* out = factor R v, where v often starts with zeros. */
static void multiply_upper(const rg_cholesky *system, const double *vector, double factor,
                           double *restrict out)
{
    size_t first = 0;
    memset(out, 0, system->size * sizeof *out);
    while (first < system->size && vector[first] == 0)
        first++;
    for (first -= first % RG_BAND; system->bands && first < count_banded_columns(system);
         first += RG_BAND) {
        double weights[RG_BAND];
        for (size_t i = 0; i < RG_BAND; i++)
            weights[i] = -factor * vector[first + i];
        system->bands->subtract(out, get_column(system, first), system->stride, weights,
                                first + RG_BAND);
    }
    for (; first < system->size; first++)
        for (size_t k = 0; k <= first; k++)
            out[k] += factor * vector[first] * get_column(system, first)[k];
}

/* U gains the column (u, p), with u = R' h and p^2 = h_nn - u . u, so R gains (-R u, 1) / p. */
void rg_cholesky_append(rg_cholesky *system, double *column, double right_side)
{
    size_t last = system->size;
    double *new_column = get_column(system, last);
    multiply_transposed(system, column);
    column[last] = sqrt(fmax(column[last] - compute_dot(column, column, last), MIN_PIVOT));
    double inverse = 1 / column[last];
    multiply_upper(system, column, -inverse, new_column);
    new_column[last] = inverse;
    for (size_t k = last + 1; system->bands && k % RG_BAND; k++)
        new_column[k] = 0;
    system->half_solved[last] =
        (right_side - compute_dot(column, system->half_solved, last)) * inverse;
    system->size++;
}

/* Givens rotations of adjacent columns preserve R R', and accumulate row `index` in the last
 * column. Without that row and column, R R' is the inverse of the reduced H. */
void rg_cholesky_remove(rg_cholesky *system, size_t index)
{
    size_t size = --system->size;
    double squares = get_column(system, index)[index] * get_column(system, index)[index];
    double accumulated = get_column(system, index)[index];
    for (size_t i = index; i < size; i++) {
        double *left = get_column(system, i), *right = get_column(system, i + 1);
        double length = sqrt(squares += right[index] * right[index]);
        double cosine = right[index] / length, sine = accumulated / length;
        left[i + 1] = 0;
        (system->bands ? system->bands->rotate : rg_apply_givens)(left, right, i + 2, cosine, sine);
        rg_apply_givens(system->half_solved + i, system->half_solved + i + 1, 1, cosine, sine);
        memmove(left + index, left + index + 1, (i + 1 - index) * sizeof *left);
        left[i + 1] = 0;
        accumulated = length;
    }
}

void rg_cholesky_set_right_side(rg_cholesky *system, const double *right_side)
{
    memcpy(system->half_solved, right_side, system->size * sizeof(double));
    multiply_transposed(system, system->half_solved);
}

void rg_cholesky_solve(const rg_cholesky *system, double *solution)
{
    multiply_upper(system, system->half_solved, 1, solution);
}
