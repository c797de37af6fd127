#include "core/search/panels.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

static size_t get_lane_sum_bytes(size_t length)
{
    return rg_count_tiles(length, RG_CHUNK_LEVELS) * 2 * sizeof(int16_t);
}

rg_query *rg_allocate_queries(size_t count, size_t length)
{
    size_t header_bytes = rg_round_up(count * sizeof(rg_query), RG_CACHE_LINE);
    size_t level_bytes = rg_round_up(length, RG_CACHE_LINE), sum_bytes = get_lane_sum_bytes(length);
    rg_query *queries = rg_allocate_zeros(header_bytes + count * (level_bytes + sum_bytes), 1);
    for (size_t q = 0; queries && q < count; q++) {
        int8_t *levels = (int8_t *)queries + header_bytes;
        queries[q].levels = levels + q * level_bytes;
        queries[q].lane_sums = (int16_t *)(levels + count * level_bytes + q * sum_bytes);
    }
    return queries;
}

rg_panel *rg_allocate_panels(size_t count, size_t length, size_t width)
{
    size_t panel_count = rg_count_tiles(count, width),
           steps = rg_count_tiles(length, RG_STEP_LEVELS);
    size_t header_bytes = rg_round_up(panel_count * sizeof(rg_panel), RG_CACHE_LINE);
    size_t level_bytes = width * steps * RG_STEP_LEVELS;
    size_t panel_bytes = level_bytes + width * get_lane_sum_bytes(length);
    rg_panel *panels = rg_allocate_zeros(header_bytes + panel_count * panel_bytes, 1);
    for (size_t p = 0; panels && p < panel_count; p++) {
        panels[p].steps = steps;
        panels[p].width = width;
        panels[p].levels = (int8_t *)panels + header_bytes + p * panel_bytes;
        panels[p].lane_sums = (int16_t *)(panels[p].levels + level_bytes);
        rg_panel_reset(&panels[p], rg_min(width, count - p * width));
    }
    return panels;
}

void rg_query_set(rg_query *query, size_t length, rg_quantization quantization)
{
    query->quantization = quantization;
    query->level_sum = 0;
    for (size_t chunk = 0; chunk * RG_CHUNK_LEVELS < length; chunk++) {
        rg_span span = rg_get_tile_span(rg_round_up(length, RG_PADDING), RG_CHUNK_LEVELS, chunk);
        int16_t sums[RG_PADDING] = {}, lanes[2] = {};
        for (size_t k = span.first; k < span.end; k += RG_PADDING)
            for (size_t i = 0; i < RG_PADDING; i++)
                sums[i] = (int16_t)(sums[i] + query->levels[k + i]);
        for (size_t i = 0; i < RG_PADDING; i++)
            lanes[i / 2 % 2] = (int16_t)(lanes[i / 2 % 2] + sums[i]);
        memcpy(query->lane_sums + 2 * chunk, lanes, sizeof lanes);
        query->level_sum += lanes[0] + lanes[1];
    }
}

void rg_panel_reset(rg_panel *panel, size_t count)
{
    panel->count = count;
    for (size_t slot = 0; slot < RG_MAX_PANEL_WIDTH; slot++)
        panel->threshold[slot] = INFINITY;
}

/* Interleaves `count` words of RG_STEP_LEVELS bytes with those of the other slots. */
static void scatter_words(void *restrict to, size_t width, const void *restrict from, size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * width * RG_STEP_LEVELS, (const char *)from + i * RG_STEP_LEVELS,
               RG_STEP_LEVELS);
}

void rg_panel_set(rg_panel *panel, size_t slot, const rg_query *query, float threshold)
{
    panel->axis_coord[slot] = query->quantization.axis_coord;
    panel->norm_bound[slot] = query->quantization.norm_bound;
    panel->scale[slot] = query->quantization.scale;
    panel->error[slot] = query->quantization.error;
    panel->tail_norm[slot] = query->quantization.tail_norm;
    panel->threshold[slot] = threshold;
    scatter_words(panel->levels + slot * RG_STEP_LEVELS, panel->width, query->levels, panel->steps);
    scatter_words(panel->lane_sums + slot * 2, panel->width, query->lane_sums,
                  rg_count_tiles(panel->steps * RG_STEP_LEVELS, RG_CHUNK_LEVELS));
}
