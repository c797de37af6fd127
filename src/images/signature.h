/* A small summary of an image, by which its resized, cropped, mirrored, brightened or recompressed
 * duplicates are recognised. Signatures are stored, so their layout is fixed. */
#ifndef IMAGES_SIGNATURE_H
#define IMAGES_SIGNATURE_H

#include "images/picture.h"

#include <stdint.h>

constexpr int SIGNATURE_SIDE = 32;
constexpr int SKETCH_HALF_LENGTH = 32;

/* An 8 x 8 grey image of zero mean and fixed norm, as its two components under mirroring. */
typedef struct image_sketch {
    int8_t even[SKETCH_HALF_LENGTH], odd[SKETCH_HALF_LENGTH];
} image_sketch;

/* All zeros for a blank or unreadable image, which matches no other. */
typedef struct image_signature {
    image_sketch sketch;
    uint8_t pixels[SIGNATURE_SIDE][SIGNATURE_SIDE]; /* luma, stretched to the full range */
    int8_t chroma[2];  /* mean red and mean blue minus mean green, in percent of the mean luma */
    uint8_t isolation; /* from 0 to 255: how much the similar images of its set differ from it */
} image_signature;

/* `pixels` is SIGNATURE_SIDE x SIGNATURE_SIDE x `channels`. */
image_signature signature_create(const float *pixels, size_t channels);

/* Returns the correlation of `a` with `b` or with its mirror image, whichever is higher. */
float sketch_correlate(const image_sketch *a, const image_sketch *b);

/* Returns 1 minus the correlation of the images' gradients, after mirroring and cropping them to
 * their best alignment. It is near 0 for duplicates, and 1 if they clearly differ. */
float signature_compute_distance(const image_signature *a, const image_signature *b);

/* Returns whether the weak gradients also correlate at that alignment. A frame or a silhouette that
 * two different images share dominates their distance. */
bool signature_has_same_detail(const image_signature *a, const image_signature *b);

#endif
