/* Seeded matrices, and helpers for the library's tests. */
#ifndef TESTS_CORE_SAMPLES_H
#define TESTS_CORE_SAMPLES_H

#include <math.h>
#include <rgraph/rgraph.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

#define assert_less_equal(value, max)                                                              \
    do {                                                                                           \
        double value_ = (value), max_ = (max);                                                     \
        if (!(value_ <= max_))                                                                     \
            fail_msg("%s is %g, above %g", #value, value_, max_);                                  \
    } while (0)

typedef struct matrix_spec {
    size_t rows, cols;
    size_t subspaces, dimension; /* row i lies near subspace i % subspaces */
    size_t outliers;             /* the first rows, which are isotropic instead */
    double noise;                /* relative to a row norm of about 1 */
    double offset;               /* added to each value */
    uint64_t seed;
} matrix_spec;

double draw_normal(uint64_t *seed);

/* Returns a matrix of doubles. Release it with free_matrix(). */
rgraph_matrix make_matrix(matrix_spec);
void free_matrix(rgraph_matrix matrix);

static inline double *get_row(rgraph_matrix matrix, size_t row)
{
    return (double *)matrix.values + row * matrix.cols;
}

/* The method as it was published, with no merging. */
rgraph_params make_published_params(double alpha, double lambda);

rgraph_result *run_detection(rgraph_matrix matrix, rgraph_params params);

/* Returns the largest violation of the optimality conditions, as a fraction of l1, among about
 * `sample_size` rows. It is computed in doubles, independently of the solver. */
double compute_optimality_error(rgraph_matrix matrix, const rgraph_result *result,
                                size_t sample_size);

void assert_same_results(const rgraph_result *a, const rgraph_result *b);

#endif
