/* Executor jobs for detections, which run as a sequence of phases. */
#include "runtime/executor_internal.h"

#include "base/lock.h"

constexpr double MIN_RATE_SAMPLE_SECONDS = 0.2; /* minimum sample for estimating eta_seconds */

static rgraph_status run_tile(void *detection, size_t tile)
{
    return rgraph_run_tile(detection, tile);
}

static void cancel_tiles(void *detection)
{
    rgraph_cancel(detection);
}

static double compute_done_fraction(const executor_job *job)
{
    const rgraph_phase *phase = &job->phase;
    double phase_fraction = phase->tiles ? (double)job->done_count / (double)phase->tiles : 0;
    return phase->from + (phase->to - phase->from) * phase_fraction;
}

static void reset_rate_sample(executor_job *job)
{
    job->rate_start_fraction = compute_done_fraction(job);
    job->rate_start_time = get_monotonic_seconds();
}

/* Releases the lock during rgraph_next_phase(). */
static void start_phase(executor_job *job, size_t caller_tile_count)
{
    job->running_count++; /* keeps the detection alive */
    pthread_mutex_unlock(&job->executor->lock);
    rgraph_phase phase = rgraph_next_phase(job->tiles.context);
    pthread_mutex_lock(&job->executor->lock);
    job->running_count--;

    bool has_new_name = g_strcmp0(phase.name, job->phase.name) != 0;
    job->phase = phase;
    job->phase.from += job->detection_start * (1 - phase.from);
    job->phase.to += job->detection_start * (1 - phase.to);
    job->tiles.count = phase.tiles;
    job->posted_count = job->started_count = job->done_count = job->awaited_backlog = 0;
    if (has_new_name)
        reset_rate_sample(job);
    if (!phase.portable)
        executor_post_tiles(job, phase.tiles, caller_tile_count);
}

executor_job *executor_job_new(executor *self, const char *owner)
{
    executor_job *job = g_new(executor_job, 1);
    *job = (executor_job){.executor = self,
                          .owner_account = account_open(self->accounts, owner),
                          .start_phase = start_phase,
                          .submitted = g_array_new(false, false, sizeof(size_t)),
                          .finished = g_array_new(false, false, sizeof(size_t))};
    return job;
}

void executor_job_free(executor_job *job)
{
    account_close(job->owner_account);
    g_array_unref(job->submitted);
    g_array_unref(job->finished);
    g_free(job);
}

void executor_begin_phase(executor_job *job, const tile_set *tiles, const char *name,
                          double fraction)
{
    LOCK_GUARD(&job->executor->lock);
    executor_register_job(job, tiles);
    job->phase =
        (rgraph_phase){.name = name, .tiles = tiles->count, .to = fraction, .portable = true};
    job->detection_start = fraction;
    reset_rate_sample(job);
}

/* Runs the detection up to its portable phase or its end, and sets `*phase` to that phase. */
static rgraph_status advance_detection(executor_job *job, rgraph_detection *detection,
                                       rgraph_phase *phase)
{
    LOCK_GUARD(&job->executor->lock);
    job->tiles = (tile_set){.run = run_tile, .cancel = cancel_tiles, .context = detection};
    if (!job->link.data)
        executor_register_job(job, &job->tiles);
    g_array_set_size(job->submitted, 0);
    start_phase(job, 0);
    while (job->phase.tiles && !job->phase.portable && executor_get_status(job) == RGRAPH_OK)
        pthread_cond_wait(&job->changed, &job->executor->lock);
    *phase = job->phase;
    return executor_get_status(job);
}

rgraph_status executor_detect(executor_job *job, const rgraph_table *data,
                              const rgraph_params *params, portable_runner *run_portable,
                              void *context, rgraph_result **result)
{
    rgraph_detection *detection = nullptr;
    rgraph_phase phase = {};
    rgraph_status status = rgraph_detection_create_table(data, params, &detection);
    while (status == RGRAPH_OK &&
           (status = advance_detection(job, detection, &phase)) == RGRAPH_OK && phase.tiles)
        status = run_portable(context, detection, phase.tiles);
    executor_cancel_and_wait(job);
    *result = status == RGRAPH_OK ? rgraph_take_result(detection) : nullptr;
    rgraph_detection_free(detection);
    return status;
}

void executor_submit_tile(executor_job *job, size_t tile)
{
    LOCK_GUARD(&job->executor->lock);
    g_array_append_val(job->submitted, tile);
    executor_post_tiles(job, 1, 0);
}

/* Tiles imported before this node has finished one come from an earlier run, so they are excluded
 * from the rate. */
void executor_count_imported(executor_job *job)
{
    LOCK_GUARD(&job->executor->lock);
    job->done_count++;
    if (job->started_count == job->running_count)
        reset_rate_sample(job);
}

rgraph_status executor_collect(executor_job *job, size_t backlog, double deadline, GArray *tiles)
{
    LOCK_GUARD(&job->executor->lock);
    job->awaited_backlog = backlog;
    while (executor_get_backlog(job) >= backlog && executor_get_status(job) == RGRAPH_OK &&
           wait_for_signal_until(&job->changed, &job->executor->lock, deadline))
        continue;
    g_array_append_vals(tiles, job->finished->data, job->finished->len);
    g_array_set_size(job->finished, 0);
    return executor_get_status(job);
}

bool executor_sleep(executor_job *job, double seconds)
{
    double deadline = get_monotonic_seconds() + seconds;
    LOCK_GUARD(&job->executor->lock);
    while (!job->halted && wait_for_signal_until(&job->changed, &job->executor->lock, deadline))
        continue;
    return !job->halted;
}

void executor_halt(executor_job *job)
{
    LOCK_GUARD(&job->executor->lock);
    job->halted = true;
    pthread_cond_signal(&job->changed);
}

void executor_cancel_and_wait(executor_job *job)
{
    LOCK_GUARD(&job->executor->lock);
    if (job->link.data)
        executor_unregister_job(job);
}

/* The library's phase weights are approximate, so the rate is measured within the current phase. */
executor_progress executor_read_progress(executor_job *job)
{
    LOCK_GUARD(&job->executor->lock);
    executor_progress progress = {job->phase.name, compute_done_fraction(job), -1};
    double fraction_delta = progress.fraction - job->rate_start_fraction,
           elapsed_seconds = get_monotonic_seconds() - job->rate_start_time;
    if (fraction_delta > 0 && elapsed_seconds >= MIN_RATE_SAMPLE_SECONDS)
        progress.eta_seconds = (1 - progress.fraction) * elapsed_seconds / fraction_delta;
    return progress;
}
