/* The portable phase, where one mechanism provides both resuming and scale-out: finished tiles are
 * stored as tasks, and the coordinator imports those that it has not run itself.
 *
 * A single-node job submits all its tiles to the executor and checkpoints periodically. A
 * distributed job claims a few tasks ahead of its executor and stores each immediately. When none
 * is left to claim, the coordinator speculatively runs the outstanding ones, last claimed first,
 * and uses whichever result arrives first. So a slow, frozen or dead helper does not delay it, and
 * a store failure loses only the checkpoints. */
#include "base/log.h"
#include "jobs/run.h"
#include "store/write.h"

#include <stdlib.h>

constexpr double IMPORT_INTERVAL_SECONDS = 0.5;
constexpr double RETRY_SECONDS = 0.25;
constexpr int BATCH_BYTES = 1 << 20; /* of tasks that are stored together */

typedef enum tile_state {
    TILE_MISSING,
    TILE_REJECTED, /* the stored task is corrupt, or from another build */
    TILE_SUBMITTED,
    TILE_DONE,
} tile_state;

typedef struct portable_phase {
    job_run *run;
    node_context *node;
    portable_tiles tiles;
    size_t done_count, backlog; /* backlog: submitted but not yet collected */
    uint8_t *states;
    GArray *unsaved;
    rgraph_status status;
    bool is_distributed, is_open, all_claimed, last_import_failed;
    double save_at, import_at;
} portable_phase;

static bool is_missing(void *context, size_t task)
{
    const portable_phase *self = context;
    size_t tile = task - self->tiles.range.first;
    return tile < self->tiles.range.count && self->states[tile] == TILE_MISSING;
}

static void import_task(void *context, size_t task, const void *bytes, size_t size)
{
    portable_phase *self = context;
    size_t tile = task - self->tiles.range.first;
    if (self->status != RGRAPH_OK)
        return;
    rgraph_status status =
        bytes ? self->tiles.import(self->tiles.context, tile, bytes, size) : RGRAPH_BAD_BYTES;
    if (status == RGRAPH_BAD_BYTES) {
        self->states[tile] = TILE_REJECTED;
    } else if ((self->status = status) == RGRAPH_OK) {
        self->states[tile] = TILE_DONE;
        self->done_count++;
        self->node->tasks_imported++;
        executor_count_imported(self->run->executor_job);
    }
}

/* Tiles that cannot be imported are run on this node. */
static void import_tasks(portable_phase *self)
{
    problem error;
    const char *job = self->run->lease.job;
    store_task_reader reader = {.is_needed = is_missing, .consume = import_task, .context = self};
    bool failed = !store_read_tasks(self->node->store, job, &reader, &error);
    if (failed && !self->last_import_failed)
        log_event(LOG_LEVEL_WARNING, "task_import_failed", "{s:s, s:s}", "job", job, "cause",
                  error.detail);
    self->last_import_failed = failed;
    self->import_at = get_monotonic_seconds() + IMPORT_INTERVAL_SECONDS;
}

static void clear_task(void *task)
{
    free(((store_task *)task)->bytes);
}

static bool save_batch(portable_phase *self)
{
    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(store_task));
    g_array_set_clear_func(batch, clear_task);
    for (size_t bytes = 0; batch->len < self->unsaved->len && bytes < BATCH_BYTES;) {
        size_t tile = g_array_index(self->unsaved, size_t, batch->len);
        store_task task = {.tile = self->tiles.range.first + tile};
        if (self->tiles.export(self->tiles.context, tile, &task.bytes, &task.size) != RGRAPH_OK)
            return false;
        g_array_append_val(batch, task);
        bytes += task.size;
    }
    size_t saved = 0;
    problem ignored;
    if (!store_save_tasks(self->node->store, &self->run->lease, (const store_task *)batch->data,
                          batch->len, &saved, &ignored))
        return false;
    self->node->tasks_stored += saved;
    if (saved)
        self->run->is_isolated = false;
    g_array_remove_range(self->unsaved, 0, batch->len);
    return true;
}

static void save_tasks(portable_phase *self)
{
    while (self->unsaved->len > 0 && save_batch(self))
        continue;
    self->save_at = get_monotonic_seconds() + self->node->options.checkpoint_seconds;
}

static void submit_tile(portable_phase *self, size_t tile)
{
    if (tile >= self->tiles.range.count || self->states[tile] >= TILE_SUBMITTED)
        return;
    self->states[tile] = TILE_SUBMITTED;
    self->backlog++;
    executor_submit_tile(self->run->executor_job, tile);
}

/* Claims tasks until the backlog is `target_backlog`. Returns false if too few were available. */
static bool claim_tasks(portable_phase *self, size_t target_backlog)
{
    if (self->backlog >= target_backlog)
        return true;
    size_t max_count = target_backlog - self->backlog;
    const store_lease *lease = &self->run->lease;
    g_autoptr(GArray) claimed = g_array_new(false, false, sizeof(size_t));
    problem ignored;
    self->is_open =
        self->is_open || store_create_tasks(self->node->store, lease, self->tiles.range, &ignored);
    bool ok = self->is_open && store_claim_tasks(self->node->store, lease, self->tiles.range,
                                                 max_count, claimed, &ignored);
    for (unsigned i = 0; i < claimed->len; i++)
        submit_tile(self, g_array_index(claimed, size_t, i) - self->tiles.range.first);
    self->all_claimed = ok && claimed->len < max_count;
    return claimed->len == max_count;
}

/* Submits tiles to the executor, and returns the backlog below which it needs more. */
static size_t submit_distributed_tiles(portable_phase *self, bool is_coordinator)
{
    size_t threads = self->node->options.threads;
    bool is_saturated = claim_tasks(self, 2 * threads);
    if (is_coordinator && (!is_saturated || get_monotonic_seconds() >= self->import_at))
        import_tasks(self);
    for (size_t tile = self->tiles.range.count;
         is_coordinator && !is_saturated && self->backlog < threads && tile > 0;)
        submit_tile(self, --tile);
    return self->backlog;
}

static size_t submit_local_tiles(portable_phase *self)
{
    if (self->import_at == 0) {
        import_tasks(self);
        for (size_t tile = 0; tile < self->tiles.range.count; tile++)
            submit_tile(self, tile);
    }
    return 1;
}

static void collect_tiles(portable_phase *self, size_t backlog, double deadline)
{
    unsigned previous_count = self->unsaved->len;
    rgraph_status status =
        executor_collect(self->run->executor_job, backlog, deadline, self->unsaved);
    for (unsigned i = previous_count; i < self->unsaved->len; i++) {
        self->states[g_array_index(self->unsaved, size_t, i)] = TILE_DONE;
        self->done_count++;
        self->backlog--;
    }
    if (self->status == RGRAPH_OK)
        self->status = status;
}

static bool has_work(const portable_phase *self)
{
    bool is_helper_done = !self->run->is_coordinator && self->all_claimed && self->backlog == 0 &&
                          self->unsaved->len == 0;
    return self->status == RGRAPH_OK && !is_helper_done &&
           (self->done_count < self->tiles.range.count || !self->run->is_coordinator);
}

static void run_iteration(portable_phase *self)
{
    size_t backlog = self->is_distributed
                         ? submit_distributed_tiles(self, self->run->is_coordinator)
                         : submit_local_tiles(self);
    if (self->is_distributed || get_monotonic_seconds() >= self->save_at)
        save_tasks(self);
    if (has_work(self))
        collect_tiles(self, backlog,
                      self->is_distributed ? get_monotonic_seconds() + RETRY_SECONDS
                                           : self->save_at);
}

rgraph_status run_portable_phase(job_run *self, const portable_tiles *tiles)
{
    node_context *node = self->node;
    g_autofree uint8_t *states = g_malloc0(tiles->range.count);
    g_autoptr(GArray) unsaved = g_array_new(false, false, sizeof(size_t));
    portable_phase phase = {.run = self,
                            .node = node,
                            .tiles = *tiles,
                            .states = states,
                            .unsaved = unsaved,
                            .is_distributed = self->plan.is_large && store_is_shared(node->store),
                            .save_at = get_monotonic_seconds() + node->options.checkpoint_seconds};
    while (has_work(&phase))
        run_iteration(&phase);
    if (phase.status == RGRAPH_CANCELED && self->halt_reason == RUN_PREEMPTED)
        save_tasks(&phase);
    return phase.status == RGRAPH_OK && phase.done_count < tiles->range.count ? RGRAPH_CANCELED
                                                                              : phase.status;
}
