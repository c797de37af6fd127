/* The few atoms that one target is being solved on: its support, and the worst violators found.
 *
 * With residual r, weights c are optimal when each atom's correlation a . r equals l1 sign(c) + l2
 * c where c is not zero, and is at most l1 in magnitude elsewhere. The set updates the correlations
 * incrementally from its float cosines. Where the accumulated rounding error could matter, the
 * caller recomputes the correlations before each solve. */
#ifndef CORE_SOLVER_WORKING_SET_H
#define CORE_SOLVER_WORKING_SET_H

#include "common/select.h"
#include "core/solver/represent.h"
#include "core/util/cholesky.h"

constexpr int RG_SCRATCH_VECTORS = 4;
constexpr int RG_TYPICAL_SET_BYTES = 1 << 20; /* a larger set is counted in its budget */

/* Between solves, it holds exactly the support. Each array has a slot for each atom. */
typedef struct rg_working_set {
    const rg_dictionary *dictionary;
    rg_penalty penalty;
    double tolerance;      /* the allowed violation of an optimality condition */
    uint64_t *member_bits; /* a bit for each row of the dictionary */

    size_t size, capacity;
    rg_budget *budget;
    size_t reserved_bytes; /* in the budget */
    void *memory;          /* of all the arrays below */
    uint32_t *rows;
    double *weights, *correlations;
    const float **vectors;          /* scratch for the kernels' arguments */
    uint32_t *inactive, *new_slots; /* scratch: the inactive slots, and each slot's new index */

    size_t known_count; /* slots whose cosines are in `gram` */
    float *gram;        /* capacity x capacity, all finite, so a dot product may read the padding */

    /* The active-set method's state. Unknown i of the system is the atom in slot active[i]. */
    rg_cholesky system;
    uint32_t *active;
    int8_t *signs; /* by slot; 0 unless active */
    double *step;

    double *weight_deltas; /* this and the next line are scratch for all three methods */
    float *correlation_deltas, *scratch[RG_SCRATCH_VECTORS];
    bool coordinates_failed, gradients_failed; /* on this target */
} rg_working_set;

rgraph_status rg_working_set_init(rg_working_set *set, const rg_dictionary *dictionary,
                                  rg_budget *budget);
void rg_working_set_clear(rg_working_set *set);

/* Empties the set, for another target. */
void rg_working_set_restart(rg_working_set *set, rg_penalty penalty);
rgraph_status rg_working_set_add(rg_working_set *set, uint32_t row, double weight,
                                 double correlation);

static inline bool rg_working_set_contains(const rg_working_set *set, uint32_t row)
{
    return set->member_bits[row / 64] >> row % 64 & 1;
}

/* Returns the violation of the optimality condition of the atom in `slot`. */
double rg_working_set_get_violation(const rg_working_set *set, size_t slot);

/* Optimises the weights of the set's atoms, then removes those of weight zero. */
rgraph_status rg_working_set_solve(rg_working_set *set, const atomic_bool *canceled);

/* The methods of rg_working_set_solve(). The first two return false if they do not converge. */
[[nodiscard]] bool rg_solve_by_conjugate_gradients(rg_working_set *set);
[[nodiscard]] bool rg_solve_by_coordinate_descent(rg_working_set *set);
rgraph_status rg_solve_by_active_set(rg_working_set *set, const atomic_bool *canceled);

#endif
