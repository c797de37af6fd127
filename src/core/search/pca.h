/* PCA bounds. A vector's projection P x is its coordinates along the data's leading principal
 * directions, and its tail is the orthogonal remainder.
 *
 * With orthonormal directions, x . q = P x . P q + (tail of x) . (tail of q), and the last term is
 * at most the product of the tails' norms. If the spectrum decays quickly, as it does for images,
 * that bound prunes most atoms at a fraction of the full prefilter's cost. The bound is valid for
 * any orthonormal basis, so an approximate one from a sample suffices. */
#ifndef CORE_SEARCH_PCA_H
#define CORE_SEARCH_PCA_H

#include "core/search/dictionary.h"
#include "core/util/stage.h"

/* Their state is a dictionary with its directions filled. If the data suit PCA bounds, they set
 * `basis` and projections.length. */
extern const rg_stage rg_pca_stages[];
size_t rg_estimate_pca_bytes(size_t rows, size_t cols);

/* Projects `count` vectors that are `stride` floats apart. */
void rg_project_vectors(const rg_dictionary *dictionary, const float *vectors, size_t count,
                        float *projections);

/* Sketches a unit vector's projection into `levels`. Overwrites `projection`. */
rg_quantization rg_sketch_projection(const rg_dictionary *dictionary, float *projection,
                                     rg_level_range range, uint8_t *levels);

#endif
