#include "analysis/listing.h"

#include "analysis/status.h"

#include <math.h>

constexpr int TILE_ROWS = 256;

bool listing_read_options(score_listing *self, const option_set *options,
                          scores_format default_format)
{
    *self = (score_listing){.threshold = NAN, .contamination = NAN};
    if (!selection_read(options, default_format, &self->selection, &self->layout))
        return false;
    if (option_get_text(options, "threshold") && option_get_text(options, "contamination"))
        return problem_set(options->error, PROBLEM_BAD_PARAMETER,
                           "Give either threshold or contamination, not both.");
    return option_get_real(options, "threshold", -INFINITY, INFINITY, &self->threshold) &&
           option_get_real(options, "contamination", 0, 1, &self->contamination);
}

typedef struct explain_context {
    score_listing *listing;
    const rgraph_result *result;
} explain_context;

static rgraph_status explain_tile(void *argument, size_t tile)
{
    const explain_context *context = argument;
    score_listing *self = context->listing;
    size_t first = tile * TILE_ROWS, count = MIN(TILE_ROWS, self->page.count - first);
    uint32_t rows[TILE_ROWS];
    for (size_t i = 0; i < count; i++)
        rows[i] = page_get_row(&self->page, first + i);
    return rgraph_find_reasons(&self->rows.data->matrix, context->result, rows, count,
                               (rgraph_reason *)self->reasons.bytes + first);
}

bool listing_select(score_listing *self, const rgraph_result *result, const char *job,
                    const work_context *work, problem *error)
{
    if (!isnan(self->contamination))
        self->rows.threshold = rgraph_threshold_for_share(result, self->contamination);
    else if (!isnan(self->threshold))
        self->rows.threshold = self->threshold;
    if (!selection_validate(&self->selection, &self->rows, error) ||
        !page_select(&self->page, &self->rows, &self->selection, error))
        return false;
    if (!self->layout.explained)
        return true;
    if (!region_resize(&self->reasons, self->page.count * sizeof(rgraph_reason), error))
        return false;
    self->page.reasons = (const rgraph_reason *)self->reasons.bytes;
    tile_set tiles = {.count = (self->page.count + TILE_ROWS - 1) / TILE_ROWS,
                      .run = explain_tile,
                      .context = &(explain_context){self, result},
                      .resource_id = job};
    return run_checked_tiles(work, tiles, error);
}

void listing_clear(score_listing *self)
{
    page_clear(&self->page);
    region_clear(&self->reasons);
}
