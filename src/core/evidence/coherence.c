/* A row's absolute cosines with the others: the largest, and their mean. */
#include "core/evidence/measures.h"

#include "common/memory.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

constexpr int MAX_SAMPLED_NODES = 8192; /* for the mean, in an approximate search */

rgraph_status rg_measure_coherence(const rg_graph_features *graph, float *measures)
{
    for (size_t i = 0; i < graph->count; i++)
        measures[i] = log(fmax(1 - graph->rows[i].coherence, 0) + graph->parameters->log_epsilon);
    return RGRAPH_OK;
}

typedef struct cosine_accumulator {
    const rg_graph_features *graph;
    float *targets, *nodes, *cosines;
    double sums[RG_MAX_BLOCK_ROWS];
    size_t counts[RG_MAX_BLOCK_ROWS];
} cosine_accumulator;

static void accumulate_cosines(cosine_accumulator *a, const uint32_t *nodes, size_t count)
{
    const rg_graph_features *graph = a->graph;
    size_t stride = rg_index_get_stride(graph->index);
    for (size_t k = 0; k < count; k++)
        memcpy(a->nodes + k * stride, rg_index_get_direction(graph->index, nodes[k]),
               stride * sizeof(float));
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, graph->count, count, stride, 1, a->targets,
                stride, a->nodes, stride, 0, a->cosines, count);
    for (size_t i = 0; i < graph->count; i++) {
        float sum = 0;
        uint32_t other_count = 0, self = graph->rows[i].target.self;
#pragma omp simd reduction(+ : sum, other_count)
        for (size_t k = 0; k < count; k++) {
            sum += nodes[k] == self ? 0 : fabsf(a->cosines[i * count + k]);
            other_count += nodes[k] != self;
        }
        a->sums[i] += sum;
        a->counts[i] += other_count;
    }
}

rgraph_status rg_measure_mean_coherence(const rg_graph_features *graph, float *measures)
{
    rg_rows nodes = rg_index_get_nodes(graph->index);
    if (rg_index_get_params(graph->index)->approximate)
        nodes.count = rg_min(nodes.count, MAX_SAMPLED_NODES);
    size_t stride = rg_index_get_stride(graph->index), width = rg_get_block_row_count(stride);
    RG_AUTO_FREE float *targets = rg_allocate(stride, graph->count * sizeof *targets);
    RG_AUTO_FREE float *directions = rg_allocate(stride, width * sizeof *directions);
    RG_AUTO_FREE float *cosines = rg_allocate(graph->count, width * sizeof *cosines);
    if (!targets || !directions || !cosines)
        return RGRAPH_OUT_OF_MEMORY;
    cosine_accumulator a = {
        .graph = graph, .targets = targets, .nodes = directions, .cosines = cosines};
    for (size_t i = 0; i < graph->count; i++)
        memcpy(targets + i * stride, graph->rows[i].target.direction, stride * sizeof(float));
    for (size_t first = 0; first < nodes.count; first += width) {
        accumulate_cosines(&a, nodes.rows + first, rg_min(width, nodes.count - first));
        rgraph_status status = rg_check_canceled(graph->canceled);
        if (status)
            return status;
    }
    for (size_t i = 0; i < graph->count; i++)
        measures[i] = -log(a.sums[i] / rg_max(a.counts[i], 1) + graph->parameters->log_epsilon);
    return RGRAPH_OK;
}
