#ifndef CORE_SEARCH_SCAN_H
#define CORE_SEARCH_SCAN_H

#include "core/search/panels.h"
#include "core/search/probe.h"
#include "core/search/scope.h"

constexpr int RG_MAX_PROBES = 256;
constexpr int RG_PRECISE_ROWS = 128;   /* atoms in one block of a precise scan */
constexpr int RG_MIN_GEMM_PROBES = 24; /* with fewer, packing for sgemm costs more than it saves */

/* Fills all probes from the scope's atoms. Reorders `probes`. */
rgraph_status rg_scan_atoms(const rg_scope *scope, rg_probe **probes, size_t count);

/* The rest is internal to rg_scan_atoms(). */
rgraph_status rg_scan_with_prefilter(const rg_scope *scope, rg_probe **probes, size_t count);
rgraph_status rg_scan_nearest_partitions(const rg_scope *scope, rg_probe **probes, size_t count);

/* Inserts the atoms at `positions` into the probes' lists, with their exact cosines. */
void rg_scan_positions_precisely(const rg_dictionary *dictionary, rg_probe *const *probes,
                                 size_t count, rg_rows positions);

/* Inserts the atoms of `block` into the lists of `probes`, which has an entry for each slot. */
void rg_prefilter_block(const rg_dictionary *dictionary, rg_panel *panel, rg_probe *const *probes,
                        const uint32_t *positions, const rg_sketch_block *block);

/* Returns the probes' sketches, or nullptr if out of memory. */
[[nodiscard]] rg_query *rg_sketch_probes(const rg_scope *scope, rg_probe *const *probes,
                                         size_t count);

/* Returns the probes' directions as the rows of a new matrix, or nullptr if out of memory. */
[[nodiscard]] float *rg_gather_directions(const rg_dictionary *dictionary, rg_probe *const *probes,
                                          size_t count);

#endif
