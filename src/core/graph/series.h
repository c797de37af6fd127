/* 1 + x + ... + x^(n-1) as a sum of Chebyshev polynomials T_k(x). Its coefficients decay as
 * exp(-k^2 / 2n), so O(sqrt(n)) terms approximate all n powers. */
#ifndef CORE_GRAPH_SERIES_H
#define CORE_GRAPH_SERIES_H

#include <stddef.h>

/* Returns the approximate number of terms for six digits of accuracy on [-1, 1]. */
size_t rg_series_estimate_length(size_t n);

/* Returns the first `count` coefficients, or nullptr if out of memory. The rest must be
 * negligible. */
[[nodiscard]] double *rg_series_compute_coefficients(size_t n, size_t count);

#endif
