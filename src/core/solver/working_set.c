#include "core/solver/working_set.h"

#include "common/memory.h"
#include "common/span.h"

#include <math.h>
#include <stdlib.h>

constexpr int MIN_ITERATIVE_SIZE = 80;        /* below it the active-set method is always faster */
constexpr int MIN_GRADIENTS_FIRST_SIZE = 512; /* a support this large usually consists of ties */

rgraph_status rg_working_set_init(rg_working_set *set, const rg_dictionary *dictionary,
                                  rg_budget *budget)
{
    *set = (rg_working_set){
        .budget = budget,
        .dictionary = dictionary,
        .member_bits = calloc(rg_count_tiles(dictionary->rows, 64), sizeof(uint64_t)),
    };
    return set->member_bits ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_working_set_clear(rg_working_set *set)
{
    rg_budget_release(set->budget, set->reserved_bytes);
    free(set->system.upper);
    free(set->memory);
    free(set->member_bits);
}

static void *take_bytes(char **next, size_t bytes)
{
    *next += bytes;
    return *next - bytes;
}

/* Reserves the Gram matrix and, if `factored`, the Cholesky factor in the budget. */
static rgraph_status reserve_memory(rg_working_set *set, size_t capacity, bool factored)
{
    size_t bytes = capacity * capacity * (sizeof(float) + factored * sizeof(double));
    rg_budget_release(set->budget, set->reserved_bytes);
    set->reserved_bytes = bytes > RG_TYPICAL_SET_BYTES ? bytes : 0;
    return set->reserved_bytes ? rg_budget_reserve(set->budget, bytes) : RGRAPH_OK;
}

/* Subdivides one allocation, the widest types first so that all arrays stay aligned. */
static bool allocate_slots(rg_working_set *set, size_t capacity)
{
    size_t doubles = capacity * sizeof(double), words = capacity * sizeof(uint32_t);
    char *next =
        rg_allocate(6 * doubles + (capacity + 5 + RG_SCRATCH_VECTORS) * words + capacity, 1);
    if (!next)
        return false;
    set->memory = next;
    set->capacity = capacity;
    set->system = (rg_cholesky){.bands = &set->dictionary->kernels->bands, .stride = capacity};
    set->system.half_solved = take_bytes(&next, doubles);
    set->weights = take_bytes(&next, doubles);
    set->correlations = take_bytes(&next, doubles);
    set->step = take_bytes(&next, doubles);
    set->weight_deltas = take_bytes(&next, doubles);
    set->vectors = (const float **)take_bytes(&next, doubles);
    set->gram = memset(take_bytes(&next, capacity * words), 0, capacity * words);
    set->correlation_deltas = take_bytes(&next, words);
    for (size_t i = 0; i < RG_SCRATCH_VECTORS; i++)
        set->scratch[i] = take_bytes(&next, words);
    set->rows = take_bytes(&next, words);
    set->active = take_bytes(&next, words);
    set->inactive = take_bytes(&next, words);
    set->new_slots = take_bytes(&next, words);
    set->signs = memset(take_bytes(&next, capacity), 0, capacity);
    return true;
}

/* The Gram matrix and the system are not copied: the next solve rebuilds them. */
static rgraph_status grow_capacity(rg_working_set *set)
{
    rg_working_set old = *set;
    /* An odd number of cache lines to a row keeps a column's entries in different cache sets. */
    size_t lines = old.capacity / RG_PADDING,
           capacity = (rg_max(lines + lines / 2 + 1, 2) | 1) * RG_PADDING;
    rgraph_status status = reserve_memory(set, capacity, false);
    if (status || !allocate_slots(set, capacity))
        return status ? status : RGRAPH_OUT_OF_MEMORY;
    set->known_count = 0;
    for (size_t slot = 0; slot < set->size; slot++) {
        set->rows[slot] = old.rows[slot];
        set->weights[slot] = old.weights[slot];
        set->correlations[slot] = old.correlations[slot];
    }
    free(old.system.upper);
    free(old.memory);
    return RGRAPH_OK;
}

static void toggle_member(rg_working_set *set, uint32_t row)
{
    set->member_bits[row / 64] ^= UINT64_C(1) << row % 64;
}

void rg_working_set_restart(rg_working_set *set, rg_penalty penalty)
{
    for (size_t slot = 0; slot < set->size; slot++)
        toggle_member(set, set->rows[slot]);
    set->size = set->known_count = set->system.size = 0;
    set->penalty = penalty;
    set->coordinates_failed = set->gradients_failed = false;
}

rgraph_status rg_working_set_add(rg_working_set *set, uint32_t row, double weight,
                                 double correlation)
{
    rgraph_status status = set->size == set->capacity ? grow_capacity(set) : RGRAPH_OK;
    if (status)
        return status;
    size_t slot = set->size++;
    set->rows[slot] = row;
    set->weights[slot] = weight;
    set->correlations[slot] = correlation;
    set->signs[slot] = 0;
    toggle_member(set, row);
    return RGRAPH_OK;
}

double rg_working_set_get_violation(const rg_working_set *set, size_t slot)
{
    double weight = set->weights[slot], correlation = set->correlations[slot];
    if (weight == 0)
        return fabs(correlation) - set->penalty.l1;
    return fabs(correlation - copysign(set->penalty.l1, weight) - set->penalty.l2 * weight);
}

/* Row by row, since a column's entries would each miss the cache. */
static void look_up_cosines(rg_working_set *set)
{
    const uint32_t *rows = set->rows;
    for (size_t i = 0, size = set->size; i < size; i++) {
        const float *cosines = rg_get_gram_row(set->dictionary, rows[i]);
        float *restrict gram = set->gram + i * set->capacity;
        for (size_t j = i < set->known_count ? set->known_count : 0; j < size; j++)
            gram[j] = cosines[rows[j]];
    }
}

static void compute_cosines(rg_working_set *set)
{
    const rg_dictionary *dictionary = set->dictionary;
    for (size_t slot = 0; slot < set->size; slot++)
        set->vectors[slot] = rg_get_direction(dictionary, set->rows[slot]);
    dictionary->kernels->extend_gram(set->vectors, set->known_count, set->size, dictionary->stride,
                                     set->gram, set->capacity);
}

/* Moves the last atom to an earlier slot, and shortens the set. */
static void move_last(rg_working_set *set, size_t slot)
{
    size_t last = --set->size, stride = set->capacity;
    set->rows[slot] = set->rows[last];
    set->weights[slot] = set->weights[last];
    set->correlations[slot] = set->correlations[last];
    set->signs[slot] = set->signs[last];
    set->new_slots[last] = (uint32_t)slot;
    float *cosines =
        memcpy(set->gram + slot * stride, set->gram + last * stride, last * sizeof(float));
    cosines[slot] = set->gram[last * stride + last];
    for (size_t i = 0; i < last; i++)
        set->gram[i * stride + slot] = cosines[i];
}

/* Removes the atoms of weight zero, and fills their slots from the end. */
static void remove_zero_weights(rg_working_set *set)
{
    for (uint32_t slot = 0; slot < set->size; slot++) {
        set->new_slots[slot] = slot;
        if (set->weights[slot] == 0)
            toggle_member(set, set->rows[slot]);
    }
    for (size_t slot = 0; slot < set->size; slot++) {
        while (set->size > slot && set->weights[set->size - 1] == 0)
            set->size--;
        if (slot < set->size && set->weights[slot] == 0)
            move_last(set, slot);
    }
    for (size_t i = 0; i < set->system.size; i++)
        set->active[i] = set->new_slots[set->active[i]];
    set->known_count = set->size;
}

static bool try_gradients(rg_working_set *set)
{
    set->gradients_failed = set->gradients_failed || !rg_solve_by_conjugate_gradients(set);
    return !set->gradients_failed;
}

static bool try_coordinates(rg_working_set *set)
{
    set->coordinates_failed = set->coordinates_failed || !rg_solve_by_coordinate_descent(set);
    return !set->coordinates_failed;
}

static bool solve_iteratively(rg_working_set *set)
{
    if (set->size < MIN_ITERATIVE_SIZE || (set->coordinates_failed && set->gradients_failed))
        return false;
    set->system.size = 0;
    memset(set->signs, 0, set->size);
    return (set->size >= MIN_GRADIENTS_FIRST_SIZE && try_gradients(set)) || try_coordinates(set) ||
           try_gradients(set);
}

static rgraph_status solve_directly(rg_working_set *set, const atomic_bool *canceled)
{
    if (!set->system.upper) {
        if (reserve_memory(set, set->capacity, true))
            return RGRAPH_OVER_BUDGET;
        set->system.upper = rg_allocate(set->capacity * set->capacity, sizeof(double));
    }
    return set->system.upper ? rg_solve_by_active_set(set, canceled) : RGRAPH_OUT_OF_MEMORY;
}

rgraph_status rg_working_set_solve(rg_working_set *set, const atomic_bool *canceled)
{
    if (set->dictionary->gram)
        look_up_cosines(set);
    else
        compute_cosines(set);
    rgraph_status status =
        solve_iteratively(set) ? rg_check_canceled(canceled) : solve_directly(set, canceled);
    if (!status)
        remove_zero_weights(set);
    return status;
}
