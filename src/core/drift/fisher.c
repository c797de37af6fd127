#include "core/drift/fisher.h"

#include <math.h>

constexpr double RELATIVE_TOLERANCE = 1e-6;

double rg_compute_chi_square(rg_proportion a, rg_proportion b)
{
    double count = a.count + b.count, total = a.total + b.total;
    double cross = a.count * b.total - b.count * a.total;
    return cross == 0 ? 0 : total * cross * cross / (a.total * b.total * count * (total - count));
}

static double compute_log_binomial(double n, double k)
{
    int sign; /* lgamma() would write it to a global */
    return lgamma_r(n + 1, &sign) - lgamma_r(k + 1, &sign) - lgamma_r(n - k + 1, &sign);
}

double rg_compute_log_all_in_sample(double count, double size, double other_size)
{
    return compute_log_binomial(size, count) - compute_log_binomial(size + other_size, count);
}

/* With a of m items in one sample and b of n in the other, P(a) = C(m, a) C(n, b) / C(m + n, a + b)
 * and P(a + 1) / P(a) = (m - a) b / ((a + 1) (n - b + 1)). The terms are decreasing. */
double rg_compute_fisher_log_tail(rg_proportion high, rg_proportion low)
{
    if (!rg_is_greater_proportion(high, low))
        return 0;
    double a = high.count, m = high.total, b = low.count, n = low.total;
    double log_first = compute_log_binomial(m, a) + compute_log_binomial(n, b) -
                       compute_log_binomial(m + n, a + b);
    double sum = 1, term = 1;
    while (term > RELATIVE_TOLERANCE * sum) {
        term *= (m - a) * b / ((a + 1) * (n - b + 1));
        sum += term;
        a++;
        b--;
    }
    return log_first + log(sum);
}
