/* Finds the nearest pivot of each row. */
#ifndef CORE_SEARCH_ASSIGNMENT_H
#define CORE_SEARCH_ASSIGNMENT_H

#include "core/search/partitions.h"

/* Both set row_to_partition and coherence for `rows`. The second compares 8-bit sketches, so it is
 * several times as fast, but may choose a pivot that is nearly the nearest. */
rgraph_status rg_assign_exactly(rg_partitions *partitions, rg_span rows);
rgraph_status rg_assign_by_sketches(rg_partitions *partitions, rg_span rows);

#endif
