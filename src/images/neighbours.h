/* Finds each image's most similar images by their sketches. */
#ifndef IMAGES_NEIGHBOURS_H
#define IMAGES_NEIGHBOURS_H

#include "base/work.h"
#include "images/signature.h"

constexpr int NEIGHBOUR_COUNT = 8;

/* By descending correlation. Zero-initialized, it is empty: an unused entry has correlation 0. */
typedef struct neighbour_list {
    uint32_t rows[NEIGHBOUR_COUNT];
    float correlations[NEIGHBOUR_COUNT];
} neighbour_list;

/* Does nothing if `row` is already listed, or is less similar than all of a full list. */
void neighbours_insert(neighbour_list *list, uint32_t row, float correlation);

/* Fills one zero-initialized list per signature. The search is exact for a few thousand images, and
 * beyond that takes O(count log count) time and may miss a neighbour. */
[[nodiscard]] bool neighbours_find_all(const image_signature *signatures, size_t count,
                                       neighbour_list *lists, const work_context *work,
                                       problem *error);

#endif
