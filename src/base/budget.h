/* The node's accounting of all memory whose size depends on user input.
 *
 * The owner of such memory reserves its size here for its lifetime: a region does so automatically,
 * the cache for its values, and a running job for its plan. Under memory pressure, idle cached
 * values are evicted first. Requests may overcommit the limit by a third, so that running jobs,
 * which may use all of it, never starve them. The last quarter of the overcommit is for small
 * reservations only, so that large requests cannot starve small ones. Thread-safe. */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include "base/problem.h"

#include <stdint.h>

/* Returns the limit with which the process, overcommit and uncounted memory included, fits in
 * `machine_bytes` on `thread_count` compute threads. */
uint64_t budget_compute_default_limit(uint64_t machine_bytes, unsigned thread_count);

/* Must be called before any thread starts. The default is no limit. */
void budget_set_limit(uint64_t bytes);

/* Frees one idle object, or returns false. `urgent`: the overcommit would be exceeded. */
typedef bool budget_reclaimer(void *context, bool urgent);

/* Replaces the reclaimer, or removes it for nullptr. No other thread may be using the budget. */
void budget_set_reclaimer(budget_reclaimer *reclaim, void *context);

/* Changes the caller's reservation from `*reserved_bytes`, initially 0, to `size`. Fails with
 * PROBLEM_TOO_LARGE if `size` can never fit, and with PROBLEM_NO_MEMORY if others have reserved the
 * memory. Shrinking never fails. */
[[nodiscard]] bool budget_reserve(size_t *reserved_bytes, size_t size, problem *error);

/* Like budget_reserve(), but cannot fail: for memory that is already admitted or allocated. */
void budget_force_reserve(size_t *reserved_bytes, size_t size);
void budget_release(size_t *reserved_bytes);

/* Frees idle memory while the limit is exceeded. */
void budget_reclaim_excess(void);

/* Frees all idle memory. Returns whether a request could then reserve the whole limit. */
bool budget_reclaim_all(void);

/* Sets PROBLEM_TOO_LARGE for a request that needs at least `required_bytes`. Returns false. */
bool budget_reject(uint64_t required_bytes, problem *error);

uint64_t budget_get_limit(void);
uint64_t budget_get_overcommit(void);      /* how far requests may exceed the limit */
uint64_t budget_get_hard_limit(void);      /* limit + overcommit */
uint64_t budget_get_max_reservation(void); /* the hard limit for large reservations */
uint64_t budget_get_used_bytes(void);

#endif
