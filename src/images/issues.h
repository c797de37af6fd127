/* Finds images that are blank, dark, bright, blurry or oddly sized relative to their set. */
#ifndef IMAGES_ISSUES_H
#define IMAGES_ISSUES_H

#include "formats/parse_context.h"
#include "images/picture.h"
#include "table/table.h"

/* In pixel units. An image whose `mean` is NaN is excluded from the tests. Channels are not reduced
 * to luma, by which saturated blue is dark and red on green is blank. */
typedef struct image_metrics {
    float mean;                     /* of the darkest channel */
    float contrast;                 /* the standard deviation within the channels */
    float shadows;                  /* the 1st percentile of each pixel's darkest channel */
    float highlights;               /* the 99th percentile of each pixel's brightest channel */
    float chroma;                   /* the mean difference of those two channels */
    float sharpness;                /* the energy of second differences over that of first ones */
    float height, width, file_size; /* of its file; 0 if it has none */
} image_metrics;

/* `shape` may have up to four channels. A second or fourth is alpha, and is removed in place. */
image_metrics image_measure(float *pixels, picture_shape shape);

/* ORs the bits of each image's issues into `issues`, and ranks the images as originals. Must follow
 * photographs_detect(). */
[[nodiscard]] bool images_detect_issues(table *data, const image_metrics *metrics, uint8_t *issues,
                                        problem *error);

/* Detects the issues of a finished table's rows, if they are images and no reader has done so. */
[[nodiscard]] bool images_inspect(parse_context *upload);

#endif
