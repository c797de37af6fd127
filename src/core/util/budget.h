/* A thread-safe counter of data-dependent allocations, which cannot be estimated in advance. */
#ifndef CORE_UTIL_BUDGET_H
#define CORE_UTIL_BUDGET_H

#include <rgraph/rgraph.h>
#include <stdatomic.h>

typedef struct rg_budget {
    atomic_size_t reserved_bytes;
    size_t limit; /* 0 for no limit */
} rg_budget;

/* Adds `bytes` even if it returns RGRAPH_OVER_BUDGET. Does nothing if `budget` is nullptr. */
static inline rgraph_status rg_budget_reserve(rg_budget *budget, size_t bytes)
{
    bool exceeded = budget &&
                    atomic_fetch_add(&budget->reserved_bytes, bytes) + bytes > budget->limit &&
                    budget->limit;
    return exceeded ? RGRAPH_OVER_BUDGET : RGRAPH_OK;
}

static inline void rg_budget_release(rg_budget *budget, size_t bytes)
{
    if (budget)
        budget->reserved_bytes -= bytes;
}

#endif
