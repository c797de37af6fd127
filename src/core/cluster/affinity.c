/* Coarsening merges each vertex with its strongest neighbour, which is nearly always in the same
 * subspace. A contracted graph preserves every cut between its vertices, and so the eigenvectors
 * that separate clusters. A vertex that has become a whole cluster has a far lower conductance than
 * the others and is not merged further, which preserves small clusters. */
#include "core/cluster/affinity.h"

#include "common/memory.h"
#include "common/statistics.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

constexpr uint32_t UNGROUPED = UINT32_MAX;
constexpr double CLOSED_CONDUCTANCE_FRACTION = 0.5; /* of the median conductance */

bool rg_vertices_init(rg_vertices *vertices, size_t rows)
{
    *vertices = (rg_vertices){
        .node = rg_allocate(rows, sizeof *vertices->node),
        .node_to_vertex = rg_allocate(rows, sizeof *vertices->node_to_vertex),
    };
    for (size_t row = 0; vertices->node_to_vertex && row < rows; row++)
        vertices->node_to_vertex[row] = RGRAPH_NONE;
    return vertices->node && vertices->node_to_vertex;
}

void rg_vertices_clear(rg_vertices *vertices)
{
    free(vertices->node);
    free(vertices->node_to_vertex);
    *vertices = (rg_vertices){};
}

uint32_t rg_vertices_add(rg_vertices *vertices, uint32_t node)
{
    if (vertices->node_to_vertex[node] == RGRAPH_NONE) {
        vertices->node_to_vertex[node] = (int32_t)vertices->count;
        vertices->node[vertices->count++] = node;
    }
    return vertices->node_to_vertex[node];
}

double rg_sum_absolute_weights(rgraph_graph graph, size_t node)
{
    double total = 0;
    for (uint64_t i = graph.start[node]; i < graph.start[node + 1]; i++)
        total += fabsf(graph.terms[i].weight);
    return total;
}

void rg_affinity_clear(rg_affinity *affinity)
{
    free(affinity->edges.start);
    free(affinity->edges.terms);
    free(affinity->volume);
    *affinity = (rg_affinity){};
}

static bool allocate_affinity(rg_affinity *affinity, size_t count, size_t edges)
{
    *affinity = (rg_affinity){
        .count = count,
        .edges.start = rg_allocate_zeros(count + 2, sizeof(uint64_t)),
        .edges.terms = rg_allocate(edges, sizeof(rgraph_term)),
        .volume = rg_allocate_zeros(count, sizeof(double)),
    };
    return affinity->edges.start && affinity->edges.terms && affinity->volume;
}

/* The first pass counts vertex v's edges in start[v + 2]. After a prefix sum, the second pass uses
 * start[v + 1] as v's cursor, which leaves the final offsets in `start`. */
static void add_edge(rg_affinity *a, bool counting, uint32_t from, uint32_t to, float weight)
{
    if (counting) {
        a->edges.start[from + 2]++;
    } else {
        a->edges.terms[a->edges.start[from + 1]++] = (rgraph_term){to, weight};
        a->volume[from] += weight;
    }
}

static void add_edges(rg_affinity *a, bool counting, rgraph_graph graph,
                      const rg_vertices *vertices, const float *strength, const float *loop)
{
    for (uint32_t from = 0; from < vertices->count; from++) {
        uint32_t node = vertices->node[from];
        if (loop)
            add_edge(a, counting, from, from, loop[from]);
        double scale =
            counting ? 0 : (strength ? strength[from] : 1) / rg_sum_absolute_weights(graph, node);
        for (uint64_t i = graph.start[node]; i < graph.start[node + 1]; i++) {
            int32_t to = vertices->node_to_vertex[graph.terms[i].row];
            if (to != RGRAPH_NONE && graph.terms[i].weight != 0) {
                add_edge(a, counting, from, to, scale * fabsf(graph.terms[i].weight));
                add_edge(a, counting, to, from, scale * fabsf(graph.terms[i].weight));
            }
        }
    }
}

/* Appends `edge` to the list from `first` to `*end`, or adds its weight to the list's edge to the
 * same vertex. edge_ends[v] is one past the index of the last edge written to v. */
static void merge_edge(rgraph_term *edges, uint64_t first, uint64_t *end, uint64_t *edge_ends,
                       rgraph_term edge)
{
    if (edge_ends[edge.row] > first) {
        edges[edge_ends[edge.row] - 1].weight += edge.weight;
    } else {
        edges[(*end)++] = edge;
        edge_ends[edge.row] = *end;
    }
}

/* Two nodes that represent each other have two parallel edges. */
static void merge_parallel_edges(rg_affinity *a, uint64_t *edge_ends)
{
    uint64_t read = 0, end = 0;
    for (size_t v = 0; v < a->count; v++) {
        for (; read < a->edges.start[v + 1]; read++)
            merge_edge(a->edges.terms, a->edges.start[v], &end, edge_ends, a->edges.terms[read]);
        a->edges.start[v + 1] = end;
    }
}

rgraph_status rg_affinity_init(rg_affinity *affinity, rgraph_graph graph,
                               const rg_vertices *vertices, const float *strength,
                               const float *loop)
{
    size_t count = vertices->count, edges = count;
    for (size_t v = 0; v < count; v++)
        edges += 2 * (graph.start[vertices->node[v] + 1] - graph.start[vertices->node[v]]);
    RG_AUTO_FREE uint64_t *edge_ends = rg_allocate_zeros(count, sizeof *edge_ends);
    if (!allocate_affinity(affinity, count, edges) || !edge_ends)
        return RGRAPH_OUT_OF_MEMORY;
    add_edges(affinity, true, graph, vertices, strength, loop);
    for (size_t v = 0; v < count; v++)
        affinity->edges.start[v + 2] += affinity->edges.start[v + 1];
    add_edges(affinity, false, graph, vertices, strength, loop);
    merge_parallel_edges(affinity, edge_ends);
    return RGRAPH_OK;
}

/* The fraction of vertex v's volume on edges to other vertices. */
static double compute_conductance(const rg_affinity *a, size_t v)
{
    double external_weight = 0;
    for (uint64_t e = a->edges.start[v]; e < a->edges.start[v + 1]; e++)
        external_weight += a->edges.terms[e].row != v ? a->edges.terms[e].weight : 0;
    return external_weight / a->volume[v];
}

/* Weights are divided by the two volumes, so that no vertex absorbs all others. */
static uint32_t find_strongest_neighbour(const rg_affinity *a, size_t v)
{
    uint32_t best = UNGROUPED;
    double strongest = 0;
    for (uint64_t e = a->edges.start[v]; e < a->edges.start[v + 1]; e++) {
        rgraph_term edge = a->edges.terms[e];
        double strength = edge.weight / (a->volume[v] + a->volume[edge.row]);
        if (edge.row != v && strength > strongest) {
            strongest = strength;
            best = edge.row;
        }
    }
    return best;
}

/* Returns the number of groups. `conductances` is a buffer of 2 * a->count doubles. */
static size_t form_groups(const rg_affinity *a, size_t min_count, double *conductances,
                          uint32_t *group)
{
    assert(min_count > 0);
    size_t positive_count = 0, group_count = 0, remaining = a->count;
    for (size_t v = 0; v < a->count; v++) {
        group[v] = UNGROUPED;
        conductances[v] = compute_conductance(a, v);
        if (conductances[v] > 0)
            conductances[a->count + positive_count++] = conductances[v];
    }
    double closed_threshold =
        CLOSED_CONDUCTANCE_FRACTION * rg_compute_median(conductances + a->count, positive_count);
    for (size_t v = 0; v < a->count && remaining > min_count; v++) {
        if (group[v] != UNGROUPED || conductances[v] <= closed_threshold)
            continue;
        uint32_t neighbour = find_strongest_neighbour(a, v);
        if (group[neighbour] == UNGROUPED)
            group[neighbour] = group_count++;
        group[v] = group[neighbour];
        remaining--;
    }
    /* If nothing could be merged, there are more than min_count components. */
    bool round_robin = remaining == a->count;
    for (size_t v = 0; v < a->count; v++)
        if (group[v] == UNGROUPED)
            group[v] = round_robin ? v % min_count : group_count++;
    return round_robin ? min_count : group_count;
}

/* Fills `coarse`, whose edge capacity is that of `fine`. `first` and `next` form a linked list of
 * each group's members. */
static void contract_graph(const rg_affinity *fine, const uint32_t *group, uint32_t *first,
                           uint32_t *next, uint64_t *edge_ends, rg_affinity *coarse)
{
    for (size_t g = 0; g < coarse->count; g++)
        first[g] = UNGROUPED;
    for (size_t v = 0; v < fine->count; v++) {
        next[v] = first[group[v]];
        first[group[v]] = v;
    }
    uint64_t end = 0;
    for (size_t g = 0; g < coarse->count; g++) {
        for (uint32_t v = first[g]; v != UNGROUPED; v = next[v]) {
            coarse->volume[g] += fine->volume[v];
            for (uint64_t e = fine->edges.start[v]; e < fine->edges.start[v + 1]; e++) {
                rgraph_term edge = {group[fine->edges.terms[e].row], fine->edges.terms[e].weight};
                merge_edge(coarse->edges.terms, coarse->edges.start[g], &end, edge_ends, edge);
            }
        }
        coarse->edges.start[g + 1] = end;
    }
}

rgraph_status rg_affinity_coarsen(const rg_affinity *fine, size_t min_count, uint32_t *group,
                                  rg_affinity *coarse)
{
    *coarse = (rg_affinity){};
    RG_AUTO_FREE double *conductances = rg_allocate(fine->count, 2 * sizeof *conductances);
    RG_AUTO_FREE uint32_t *member_lists = rg_allocate(fine->count, 2 * sizeof *member_lists);
    RG_AUTO_FREE uint64_t *edge_ends = rg_allocate_zeros(fine->count, sizeof *edge_ends);
    if (!conductances || !member_lists || !edge_ends ||
        !allocate_affinity(coarse, form_groups(fine, min_count, conductances, group),
                           fine->edges.start[fine->count]))
        return RGRAPH_OUT_OF_MEMORY;
    contract_graph(fine, group, member_lists, member_lists + fine->count, edge_ends, coarse);
    return RGRAPH_OK;
}
