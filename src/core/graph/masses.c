#include "core/graph/masses.h"

#include "common/statistics.h"
#include "core/solver/code.h"

#include <math.h>

double rg_compute_log_mass(const rg_masses *masses, double mass)
{
    return log(mass * masses->node_count + masses->parameters->log_epsilon);
}

double rg_compute_walk_measure(const rg_masses *masses, double mass, const rgraph_term *terms,
                               size_t term_count)
{
    double total = rg_compute_l1_norm(terms, term_count), neighbour_mass = 0;
    for (size_t k = 0; k < term_count; k++)
        neighbour_mass += fabsf(terms[k].weight) * masses->values[terms[k].row];
    double log_neighbour_mass = total > 0 ? rg_compute_log_mass(masses, neighbour_mass / total) : 0;
    return masses->parameters->walk_neighbour_weight * log_neighbour_mass -
           rg_compute_log_mass(masses, mass);
}

double rg_compute_walk_scale(const rg_parameters *parameters, double *measures, size_t count)
{
    return rg_compute_quantile(measures, count, parameters->walk_quantile) -
           rg_compute_quantile(measures, count, parameters->low_quantile);
}
