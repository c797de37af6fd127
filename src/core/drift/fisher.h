/* Fisher's exact test for the equality of two proportions. */
#ifndef CORE_DRIFT_FISHER_H
#define CORE_DRIFT_FISHER_H

typedef struct rg_proportion {
    double count, total;
} rg_proportion;

static inline double rg_compute_fraction(rg_proportion proportion)
{
    return proportion.total ? proportion.count / proportion.total : 0;
}

static inline bool rg_is_greater_proportion(rg_proportion a, rg_proportion b)
{
    return a.count * b.total > b.count * a.total;
}

/* Pearson's statistic: a cheap prefilter for the exact test. */
double rg_compute_chi_square(rg_proportion a, rg_proportion b);

/* The log of the one-sided p-value: the hypergeometric probability of a count of at least
 * high.count. Returns 0 unless `high` is the greater proportion. */
double rg_compute_fisher_log_tail(rg_proportion high, rg_proportion low);

/* The log of the probability that `count` items, drawn at random from two samples of `size` and
 * `other_size` items, all belong to the first. */
double rg_compute_log_all_in_sample(double count, double size, double other_size);

#endif
