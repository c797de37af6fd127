/* The *faults* of a result are a group of flagged rows that a wide gap in score separates from the
 * other rows. A model does not calibrate on them, so that it flags new rows like them. */
#ifndef CORE_SCORE_FAULTS_H
#define CORE_SCORE_FAULTS_H

#include <rgraph/rgraph.h>

/* Returns the score above which a row is a fault, or 1 if there is no such group. */
double rg_find_fault_threshold(const rgraph_result *result);

#endif
