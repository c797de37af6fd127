/* Sparse self-representation. For a unit target x and atoms a_i, it finds the c that minimises
 *
 *     l1 |c|_1 + l2/2 |c|^2 + 1/2 |x - sum c_i a_i|^2,
 *
 * where l1 = max |a_i . x| / alpha and l2 = l1 (1 - lambda) / lambda. */
#ifndef CORE_SOLVER_CODE_H
#define CORE_SOLVER_CODE_H

#include <rgraph/rgraph.h>

constexpr uint32_t RG_NO_ROW = UINT32_MAX;

typedef struct rg_penalty {
    double l1, l2;
} rg_penalty;

rg_penalty rg_compute_penalty(const rgraph_params *params, double coherence);

typedef struct rg_target {
    const float *direction; /* `stride` floats, padded with zeros: unit length, or all zero */
    uint32_t self;          /* the row that it may not use, or RG_NO_ROW */
} rg_target;

typedef struct rg_code {
    rgraph_term *terms; /* in ascending order of row; the caller frees them */
    uint32_t size;
    uint32_t nearest;   /* the most coherent atom; RG_NO_ROW if all are orthogonal to the target */
    float coherence;    /* |nearest . x| */
    float objective;    /* the minimum above; 1/2 for an empty code */
    float residual;     /* |x - sum c_i a_i|; 1 for an empty code */
    uint32_t converged; /* 1 if no atom violates the optimality conditions, else 0 */
} rg_code;

static inline rg_code rg_make_empty_code(void)
{
    return (rg_code){.nearest = RG_NO_ROW, .objective = 0.5F, .residual = 1, .converged = 1};
}

/* Whether the target was left unsolved, as a near duplicate of its nearest atom. */
static inline bool rg_code_is_duplicate(const rg_code *code)
{
    return !code->converged && code->size == 0;
}

/* Sorts by ascending row. */
void rg_sort_terms(rgraph_term *terms, size_t count);

double rg_compute_l1_norm(const rgraph_term *terms, size_t term_count);
double rg_compute_objective(const rg_code *code, rg_penalty penalty);

/* Frees the terms, and keeps the other fields. */
void rg_code_clear(rg_code *code);

#endif
