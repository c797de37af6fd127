#include "core/model/held_out.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/sort.h"
#include "core/score/faults.h"

#include <math.h>
#include <xxhash.h>

/* A tenth of the rows is held out, within these bounds, but never more than half. A fit to few rows
 * is much less accurate, so only a quarter is held out unless MIN_FITTED_ROWS remain. */
constexpr int MIN_FITTED_ROWS = 500;
constexpr int HELD_OUT_DIVISOR = 10;
constexpr int MIN_HELD_OUT_ROWS = 1000;
constexpr int MAX_HELD_OUT_ROWS = 20'000;

/* Rounding differs between batches and machines, and must not rank a new row above held-out rows
 * with the same values. So their scores are raised by this fraction of the distance to 0 or 1. */
constexpr double ROUNDING_MARGIN = 1e-3;

void rg_held_out_list_arrays(rg_held_out *held_out, rg_arrays *list)
{
    RG_RECORD(list, "held_out", held_out->count);
    RG_RECORD(list, "held_out.faults", held_out->fault_counts);
    RG_ARRAY(list, "held_out.rows", held_out->rows, held_out->count);
    RG_ARRAY(list, "held_out.scores", held_out->scores, held_out->count);
}

void rg_held_out_clear(rg_held_out *held_out)
{
    free(held_out->rows);
    free(held_out->scores);
}

static size_t get_held_out_count(size_t rows)
{
    size_t count = rg_min(rg_max(rows / HELD_OUT_DIVISOR, MIN_HELD_OUT_ROWS), MAX_HELD_OUT_ROWS);
    size_t max_count = rg_max(rows / 4, rows - rg_min(rows, MIN_FITTED_ROWS));
    return rg_min(count, rg_min(rows / 2, max_count));
}

size_t rg_estimate_held_out_bytes(size_t rows)
{
    return get_held_out_count(rows) * (sizeof(uint32_t) + sizeof(double));
}

rgraph_status rg_hash_rows(const rgraph_table *table, rg_span rows, uint64_t *hashes)
{
    RG_AUTO_FREE double *cells = rg_allocate(table->matrix.cols, sizeof *cells);
    if (!cells)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = rows.first; row < rows.end; row++) {
        rgraph_matrix_row(&table->matrix, row, cells);
        size_t count = 0;
        for (size_t c = 0; c < table->matrix.cols; c++)
            if (!table->ignored_columns || !table->ignored_columns[c])
                cells[count++] = isnan(cells[c]) ? NAN : cells[c] + 0.0; /* canonical NaN and 0 */
        hashes[row] = XXH3_64bits(cells, count * sizeof *cells);
    }
    return RGRAPH_OK;
}

/* A hash seeds one random key for each row that has it. So the subset does not depend on the order
 * of the rows, and duplicates fall on either side as independent draws would. */
rgraph_status rg_held_out_select(rg_held_out *held_out, const rgraph_result *result,
                                 const bool *left_out_rows, uint64_t *hashes)
{
    RG_AUTO_FREE uint32_t *rows = rg_allocate(result->scored, sizeof *rows);
    if (!rows)
        return RGRAPH_OUT_OF_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < result->scored; i++)
        if (!left_out_rows[result->ranking[i]])
            rows[count++] = result->ranking[i];
    if (!rg_sort_by_key(rows, count, hashes))
        return RGRAPH_OUT_OF_MEMORY;
    uint64_t seed = 0, random = 0;
    for (size_t i = 0; i < count; i++) {
        if (hashes[rows[i]] != seed)
            random = seed = hashes[rows[i]];
        hashes[rows[i]] = rg_next_random(&random);
    }
    held_out->count = get_held_out_count(count);
    rg_arrays arrays = {};
    rg_held_out_list_arrays(held_out, &arrays);
    if (rg_arrays_allocate(&arrays) || !rg_sort_by_key(rows, count, hashes))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < held_out->count; i++)
        held_out->rows[i] = rows[i];
    return RGRAPH_OK;
}

rgraph_status rg_held_out_rank(rg_held_out *held_out, const rgraph_result *result)
{
    if (held_out->count == 0)
        return RGRAPH_OK;
    RG_AUTO_FREE uint32_t *ranking = rg_allocate(held_out->count, sizeof *ranking);
    [[gnu::cleanup(rg_held_out_clear)]] rg_held_out unranked = *held_out;
    *held_out = (rg_held_out){.rows = rg_allocate(unranked.count, sizeof *held_out->rows),
                              .scores = rg_allocate(unranked.count, sizeof *held_out->scores)};
    if (!ranking || !held_out->rows || !held_out->scores ||
        !rg_rank_scores(unranked.scores, unranked.count, ranking))
        return RGRAPH_OUT_OF_MEMORY;
    double fault_threshold = rg_find_fault_threshold(result);
    held_out->fault_counts.fitted = rgraph_count_above(result, fault_threshold);
    for (size_t i = 0; i < unranked.count && !isnan(unranked.scores[ranking[i]]); i++) {
        double score = unranked.scores[ranking[i]];
        held_out->rows[i] = unranked.rows[ranking[i]];
        held_out->scores[i] =
            fmin(score + ROUNDING_MARGIN * fmin(score, 1 - score), i ? held_out->scores[i - 1] : 1);
        held_out->fault_counts.held_out += score > fault_threshold;
        held_out->count++;
    }
    return RGRAPH_OK;
}

rgraph_status rg_held_out_load(rg_held_out *held_out, const rg_sections *file,
                               const rgraph_result *result)
{
    if (!rg_sections_read(file, "held_out", &held_out->count, sizeof held_out->count) ||
        held_out->count > result->rows - result->scored)
        return RGRAPH_BAD_BYTES;
    rg_arrays arrays = {};
    rg_held_out_list_arrays(held_out, &arrays);
    if (rg_arrays_load_records(&arrays, file) ||
        held_out->fault_counts.held_out > held_out->count ||
        held_out->fault_counts.fitted > result->scored)
        return RGRAPH_BAD_BYTES;
    rgraph_status status = rg_arrays_load(&arrays, file);
    for (size_t i = 0; !status && i < held_out->count; i++)
        if (held_out->rows[i] >= result->rows ||
            !(held_out->scores[i] >= 0 && held_out->scores[i] <= (i ? held_out->scores[i - 1] : 1)))
            status = RGRAPH_BAD_BYTES;
    return status;
}
