/* Multilevel spectral clustering. The inliers' affinity graph is contracted to a few hundred
 * vertices and clustered, and the labels are projected back and refined on the full graph. Time and
 * memory are linear in the number of edges.
 *
 * An unflagged outlier is represented by rows of every subspace, and would connect them all. No row
 * of a subspace uses it, so each row's edges are weighted by its mass after WALK_STEPS steps of the
 * random walk. Vertices are numbered by input->order, never by row number.
 *
 * A fragment, a connected component of a few rows, would be the best-separated cluster and displace
 * a real one. Fragments are excluded from the graph, and assigned to the nearest cluster. */
#include "core/cluster/clusters.h"

#include "common/memory.h"
#include "common/span.h"
#include "common/union_find.h"
#include "core/cluster/spectral.h"
#include "core/util/vector.h"

#include <math.h>
#include <string.h>

constexpr int MIN_COARSE = 384;
constexpr int MAX_COARSE = 1024;
constexpr int VERTICES_PER_COARSE = 64;
constexpr int COARSE_PER_CLUSTER = MAX_COARSE / RGRAPH_MAX_CLUSTERS;
constexpr int MAX_SWEEPS = 20;
constexpr int WALK_STEPS = 6;
constexpr int MAX_FRAGMENT_ROWS = 8;
constexpr int MAX_NEAREST_CANDIDATES = 2048; /* compared with a fragment's row */
constexpr int BYTES_PER_ROW = 600;           /* three levels of a graph with a dozen terms a row */

constexpr float MIN_STRENGTH = 1e-3F; /* of a vertex with zero mass */
constexpr float MIN_LOOP = 1e-6F;     /* gives a vertex without edges a volume */

size_t rg_estimate_cluster_bytes(size_t rows)
{
    size_t coarse = rg_min(rows, MAX_COARSE);
    return rows * BYTES_PER_ROW + 4 * coarse * coarse * sizeof(double);
}

/* Unions each inlier with its node, and each such node with the inliers that represent it. */
static void join_components(const rg_cluster_input *input, uint32_t *parent)
{
    rg_init_sets(parent, input->rows);
    for (size_t row = 0; row < input->rows; row++) {
        if (!input->inlier[row])
            continue;
        rg_union_sets(parent, row, input->node[row]);
        for (size_t i = input->graph.start[row]; i < input->graph.start[row + 1]; i++)
            if (input->inlier[input->graph.terms[i].row])
                rg_union_sets(parent, row, input->graph.terms[i].row);
    }
}

/* Adds a vertex for the node of each inlier that is not in a fragment. `parent` and `sizes` are
 * buffers of input->rows entries, and `sizes` is zeroed. */
static void number_vertices(const rg_cluster_input *input, uint32_t *parent, uint32_t *sizes,
                            rg_vertices *vertices)
{
    join_components(input, parent);
    size_t largest = 0;
    for (size_t row = 0; row < input->rows; row++)
        if (input->inlier[row])
            largest = rg_max(largest, ++sizes[rg_find_set(parent, row)]);
    size_t max_fragment_rows = rg_min(MAX_FRAGMENT_ROWS, largest / MAX_FRAGMENT_ROWS);
    for (size_t i = 0; i < input->order.count; i++) {
        uint32_t row = input->order.rows[i];
        if (input->inlier[row] && sizes[rg_find_set(parent, row)] > max_fragment_rows)
            rg_vertices_add(vertices, input->node[row]);
    }
}

/* One step of the random walk among the vertices. Mass that flows to any other row is discarded. */
static void propagate_mass(rgraph_graph graph, const rg_vertices *vertices, const float *mass,
                           float *next)
{
    memset(next, 0, vertices->count * sizeof *next);
    for (size_t from = 0; from < vertices->count; from++) {
        uint32_t node = vertices->node[from];
        double total = rg_sum_absolute_weights(graph, node);
        for (uint64_t i = graph.start[node]; total > 0 && i < graph.start[node + 1]; i++) {
            int32_t to = vertices->node_to_vertex[graph.terms[i].row];
            if (to != RGRAPH_NONE)
                next[to] += mass[from] * fabsf(graph.terms[i].weight) / total;
        }
    }
}

static void compute_vertex_weights(const rg_cluster_input *input, const rg_vertices *vertices,
                                   float *strength, float *loop)
{
    for (size_t v = 0; v < vertices->count; v++)
        strength[v] = 1;
    for (size_t step = 0; step < WALK_STEPS; step += 2) {
        propagate_mass(input->graph, vertices, strength, loop);
        propagate_mass(input->graph, vertices, loop, strength);
    }
    for (size_t v = 0; v < vertices->count; v++) {
        strength[v] = fminf(fmaxf(strength[v], MIN_STRENGTH), 1);
        loop[v] = -2 * strength[v];
    }
    /* Distinct rows that share a node would have represented each other: each but the first adds to
     * the node's self-loop. */
    for (size_t i = 0; i < input->order.count; i++) {
        uint32_t row = input->order.rows[i];
        int32_t v = vertices->node_to_vertex[input->node[row]];
        if (v != RGRAPH_NONE && input->duplicate_of[row] == RGRAPH_NONE)
            loop[v] += 2 * strength[v];
    }
    for (size_t v = 0; v < vertices->count; v++)
        loop[v] = fmaxf(loop[v], MIN_LOOP);
}

static rgraph_status build_affinity(const rg_cluster_input *input, const rg_vertices *vertices,
                                    rg_affinity *affinity)
{
    RG_AUTO_FREE float *strength = rg_allocate(vertices->count, 2 * sizeof *strength);
    if (!strength)
        return RGRAPH_OUT_OF_MEMORY;
    float *loop = strength + vertices->count;
    compute_vertex_weights(input, vertices, strength, loop);
    return rg_affinity_init(affinity, input->graph, vertices, strength, loop);
}

/* Returns the vertex most coherent with `node`, among the first MAX_NEAREST_CANDIDATES. */
static int32_t find_nearest_vertex(const rg_index *index, const rg_vertices *vertices, size_t node)
{
    int32_t nearest = 0;
    float best = -1;
    for (size_t v = 0; v < rg_min(vertices->count, MAX_NEAREST_CANDIDATES); v++) {
        float coherence = fabsf(rg_compute_dot(rg_index_get_direction(index, node),
                                               rg_index_get_direction(index, vertices->node[v]),
                                               rg_index_get_dims(index)));
        if (coherence > best) {
            best = coherence;
            nearest = (int32_t)v;
        }
    }
    return nearest;
}

static rgraph_status assign_fragments(const rg_cluster_input *input, rg_vertices *vertices)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t row = 0; row < input->rows && !status; row++) {
        int32_t node = input->node[row];
        if (input->inlier[row] && vertices->node_to_vertex[node] == RGRAPH_NONE)
            vertices->node_to_vertex[node] = find_nearest_vertex(input->index, vertices, node);
        status = rg_check_canceled(input->canceled);
    }
    return status;
}

static size_t choose_coarse_size(size_t vertex_count, int32_t requested_count)
{
    size_t size = rg_max(vertex_count / VERTICES_PER_COARSE, MIN_COARSE);
    return rg_min(requested_count > 0 ? rg_max(size, COARSE_PER_CLUSTER * requested_count) : size,
                  MAX_COARSE);
}

/* `labels` maps each vertex to its coarse vertex during coarsening, and to its cluster on
 * return. */
static rgraph_status label_coarsely(const rg_affinity *full, int32_t requested_count,
                                    const atomic_bool *canceled, uint32_t *labels)
{
    RG_AUTO_FREE uint32_t *mapping = rg_allocate(full->count, sizeof *mapping);
    if (!mapping)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t v = 0; v < full->count; v++)
        labels[v] = v;
    size_t size = choose_coarse_size(full->count, requested_count);
    rg_affinity level = *full, owned = {};
    rgraph_status status = RGRAPH_OK;
    for (bool last = false; !last && !status;) {
        rg_affinity coarser = {};
        last = level.count <= size;
        status = rg_check_canceled(canceled) ? RGRAPH_CANCELED
                 : last ? rg_compute_spectral_labels(&level, requested_count, mapping)
                        : rg_affinity_coarsen(&level, size, mapping, &coarser);
        for (size_t v = 0; !status && v < full->count; v++)
            labels[v] = mapping[labels[v]];
        rg_affinity_clear(&owned);
        level = owned = coarser;
    }
    rg_affinity_clear(&owned);
    return status;
}

/* Returns the cluster with the highest edge weight to v. `cluster_weights` is zero before and
 * after. */
static uint32_t find_strongest_cluster(const rg_affinity *a, size_t v, const uint32_t *labels,
                                       float *cluster_weights)
{
    const rgraph_term *first = a->edges.terms + a->edges.start[v];
    const rgraph_term *end = a->edges.terms + a->edges.start[v + 1];
    uint32_t best = labels[v];
    for (const rgraph_term *edge = first; edge < end; edge++)
        cluster_weights[labels[edge->row]] += edge->weight;
    for (const rgraph_term *edge = first; edge < end; edge++)
        best =
            cluster_weights[labels[edge->row]] > cluster_weights[best] ? labels[edge->row] : best;
    for (const rgraph_term *edge = first; edge < end; edge++)
        cluster_weights[labels[edge->row]] = 0;
    return best;
}

/* Moves the vertices that were contracted into the wrong cluster. Never empties a cluster. */
static void refine_labels(const rg_affinity *affinity, uint32_t *labels)
{
    size_t sizes[RGRAPH_MAX_CLUSTERS] = {};
    float cluster_weights[RGRAPH_MAX_CLUSTERS] = {};
    for (size_t v = 0; v < affinity->count; v++)
        sizes[labels[v]]++;
    bool moved = true;
    for (size_t sweep = 0; moved && sweep < MAX_SWEEPS; sweep++) {
        moved = false;
        for (size_t v = 0; v < affinity->count; v++) {
            uint32_t best = find_strongest_cluster(affinity, v, labels, cluster_weights);
            if (best != labels[v] && sizes[labels[v]] > 1) {
                sizes[labels[v]]--;
                sizes[best]++;
                labels[v] = best;
                moved = true;
            }
        }
    }
}

/* Numbers the clusters by descending size. */
static void store_labels(const rg_cluster_input *input, const int32_t *node_to_vertex,
                         const uint32_t *labels, int32_t *cluster, uint32_t *count)
{
    size_t sizes[RGRAPH_MAX_CLUSTERS] = {};
    int32_t numbers[RGRAPH_MAX_CLUSTERS] = {};
    for (size_t row = 0; row < input->rows; row++)
        if (input->inlier[row])
            sizes[labels[node_to_vertex[input->node[row]]]]++;
    for (size_t a = 0; a < RGRAPH_MAX_CLUSTERS; a++) {
        *count += sizes[a] > 0;
        for (size_t b = 0; b < RGRAPH_MAX_CLUSTERS; b++)
            numbers[a] += sizes[b] > sizes[a] || (sizes[b] == sizes[a] && b < a);
    }
    for (size_t row = 0; row < input->rows; row++)
        cluster[row] =
            input->inlier[row] ? numbers[labels[node_to_vertex[input->node[row]]]] : RGRAPH_NONE;
}

rgraph_status rg_find_clusters(const rg_cluster_input *input, int32_t *cluster, uint32_t *count)
{
    [[gnu::cleanup(rg_affinity_clear)]] rg_affinity affinity = {};
    [[gnu::cleanup(rg_vertices_clear)]] rg_vertices vertices = {};
    RG_AUTO_FREE uint32_t *labels = rg_allocate_zeros(input->rows, sizeof *labels);
    RG_AUTO_FREE uint32_t *parent = rg_allocate(input->rows, sizeof *parent);
    if (!rg_vertices_init(&vertices, input->rows) || !labels || !parent)
        return RGRAPH_OUT_OF_MEMORY;
    number_vertices(input, parent, labels, &vertices);
    rgraph_status status = build_affinity(input, &vertices, &affinity);
    if (!status && affinity.count > 0)
        status = label_coarsely(&affinity, input->requested_count, input->canceled, labels);
    if (!status)
        status = assign_fragments(input, &vertices);
    if (status)
        return status;
    refine_labels(&affinity, labels);
    *count = 0;
    store_labels(input, vertices.node_to_vertex, labels, cluster, count);
    return RGRAPH_OK;
}
