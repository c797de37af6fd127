/* The duplicate radius is a fraction of the typical nearest-neighbour distance in a sample of the
 * nodes. If most rows are in small groups of duplicates, the distance to the k-th neighbour jumps
 * when k reaches the group size, and the typical distance is the one after that jump. */
#include "common/statistics.h"
#include "core/graph/nodes.h"
#include "core/search/scan.h"

#include <math.h>

constexpr int TILE_ROWS = RG_MAX_PANEL_WIDTH;
constexpr int SHORTLIST_LENGTH = 24;
constexpr int NODES_PER_NEIGHBOUR = 8;

constexpr double RADIUS_FRACTION = 0.25;
constexpr double MAX_RADIUS = 0.1;    /* more distant rows are never duplicates */
constexpr double MIN_RADIUS = 0.0015; /* at which a float cosine is reliably below 1 */

static size_t get_sample_size(const rg_nodes *nodes)
{
    return nodes->input->params->merge_duplicates ? rg_min(RG_RADIUS_SAMPLE, nodes->count) : 0;
}

static size_t count_sample_tiles(const void *state)
{
    return rg_count_tiles(get_sample_size(state), TILE_ROWS);
}

/* Records the chords to the nearest listed atoms. Returns false if a nearer one may be unlisted. */
static bool record_chords(rg_nodes *nodes, size_t sample_index, rg_probe *probe)
{
    const rg_dictionary *dictionary = &nodes->index->dictionary;
    rg_probe_trim(probe, SHORTLIST_LENGTH);
    for (size_t i = 0; i < probe->size; i++) {
        uint32_t row = rg_get_entry_row(dictionary, probe->list[i]);
        probe->list[i] =
            rg_make_ranked(fabsf(rg_dictionary_dot(dictionary, probe->direction, row)), row);
    }
    for (size_t k = 0; k < RG_RADIUS_NEIGHBOURS; k++) {
        float cosine = 0;
        if (k < probe->size) {
            rg_ranked_select(probe->list + k, probe->size - k, 0);
            cosine = rg_ranked_get_magnitude(probe->list[k]);
        }
        nodes->chords[k][sample_index] = sqrtf(fmaxf(0, 2 - 2 * cosine));
    }
    return probe->precise || !probe->size ||
           probe->cutoff <= rg_ranked_get_magnitude(probe->list[0]);
}

static rgraph_status measure_sample(void *state, size_t tile)
{
    rg_nodes *nodes = state;
    rg_span span = rg_get_tile_span(get_sample_size(nodes), TILE_ROWS, tile);
    rg_probe probes[TILE_ROWS], *pending[TILE_ROWS];
    const float *directions[TILE_ROWS] = {};
    size_t count = span.end - span.first;
    for (size_t i = 0; i < count; i++) {
        probes[i] = rg_make_row_probe(&nodes->index->dictionary, nodes->atoms[span.first + i],
                                      SHORTLIST_LENGTH);
        directions[i] = probes[i].direction;
        pending[i] = &probes[i];
    }

    [[gnu::cleanup(rg_scope_clear)]] rg_scope scope = {};
    rgraph_status status = rg_scope_init(&scope, &nodes->index->partitions, nodes->input->canceled,
                                         directions, count, 0);
    for (size_t pending_count = count; !status && pending_count;) {
        status = rg_scan_atoms(&scope, pending, pending_count);
        size_t retry_count = 0;
        for (size_t i = 0; !status && i < pending_count; i++)
            if (!record_chords(nodes, span.first + (size_t)(pending[i] - probes), pending[i])) {
                rg_probe_set_precise(pending[i]);
                pending[retry_count++] = pending[i];
            }
        pending_count = retry_count;
    }
    for (size_t i = 0; i < count; i++)
        rg_probe_clear(&probes[i]);
    return status;
}

static size_t count_radius_tiles(const void *state)
{
    return get_sample_size(state) > 0;
}

static rgraph_status choose_radius(void *state, size_t)
{
    rg_nodes *nodes = state;
    size_t size = get_sample_size(nodes);
    size_t neighbours = rg_min(RG_RADIUS_NEIGHBOURS, nodes->count / NODES_PER_NEIGHBOUR);
    double typical = rg_compute_median(nodes->chords[0], size), previous = typical;
    for (size_t k = 1; k < neighbours; k++) {
        double chord = rg_compute_median(nodes->chords[k], size);
        if (previous < RADIUS_FRACTION * chord)
            typical = chord;
        previous = chord;
    }
    nodes->radius = fmax(MIN_RADIUS, fmin(RADIUS_FRACTION * typical, MAX_RADIUS));

    double log_lengths[RG_RADIUS_SAMPLE];
    for (size_t i = 0; i < size; i++)
        log_lengths[i] = nodes->index->log_lengths[nodes->atoms[i]];
    nodes->median_log_length = rg_compute_median(log_lengths, size);
    return RGRAPH_OK;
}

const rg_stage rg_radius_stages[] = {
    {.name = "prepare", .run = measure_sample, .count_tiles = count_sample_tiles},
    {.name = "prepare", .run = choose_radius, .count_tiles = count_radius_tiles},
    {},
};
