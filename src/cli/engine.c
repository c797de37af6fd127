#include "cli/engine.h"

#include "analysis/plan.h"
#include "analysis/status.h"
#include "base/budget.h"
#include "base/machine.h"
#include "base/periodic_timer.h"
#include "cli/progress.h"
#include "images/embedding.h"
#include "table/describe.h"

#include <errno.h>

#define OWNER "cli"
constexpr double WAIT_SECONDS = 3600;

/* No other job needs memory, so the first plan is that of a job which has often run out of it. */
constexpr unsigned MEMORY_RETRY_COUNT = 32;

static rgraph_status run_counted_tile(void *context, size_t tile)
{
    const tile_set *tiles = context;
    rgraph_status status = tiles->run(tiles->context, tile);
    progress_count_tile();
    return status;
}

static rgraph_status run_tiles(void *context, const tile_set *tiles)
{
    engine *self = context;
    tile_set counted = {.count = tiles->count, .run = run_counted_tile, .context = (void *)tiles};
    progress_begin_tiles(tiles->count);
    return executor_run(self->executor, OWNER, &counted, &self->work);
}

bool engine_start(engine *self, const option_set *options, problem *error)
{
    machine_limits machine = machine_read_limits("/");
    size_t thread_count = MIN(machine.cores, POOL_MAX_THREADS);
    if (!option_get_count(options, "threads", 1, POOL_MAX_THREADS, &thread_count) ||
        !network_select(option_get_text(options, "embedding_model"), error))
        return false;
    uint64_t memory_bytes = budget_compute_default_limit(machine.memory, thread_count);
    const char *size = option_get_text(options, "memory_bytes");
    if (size && !parse_byte_size(size, &memory_bytes))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "memory_bytes must be a size such as 500MB or 8GiB, not '%.60s'.", size);
    budget_set_limit(memory_bytes);
    machine_configure_libc();

    if (!(self->thread_pool = pool_start(thread_count)))
        return problem_from_errno(error, errno, "start the thread pool");
    self->executor = executor_start(self->thread_pool, thread_count);
    self->job = executor_job_new(self->executor, OWNER);
    self->owner_account = account_open(pool_get_accounts(self->thread_pool), OWNER);
    account_add_thread(self->owner_account);
    self->work =
        (work_context){.thread_count = thread_count, .run_tiles = run_tiles, .context = self};
    progress_set_step("Reading", nullptr);
    progress_start();
    return true;
}

void engine_stop(engine *self)
{
    if (!self->thread_pool)
        return;
    progress_stop();
    account_close(self->owner_account);
    executor_job_free(self->job);
    executor_stop(self->executor);
    pool_stop(self->thread_pool);
    executor_free(self->executor);
}

network *engine_load_network(const engine *self, size_t *reserved_bytes, problem *error)
{
    progress_set_step("Embedding", nullptr);
    size_t size = network_get_name() ? network_estimate_bytes(self->work.thread_count) : 0;
    return budget_reserve(reserved_bytes, size, error) ? network_load(error) : nullptr;
}

static bool embed_table(engine *self, table *data, problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    g_autoptr(network) loaded = engine_load_network(self, &reserved_bytes, error);
    return loaded && table_embed(data, loaded, &self->work, error);
}

static rgraph_status run_portable_phase(void *job, rgraph_detection *, size_t tile_count)
{
    for (size_t tile = 0; tile < tile_count; tile++)
        executor_submit_tile(job, tile);
    g_autoptr(GArray) finished = g_array_new(false, false, sizeof(size_t));
    rgraph_status status = RGRAPH_OK;
    while (status == RGRAPH_OK && finished->len < tile_count)
        status = executor_collect(job, 1, get_monotonic_seconds() + WAIT_SECONDS, finished);
    return status;
}

static rgraph_result *run_detection(engine *self, const table *data, const job_plan *plan,
                                    problem *error)
{
    progress_set_step("Detecting", self->job);
    rgraph_result *result;
    rgraph_status status = executor_detect(self->job, &data->core, &plan->params,
                                           run_portable_phase, self->job, &result);
    if (status == RGRAPH_OVER_BUDGET)
        budget_reject(budget_get_limit(), error);
    else if (status == RGRAPH_TOO_FEW_ROWS)
        problem_set(error, PROBLEM_BAD_DATA, "The detection failed: %s.",
                    rgraph_status_message(status));
    else
        return check_status(status, error) ? result : nullptr;
    return nullptr;
}

rgraph_result *engine_detect(engine *self, table *data, job_params params, problem *error)
{
    job_size size = job_size_from_table(data);
    json_auto_t *summary = table_build_summary(data);
    if (!job_params_resolve(&params, size.rows, size.encoded_cols, summary, error))
        return nullptr;
    job_plan plan = plan_job(&size, &params, MEMORY_RETRY_COUNT, self->work.thread_count, 1);
    if (!plan_check_memory(&plan, error) ||
        (params.features == FEATURES_EMBEDDING && !embed_table(self, data, error)))
        return nullptr;
    return run_detection(self, data, &plan, error);
}
