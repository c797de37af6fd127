/* The scan with the 8-bit prefilter, which dominates the run time of a large job.
 *
 * It takes a block of atoms that fits in the cache, computes its bounds with every panel of probes,
 * and selects from them immediately. Two cheaper tests come first. The bound of a partition's pivot
 * determines which members a panel can skip. And if the dictionary has PCA projections, only the
 * pairs of an atom and a probe that pass their bounds are prefiltered in full. */
#include "common/memory.h"
#include "core/search/pca.h"
#include "core/search/scan.h"

#include <cblas.h>

constexpr size_t PAIR_COST = 3;  /* on its own, relative to a pair in a panel */
constexpr float TAIL_MARGIN = 2; /* see get_pruning_threshold() */

typedef struct panel_state {
    rg_probe **probes;
    const rg_query *queries;
    rg_panel *full, *projected;            /* the second is nullptr without projections */
    rg_bounds pivots;                      /* of the partitions that are being visited */
    uint64_t visit_bits;                   /* by pivot: the partitions of the current pass */
    float limit;                           /* rg_compute_cone_limit() for the current partition */
    uint32_t queue[2 * RG_PREFILTER_ROWS]; /* positions pending for the full panel */
    size_t queued_count;
    size_t failure_count; /* consecutive blocks on which the projections saved no time */
    size_t backoff_count; /* blocks until the projections are tried again */
} panel_state;

rg_query *rg_sketch_probes(const rg_scope *scope, rg_probe *const *probes, size_t count)
{
    const rg_dictionary *dictionary = scope->dictionary;
    RG_AUTO_FREE float *buffer = rg_allocate(2 * dictionary->stride, sizeof *buffer);
    rg_query *queries = buffer ? rg_allocate_queries(count, dictionary->cols) : nullptr;
    float margin = rg_get_margin(dictionary, scope->route_count > 0);
    for (size_t q = 0; queries && q < count; q++) {
        rg_sketch_query(dictionary, probes[q]->direction, margin, buffer, &queries[q]);
        rg_quantization quantization = queries[q].quantization;
        probes[q]->bound_slack = 2 * quantization.error * quantization.norm_bound / margin;
    }
    return queries;
}

static bool are_probes_rows(const rg_dictionary *dictionary, rg_probe *const *probes, size_t count)
{
    for (size_t q = 0; q < count; q++)
        if (probes[q]->self == RG_NO_POSITION ||
            probes[q]->direction !=
                rg_get_direction(dictionary, dictionary->position_to_row[probes[q]->self]))
            return false;
    return true;
}

/* A row's levels, minus their offset, are within a query's range. */
static void copy_projections(const rg_dictionary *dictionary, rg_probe *const *probes, size_t count,
                             rg_query *queries)
{
    const rg_sketches projections = dictionary->projections;
    int offset = dictionary->kernels->row_range.offset;
    for (size_t q = 0; q < count; q++) {
        const uint8_t *levels = projections.levels + probes[q]->self * projections.stride;
        int8_t *restrict signed_levels = queries[q].levels;
        for (size_t k = 0; k < projections.length; k++)
            signed_levels[k] = (int8_t)(levels[k] - offset);
        rg_query_set(&queries[q], projections.length, projections.quantizations[probes[q]->self]);
    }
}

static bool project_probes(const rg_dictionary *dictionary, rg_probe *const *probes, size_t count,
                           rg_query *queries)
{
    size_t rank = dictionary->projections.length;
    RG_AUTO_FREE float *directions = rg_gather_directions(dictionary, probes, count);
    RG_AUTO_FREE float *projections = rg_allocate(count * rank, sizeof *projections);
    if (!directions || !projections)
        return false;
    rg_project_vectors(dictionary, directions, count, projections);
    for (size_t q = 0; q < count; q++)
        rg_query_set(&queries[q], rank,
                     rg_sketch_projection(dictionary, projections + q * rank,
                                          dictionary->kernels->query_range,
                                          (uint8_t *)queries[q].levels));
    return true;
}

static rg_panel *pack_queries(const rg_dictionary *dictionary, const rg_query *queries,
                              rg_probe *const *probes, size_t count, size_t length)
{
    size_t width = dictionary->kernels->panel_width;
    rg_panel *panels = queries ? rg_allocate_panels(count, length, width) : nullptr;
    for (size_t q = 0; panels && q < count; q++)
        rg_panel_set(&panels[q / width], q % width, &queries[q], probes[q]->cutoff);
    return panels;
}

static rg_panel *pack_projections(const rg_dictionary *dictionary, rg_probe *const *probes,
                                  size_t count)
{
    size_t rank = dictionary->projections.length;
    RG_AUTO_FREE rg_query *queries = rg_allocate_queries(count, rank);
    if (queries && are_probes_rows(dictionary, probes, count))
        copy_projections(dictionary, probes, count, queries);
    else if (!queries || !project_probes(dictionary, probes, count, queries))
        return nullptr;
    return pack_queries(dictionary, queries, probes, count, rank);
}

void rg_prefilter_block(const rg_dictionary *dictionary, rg_panel *panel, rg_probe *const *probes,
                        const uint32_t *positions, const rg_sketch_block *block)
{
    size_t width = dictionary->kernels->panel_width, entries = block->count * width;
    int width_bits = __builtin_ctzll(width);
    rg_bounds bounds;
    dictionary->kernels->prefilter(panel, block, &bounds);

    for (size_t word = 0; word * 64 < entries; word++)
        for (uint64_t bits = bounds.above.words[word]; bits; bits &= bits - 1) {
            size_t entry = word * 64 + __builtin_ctzll(bits), slot = entry & (width - 1);
            if (entry >= entries)
                break;
            rg_probe *probe = probes[slot];
            rg_probe_insert(probe, dictionary, positions[entry >> width_bits],
                            bounds.values[entry]);
            panel->threshold[slot] = probe->cutoff;
        }
}

/* Returns the cosine up to which atoms may be skipped, which never falls during a scan. A probe
 * that tracks its nearest atom needs only that atom proven, and the rest of its list is a
 * heuristic. A projection's bound exceeds the cosine by about the square of a tail, so few atoms
 * are lost. */
static float get_pruning_threshold(const panel_state *state, size_t slot)
{
    const rg_probe *probe = state->probes[slot];
    if (!state->projected || !probe->tracks_nearest || probe->threshold <= probe->cutoff)
        return probe->cutoff;
    float tail_norm = state->projected->tail_norm[slot];
    float limit = probe->cutoff + TAIL_MARGIN * tail_norm * tail_norm;
    return limit < probe->threshold ? limit : probe->threshold;
}

/* Prefilters and removes the last `count` atoms of the queue. */
static void prefilter_queued(const rg_dictionary *dictionary, panel_state *state, size_t count)
{
    rg_sketch_block block;
    state->queued_count -= count;
    const uint32_t *positions = state->queue + state->queued_count;
    rg_sketch_block_init(&block, &dictionary->sketches, positions, count);
    rg_prefilter_block(dictionary, state->full, state->probes, positions, &block);
}

/* Prefilters each of `positions` with the slots whose bits are set in its mask. */
static void prefilter_pairs(const rg_dictionary *dictionary, const panel_state *state,
                            rg_rows positions, const uint32_t *masks)
{
    uint32_t rows[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH];
    uint8_t slots[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH];
    float bounds[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH];
    size_t count = 0;
    for (size_t i = 0; i < positions.count; i++)
        for (uint32_t bits = masks[i]; bits; bits &= bits - 1) {
            rows[count] = positions.rows[i];
            slots[count++] = (uint8_t)__builtin_ctz(bits);
        }
    if (count == 0)
        return;
    dictionary->kernels->prefilter_pairs(state->queries, slots, &dictionary->sketches,
                                         (rg_rows){rows, count}, bounds);
    for (size_t i = 0; i < count; i++) {
        rg_probe *probe = state->probes[slots[i]];
        if (bounds[i] > probe->cutoff) {
            rg_probe_insert(probe, dictionary, rows[i], bounds[i]);
            state->full->threshold[slots[i]] = probe->cutoff;
        }
    }
}

/* Without the popcnt instruction in the baseline, __builtin_popcount() is a library call. */
static uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* An atom that passes the projections' bounds of many probes is queued for the whole panel. */
static void prefilter_projections(const rg_dictionary *dictionary, panel_state *state,
                                  const uint32_t *positions, const rg_sketch_block *block)
{
    rg_panel *panel = state->projected;
    rg_bounds bounds;
    dictionary->kernels->prefilter(panel, block, &bounds);

    uint32_t passed[RG_PREFILTER_ROWS], masks[RG_PREFILTER_ROWS];
    size_t passed_count = 0, sparse_count = 0, cost = 0;
    for (size_t i = 0; i < block->count; i++) {
        passed[passed_count] = positions[i];
        masks[passed_count] =
            panel->width == 16 ? bounds.above.masks16[i] : bounds.above.masks32[i];
        passed_count += masks[passed_count] != 0;
    }
    size_t width = panel->count > panel->width / 2 ? panel->width : panel->width / 2,
           queued_count = state->queued_count;
    for (size_t i = 0; i < passed_count; i++) {
        size_t pairs_cost = PAIR_COST * count_bits(masks[i]), is_dense = pairs_cost > width;
        masks[sparse_count] = masks[i];
        state->queue[queued_count] = passed[sparse_count] = passed[i];
        queued_count += is_dense;
        sparse_count += !is_dense;
        cost += rg_min(pairs_cost, width);
    }
    state->queued_count = queued_count;
    prefilter_pairs(dictionary, state, (rg_rows){passed, sparse_count}, masks);
    if (queued_count >= RG_PREFILTER_ROWS)
        prefilter_queued(dictionary, state, RG_PREFILTER_ROWS);

    /* After each consecutive failure, the projections are omitted for more blocks. */
    size_t steps = state->full->steps;
    bool has_failed = cost * steps >= block->count * width * (steps - panel->steps);
    state->backoff_count = has_failed ? state->failure_count : 0;
    state->failure_count = has_failed ? state->failure_count + 1 : 0;
}

/* Updates the thresholds for the partition whose pivot is row `pivot_index` of state->pivots. */
static void begin_partition(panel_state *state, size_t pivot_index)
{
    const float *bounds = state->pivots.values + pivot_index * state->full->width;
    for (size_t slot = 0; state->projected && slot < state->full->count; slot++)
        state->projected->threshold[slot] = get_pruning_threshold(state, slot);
    const float *thresholds = (state->projected ? state->projected : state->full)->threshold;
    float limit = 0;
#pragma omp simd reduction(max : limit)
    for (size_t slot = 0; slot < state->full->count; slot++) {
        float candidate = rg_compute_cone_limit(bounds[slot], thresholds[slot]);
        limit = candidate > limit ? candidate : limit;
    }
    state->limit = limit;
}

static void prefilter_partition(const rg_partitions *partitions, size_t partition,
                                size_t pivot_index, panel_state *states, size_t panel_count)
{
    const rg_dictionary *dictionary = partitions->dictionary;
    bool is_visited = false;
    for (size_t p = 0; p < panel_count; p++) {
        states[p].limit = -1;
        if (states[p].visit_bits >> pivot_index & 1) {
            begin_partition(&states[p], pivot_index);
            is_visited = true;
        }
    }
    for (size_t i = 0; is_visited && i < rg_get_members(partitions, partition).count;
         i += RG_PREFILTER_ROWS) {
        rg_rows positions = rg_get_member_positions(partitions, partition, i, RG_PREFILTER_ROWS);
        rg_sketch_block full, projected;
        full.count = projected.count = 0;
        for (panel_state *state = states; state < states + panel_count; state++) {
            if (!rg_has_member_outside_cone(partitions, positions, state->limit))
                continue;
            if (state->projected && state->backoff_count == 0) {
                if (!projected.count)
                    rg_sketch_block_init(&projected, &dictionary->projections, positions.rows,
                                         positions.count);
                prefilter_projections(dictionary, state, positions.rows, &projected);
            } else {
                if (!full.count)
                    rg_sketch_block_init(&full, &dictionary->sketches, positions.rows,
                                         positions.count);
                rg_prefilter_block(dictionary, state->full, state->probes, positions.rows, &full);
                state->backoff_count -= state->backoff_count > 0;
            }
        }
    }
}

/* Returns a bit for each of the `count` pivots that has the highest bound of some probe. */
static uint64_t find_nearest_pivots(const panel_state *state, size_t count)
{
    uint64_t bits = 0;
    size_t width = state->full->width;
    for (size_t slot = 0; slot < state->full->count; slot++)
        bits |= UINT64_C(1) << cblas_isamax((int)count, state->pivots.values + slot, (int)width);
    return bits;
}

/* Each panel starts with its own nearest partitions, which raise its cutoffs the most. That matters
 * if the panels are not alike, as for new rows. */
static void visit_partitions(const rg_scope *scope, rg_span visits, panel_state *states,
                             size_t panel_count)
{
    size_t count = visits.end - visits.first;
    rg_sketch_block pivots;
    rg_sketch_block_init(&pivots, &scope->dictionary->sketches, scope->visits + visits.first,
                         count);
    for (size_t p = 0; p < panel_count; p++) {
        scope->dictionary->kernels->prefilter(states[p].full, &pivots, &states[p].pivots);
        states[p].visit_bits = visits.first ? 0 : find_nearest_pivots(&states[p], count);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count && !rg_check_canceled(scope->canceled); i++)
            prefilter_partition(scope->partitions, scope->visits[visits.first + i], i, states,
                                panel_count);
        for (size_t p = 0; p < panel_count; p++)
            states[p].visit_bits = ~states[p].visit_bits;
    }
}

rgraph_status rg_scan_with_prefilter(const rg_scope *scope, rg_probe **probes, size_t count)
{
    const rg_dictionary *dictionary = scope->dictionary;
    size_t width = dictionary->kernels->panel_width, panel_count = rg_count_tiles(count, width);
    RG_AUTO_FREE rg_query *queries = rg_sketch_probes(scope, probes, count);
    RG_AUTO_FREE rg_panel *full =
        pack_queries(dictionary, queries, probes, count, dictionary->cols);
    RG_AUTO_FREE rg_panel *projected =
        dictionary->projections.levels ? pack_projections(dictionary, probes, count) : nullptr;
    RG_AUTO_FREE panel_state *states = rg_allocate_zeros(panel_count, sizeof *states);
    if (!full || !states || (dictionary->projections.levels && !projected))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t p = 0; p < panel_count; p++) {
        states[p].probes = probes + p * width;
        states[p].queries = queries + p * width;
        states[p].full = &full[p];
        states[p].projected = projected ? &projected[p] : nullptr;
    }
    size_t visit_count = scope->partitions->count;
    for (size_t i = 0; i * RG_PREFILTER_ROWS < visit_count && !rg_check_canceled(scope->canceled);
         i++)
        visit_partitions(scope, rg_get_tile_span(visit_count, RG_PREFILTER_ROWS, i), states,
                         panel_count);
    for (size_t p = 0; p < panel_count; p++)
        if (states[p].queued_count)
            prefilter_queued(dictionary, &states[p], states[p].queued_count);
    for (size_t q = 0; q < count; q++)
        probes[q]->cutoff = get_pruning_threshold(&states[q / width], q % width);
    return rg_check_canceled(scope->canceled);
}
