#include "core/evidence/measures.h"

#include <math.h>

#define AUTO RGRAPH_METHOD_AUTO
#define ANY_DATA false
#define VECTORS true
#define FROM_CELLS(name) rg_measure_##name, nullptr
#define FROM_GRAPH(name) nullptr, rg_measure_##name

/* clang-format off */
const rg_measure rg_measures[RGRAPH_EVIDENCE_COUNT] = {
    [RGRAPH_EVIDENCE_WALK]     = {"walk",     AUTO, ANY_DATA, FROM_GRAPH(walk)},
    [RGRAPH_EVIDENCE_FIT]      = {"fit",      AUTO, ANY_DATA, FROM_GRAPH(fit)},
    [RGRAPH_EVIDENCE_DISTANCE] = {"distance", AUTO, ANY_DATA, FROM_CELLS(distance)},
    [RGRAPH_EVIDENCE_CELL]     = {"cell",     AUTO, ANY_DATA, FROM_CELLS(cells)},
    [RGRAPH_EVIDENCE_WHITENED] = {"whitened", AUTO, VECTORS,  FROM_CELLS(whitened)},
    [RGRAPH_EVIDENCE_ANGLE]    = {"angle",    AUTO, VECTORS,  FROM_CELLS(angle)},
    [RGRAPH_EVIDENCE_LENGTH]   = {"length",   AUTO, VECTORS,  FROM_CELLS(length)},

    [RGRAPH_EVIDENCE_MASS] =
        {"mass",           RGRAPH_METHOD_RGRAPH, ANY_DATA, FROM_GRAPH(mass)},
    [RGRAPH_EVIDENCE_WEIGHT] =
        {"weight",         RGRAPH_METHOD_L1,     ANY_DATA, FROM_GRAPH(weight)},
    [RGRAPH_EVIDENCE_MEAN_COHERENCE] =
        {"mean_coherence", RGRAPH_METHOD_COP,    ANY_DATA, FROM_GRAPH(mean_coherence)},
    [RGRAPH_EVIDENCE_COHERENCE] =
        {"coherence",      RGRAPH_METHOD_TSC,    ANY_DATA, FROM_GRAPH(coherence)},
};
/* clang-format on */

/* A reliable graph takes over up to half of the weight of the distances, and all that of `angle`,
 * which would flag a small subspace. In a table without subspaces, `fit` is noise. Among nearly
 * orthogonal vectors, `whitened` mostly measures how few landmarks a row's class has. */
rg_weighting rg_get_weighting(const rg_parameters *p, rgraph_evidence kind, rg_data_properties data)
{
    double distance_factor = 1 / (1 + pow(data.reliability, 2)), walk_factor = 1 - distance_factor;
    const rg_weighting extreme = {p->extreme_weight, p->extreme_min_scale, INFINITY, p->dead_zone};
    double fit_weight =
        data.is_table ? p->table_fit_weight * data.reliability : p->vector_fit_weight;
    switch (kind) {
    case RGRAPH_EVIDENCE_WALK:
        return (rg_weighting){p->walk_weight * walk_factor, .min_scale = p->log_min_scale};
    case RGRAPH_EVIDENCE_FIT:
        return (rg_weighting){fit_weight, .min_scale = p->fit_min_scale};
    case RGRAPH_EVIDENCE_DISTANCE:
        return (rg_weighting){
            (data.is_table ? p->table_distance_weight : p->vector_distance_weight) *
                distance_factor,
            .min_scale = p->distance_min_scale};
    case RGRAPH_EVIDENCE_CELL:
        return data.is_table ? (rg_weighting){p->cell_weight, .min_scale = 1} : extreme;
    case RGRAPH_EVIDENCE_WHITENED:
        if (data.is_table)
            return (rg_weighting){fit_weight * data.whitened_factor, .min_scale = p->fit_min_scale};
        return (rg_weighting){p->whitened_weight * distance_factor * data.cosine,
                              .min_scale = p->log_min_scale};
    case RGRAPH_EVIDENCE_ANGLE:
        return (rg_weighting){p->angle_weight * (1 - data.reliability),
                              .min_scale = p->angle_min_scale};
    case RGRAPH_EVIDENCE_LENGTH:
        return (rg_weighting){extreme.weight, extreme.min_scale, p->dead_zone, p->dead_zone};
    case RGRAPH_EVIDENCE_MASS:
        return (rg_weighting){p->method_weight, .min_scale = p->mass_min_scale};
    case RGRAPH_EVIDENCE_COHERENCE:
        return (rg_weighting){p->method_weight, .min_scale = p->tsc_min_scale};
    default:
        return (rg_weighting){p->method_weight, .min_scale = p->method_min_scale};
    }
}

uint32_t rg_select_measures(rgraph_method method, bool is_table)
{
    uint32_t mask = 0;
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (rg_measures[kind].method == method && !(is_table && rg_measures[kind].is_for_vectors))
            mask |= 1U << kind;
    return mask;
}

const char *rgraph_evidence_name(rgraph_evidence evidence)
{
    return (unsigned)evidence < RGRAPH_EVIDENCE_COUNT ? rg_measures[evidence].name : "unknown";
}
