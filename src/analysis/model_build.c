#include "analysis/model_build.h"

#include "base/budget.h"

#include <glib.h>

constexpr int GRAPH_DIVISOR = 4; /* of the estimate: always available to the graph */
constexpr int HEADROOM_GROWTH_FACTOR = 4;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rgraph_model_builder, rgraph_model_builder_free)

static rgraph_status run_tile(void *builder, size_t tile)
{
    return rgraph_model_builder_run_tile(builder, tile);
}

static void cancel_tiles(void *builder)
{
    rgraph_model_builder_cancel(builder);
}

static rgraph_status run_phases(rgraph_model_builder *builder, const char *job,
                                const work_context *work, problem *error)
{
    rgraph_status status = RGRAPH_OK;
    tile_set tiles = {0, run_tile, cancel_tiles, builder, job};
    while (!status && (tiles.count = rgraph_model_builder_next_phase(builder)))
        status = work_run_tiles(work, &tiles);
    if (status == RGRAPH_CANCELED && work_check_active(work, error))
        problem_set(error, PROBLEM_NOT_FOUND, "The job has just been deleted.");
    return status;
}

/* Reserves `required_bytes` and as much of `*headroom` as is available, but more than
 * `min_headroom`. */
static bool reserve_memory(size_t *reserved_bytes, size_t required_bytes, size_t min_headroom,
                           size_t *headroom, problem *error)
{
    for (problem ignored = {}; *headroom / 2 > min_headroom; *headroom /= 2)
        if (budget_reserve(reserved_bytes, required_bytes + *headroom, &ignored))
            return true;
    return budget_reserve(reserved_bytes, required_bytes + *headroom, error);
}

/* The graph's size is not known in advance, so a build that exceeds its headroom is repeated with
 * more. */
rgraph_status model_build(model_source *source, const work_context *work, rgraph_model **model,
                          problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    for (size_t exceeded_headroom = 0;;) {
        g_autoptr(rgraph_model_builder) builder = nullptr;
        rgraph_status status =
            source->file
                ? rgraph_model_builder_load(source->file->bytes, source->file->size, &builder)
                : rgraph_model_builder_create(source->table, source->result, source->holds_out,
                                              &builder);
        if (!status && source->reviews)
            status = rgraph_model_builder_set_reviews(builder, source->reviews);
        if (status)
            return status;
        size_t required_bytes =
            rgraph_model_builder_memory_need(builder, work_get_thread_count(work));
        source->was_fitted = required_bytes > 0;
        size_t headroom = MAX(required_bytes, HEADROOM_GROWTH_FACTOR * exceeded_headroom);
        if (!reserve_memory(&reserved_bytes, required_bytes, exceeded_headroom, &headroom, error))
            return RGRAPH_CANCELED;
        rgraph_model_builder_limit_memory(builder, headroom + required_bytes / GRAPH_DIVISOR);
        status = run_phases(builder, source->job, work, error);
        *model = status ? nullptr : rgraph_model_builder_take(builder);
        if (status != RGRAPH_OVER_BUDGET)
            return status;
        exceeded_headroom = headroom;
    }
}
