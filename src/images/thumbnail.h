/* A row of the matrix is too coarse to embed or to show, so a table of image files also keeps a
 * thumbnail of each image that its row does not equal: a JPEG file in the image's own colours and
 * proportions. The thumbnails follow the matrix in the table's values. */
#ifndef IMAGES_THUMBNAIL_H
#define IMAGES_THUMBNAIL_H

#include "images/codec.h"
#include "table/table.h"

/* Returns whether an image's file of `size` bytes is small enough to be its own thumbnail. */
bool thumbnail_can_reuse_file(const image_header *header, size_t size);

/* Returns the least shape at which an image must be decoded, in its stored orientation. */
picture_shape thumbnail_get_min_shape(const image_header *header);

/* Writes the thumbnail of `decoded` to `output` at `*size`, and advances `*size`. */
[[nodiscard]] bool thumbnail_append(const picture *decoded, const image_header *header,
                                    region *output, size_t *size, problem *error);

/* Like thumbnail_append(), for a row of the matrix of `data`, whose values are `row_values`.
 * `dataset`, which may be `data` or nullptr, gives the black and white levels. */
[[nodiscard]] bool thumbnail_append_row(const table *data, const table *dataset,
                                        const void *row_values, region *output, size_t *size,
                                        problem *error);

typedef enum thumbnail_extent {
    EXTENT_WHOLE,
    EXTENT_CENTRE, /* 7/8 of the largest rectangle of the requested proportions, and at least half
                      of each side */
} thumbnail_extent;

/* Sets `pixels` to the best image of `row`, its thumbnail or else its values, as floats in
 * [0, 255]. Each dimension is reduced to at most that of `*shape`, which is updated. */
[[nodiscard]] bool thumbnail_load(const table *data, size_t row, thumbnail_extent extent,
                                  picture_shape *shape, region *pixels, problem *error);

#endif
