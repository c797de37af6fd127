/* The table of evidence measures, for fitted and for new rows.
 *
 * A measure writes one number for each row: higher for a more outlying row, or NaN if it is
 * undefined for the row. It reads either the rows' cells or their graph features. To add one,
 * write its file, name it in rgraph_evidence, and add it to both tables in measures.c. */
#ifndef CORE_EVIDENCE_MEASURES_H
#define CORE_EVIDENCE_MEASURES_H

#include "core/evidence/block.h"

typedef rgraph_status rg_cell_measure_fn(const rg_block *block, float *measures);
typedef rgraph_status rg_graph_measure_fn(const rg_graph_features *graph, float *measures);

typedef struct rg_measure {
    const char *name;
    rgraph_method method;              /* that uses it */
    bool is_for_vectors;               /* and not for tables */
    rg_cell_measure_fn *measure_cells; /* exactly one of these two is set */
    rg_graph_measure_fn *measure_graph;
} rg_measure;

typedef struct rg_weighting {
    double weight;    /* of its robust z-score in the sum */
    double min_scale; /* lower bound on the z-score's scale */
    /* If these are above 0, only the part of z below -low_dead_zone or above the other counts. */
    double low_dead_zone, high_dead_zone;
} rg_weighting;

/* What the weights depend on. */
typedef struct rg_data_properties {
    bool is_table;
    double reliability;     /* of the graph */
    double cosine;          /* of a typical vector with its neighbours */
    double whitened_factor; /* in a table: the weight of `whitened`, relative to that of `fit` */
} rg_data_properties;

extern const rg_measure rg_measures[RGRAPH_EVIDENCE_COUNT];

rg_weighting rg_get_weighting(const rg_parameters *parameters, rgraph_evidence kind,
                              rg_data_properties data);

/* A table's measures if its graph is sampled. `whitened` replaces `fit`: it is the cost of a dense
 * representation, which is as good if the rows lie near one subspace. */
constexpr uint32_t RG_MEASURES_WITHOUT_GRAPH =
    1U << RGRAPH_EVIDENCE_DISTANCE | 1U << RGRAPH_EVIDENCE_CELL | 1U << RGRAPH_EVIDENCE_WHITENED;

/* Returns a bit mask, as in rgraph_result.measures. */
uint32_t rg_select_measures(rgraph_method method, bool is_table);

rg_cell_measure_fn rg_measure_distance, rg_measure_whitened, rg_measure_angle, rg_measure_cells,
    rg_measure_length;
rg_graph_measure_fn rg_measure_walk, rg_measure_mass, rg_measure_fit, rg_measure_weight,
    rg_measure_coherence, rg_measure_mean_coherence;

#endif
