#include "core/solver/code.h"

#include <math.h>
#include <stdlib.h>

/* The noise-free form is the limit of large alpha. This value gives residuals near 2e-4, and a
 * larger one would make l1 comparable to the rounding error of float cosines. */
constexpr double EXACT_ALPHA = 2e4;

rg_penalty rg_compute_penalty(const rgraph_params *params, double coherence)
{
    double l1 = coherence / fmin(params->alpha, EXACT_ALPHA);
    return (rg_penalty){l1, l1 * (1 - params->lambda) / params->lambda};
}

static int compare_rows(const void *a, const void *b)
{
    uint32_t first = ((const rgraph_term *)a)->row, second = ((const rgraph_term *)b)->row;
    return (first > second) - (first < second);
}

void rg_sort_terms(rgraph_term *terms, size_t count)
{
    constexpr int MAX_RANK_SORT_COUNT = 48;
    if (count > MAX_RANK_SORT_COUNT) {
        qsort(terms, count, sizeof *terms, compare_rows);
        return;
    }
    /* Branch-free rank sort: a term's index is the number of lower rows. */
    rgraph_term unsorted[MAX_RANK_SORT_COUNT];
    uint32_t rows[MAX_RANK_SORT_COUNT];
    for (size_t i = 0; i < count; i++)
        rows[i] = (unsorted[i] = terms[i]).row;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = 0;
        for (size_t j = 0; j < count; j++)
            index += rows[j] < rows[i];
        terms[index] = unsorted[i];
    }
}

double rg_compute_l1_norm(const rgraph_term *terms, size_t term_count)
{
    double total = 0;
    for (size_t i = 0; i < term_count; i++)
        total += fabsf(terms[i].weight);
    return total;
}

double rg_compute_objective(const rg_code *code, rg_penalty penalty)
{
    double objective = (double)code->residual * code->residual / 2;
    for (size_t i = 0; i < code->size; i++) {
        double weight = code->terms[i].weight;
        objective += penalty.l1 * fabs(weight) + penalty.l2 / 2 * weight * weight;
    }
    return objective;
}

void rg_code_clear(rg_code *code)
{
    free(code->terms);
    code->terms = nullptr;
    code->size = 0;
}
