/* In a tail as heavy as Cauchy's, the octave of summed weighted z below any value has as many rows
 * as all octaves above it, and a lighter tail has more. A gap is one or more octaves with far fewer
 * rows than that, above RGRAPH_FLAGGING_POINTS. */
#include "core/score/faults.h"

#include "core/score/result.h"

#include <math.h>

constexpr int STEPS_PER_OCTAVE = 4;
constexpr int MAX_OCTAVES = 16;
constexpr int MIN_GROUP_RATIO = 3; /* of the rows above a gap to the gap's rows per octave */
constexpr int PRIOR_GAP_ROWS = 3;  /* the 95% upper bound of a count of 0 */

static double get_step_score(const rgraph_result *result, int step)
{
    return rg_compute_score(rg_get_parameters(result),
                            RGRAPH_FLAGGING_POINTS * exp2((double)step / STEPS_PER_OCTAVE));
}

/* The threshold is in the middle of the gap's last octave, since the faults' scores vary. */
double rg_find_fault_threshold(const rgraph_result *result)
{
    size_t counts_above[MAX_OCTAVES * STEPS_PER_OCTAVE];
    for (int step = 0; step < MAX_OCTAVES * STEPS_PER_OCTAVE; step++) {
        size_t group_rows = counts_above[step] =
            rgraph_count_above(result, get_step_score(result, step));
        for (int octaves = 1; octaves <= step / STEPS_PER_OCTAVE; octaves++) {
            size_t gap_rows = counts_above[step - octaves * STEPS_PER_OCTAVE] - group_rows;
            if (group_rows * octaves >= MIN_GROUP_RATIO * (gap_rows + PRIOR_GAP_ROWS))
                return fmax(get_step_score(result, step - STEPS_PER_OCTAVE / 2), result->threshold);
        }
    }
    return 1;
}
