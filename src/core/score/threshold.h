#ifndef CORE_SCORE_THRESHOLD_H
#define CORE_SCORE_THRESHOLD_H

#include "core/parameters.h"

/* Returns the automatic threshold for `count` > 0 summed weighted z-scores in descending order. */
double rg_find_threshold(const rg_parameters *parameters, const double *weighted_z, size_t count);

/* Sets `threshold` and `tied` from the ranking and the parameters. The automatic threshold uses
 * only rows with `is_counted` set, of which there must be at least one. */
rgraph_status rg_set_threshold(rgraph_result *result, const bool *is_counted);

#endif
