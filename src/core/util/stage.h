/* A detection is a schedule of stages. Each module has its own state, a struct of its inputs,
 * outputs and private fields, and a list of stages over that state.
 *
 * The tiles of one stage run concurrently, so they write disjoint data. Serial work is a stage of
 * one tile. No tile grid depends on the number of threads. */
#ifndef CORE_UTIL_STAGE_H
#define CORE_UTIL_STAGE_H

#include <rgraph/rgraph.h>
#include <stdatomic.h>

typedef struct rg_stage {
    const char *name; /* the public phase name; nullptr terminates a list of stages */
    rgraph_status (*run)(void *state, size_t tile);
    size_t (*count_tiles)(const void *state); /* cheap; 0 skips the stage; nullptr means 1 */

    /* A group has no `run`. It runs this list of stages, the last of which must not repeat. */
    const struct rg_stage *stages;
    bool (*should_repeat)(void *state); /* cheap; called after the stage or the group has run */

    /* For progress: the single-core duration of one iteration, and the number of remaining
     * iterations. Called at every phase from the first, when only the data's shape is known.
     * nullptr means 0 seconds, and 1 iteration. */
    double (*estimate_seconds)(const void *state);
    double (*estimate_iterations)(const void *state);

    /* For the portable phase, as rgraph_export_tile and rgraph_import_tile. */
    rgraph_status (*export_tile)(const void *state, size_t tile, void **bytes, size_t *size);
    rgraph_status (*import_tile)(void *state, size_t tile, const void *bytes, size_t size);
} rg_stage;

constexpr int RG_MAX_STEPS = 112;

typedef struct rg_step {
    const char *name; /* of its phases */
    const rg_stage *stage;
    void *state;
    const rg_stage *loop; /* the repeating stage or group that ends with this step, or nullptr */
    size_t loop_start;    /* the index of its first step */
} rg_step;

/* Must be zero-initialised. */
typedef struct rg_schedule {
    rg_step steps[RG_MAX_STEPS];
    size_t count;
    rg_step auxiliary;

    size_t started_count;                  /* the current step is steps[started_count - 1] */
    size_t tile_count, primary_tile_count; /* with and without the auxiliary step's tiles */
    double progress;
} rg_schedule;

/* Appends a list of stages. */
void rg_schedule_add(rg_schedule *schedule, const rg_stage *stages, void *state);

/* Appends a step that runs each phase of `*nested` as a phase called `name`. An earlier step may
 * set `*nested`, and nullptr skips the step. */
void rg_schedule_add_nested(rg_schedule *schedule, const char *name, rg_schedule **nested);

/* Appends the tiles of `stage` to the portable phase, so that they too can be exported. */
void rg_schedule_add_auxiliary(rg_schedule *schedule, const rg_stage *stage, void *state);

/* As the functions of the same names in rgraph.h. */
rgraph_phase rg_schedule_next_phase(rg_schedule *schedule);
rgraph_status rg_schedule_run_tile(const rg_schedule *schedule, size_t tile);
rgraph_status rg_schedule_export_tile(const rg_schedule *schedule, size_t tile, void **bytes,
                                      size_t *size);
rgraph_status rg_schedule_import_tile(const rg_schedule *schedule, size_t tile, const void *bytes,
                                      size_t size);

/* Runs all remaining phases on the calling thread. */
rgraph_status rg_schedule_run(rg_schedule *schedule);

static inline bool rg_schedule_is_complete(const rg_schedule *schedule)
{
    return schedule->started_count > schedule->count;
}

/* Polled by long loops. `canceled` may be nullptr. */
static inline rgraph_status rg_check_canceled(const atomic_bool *canceled)
{
    return canceled && atomic_load_explicit(canceled, memory_order_relaxed) ? RGRAPH_CANCELED
                                                                            : RGRAPH_OK;
}

#endif
