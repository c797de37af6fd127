#include "core/util/stage.h"

#include <assert.h>
#include <math.h>

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the groups are nested */
void rg_schedule_add(rg_schedule *schedule, const rg_stage *stages, void *state)
{
    for (const rg_stage *stage = stages; stage->name; stage++) {
        size_t first = schedule->count;
        assert(first < RG_MAX_STEPS);
        if (stage->stages)
            rg_schedule_add(schedule, stage->stages, state);
        else
            schedule->steps[schedule->count++] =
                (rg_step){.name = stage->name, .stage = stage, .state = state};
        if (stage->should_repeat) {
            rg_step *last = &schedule->steps[schedule->count - 1];
            assert(!last->loop);
            last->loop = stage;
            last->loop_start = first;
        }
    }
}

static size_t count_nested_tiles(const void *state)
{
    const rg_schedule *nested = *(rg_schedule *const *)state;
    return nested ? nested->tile_count : 0;
}

static rgraph_status run_nested_tile(void *state, size_t tile)
{
    return rg_schedule_run_tile(*(rg_schedule **)state, tile);
}

static bool advance_nested_schedule(void *state)
{
    rg_schedule *nested = *(rg_schedule **)state;
    return nested && rg_schedule_next_phase(nested).tiles > 0;
}

void rg_schedule_add_nested(rg_schedule *schedule, const char *name, rg_schedule **nested)
{
    static const rg_stage stages[] = {
        {.name = "nested",
         .run = run_nested_tile,
         .count_tiles = count_nested_tiles,
         .should_repeat = advance_nested_schedule},
        {},
    };
    rg_schedule_add(schedule, stages, nested);
    schedule->steps[schedule->count - 1].name = name;
}

void rg_schedule_add_auxiliary(rg_schedule *schedule, const rg_stage *stage, void *state)
{
    schedule->auxiliary = (rg_step){.stage = stage, .state = state};
}

static rg_step get_auxiliary_step(const rg_schedule *schedule, rg_step step)
{
    return step.stage->export_tile ? schedule->auxiliary : (rg_step){};
}

static size_t count_step_tiles(rg_step step)
{
    return !step.stage ? 0 : step.stage->count_tiles ? step.stage->count_tiles(step.state) : 1;
}

static double estimate_step_seconds(rg_step step)
{
    return step.stage && step.stage->estimate_seconds ? step.stage->estimate_seconds(step.state)
                                                      : 0;
}

static double estimate_iteration_seconds(const rg_schedule *schedule, rg_step step)
{
    return estimate_step_seconds(step) + estimate_step_seconds(get_auxiliary_step(schedule, step));
}

/* Includes the current step. */
static double estimate_remaining_seconds(const rg_schedule *schedule)
{
    double seconds = 0;
    for (size_t i = schedule->started_count - 1; i < schedule->count; i++) {
        rg_step step = schedule->steps[i];
        double iterations = step.stage->estimate_iterations
                                ? fmax(step.stage->estimate_iterations(step.state), 1)
                                : 1;
        seconds += iterations * estimate_iteration_seconds(schedule, step);
    }
    return seconds;
}

static void advance_step(rg_schedule *schedule)
{
    const rg_step *step =
        schedule->started_count ? &schedule->steps[schedule->started_count - 1] : nullptr;
    if (step && step->loop && step->loop->should_repeat(step->state))
        schedule->started_count = step->loop_start + 1;
    else
        schedule->started_count++;
}

/* A phase gets a fraction of the remaining progress, so progress is monotonic as estimates
 * change. */
static rgraph_phase begin_phase(rg_schedule *schedule, rg_step step)
{
    double from = schedule->progress, remaining_seconds = estimate_remaining_seconds(schedule);
    if (remaining_seconds > 0)
        schedule->progress = fmin(
            from + (1 - from) * estimate_iteration_seconds(schedule, step) / remaining_seconds, 1);
    return (rgraph_phase){step.name, schedule->tile_count, step.stage->export_tile != nullptr, from,
                          schedule->progress};
}

rgraph_phase rg_schedule_next_phase(rg_schedule *schedule)
{
    schedule->tile_count = 0;
    while (!rg_schedule_is_complete(schedule)) {
        advance_step(schedule);
        if (rg_schedule_is_complete(schedule))
            break;
        rg_step step = schedule->steps[schedule->started_count - 1];
        schedule->primary_tile_count = count_step_tiles(step);
        schedule->tile_count =
            schedule->primary_tile_count + count_step_tiles(get_auxiliary_step(schedule, step));
        if (schedule->tile_count)
            return begin_phase(schedule, step);
    }
    return (rgraph_phase){.name = "done", .from = 1, .to = 1};
}

/* Returns the step that owns `*tile`, or a zeroed one, and makes `*tile` relative to that step. */
static rg_step locate_tile(const rg_schedule *schedule, size_t *tile)
{
    if (*tile >= schedule->tile_count)
        return (rg_step){};
    if (*tile < schedule->primary_tile_count)
        return schedule->steps[schedule->started_count - 1];
    *tile -= schedule->primary_tile_count;
    return schedule->auxiliary;
}

rgraph_status rg_schedule_run_tile(const rg_schedule *schedule, size_t tile)
{
    rg_step step = locate_tile(schedule, &tile);
    return step.stage ? step.stage->run(step.state, tile) : RGRAPH_BAD_ARGUMENT;
}

rgraph_status rg_schedule_export_tile(const rg_schedule *schedule, size_t tile, void **bytes,
                                      size_t *size)
{
    rg_step step = locate_tile(schedule, &tile);
    if (!step.stage || !step.stage->export_tile)
        return RGRAPH_BAD_ARGUMENT;
    return step.stage->export_tile(step.state, tile, bytes, size);
}

rgraph_status rg_schedule_import_tile(const rg_schedule *schedule, size_t tile, const void *bytes,
                                      size_t size)
{
    rg_step step = locate_tile(schedule, &tile);
    if (!step.stage || !step.stage->import_tile)
        return RGRAPH_BAD_ARGUMENT;
    return step.stage->import_tile(step.state, tile, bytes, size);
}

rgraph_status rg_schedule_run(rg_schedule *schedule)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t tile_count = 0; !status && (tile_count = rg_schedule_next_phase(schedule).tiles);)
        for (size_t tile = 0; !status && tile < tile_count; tile++)
            status = rg_schedule_run_tile(schedule, tile);
    return status;
}
