#include "core/score/originals.h"

#include "common/memory.h"
#include "common/union_find.h"
#include "core/score/result.h"

static size_t count_merge_tiles(const void *state)
{
    const rg_records *records = state;
    return records->table->duplicate_groups && records->result->params.merge_duplicates;
}

static rgraph_status merge_known_duplicates(void *state, size_t)
{
    const rg_records *records = state;
    rgraph_result *result = records->result;
    RG_AUTO_FREE uint32_t *parents = rg_allocate(result->rows, sizeof *parents);
    if (!parents)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++)
        parents[row] = rg_get_original_row(result, row);
    for (size_t row = 0; row < result->rows; row++) {
        uint32_t other = records->table->duplicate_groups[row];
        if (other < result->rows && result->node[row] != RGRAPH_NONE &&
            result->node[other] != RGRAPH_NONE)
            rg_union_sets(parents, row, other);
    }
    result->duplicates = 0;
    for (size_t row = 0; row < result->rows; row++) {
        uint32_t first = rg_find_set(parents, row);
        result->duplicate_of[row] = first == row ? RGRAPH_NONE : (int32_t)first;
        result->duplicates += first != row;
    }
    return RGRAPH_OK;
}

static size_t count_choice_tiles(const void *state)
{
    const rg_records *records = state;
    return records->table->original_priority && records->result->duplicates > 0;
}

static rgraph_status choose_originals(void *state, size_t)
{
    const rg_records *records = state;
    const float *priority = records->table->original_priority;
    rgraph_result *result = records->result;
    RG_AUTO_FREE uint32_t *best_rows = rg_allocate(result->rows, sizeof *best_rows);
    if (!best_rows)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++) {
        size_t first = rg_get_original_row(result, row);
        if (first == row || priority[row] > priority[best_rows[first]])
            best_rows[first] = row;
    }
    for (size_t row = 0; row < result->rows; row++) {
        uint32_t best = best_rows[rg_get_original_row(result, row)];
        result->duplicate_of[row] = best == row ? RGRAPH_NONE : (int32_t)best;
    }
    return RGRAPH_OK;
}

const rg_stage rg_known_duplicate_stages[] = {
    {.name = "scoring", .run = merge_known_duplicates, .count_tiles = count_merge_tiles},
    {},
};

const rg_stage rg_original_stages[] = {
    {.name = "scoring", .run = choose_originals, .count_tiles = count_choice_tiles},
    {},
};
