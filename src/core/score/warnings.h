#ifndef CORE_SCORE_WARNINGS_H
#define CORE_SCORE_WARNINGS_H

#include <rgraph/rgraph.h>

/* Sets `warnings` in a result that is otherwise complete. */
void rg_set_warnings(rgraph_result *result);

#endif
