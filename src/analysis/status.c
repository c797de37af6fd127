#include "analysis/status.h"

bool check_status(rgraph_status status, problem *error)
{
    bool is_transient = status == RGRAPH_OUT_OF_MEMORY || status == RGRAPH_CANCELED;
    return status == RGRAPH_OK ||
           problem_set(error, is_transient ? PROBLEM_UNAVAILABLE : PROBLEM_INTERNAL,
                       "Cannot compute the result: %s.", rgraph_status_message(status));
}

bool run_checked_tiles(const work_context *work, tile_set tiles, problem *error)
{
    rgraph_status status = work_run_tiles(work, &tiles);
    if (status != RGRAPH_CANCELED)
        return check_status(status, error);
    return work_check_active(work, error) &&
           problem_set(error, PROBLEM_NOT_FOUND, "The job or model has just been deleted.");
}
