#include "images/picture.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

constexpr float WHITE = 255.0f;
constexpr float MIN_VISIBLE_CONTRAST = 64.0f;

size_t get_pixel_size(pixel_format format)
{
    static const size_t sizes[] = {
        [PIXELS_GREY] = 1, [PIXELS_RGB] = 3,        [PIXELS_RGBA] = 4,       [PIXELS_RGBA16] = 8,
        [PIXELS_CMYK] = 4, [PIXELS_FLOAT_GREY] = 4, [PIXELS_FLOAT_RGB] = 12, [PIXELS_GREY16] = 2,
    };
    return sizes[format];
}

picture_shape downscale_shape(picture_shape shape, size_t max_pixels)
{
    double scale = sqrt(max_pixels / ((double)shape.height * shape.width));
    if (scale >= 1)
        return shape;
    shape.height = CLAMP((size_t)(shape.height * scale + 1e-6), 1, max_pixels);
    shape.width = CLAMP((size_t)(shape.width * scale + 1e-6), 1, max_pixels / shape.height);
    return shape;
}

static inline float read_channel(const void *row, pixel_format format, float background, size_t x,
                                 size_t channel)
{
    const uint8_t *bytes = (const uint8_t *)row + x * get_pixel_size(format);
    const uint16_t *words = (const uint16_t *)row + x * 4;
    switch (format) {
    case PIXELS_GREY:
        return bytes[0];
    case PIXELS_GREY16:
        return ((const uint16_t *)row)[x] / 257.0f;
    case PIXELS_RGB:
        return bytes[channel];
    case PIXELS_RGBA:
        return background - (background - bytes[channel]) * bytes[3] / WHITE;
    case PIXELS_RGBA16:
        return background - (background - words[channel] / 257.0f) * (words[3] / 65535.0f);
    case PIXELS_CMYK:
        return bytes[channel] * bytes[3] / WHITE;
    case PIXELS_FLOAT_GREY:
        return ((const float *)row)[x];
    case PIXELS_FLOAT_RGB:
        return ((const float *)row)[x * 3 + channel];
    }
    return 0;
}

float picture_choose_background(const picture *image)
{
    if (image->format != PIXELS_RGBA && image->format != PIXELS_RGBA16)
        return WHITE;
    for (size_t i = 0; i < image->height * image->width; i++)
        for (size_t channel = 0; channel < 3; channel++)
            if (read_channel(image->pixels, image->format, WHITE, i, channel) <
                WHITE - MIN_VISIBLE_CONTRAST)
                return WHITE;
    return 0;
}

static void load_row(const picture *from, size_t y, size_t channels, float *restrict to)
{
    pixel_format format = from->format;
    float background = from->background;
    size_t width = from->width;
    const uint8_t *row = (const uint8_t *)from->pixels + y * width * get_pixel_size(format);
    if (format == (channels == 1 ? PIXELS_GREY : PIXELS_RGB)) {
        for (size_t i = 0; i < width * channels; i++)
            to[i] = row[i];
    } else if (format == (channels == 1 ? PIXELS_FLOAT_GREY : PIXELS_FLOAT_RGB)) {
        memcpy(to, row, width * channels * sizeof *to);
    } else if (channels == 1) {
        for (size_t x = 0; x < width; x++)
            to[x] = compute_luma(read_channel(row, format, background, x, 0),
                                 read_channel(row, format, background, x, 1),
                                 read_channel(row, format, background, x, 2));
    } else {
        for (size_t x = 0; x < width; x++)
            for (size_t channel = 0; channel < 3; channel++)
                to[x * 3 + channel] = read_channel(row, format, background, x, channel);
    }
}

/* Divides a line of length from * to into `from` source cells and into `to` destination cells.
 * Returns the overlap of source cell `i` and destination cell `k`, which must intersect. */
static inline float compute_overlap(size_t i, size_t from, size_t k, size_t to)
{
    return (int64_t)(MIN((i + 1) * to, (k + 1) * from) - MAX(i * to, k * from));
}

static inline void resize_row(const float *row, size_t from, size_t to, size_t channels,
                              float scale, float *out)
{
    for (size_t k = 0, i = 0; k < to; k++) {
        float sums[3] = {};
        for (; i * to < (k + 1) * from; i++)
            for (size_t channel = 0; channel < channels; channel++)
                sums[channel] += compute_overlap(i, from, k, to) * row[i * channels + channel];
        i -= i * to > (k + 1) * from; /* that source cell also overlaps cell k + 1 */
        for (size_t channel = 0; channel < channels; channel++)
            out[k * channels + channel] = sums[channel] * scale;
    }
}

void picture_resize(const picture *from, picture_shape shape, float *scratch, float *to)
{
    size_t length = from->width * shape.channels;
    float *restrict row = scratch, *restrict sum = scratch + length;
    float scale = 1 / ((double)from->height * from->width);
    for (size_t k = 0; k < shape.height; k++, to += shape.width * shape.channels) {
        if (from->height == shape.height && from->width == shape.width) {
            load_row(from, k, shape.channels, to);
            continue;
        }
        memset(sum, 0, length * sizeof *sum);
        for (size_t y = k * from->height / shape.height; y * shape.height < (k + 1) * from->height;
             y++) {
            float weight = compute_overlap(y, from->height, k, shape.height);
            load_row(from, y, shape.channels, row);
            for (size_t i = 0; i < length; i++)
                sum[i] += weight * row[i];
        }
        if (shape.channels == 1)
            resize_row(sum, from->width, shape.width, 1, scale, to);
        else
            resize_row(sum, from->width, shape.width, 3, scale, to);
    }
}

void picture_orient(const float *from, int orientation, picture_shape shape, float *to)
{
    bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
    bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
    for (size_t y = 0; y < shape.height; y++) {
        for (size_t x = 0; x < shape.width; x++) {
            size_t source_x = mirrors_x ? shape.width - 1 - x : x;
            size_t source_y = mirrors_y ? shape.height - 1 - y : y;
            size_t pixel = is_transposed_orientation(orientation)
                               ? source_x * shape.height + source_y
                               : source_y * shape.width + source_x;
            for (size_t channel = 0; channel < shape.channels; channel++)
                *to++ = from[pixel * shape.channels + channel];
        }
    }
}
