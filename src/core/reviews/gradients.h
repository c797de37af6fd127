/* Histograms of oriented gradients, for rows that are images. They describe outlines and textures,
 * which tell kinds of objects apart better than the pixels' values do. */
#ifndef CORE_REVIEWS_GRADIENTS_H
#define CORE_REVIEWS_GRADIENTS_H

#include "core/score/result.h"

constexpr int RG_GRADIENT_GRID = 7; /* cells along each side of an image */
constexpr int RG_GRADIENT_ORIENTATIONS = 8;
constexpr int RG_GRADIENT_DIMS = RG_GRADIENT_GRID * RG_GRADIENT_GRID * RG_GRADIENT_ORIENTATIONS;

typedef struct rg_raster {
    size_t height, width, channels;
} rg_raster;

/* Writes the image shape of `result`, or else infers that of flattened greyscale images from
 * `matrix`. Writes zeros if the rows are not images, or have fewer than two pixels per cell side.
 */
rgraph_status rg_find_raster(const rgraph_matrix *matrix, const rgraph_result *result,
                             rg_raster *raster);

/* Writes RG_GRADIENT_DIMS values, whose norm is `norm` unless the image is blank. Overwrites
 * `pixels`. */
void rg_compute_gradients(rg_raster raster, double *pixels, float norm, float *histograms);

constexpr int RG_GRADIENT_LANDMARKS = 128;

/* The gradients of a sample of the images. */
typedef struct rg_gradient_landmarks {
    float histograms[RG_GRADIENT_LANDMARKS][RG_GRADIENT_DIMS];
    float squared_norms[RG_GRADIENT_LANDMARKS];
    double median, scale; /* of their own distances */
} rg_gradient_landmarks;

/* Sets all but the `histograms`. */
void rg_gradient_landmarks_fit(rg_gradient_landmarks *landmarks);

/* Estimates the fraction of the images that are farther from the landmarks than `histograms`. */
double rg_estimate_tail_fraction(const rg_gradient_landmarks *landmarks, const float *histograms);

#endif
