/* Let S_j be the sum of j random signs. Then x^j = E T_|S_j|(x), so the coefficient of T_k is the
 * expected number of j < n with |S_j| = k. By Tanaka's formula that of S_j = k is 2 E max(S_n - k,
 * 0), which is a double running sum over the tail of a binomial distribution. */
#include "core/graph/series.h"

#include "common/memory.h"

#include <math.h>

size_t rg_series_estimate_length(size_t n)
{
    return (size_t)(4.7 * sqrt((double)n));
}

double *rg_series_compute_coefficients(size_t n, size_t count)
{
    double *values = rg_allocate_zeros(count, sizeof *values);
    if (!values)
        return nullptr;
    double probability = 1, total = 0; /* of S_n = k, not yet normalised */
    for (size_t k = n % 2; k < count && k <= n; k += 2) {
        values[k] = probability;
        total += k ? 2 * probability : probability;
        probability *= (double)(n - k) / (double)(n + k + 2);
    }
    double tail = 0, excess = 0; /* P(S_n > k) and E max(S_n - k, 0) */
    for (size_t k = count; k-- > 0;) {
        excess += tail;
        tail += values[k] / total;
        values[k] = (k ? 4 : 2) * excess;
    }
    return values;
}
