/* libuv's thread pool, usable from any thread, and partitioned into independent queues. A process
 * has one pool.
 *
 * The fast queue is FIFO. The heavy queue is shared between owners: an owner gets a thread only
 * while it has fewer than are idle, so some always remain for other owners, and the owner with the
 * lowest usage goes first.
 *
 * A task that ran out of memory (base/budget.h) can be resubmitted to run exclusively. */
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "runtime/accounts.h"

/* Together with the heavy queue, this stays within OpenBLAS's limit of 128 concurrent callers. */
constexpr int POOL_MAX_THREADS = 64;

/* The tile executor's threads in addition to `threads`. See executor.h. */
constexpr int POOL_OVERFLOW_THREADS = 3;

/* A task's use of memory, on the heavy queue. */
typedef enum pool_memory_use {
    POOL_NEGLIGIBLE,
    POOL_SHARED,
    /* Waits for all earlier tasks that are not negligible, and excludes its owner's later ones. It
     * does not wait for other owners' later tasks, which could starve it. */
    POOL_EXCLUSIVE,
} pool_memory_use;

typedef enum pool_queue {
    POOL_FAST,  /* store calls and other short work */
    POOL_HEAVY, /* parsing, storing or loading a matrix, and computing for a request */
    POOL_TILES, /* reserved for the tile executor */
    POOL_QUEUE_COUNT,
} pool_queue;

typedef struct pool_task {
    pool_queue queue;
    void (*run)(void *context);
    void *context;
    const char *owner; /* whose account is charged, or nullptr */
    pool_memory_use memory_use;
} pool_task;

typedef struct pool pool;

/* Sizes the pool for `threads` concurrent tiles. Sets UV_THREADPOOL_SIZE, so call it before any
 * other thread starts. Returns nullptr and sets errno on failure. */
[[nodiscard]] pool *pool_start(unsigned threads);

accounts *pool_get_accounts(pool *self);

void pool_submit_task(pool *self, const pool_task *task);

/* As pool_submit_task(), for a task without an owner. */
void pool_submit(pool *self, pool_queue queue_id, void (*run)(void *context), void *context);

/* Waits for all tasks, including those that tasks submit, and frees the pool. */
void pool_stop(pool *self);

#endif
