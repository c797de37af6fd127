/* The context of a request's long-running work: a cancellation flag, and an executor that shares
 * all cores fairly with other work.
 *
 * Every function accepts a nullptr context, for work that is never canceled and runs on the calling
 * thread, as in a test or a fuzzer. */
#ifndef BASE_WORK_H
#define BASE_WORK_H

#include "base/problem.h"

#include <rgraph/rgraph.h>
#include <stdatomic.h>

/* Independent units of work. They start in ascending order, on any threads. */
typedef struct tile_set {
    size_t count;
    rgraph_status (*run)(void *context, size_t tile);
    void (*cancel)(void *context); /* interrupts running tiles. Must not block; may be nullptr */
    void *context;
    const char *resource_id; /* the job or model whose deletion cancels them, or nullptr */
} tile_set;

typedef struct work_context {
    atomic_bool canceled; /* the client has disconnected, or the service is stopping */
    unsigned thread_count;
    rgraph_status (*run_tiles)(void *context, const tile_set *tiles);
    void *context;
} work_context;

/* Sets `error` and returns false if the work is canceled. Costs one atomic load. */
[[nodiscard]] bool work_check_active(const work_context *work, problem *error);

/* Returns how many tiles can run concurrently. */
unsigned work_get_thread_count(const work_context *work);

/* Runs the tiles and waits for them. None starts after a failure, whose status is returned, or
 * after cancellation, which returns RGRAPH_CANCELED. A single tile runs on the calling thread. A
 * tile must not run tiles itself, nor wait for another tile. */
rgraph_status work_run_tiles(const work_context *work, const tile_set *tiles);

/* A parallel loop over work_run_tiles(). Tiles should take 1 to 50 ms. If several fail, `error` is
 * that of the lowest index, as in a serial loop. */
typedef bool work_step(void *context, size_t tile, problem *error);
[[nodiscard]] bool work_for_each(const work_context *work, size_t count, work_step *step,
                                 void *context, problem *error);

#endif
