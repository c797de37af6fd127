/* Approximate functional dependencies. The rows that share a value of the determinant are a group,
 * and the dependent's mode in the group is its expected value. */
#ifndef CORE_CELLS_ERRORS_DEPENDENCY_H
#define CORE_CELLS_ERRORS_DEPENDENCY_H

#include "core/cells/errors/detectors.h"

static inline uint64_t rg_make_group_key(size_t determinant, uint64_t identity)
{
    return rg_make_key(rg_make_key(RG_TAG_GROUP, determinant), identity);
}

static inline uint64_t rg_make_pair_key(uint64_t group_key, uint64_t identity)
{
    return rg_make_key(group_key + RG_TAG_PAIR, identity);
}

/* Sets fit->sample, if the column can be a determinant. */
rgraph_status rg_sample_groups(rg_column_fit *fit);

/* Finds the best determinants of a column, and stores their groups. */
rgraph_status rg_fit_dependencies(rg_column_fit *fit);

#endif
