#include "base/budget.h"

#include <inttypes.h>
#include <stdatomic.h>

constexpr int OVERCOMMIT_DIVISOR = 3;
constexpr int HEADROOM_DIVISOR = 4; /* 1/4 of the overcommit is for small reservations only */
constexpr int SMALL_RESERVATION_DIVISOR = 16; /* small: at most 1/16 of the overcommit */

/* Memory that is not counted. PROCESS_BYTES is 64 MiB for the program, its database caches and its
 * connections, and 40 MiB for Apache Arrow. THREAD_BYTES is for a stack and BLAS buffers. ONNX
 * Runtime reserves its own memory. */
constexpr uint64_t PROCESS_BYTES = 104 << 20;
constexpr uint64_t THREAD_BYTES = 4 << 20;

static uint64_t limit_bytes = INT64_MAX;
static _Atomic uint64_t used_bytes;
static budget_reclaimer *reclaimer;
static void *reclaimer_context;

uint64_t budget_compute_default_limit(uint64_t machine_bytes, unsigned thread_count)
{
    uint64_t uncounted_bytes = MIN(PROCESS_BYTES + thread_count * THREAD_BYTES, machine_bytes / 2);
    return (machine_bytes - uncounted_bytes) / (OVERCOMMIT_DIVISOR + 1) * OVERCOMMIT_DIVISOR;
}

void budget_set_limit(uint64_t bytes)
{
    limit_bytes = bytes;
}

void budget_set_reclaimer(budget_reclaimer *reclaim, void *context)
{
    reclaimer = reclaim;
    reclaimer_context = context;
}

static bool reclaim_one(bool urgent)
{
    return reclaimer && reclaimer(reclaimer_context, urgent);
}

static void reclaim_to_fit(size_t extra_bytes, uint64_t max_bytes)
{
    while (used_bytes + extra_bytes > limit_bytes &&
           reclaim_one(used_bytes + extra_bytes > max_bytes))
        continue;
}

static bool try_add_usage(size_t extra_bytes, uint64_t max_bytes)
{
    reclaim_to_fit(extra_bytes, max_bytes);
    for (uint64_t expected = used_bytes; expected + extra_bytes <= max_bytes;)
        if (atomic_compare_exchange_weak(&used_bytes, &expected, expected + extra_bytes))
            return true;
    return false;
}

void budget_reclaim_excess(void)
{
    reclaim_to_fit(0, budget_get_hard_limit());
}

bool budget_reclaim_all(void)
{
    while (reclaim_one(true))
        continue;
    return used_bytes <= budget_get_max_reservation() - limit_bytes;
}

bool budget_reject(uint64_t required_bytes, problem *error)
{
    return problem_set(error, PROBLEM_TOO_LARGE,
                       "The request requires at least %" PRIu64
                       " MiB of memory, but memory_bytes is %" PRIu64
                       " MiB. Send less data, or raise memory_bytes.",
                       required_bytes >> 20, limit_bytes >> 20);
}

bool budget_reserve(size_t *reserved_bytes, size_t size, problem *error)
{
    bool is_small = size <= budget_get_overcommit() / SMALL_RESERVATION_DIVISOR;
    if (size <= *reserved_bytes)
        used_bytes -= *reserved_bytes - size;
    else if (size > budget_get_max_reservation())
        return budget_reject(size, error);
    else if (!try_add_usage(size - *reserved_bytes,
                            is_small ? budget_get_hard_limit() : budget_get_max_reservation()))
        return problem_set(error, PROBLEM_NO_MEMORY,
                           "Cannot reserve %zu bytes: running jobs and other requests are using "
                           "the memory (memory_bytes). Try again.",
                           size);
    *reserved_bytes = size;
    return true;
}

void budget_force_reserve(size_t *reserved_bytes, size_t size)
{
    if (size > *reserved_bytes)
        reclaim_to_fit(size - *reserved_bytes, budget_get_hard_limit());
    used_bytes += size - *reserved_bytes;
    *reserved_bytes = size;
}

void budget_release(size_t *reserved_bytes)
{
    budget_force_reserve(reserved_bytes, 0);
}

uint64_t budget_get_limit(void)
{
    return limit_bytes;
}

uint64_t budget_get_overcommit(void)
{
    return limit_bytes / OVERCOMMIT_DIVISOR;
}

uint64_t budget_get_hard_limit(void)
{
    return limit_bytes + budget_get_overcommit();
}

uint64_t budget_get_max_reservation(void)
{
    return budget_get_hard_limit() - budget_get_overcommit() / HEADROOM_DIVISOR;
}

uint64_t budget_get_used_bytes(void)
{
    return used_bytes;
}
