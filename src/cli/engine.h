/* The service's pool, executor and memory budget, for the one command of this process. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "analysis/options.h"
#include "analysis/params.h"
#include "images/network.h"
#include "runtime/executor.h"

typedef struct engine {
    work_context work; /* runs tiles on all threads, with progress */
    pool *thread_pool;
    executor *executor;
    executor_job *job;
    account *owner_account; /* of the calling thread */
} engine;

/* Applies the options threads, memory_bytes and embedding_model, and starts the progress. `self`
 * must be zero-initialized, and needs engine_stop() even after a failure. */
[[nodiscard]] bool engine_start(engine *self, const option_set *options, problem *error);

void engine_stop(engine *self);

/* Loads the network, and reserves its memory in `*reserved_bytes`. */
[[nodiscard]] network *engine_load_network(const engine *self, size_t *reserved_bytes,
                                           problem *error);

/* Runs a job on `data`, which it first embeds in place if `params` resolve to that. */
[[nodiscard]] rgraph_result *engine_detect(engine *self, table *data, job_params params,
                                           problem *error);

#endif
