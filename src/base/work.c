#include "base/work.h"

#include "base/lock.h"

static bool report_canceled(problem *error)
{
    return problem_set(
        error, PROBLEM_UNAVAILABLE,
        "The request was canceled, because the client disconnected or the service is stopping. "
        "Try again.");
}

bool work_check_active(const work_context *work, problem *error)
{
    return !work || !work->canceled || report_canceled(error);
}

unsigned work_get_thread_count(const work_context *work)
{
    return work ? work->thread_count : 1;
}

rgraph_status work_run_tiles(const work_context *work, const tile_set *tiles)
{
    if (work)
        return work->run_tiles(work->context, tiles);
    rgraph_status status = RGRAPH_OK;
    for (size_t tile = 0; tile < tiles->count && status == RGRAPH_OK; tile++)
        status = tiles->run(tiles->context, tile);
    return status;
}

typedef struct parallel_loop {
    work_step *step;
    void *context;
    pthread_mutex_t lock; /* guards the fields below */
    size_t first_failed_tile;
    problem *error;
} parallel_loop;

static rgraph_status run_step(void *context, size_t tile)
{
    parallel_loop *self = context;
    problem error = {};
    if (self->step(self->context, tile, &error))
        return RGRAPH_OK;
    LOCK_GUARD(&self->lock);
    if (tile < self->first_failed_tile) {
        self->first_failed_tile = tile;
        *self->error = error;
    }
    return RGRAPH_BAD_ARGUMENT;
}

bool work_for_each(const work_context *work, size_t count, work_step *step, void *context,
                   problem *error)
{
    parallel_loop self = {
        .step = step, .context = context, .first_failed_tile = count, .error = error};
    tile_set tiles = {.count = count, .run = run_step, .context = &self};
    rgraph_status status = work_run_tiles(work, &tiles);
    return status == RGRAPH_OK || (self.first_failed_tile == count && report_canceled(error));
}
