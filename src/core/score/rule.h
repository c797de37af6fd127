/* The rule that turns measures into a score. Fitted and new rows share it. */
#ifndef CORE_SCORE_RULE_H
#define CORE_SCORE_RULE_H

#include "core/evidence/measures.h"

constexpr int RG_MAX_MEASURES = 32;

/* weighted_z = weight * z, where z = (measure - centre) / scale. See rg_weighting for the rest. */
typedef struct rg_normalization {
    double centre, scale, weight, low_dead_zone, high_dead_zone;
} rg_normalization;

/* Saved byte for byte, so its layout must not change. */
typedef struct rg_score_rule {
    double reliability; /* of the graph, in [0, 1]; included in the weights */
    rg_normalization normalizations[RG_MAX_MEASURES];
} rg_score_rule;

/* Returns 0 for a typical row, and if `measure` is NaN. */
float rg_compute_weighted_z(const rg_parameters *parameters, const rg_normalization *normalization,
                            float measure);

/* Maps the sum of a row's weighted z-scores to (0, 1). Strictly increasing. */
double rg_compute_score(const rg_parameters *parameters, double weighted_z);

#endif
