/* Dispatches each probe to the routed, prefiltered or precise scan, and implements the last. */
#include "core/search/scan.h"

#include "common/memory.h"

#include <cblas.h>
#include <stdlib.h>

float *rg_gather_directions(const rg_dictionary *dictionary, rg_probe *const *probes, size_t count)
{
    float *directions = malloc(count * dictionary->stride * sizeof(float));
    for (size_t q = 0; directions && q < count; q++)
        memcpy(directions + q * dictionary->stride, probes[q]->direction,
               dictionary->stride * sizeof(float));
    return directions;
}

typedef struct precise_scan {
    const rg_dictionary *dictionary;
    rg_probe **probes;
    size_t count;
    float *queries, *block, *cosines; /* nullptr below RG_MIN_GEMM_PROBES probes */
} precise_scan;

static void insert_cosines(const rg_dictionary *dictionary, rg_probe *probe, rg_rows positions,
                           const float *cosines)
{
    for (size_t i = 0; i < positions.count; i++)
        if (fabsf(cosines[i]) > probe->cutoff)
            rg_probe_insert(probe, dictionary, positions.rows[i], fabsf(cosines[i]));
}

static const float *get_position_direction(const rg_dictionary *dictionary, uint32_t position)
{
    return rg_get_direction(dictionary, dictionary->position_to_row[position]);
}

void rg_scan_positions_precisely(const rg_dictionary *dictionary, rg_probe *const *probes,
                                 size_t count, rg_rows positions)
{
    constexpr int BLOCK_ROWS = 16;
    const float *directions[RG_MAX_PROBES], *atoms[BLOCK_ROWS];
    float cosines[RG_MAX_PROBES][BLOCK_ROWS];
    for (size_t q = 0; q < count; q++)
        directions[q] = probes[q]->direction;
    for (size_t first = 0; first < positions.count; first += BLOCK_ROWS) {
        rg_rows block = {positions.rows + first, rg_min(BLOCK_ROWS, positions.count - first)};
        for (size_t i = 0; i < block.count; i++)
            atoms[i] = get_position_direction(dictionary, block.rows[i]);
        if (count == 1)
            dictionary->kernels->compute_dots(*directions, atoms, block.count, dictionary->stride,
                                              *cosines);
        else
            dictionary->kernels->multiply(atoms, block.count, directions, count, dictionary->stride,
                                          *cosines, BLOCK_ROWS);
        for (size_t q = 0; q < count; q++)
            insert_cosines(dictionary, probes[q], block, cosines[q]);
    }
}

static void scan_block(const precise_scan *scan, rg_rows positions)
{
    const rg_dictionary *dictionary = scan->dictionary;
    size_t cols = dictionary->cols;
    if (!scan->queries) {
        rg_scan_positions_precisely(dictionary, scan->probes, scan->count, positions);
        return;
    }
    for (size_t i = 0; i < positions.count; i++)
        memcpy(scan->block + i * cols, get_position_direction(dictionary, positions.rows[i]),
               cols * sizeof(float));
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)scan->count, (int)positions.count,
                (int)cols, 1, scan->queries, (int)dictionary->stride, scan->block, (int)cols, 0,
                scan->cosines, RG_PRECISE_ROWS);
    for (size_t q = 0; q < scan->count; q++)
        insert_cosines(dictionary, scan->probes[q], positions, scan->cosines + q * RG_PRECISE_ROWS);
}

static void scan_partition(const precise_scan *scan, const rg_partitions *partitions,
                           size_t partition)
{
    float limit = 0;
    for (size_t q = 0; limit < 1 && q < scan->count; q++) {
        const rg_probe *probe = scan->probes[q];
        float cosine = rg_dictionary_dot(scan->dictionary, probe->direction,
                                         rg_get_pivot_row(partitions, partition));
        limit = fmaxf(limit, rg_compute_cone_limit(fabsf(cosine), probe->cutoff));
    }
    for (size_t i = 0; i < rg_get_members(partitions, partition).count; i += RG_PRECISE_ROWS) {
        rg_rows positions = rg_get_member_positions(partitions, partition, i, RG_PRECISE_ROWS);
        if (rg_has_member_outside_cone(partitions, positions, limit))
            scan_block(scan, positions);
    }
}

static rgraph_status scan_precisely(const rg_scope *scope, rg_probe **probes, size_t count)
{
    const rg_dictionary *dictionary = scope->dictionary;
    RG_AUTO_FREE float *cosines = nullptr;
    RG_AUTO_FREE float *queries = nullptr;
    RG_AUTO_FREE float *block = nullptr;
    if (count >= RG_MIN_GEMM_PROBES) {
        queries = rg_gather_directions(dictionary, probes, count);
        cosines = rg_allocate(count, RG_PRECISE_ROWS * sizeof(float));
        block = rg_allocate(rg_min(dictionary->rows, RG_PRECISE_ROWS),
                            dictionary->cols * sizeof(float));
        if (!queries || !cosines || !block)
            return RGRAPH_OUT_OF_MEMORY;
    }
    precise_scan scan = {dictionary, probes, count, queries, block, cosines};
    rgraph_status status = RGRAPH_OK;
    for (size_t visit = 0; !status && visit < scope->partitions->count; visit++) {
        scan_partition(&scan, scope->partitions, scope->visits[visit]);
        status = rg_check_canceled(scope->canceled);
    }
    return status;
}

rgraph_status rg_scan_atoms(const rg_scope *scope, rg_probe **probes, size_t count)
{
    size_t prefiltered_count = 0;
    for (size_t i = 0; i < count; i++) {
        rg_probe *probe = probes[i];
        if (rg_probe_reset(probe))
            return RGRAPH_OUT_OF_MEMORY;
        probe->precise |= !scope->dictionary->sketches.levels;
        if (!probe->precise) {
            probes[i] = probes[prefiltered_count];
            probes[prefiltered_count++] = probe;
        }
    }
    if (scope->route_count)
        return count ? rg_scan_nearest_partitions(scope, probes, count) : RGRAPH_OK;
    rgraph_status status =
        prefiltered_count ? rg_scan_with_prefilter(scope, probes, prefiltered_count) : RGRAPH_OK;
    if (status || prefiltered_count == count)
        return status;
    return scan_precisely(scope, probes + prefiltered_count, count - prefiltered_count);
}
