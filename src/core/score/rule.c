#include "core/score/rule.h"

#include <math.h>

constexpr double MAX_WEIGHTED_Z = 1e9;

/* A very low z in one measure must not cancel a high z in another, so it only breaks ties. */
static double damp_low_z(const rg_parameters *parameters, double z)
{
    double low = parameters->low_z;
    return z < low ? low + (z - low) / parameters->low_z_divisor : z;
}

float rg_compute_weighted_z(const rg_parameters *parameters, const rg_normalization *normalization,
                            float measure)
{
    double z = (measure - normalization->centre) / normalization->scale;
    double adjusted_z =
        normalization->high_dead_zone > 0
            ? fmax(fmax(-z - normalization->low_dead_zone, z - normalization->high_dead_zone), 0)
            : damp_low_z(parameters, z);
    double weighted_z = rg_clamp(normalization->weight * adjusted_z, MAX_WEIGHTED_Z);
    return isnan(weighted_z) ? 0 : weighted_z + 0.0; /* never -0 */
}

/* The arc tangent approaches its limits as 1/x, so extreme rows keep distinct scores where a
 * logistic curve would round them all to 0 or 1. */
double rg_compute_score(const rg_parameters *parameters, double weighted_z)
{
    return 0.5 + atan((weighted_z - RGRAPH_FLAGGING_POINTS) / parameters->score_scale) / M_PI;
}
