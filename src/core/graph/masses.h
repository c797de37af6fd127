/* Statistics of the walk's masses, for the score and for the decision to search again. */
#ifndef CORE_GRAPH_MASSES_H
#define CORE_GRAPH_MASSES_H

#include "core/parameters.h"

typedef struct rg_masses {
    const rg_parameters *parameters;
    const double *values; /* indexed as the terms' rows are */
    size_t node_count;
} rg_masses;

/* The logarithm of `mass`, relative to the uniform mass. */
double rg_compute_log_mass(const rg_masses *masses, double mass);

/* The negative logarithm of a row's `mass`, relative to the weighted mean mass of its `terms`. A
 * whole region of inliers can have low mass, but an outlier has low mass while the rows that
 * represent it have high mass. */
double rg_compute_walk_measure(const rg_masses *masses, double mass, const rgraph_term *terms,
                               size_t term_count);

/* The range of the walk `measures` among the most normal rows. Reorders `measures`. */
double rg_compute_walk_scale(const rg_parameters *parameters, double *measures, size_t count);

#endif
