/* Sketches the pivots and then the members of the partitions, in that order, so that a scan reads
 * memory sequentially. */
#ifndef CORE_SEARCH_SKETCHING_H
#define CORE_SEARCH_SKETCHING_H

#include "core/search/partitions.h"

typedef struct rg_sketching {
    rg_dictionary *dictionary; /* output: its axis, basis, sketches and projections */
    rg_partitions *partitions; /* output: the order of their members, and their positions */
} rg_sketching;

extern const rg_stage rg_sketching_stages[];

#endif
