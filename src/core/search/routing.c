/* The approximate scan. Each probe is routed to the partitions whose pivots are nearest to its own
 * direction, and each partition is then scanned once for all of its probes. A probe's result does
 * not depend on where the other probes are routed. */
#include "common/memory.h"
#include "core/search/panels.h"
#include "core/search/scan.h"

#include <stdlib.h>

typedef struct router {
    const rg_scope *scope;
    rg_query *queries; /* by probe */
    rg_panel *panel;   /* the probes that are being scanned */
} router;

/* `queries` are at most a panel's width of indices into `probes`. */
static void prefilter_positions(router *r, rg_probe *const *probes, rg_rows queries,
                                rg_rows positions)
{
    const rg_dictionary *dictionary = r->scope->dictionary;
    rg_probe *by_slot[RG_MAX_PANEL_WIDTH];
    rg_panel_reset(r->panel, queries.count);
    for (size_t slot = 0; slot < queries.count; slot++) {
        by_slot[slot] = probes[queries.rows[slot]];
        rg_panel_set(r->panel, slot, &r->queries[queries.rows[slot]], by_slot[slot]->cutoff);
    }
    for (size_t i = 0; i < positions.count; i += RG_PREFILTER_ROWS) {
        rg_sketch_block block;
        rg_sketch_block_init(&block, &dictionary->sketches, positions.rows + i,
                             rg_min(RG_PREFILTER_ROWS, positions.count - i));
        rg_prefilter_block(dictionary, r->panel, by_slot, positions.rows + i, &block);
    }
}

static void scan_positions(router *r, rg_probe *const *probes, rg_rows queries, rg_rows positions)
{
    rg_probe *precise[RG_MAX_PROBES];
    uint32_t prefiltered[RG_MAX_PROBES];
    size_t width = r->scope->dictionary->kernels->panel_width;
    size_t precise_count = 0, prefiltered_count = 0;
    for (size_t i = 0; i < queries.count; i++)
        if (probes[queries.rows[i]]->precise)
            precise[precise_count++] = probes[queries.rows[i]];
        else
            prefiltered[prefiltered_count++] = queries.rows[i];
    for (size_t i = 0; i < prefiltered_count; i += width)
        prefilter_positions(
            r, probes, (rg_rows){prefiltered + i, rg_min(width, prefiltered_count - i)}, positions);
    if (precise_count)
        rg_scan_positions_precisely(r->scope->dictionary, precise, precise_count, positions);
}

/* Sets bit q of routes[p] if probe q visits partition p. */
typedef uint64_t route_bits[RG_MAX_PROBES / 64];

static bool find_routes(router *r, rg_probe *const *probes, size_t count, route_bits *routes)
{
    const rg_scope *scope = r->scope;
    size_t capacity = 2 * scope->route_count;
    RG_AUTO_FREE rg_ranked *lists = rg_allocate(count, capacity * sizeof *lists);
    if (!lists)
        return false;
    rg_probe pivot_probes[RG_MAX_PROBES], *pointers[RG_MAX_PROBES] = {};
    uint32_t queries[RG_MAX_PROBES] = {};
    for (uint32_t q = 0; q < count; q++) {
        pivot_probes[q] = (rg_probe){.direction = probes[q]->direction,
                                     .self = RG_NO_POSITION,
                                     .requested_count = scope->route_count,
                                     .threshold = -1,
                                     .precise = probes[q]->precise,
                                     .list = lists + q * capacity,
                                     .capacity = capacity};
        pointers[queries[q] = q] = &pivot_probes[q];
    }
    scan_positions(r, pointers, (rg_rows){queries, count},
                   (rg_rows){scope->visits, scope->partitions->count});
    for (size_t q = 0; q < count; q++) {
        rg_probe_trim(&pivot_probes[q], scope->route_count);
        for (size_t i = 0; i < pivot_probes[q].size; i++)
            routes[rg_ranked_get_item(pivot_probes[q].list[i])][q / 64] |= UINT64_C(1) << q % 64;
    }
    return true;
}

static rgraph_status scan_routes(router *r, rg_probe *const *probes, size_t count)
{
    const rg_scope *scope = r->scope;
    const rg_partitions *partitions = scope->partitions;
    RG_AUTO_FREE route_bits *routes = rg_allocate_zeros(partitions->count, sizeof *routes);
    if (!routes || !find_routes(r, probes, count, routes))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t visit = 0; visit < partitions->count && !rg_check_canceled(scope->canceled);
         visit++) {
        uint32_t partition = scope->visits[visit], queries[RG_MAX_PROBES], query_count = 0;
        for (uint32_t word = 0; word * 64 < count; word++)
            for (uint64_t bits = routes[partition][word]; bits; bits &= bits - 1)
                queries[query_count++] = word * 64 + __builtin_ctzll(bits);
        scan_positions(r, probes, (rg_rows){queries, query_count},
                       rg_get_member_positions(partitions, partition, 0, SIZE_MAX));
    }
    return rg_check_canceled(scope->canceled);
}

rgraph_status rg_scan_nearest_partitions(const rg_scope *scope, rg_probe **probes, size_t count)
{
    const rg_dictionary *dictionary = scope->dictionary;
    RG_AUTO_FREE rg_query *queries = nullptr;
    RG_AUTO_FREE rg_panel *panel = nullptr;
    if (dictionary->sketches.levels) {
        queries = rg_sketch_probes(scope, probes, count);
        panel = rg_allocate_panels(1, dictionary->cols, dictionary->kernels->panel_width);
        if (!queries || !panel)
            return RGRAPH_OUT_OF_MEMORY;
    }
    return scan_routes(&(router){scope, queries, panel}, probes, count);
}
