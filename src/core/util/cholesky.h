/* A system H d = b that adds or removes one unknown in O(size^2). With H = U' U, it is stored as R
 * = U^-1 and the half-solved right side y = R' b. Solving is then a matrix-vector product, which
 * lacks the serial dependencies of back substitution. */
#ifndef CORE_UTIL_CHOLESKY_H
#define CORE_UTIL_CHOLESKY_H

#include <stddef.h>

constexpr int RG_BAND = 4; /* columns of R that are multiplied together */

static inline void rg_apply_givens(double *restrict a, double *restrict b, size_t length,
                                   double cosine, double sine)
{
    for (size_t i = 0; i < length; i++) {
        double first = a[i];
        a[i] = cosine * first - sine * b[i];
        b[i] = sine * first + cosine * b[i];
    }
}

/* For RG_BAND rows that are `stride` apart, with `length` a multiple of RG_BAND: out[i] = vector .
 * row i, and vector -= sum of weights[i] row i. */
typedef struct rg_band_loops {
    void (*dot)(const double *vector, const double *rows, size_t stride, size_t length,
                double *out);
    void (*subtract)(double *vector, const double *rows, size_t stride, const double *weights,
                     size_t length);
    void (*rotate)(double *a, double *b, size_t length, double cosine, double sine);
} rg_band_loops;

typedef struct rg_cholesky {
    const rg_band_loops *bands; /* tuned loops, or nullptr for a small system */
    size_t size, stride;        /* with tuned loops, stride is a multiple of RG_BAND */
    double *upper;              /* R, column-major: stride x stride */
    double *half_solved;        /* y; scaling it scales b */
} rg_cholesky;

/* `column` holds the new column of H, its diagonal entry last, and is overwritten with that of
 * U. */
void rg_cholesky_append(rg_cholesky *system, double *column, double right_side);
void rg_cholesky_remove(rg_cholesky *system, size_t index);
void rg_cholesky_set_right_side(rg_cholesky *system, const double *right_side);
void rg_cholesky_solve(const rg_cholesky *system, double *solution);

#endif
