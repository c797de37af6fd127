/* Converts the library's status to a problem. */
#ifndef ANALYSIS_STATUS_H
#define ANALYSIS_STATUS_H

#include "base/work.h"

/* Returns whether `status` is RGRAPH_OK, and otherwise sets `error`. */
[[nodiscard]] bool check_status(rgraph_status status, problem *error);

/* Runs `tiles` on `work`, and checks their status likewise. */
[[nodiscard]] bool run_checked_tiles(const work_context *work, tile_set tiles, problem *error);

#endif
