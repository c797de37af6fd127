#include "images/thumbnail.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

/* A large JPEG file is decoded at a scale of 1/2 to 1/8, so the area lies between these. */
constexpr size_t MIN_PIXELS = 192 * 192;
constexpr size_t MAX_PIXELS = 256 * 256;
constexpr size_t MAX_FILE_PIXELS = 2 * MAX_PIXELS;
constexpr size_t MAX_FILE_BYTES = 32 << 10;
constexpr int QUALITY = 90;
constexpr double CROP_FRACTION = 0.875; /* 224 of 256, as networks are evaluated on ImageNet */
constexpr size_t MAX_CROP_DIVISOR = 2;

bool thumbnail_can_reuse_file(const image_header *header, size_t size)
{
    return header->codec == &jpeg_codec && header->format != PIXELS_CMYK &&
           header->orientation == 1 && size <= MAX_FILE_BYTES &&
           (size_t)header->height * header->width <= MAX_FILE_PIXELS;
}

picture_shape thumbnail_get_min_shape(const image_header *header)
{
    picture_shape shape = {header->height, header->width, header->is_colour ? 3 : 1};
    return downscale_shape(shape, MIN_PIXELS);
}

/* Resizing ------------------------------------------------------------------------------------ */

/* Sets `pixels` to the floats of `from` at `shape`, followed by `extra_count` more. */
static bool resize_picture(const picture *from, picture_shape shape, size_t extra_count,
                           region *pixels, problem *error)
{
    size_t count = count_shape_values(shape), scratch_count = 2 * from->width * shape.channels;
    if (!region_resize(pixels, (count + MAX(scratch_count, extra_count)) * sizeof(float), error))
        return false;
    picture_resize(from, shape, (float *)pixels->bytes + count, (float *)pixels->bytes);
    return true;
}

/* Uses the value_range of `dataset`, which may be nullptr. Without one, and unless either table has
 * bytes, the range is taken to end at 1, 255 or 65,535, or else at the image's own extremes. */
static bool convert_row(const table *data, const table *dataset, const void *row_values,
                        region *memory, picture *image, problem *error)
{
    rgraph_matrix row = {data->matrix.dtype, 1, data->matrix.cols, row_values};
    if (!region_resize(memory, row.cols * (sizeof(double) + sizeof(float)), error))
        return false;
    bool has_bytes = (dataset ? dataset : data)->matrix.dtype == RGRAPH_UINT8;
    double *values = (double *)memory->bytes, black = 0, white = has_bytes ? 2 : 0;
    float *pixels = (float *)(values + row.cols);
    rgraph_matrix_row(&row, 0, values);
    for (size_t i = 0; i < row.cols; i++) {
        values[i] = isfinite((float)values[i]) ? values[i] : 0;
        black = MIN(black, values[i]);
        white = MAX(white, values[i]);
    }
    if (black == 0 && white <= UINT16_MAX)
        white = white <= 1 ? 1 : white <= UINT8_MAX ? UINT8_MAX : UINT16_MAX;
    if (dataset)
        json_unpack(dataset->report, "{s:[FF]}", "value_range", &black, &white);
    for (size_t i = 0; i < row.cols; i++)
        pixels[i] = fmin(fmax((values[i] - black) * UINT8_MAX / (white - black), 0), UINT8_MAX);
    const size_t *shape = data->core.image_shape;
    *image = (picture){shape[0], shape[1], shape[2] == 1 ? PIXELS_FLOAT_GREY : PIXELS_FLOAT_RGB,
                       .pixels = pixels};
    return true;
}

static bool decode_thumbnail(const char *bytes, size_t size, picture_shape min_shape,
                             region *memory, picture *image, problem *error)
{
    image_header header = image_probe(bytes, size);
    if (header.codec) {
        *image = image_plan_decode(&header, min_shape);
        if (!region_resize(memory, image->height * image->width * get_pixel_size(image->format),
                           error))
            return false;
        image->pixels = memory->bytes;
    }
    return (header.codec &&
            header.codec->decode((const uint8_t *)bytes, size, image, memory->bytes)) ||
           problem_set(error, PROBLEM_INTERNAL, "Cannot decode the thumbnail of an image.");
}

/* Crops `image` in place to the proportions of `shape`, as far as MAX_CROP_DIVISOR allows. */
static void crop_to_centre(picture *image, picture_shape shape)
{
    double scale = CROP_FRACTION *
                   fmin((double)image->height / shape.height, (double)image->width / shape.width);
    size_t height = ceil(fmax(scale * shape.height, (double)image->height / MAX_CROP_DIVISOR));
    size_t width = ceil(fmax(scale * shape.width, (double)image->width / MAX_CROP_DIVISOR));
    size_t top = (image->height - height) / 2, left = (image->width - width) / 2;
    size_t pixel_size = get_pixel_size(image->format);
    char *pixels = (char *)image->pixels;
    for (size_t y = 0; y < height; y++)
        memmove(pixels + y * width * pixel_size,
                pixels + ((top + y) * image->width + left) * pixel_size, width * pixel_size);
    image->height = height;
    image->width = width;
}

bool thumbnail_load(const table *data, size_t row, thumbnail_extent extent, picture_shape *shape,
                    region *pixels, problem *error)
{
    const char *values = data->matrix.values;
    size_t row_size = data->matrix.cols * rgraph_dtype_size(data->matrix.dtype), offset = 0;
    size_t size = table_locate_thumbnail(data, row, &offset);
    size_t zoom = extent == EXTENT_CENTRE ? MAX_CROP_DIVISOR : 1;
    picture_shape min_shape = {zoom * shape->height, zoom * shape->width, shape->channels};
    g_auto(region) memory = {};
    picture image = {};
    if (!(size ? decode_thumbnail(values + offset, size, min_shape, &memory, &image, error)
               : convert_row(data, nullptr, values + row * row_size, &memory, &image, error)))
        return false;
    if (extent == EXTENT_CENTRE)
        crop_to_centre(&image, *shape);
    shape->height = MIN(shape->height, image.height);
    shape->width = MIN(shape->width, image.width);
    return resize_picture(&image, *shape, 0, pixels, error);
}

/* Encoding ------------------------------------------------------------------------------------ */

typedef struct jpeg_encoder {
    struct jpeg_compress_struct info; /* first, so that a callback can cast its argument */
    struct jpeg_error_mgr errors;
    jmp_buf on_error;
    unsigned char *bytes; /* allocated by libjpeg */
    unsigned long size;
} jpeg_encoder;

[[noreturn]] static void abort_encoding(j_common_ptr info)
{
    longjmp(((jpeg_encoder *)info)->on_error, 1);
}

/* Can fail only for lack of memory. */
static bool encode_jpeg(jpeg_encoder *encoder, uint8_t *pixels, picture_shape shape)
{
    j_compress_ptr info = &encoder->info;
    info->err = jpeg_std_error(&encoder->errors);
    encoder->errors.error_exit = abort_encoding;
    if (setjmp(encoder->on_error)) {
        if (info->dest) /* updates `bytes`, which libjpeg may have reallocated */
            info->dest->term_destination(info);
        return false;
    }
    jpeg_create_compress(info);
    jpeg_mem_dest(info, &encoder->bytes, &encoder->size);
    info->image_height = shape.height;
    info->image_width = shape.width;
    info->input_components = shape.channels;
    info->in_color_space = shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(info);
    jpeg_set_quality(info, QUALITY, TRUE);
    jpeg_start_compress(info, TRUE);
    while (info->next_scanline < shape.height)
        jpeg_write_scanlines(
            info, &(JSAMPROW){pixels + info->next_scanline * shape.width * shape.channels}, 1);
    jpeg_finish_compress(info);
    return true;
}

bool thumbnail_append(const picture *decoded, const image_header *header, region *output,
                      size_t *size, problem *error)
{
    picture_shape shape = downscale_shape(
        (picture_shape){decoded->height, decoded->width, header->is_colour ? 3 : 1}, MAX_PIXELS);
    shape.height = MIN(shape.height, JPEG_MAX_DIMENSION);
    shape.width = MIN(shape.width, JPEG_MAX_DIMENSION);
    size_t count = count_shape_values(shape);
    g_auto(region) memory = {};
    if (!resize_picture(decoded, shape, count, &memory, error))
        return false;
    const float *resized = (const float *)memory.bytes;
    float *upright = (float *)memory.bytes + count;
    if (is_transposed_orientation(header->orientation))
        shape = (picture_shape){shape.width, shape.height, shape.channels};
    picture_orient(resized, header->orientation, shape, upright);
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)memory.bytes)[i] = (int)MIN(upright[i] + 0.5f, UINT8_MAX);

    jpeg_encoder encoder = {};
    bool ok = (encode_jpeg(&encoder, (uint8_t *)memory.bytes, shape) ||
               problem_set(error, PROBLEM_NO_MEMORY,
                           "Cannot allocate memory to encode a thumbnail. Try again.")) &&
              region_append(output, size, encoder.bytes, encoder.size, error);
    jpeg_destroy_compress(&encoder.info);
    free(encoder.bytes);
    return ok;
}

bool thumbnail_append_row(const table *data, const table *dataset, const void *row_values,
                          region *output, size_t *size, problem *error)
{
    g_auto(region) memory = {};
    picture image;
    image_header header = {.orientation = 1, .is_colour = data->core.image_shape[2] > 1};
    return convert_row(data, dataset, row_values, &memory, &image, error) &&
           thumbnail_append(&image, &header, output, size, error);
}
