/* The first rows of the sample, as points. Distances are measured to them, so the cost per row is
 * independent of the row count. Landmark i is in group i mod RG_GROUP_COUNT. */
#ifndef CORE_EVIDENCE_LANDMARKS_H
#define CORE_EVIDENCE_LANDMARKS_H

#include "core/cells/neighbours.h"
#include "core/prepare/preparation.h"

typedef struct rg_landmarks {
    struct {
        uint32_t count, stride; /* stride is count rounded up to a multiple of RG_GROUP_COUNT */
        uint32_t whitener_size; /* the whitener covers this many of the first landmarks */
    } shape;
    float *points;        /* dims x stride. Missing values and padding are 0 */
    float *squared_norms; /* infinite for padding, and for a trimmed landmark */
    float *whitener; /* the lower triangle T with T'T = (A A' + ridge)^-1, A being the points */

    /* For vectors only. A point plus `centre` is the row's vector, in the points' units. */
    float *centre;
    float *centre_products; /* of each landmark's vector with `centre` */
    float *inverse_lengths; /* of each landmark's vector; 0 for padding and for a zero vector */
} rg_landmarks;

void rg_landmarks_list_arrays(rg_landmarks *landmarks, const rg_encoder *encoder, rg_arrays *list);
size_t rg_estimate_landmarks_bytes(size_t rows, size_t dims);

/* Vectors always get a whitener, and a table only if `whitens_table` is set. */
rgraph_status rg_landmarks_fit(rg_landmarks *landmarks, const rg_preparation *preparation,
                               bool whitens_table);

/* products[i * stride + l] = point i . landmark l */
void rg_compute_landmark_products(const rg_landmarks *landmarks, size_t dims, const float *points,
                                  size_t count, float *products);

/* Returns a point's mean distance to the nearest landmark of each group, other than `self_index`,
 * and to the centre. The centre keeps it large for a remote row among its own duplicates. */
float rg_compute_mean_distance(const rg_landmarks *landmarks, const float *products,
                               float squared_norm, size_t self_index);

/* Returns the nearest landmark of each group, other than `self_index`. Skips NaN coordinates. */
rg_neighbours rg_find_nearest_landmarks(const rg_landmarks *landmarks, size_t dims,
                                        const float *point, size_t self_index);

/* Replaces each NaN in `point` with the median of its nearest landmarks, which are found from its
 * other coordinates. Returns whether there was any NaN. */
bool rg_impute_missing(const rg_landmarks *landmarks, size_t dims, float *point);

#endif
