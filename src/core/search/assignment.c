#include "core/search/assignment.h"

#include "common/memory.h"
#include "core/search/panels.h"

#include <cblas.h>
#include <math.h>

constexpr int BLOCK_ROWS = 128;

rgraph_status rg_assign_exactly(rg_partitions *partitions, rg_span rows)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    int count = (int)partitions->count, stride = (int)dictionary->stride;
    RG_AUTO_FREE float *cosines = rg_allocate(count, BLOCK_ROWS * sizeof *cosines);
    if (!cosines)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t first = rows.first; first < rows.end; first += BLOCK_ROWS) {
        size_t height = rg_min(BLOCK_ROWS, rows.end - first);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)height, count,
                    (int)dictionary->cols, 1, rg_get_direction(dictionary, first), stride,
                    rg_get_pivot(partitions, 0), stride, 0, cosines, count);
        for (size_t i = 0; i < height; i++) {
            size_t nearest = cblas_isamax(count, cosines + i * count, 1);
            partitions->row_to_partition[first + i] = (uint32_t)nearest;
            partitions->coherence[first + i] = fabsf(cosines[i * count + nearest]);
        }
    }
    return RGRAPH_OK;
}

/* `panel` holds the rows from `first`. Each threshold rises to its row's largest estimate. */
static void assign_panel(rg_partitions *partitions, const rg_sketch_block *blocks, rg_panel *panel,
                         size_t first)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    size_t width = dictionary->kernels->panel_width;
    uint32_t *nearest = partitions->row_to_partition + first;
    for (size_t pivot = 0; pivot < partitions->count; pivot += RG_PREFILTER_ROWS, blocks++) {
        rg_bounds bounds;
        dictionary->kernels->prefilter(panel, blocks, &bounds);
        for (size_t word = 0; word * 64 < blocks->count * width; word++)
            for (uint64_t bits = bounds.above.words[word]; bits; bits &= bits - 1) {
                size_t entry = word * 64 + __builtin_ctzll(bits), slot = entry & (width - 1);
                if (entry < blocks->count * width &&
                    bounds.values[entry] > panel->threshold[slot]) {
                    panel->threshold[slot] = bounds.values[entry];
                    nearest[slot] = (uint32_t)(pivot + entry / width);
                }
            }
    }
    for (size_t slot = 0; slot < panel->count; slot++)
        partitions->coherence[first + slot] = fabsf(
            rg_dictionary_dot(dictionary, rg_get_pivot(partitions, nearest[slot]), first + slot));
}

static void sketch_pivots(const rg_partitions *partitions, rg_sketches *sketches,
                          rg_sketch_block *blocks, float *buffer)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    uint32_t pivots[RG_PREFILTER_ROWS];
    for (uint32_t p = 0; p < partitions->count; p++) {
        rg_sketch_row(dictionary, rg_get_pivot(partitions, p), buffer, sketches, p);
        size_t index = p % RG_PREFILTER_ROWS;
        pivots[index] = p;
        if (index + 1 == RG_PREFILTER_ROWS || p + 1 == partitions->count)
            rg_sketch_block_init(blocks++, sketches, pivots, index + 1);
    }
}

rgraph_status rg_assign_by_sketches(rg_partitions *partitions, rg_span rows)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    size_t width = dictionary->kernels->panel_width;
    RG_AUTO_FREE float *buffer = rg_allocate(2 * dictionary->stride, sizeof *buffer);
    RG_AUTO_FREE rg_sketch_block *blocks =
        rg_allocate(rg_count_tiles(partitions->count, RG_PREFILTER_ROWS), sizeof *blocks);
    RG_AUTO_FREE rg_query *query = rg_allocate_queries(1, dictionary->cols);
    RG_AUTO_FREE rg_panel *panel = rg_allocate_panels(1, dictionary->cols, width);
    [[gnu::cleanup(rg_sketches_clear)]] rg_sketches sketches = {};
    if (!buffer || !blocks || !query || !panel ||
        !rg_sketches_init(&sketches, partitions->count, dictionary->cols))
        return RGRAPH_OUT_OF_MEMORY;
    sketch_pivots(partitions, &sketches, blocks, buffer);
    for (size_t first = rows.first; first < rows.end; first += width) {
        rg_panel_reset(panel, rg_min(width, rows.end - first));
        for (size_t slot = 0; slot < panel->count; slot++) {
            rg_sketch_query(dictionary, rg_get_direction(dictionary, first + slot), 0, buffer,
                            query);
            rg_panel_set(panel, slot, query, -1);
        }
        assign_panel(partitions, blocks, panel, first);
    }
    return RGRAPH_OK;
}
