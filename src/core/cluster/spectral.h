/* Spectral clustering of a graph that is small enough for a dense eigensolver. */
#ifndef CORE_CLUSTER_SPECTRAL_H
#define CORE_CLUSTER_SPECTRAL_H

#include "core/cluster/affinity.h"

/* Labels each vertex with one of `requested_count` clusters. RGRAPH_CLUSTERS_AUTO chooses the count
 * by the eigengap. Labels are below RGRAPH_MAX_CLUSTERS. */
rgraph_status rg_compute_spectral_labels(const rg_affinity *affinity, int32_t requested_count,
                                         uint32_t *labels);

#endif
