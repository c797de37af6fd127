/* Schedules the scoring, sums each row's weighted z-scores to its score, and flags the rows. */
#include "core/score/scoring.h"

#include "common/sort.h"
#include "core/score/records.h"
#include "core/score/threshold.h"
#include "core/score/warnings.h"

#include <stdlib.h>

constexpr int TILE_ROWS = 1 << 15;

void rg_scoring_clear(rg_scoring *s)
{
    free(s->is_counted);
    free(s->group_sizes);
    rg_rule_fit_clear(&s->rule_fit);
    rg_error_lists_free(s->error_lists, s->error_list_count);
}

size_t rg_estimate_scoring_bytes(size_t rows, size_t dims, size_t threads)
{
    return rows * (sizeof(uint32_t) + sizeof(bool) + RG_SORT_BYTES_PER_ITEM +
                   RG_RECORD_BYTES_PER_ROW) +
           rg_estimate_rule_fit_bytes(rows, threads) +
           rg_min(threads, rg_count_tiles(rows, rg_get_block_row_count(dims))) *
               rg_estimate_block_bytes(rows, dims);
}

static size_t count_row_tiles(const void *state)
{
    const rg_scoring *s = state;
    return rg_count_tiles(s->result->rows, TILE_ROWS);
}

static rgraph_status compute_scores(void *state, size_t tile)
{
    rgraph_result *result = ((rg_scoring *)state)->result;
    rg_span rows = rg_get_tile_span(result->rows, TILE_ROWS, tile);
    for (size_t row = rows.first; row < rows.end; row++)
        result->score[row] =
            rg_compute_score(rg_get_parameters(result), rg_sum_weighted_z(result, row));
    return RGRAPH_OK;
}

static rgraph_status flag_outliers(void *state, size_t)
{
    const rg_scoring *s = state;
    rgraph_result *result = s->result;
    if (!rg_rank_scores(result->score, result->rows, result->ranking))
        return RGRAPH_OUT_OF_MEMORY;
    rgraph_status status = rg_set_threshold(result, s->is_counted);
    result->swamping_column = s->fit->preparation.dominant_column;
    rg_set_warnings(result);
    return status;
}

static const rg_stage flagging_stages[] = {
    {.name = "scoring", .run = compute_scores, .count_tiles = count_row_tiles},
    {.name = "scoring", .run = flag_outliers},
    {},
};

void rg_schedule_scoring(rg_schedule *schedule, rg_scoring *scoring)
{
    rg_schedule_add(schedule, rg_graph_measure_stages, scoring);
    rg_schedule_add(schedule, rg_counting_stages, scoring);
    rg_schedule_add(schedule, rg_normalization_stages, scoring);
    rg_schedule_cell_errors(schedule, scoring);
    rg_schedule_add(schedule, flagging_stages, scoring);
}
