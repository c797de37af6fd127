/* The negative logarithm of a row's walk mass. */
#include "core/evidence/measures.h"

#include "core/graph/masses.h"

static rg_masses get_masses(const rg_graph_features *graph)
{
    return (rg_masses){graph->parameters, graph->walk_mass, rg_index_get_nodes(graph->index).count};
}

/* As published. */
rgraph_status rg_measure_mass(const rg_graph_features *graph, float *measures)
{
    rg_masses masses = get_masses(graph);
    for (size_t i = 0; i < graph->count; i++)
        measures[i] = -rg_compute_log_mass(&masses, graph->rows[i].mass);
    return RGRAPH_OK;
}

rgraph_status rg_measure_walk(const rg_graph_features *graph, float *measures)
{
    rg_masses masses = get_masses(graph);
    for (size_t i = 0; i < graph->count; i++) {
        const rg_graph_row *row = &graph->rows[i];
        measures[i] = rg_compute_walk_measure(&masses, row->mass, row->terms, row->term_count);
    }
    return RGRAPH_OK;
}
