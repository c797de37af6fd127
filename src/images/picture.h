/* Decoded pixels, and their conversion to a common shape. */
#ifndef IMAGES_PICTURE_H
#define IMAGES_PICTURE_H

#include <stddef.h>

typedef enum pixel_format {
    PIXELS_GREY,
    PIXELS_GREY16,
    PIXELS_RGB,
    PIXELS_RGBA,
    PIXELS_RGBA16,
    PIXELS_CMYK,       /* inverted, as JPEG stores it */
    PIXELS_FLOAT_GREY, /* in [0, 255], as picture_resize() writes them */
    PIXELS_FLOAT_RGB,
} pixel_format;

typedef struct picture {
    size_t height, width;
    pixel_format format;
    const void *pixels;
    unsigned scale_divisor; /* by which the decoder downscales, if it can */
    float background;       /* the grey level behind transparent pixels */
} picture;

typedef struct picture_shape {
    size_t height, width, channels; /* 1 or 3 channels */
} picture_shape;

static inline size_t count_shape_values(picture_shape shape)
{
    return shape.height * shape.width * shape.channels;
}

/* Preserves the aspect ratio as far as possible. */
picture_shape downscale_shape(picture_shape shape, size_t max_pixels);

size_t get_pixel_size(pixel_format format);

/* The weights of ITU-R BT.601. */
static inline float compute_luma(float red, float green, float blue)
{
    return green + 0.299f * (red - green) + 0.114f * (blue - green);
}

/* Returns white, or black if all of `image` would be nearly invisible on white. */
float picture_choose_background(const picture *image);

/* Resizes `from` to `shape` by area averaging, as floats in [0, 255], and composites transparency
 * over its background. `scratch` must hold 2 * from->width * shape.channels floats. */
void picture_resize(const picture *from, picture_shape shape, float *scratch, float *to);

/* Returns whether the EXIF `orientation`, from 1 to 8, swaps height and width. */
static inline bool is_transposed_orientation(int orientation)
{
    return orientation >= 5;
}

/* Rotates and mirrors the stored pixels by `orientation`. `shape` is that of the output. */
void picture_orient(const float *from, int orientation, picture_shape shape, float *to);

#endif
