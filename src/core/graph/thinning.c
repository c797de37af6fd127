/* Thins the dense groups: frames from a still camera, or the bulk of a large table of few columns.
 *
 * With the default penalties a code uses about 0.035 / d^2 atoms that are a chord d apart, so the
 * cost is unbounded as the density grows. Each partition's members are processed in order, and one
 * within the resolution of an earlier node is merged into it. A group is dense if it contains a
 * pivot, so only the rows near a pivot are examined. */
#include "core/graph/nodes.h"

#include <math.h>

constexpr int MAX_COMPARED = 1024; /* nodes; the limit grows with merged_count */
constexpr int MIN_COMPARED = 32;
constexpr int CHUNK_SIZE = 16;

constexpr double MAX_RESOLUTION = 0.1;
constexpr double SATURATION_ROWS = 30000; /* fewer rows get a finer resolution */
constexpr double DENSE_RADIUS = 5;        /* from the pivot, in resolutions */

double rg_compute_resolution(size_t rows)
{
    return MAX_RESOLUTION * sqrt((double)rows / ((double)rows + SATURATION_ROWS));
}

typedef struct group {
    size_t count, merged_count;
    uint32_t nodes[MAX_COMPARED];
    const float *directions[MAX_COMPARED];
} group;

static uint32_t find_near_node(const rg_dictionary *dictionary, const group *g, uint32_t atom,
                               float min_cosine)
{
    for (size_t first = 0; first < g->count; first += CHUNK_SIZE) {
        float cosines[CHUNK_SIZE];
        size_t count = rg_min(CHUNK_SIZE, g->count - first);
        dictionary->kernels->compute_dots(rg_get_direction(dictionary, atom), g->directions + first,
                                          count, dictionary->stride, cosines);
        for (size_t i = 0; i < count; i++)
            if (fabsf(cosines[i]) > min_cosine)
                return g->nodes[first + i];
    }
    return atom;
}

static void thin_partition(rg_nodes *nodes, size_t partition)
{
    const rg_partitions *partitions = &nodes->index->partitions;
    float near_cosine = (float)rg_chord_to_cosine(partitions->min_chord);
    float dense_cosine = (float)rg_chord_to_cosine(DENSE_RADIUS * partitions->min_chord);
    rg_rows members = rg_get_members(partitions, partition);
    group g;
    g.count = g.merged_count = 0;
    for (size_t i = 0; i < members.count; i++) {
        uint32_t atom = members.rows[i];
        if (partitions->coherence[atom] < dense_cosine)
            continue;
        nodes->node_of[atom] = find_near_node(partitions->dictionary, &g, atom, near_cosine);
        if (!rg_is_node_atom(nodes, atom)) {
            g.merged_count++;
        } else if (g.count < rg_min(MIN_COMPARED + 4 * g.merged_count, MAX_COMPARED)) {
            g.nodes[g.count] = atom;
            g.directions[g.count++] = rg_get_direction(partitions->dictionary, atom);
        }
    }
}

static size_t count_thinning_tiles(const void *state)
{
    const rg_nodes *nodes = state;
    return nodes->input->params->merge_duplicates
               ? rg_count_partition_tiles(&nodes->index->partitions)
               : 0;
}

static rgraph_status thin_partitions(void *state, size_t tile)
{
    rg_nodes *nodes = state;
    rg_span span = rg_get_tile_span(nodes->index->partitions.count, RG_TILE_PARTITIONS, tile);
    for (size_t p = span.first; p < span.end && !rg_check_canceled(nodes->input->canceled); p++)
        thin_partition(nodes, p);
    return rg_check_canceled(nodes->input->canceled);
}

/* Zero rows have no direction and so no neighbours, but are merged into one node too. */
static rgraph_status list_nodes(void *state, size_t)
{
    rg_nodes *nodes = state;
    const rg_index *index = nodes->index;
    uint32_t zero_node = RG_NO_ROW;
    for (uint32_t atom = 0; index->params->merge_duplicates && atom < index->count; atom++)
        if (index->log_lengths[atom] == -INFINITY)
            nodes->node_of[atom] = zero_node = zero_node == RG_NO_ROW ? atom : zero_node;
    rg_nodes_update(nodes);
    return RGRAPH_OK;
}

const rg_stage rg_thinning_stages[] = {
    {.name = "prepare", .run = thin_partitions, .count_tiles = count_thinning_tiles},
    {.name = "prepare", .run = list_nodes},
    {},
};
