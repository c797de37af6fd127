/* Chooses the common shape and dtype of a batch of images. The default shape is that of the median
 * image, downscaled to bound a job's running time. */
#include "images/batch.h"

#include "common/statistics.h"

#include <math.h>

constexpr int MAX_ROW_VALUES = 8192;             /* 90 x 90 in grey, or 52 x 52 in colour */
constexpr int MAX_INSPECTION_PIXELS = 192 * 192; /* blur is undetectable at a row's size */
constexpr int MAX_IMAGE_PIXELS = 250000000;      /* of one image */
constexpr int PIXELS_PER_BODY_BYTE = 16;         /* limits the total, relative to max_body_bytes */
constexpr int REFERENCE_ROWS = 256;              /* sampled to find a dataset's value range */
constexpr double PROPORTION_TOLERANCE = 0.02;

picture_shape image_get_upright_shape(const image_header *header)
{
    size_t channels = header->is_colour ? 3 : 1;
    return is_transposed_orientation(header->orientation)
               ? (picture_shape){header->width, header->height, channels}
               : (picture_shape){header->height, header->width, channels};
}

static bool check_pixel_limits(const image_batch *batch)
{
    double total = 0, max_total = (double)PIXELS_PER_BODY_BYTE * batch->upload->limits->bytes;
    for (const image_file *file = batch->files; file < batch->files + batch->rows; file++) {
        double pixels = (double)file->header.height * file->header.width;
        if (pixels > MAX_IMAGE_PIXELS)
            return problem_set(batch->upload->error, PROBLEM_TOO_LARGE,
                               "\"%.200s\" has %u x %u pixels, and the limit for one image is %d. "
                               "Downscale or remove it.",
                               text_list_get(batch->archive->paths, file->index),
                               file->header.width, file->header.height, MAX_IMAGE_PIXELS);
        total += pixels;
    }
    return total <= max_total ||
           problem_set(batch->upload->error, PROBLEM_TOO_LARGE,
                       "The images have %.0f pixels in total, and the limit is %.0f. Send fewer or "
                       "smaller ones, or raise max_body_bytes.",
                       total, max_total);
}

/* Finds the median height and width, and the channel count and bit depth of the majority. */
static bool find_typical_shape(const image_batch *batch, picture_shape *typical, bool *is_16_bit)
{
    g_auto(region) scratch = {};
    if (!region_resize(&scratch, 2 * batch->rows * sizeof(double), batch->upload->error))
        return false;
    double *heights = (double *)scratch.bytes, *widths = heights + batch->rows;
    size_t count = 0, colour_count = 0, count_16_bit = 0;
    for (const image_file *file = batch->files; file < batch->files + batch->rows; file++) {
        if (!file->header.codec)
            continue;
        heights[count] = image_get_upright_shape(&file->header).height;
        widths[count++] = image_get_upright_shape(&file->header).width;
        colour_count += file->header.is_colour;
        count_16_bit += file->header.is_16_bit;
    }
    *typical = (picture_shape){fmax(rg_compute_median(heights, count), 1),
                               fmax(rg_compute_median(widths, count), 1),
                               2 * colour_count > count ? 3 : 1};
    *is_16_bit = 2 * count_16_bit > count;
    return true;
}

static bool has_mixed_proportions(const image_batch *batch, picture_shape typical)
{
    size_t count = 0;
    for (const image_file *file = batch->files; file < batch->files + batch->rows; file++) {
        picture_shape shape = image_get_upright_shape(&file->header);
        double ratio =
            (double)shape.height * typical.width / ((double)shape.width * typical.height);
        count += file->header.codec && fabs(ratio - 1) > PROPORTION_TOLERANCE;
    }
    return 2 * count > batch->rows;
}

/* Image arrays commonly range from 0 to 1, 255 or 65,535. Any other range results from a
 * transformation that cannot be inferred here. */
static bool infer_white_level(image_batch *batch, const rgraph_matrix *reference)
{
    g_auto(region) scratch = {};
    if (!region_resize(&scratch, reference->cols * sizeof(double), batch->upload->error))
        return false;
    double min_value = 0, max_value = 0;
    for (size_t row = 0; row < reference->rows; row += reference->rows / REFERENCE_ROWS + 1) {
        double *values = (double *)scratch.bytes;
        rgraph_matrix_row(reference, row, values);
        for (size_t i = 0; i < reference->cols; i++) {
            min_value = isfinite(values[i]) && values[i] < min_value ? values[i] : min_value;
            max_value = isfinite(values[i]) && values[i] > max_value ? values[i] : max_value;
        }
    }
    batch->white_level = max_value <= 1 ? 1 : max_value <= UINT8_MAX ? UINT8_MAX : UINT16_MAX;
    return (min_value >= 0 && max_value <= UINT16_MAX) ||
           problem_set(
               batch->upload->error, PROBLEM_BAD_DATA,
               "The dataset's pixel values range from %g to %g, so they have been transformed. "
               "Transform the new images likewise, and send them as npy.",
               min_value, max_value);
}

static bool match_dataset(image_batch *batch, const table *reference_table)
{
    if (reference_table->core.image_shape[0] == 0)
        return problem_set(batch->upload->error, PROBLEM_BAD_DATA,
                           "The input holds images, but the dataset's rows are not images. Send "
                           "rows in the dataset's form, or upload it again with image_shape.");
    /* NaN excludes an unreadable new row, whatever the dataset's missing_policy. */
    batch->upload->options.missing = MISSING_DROP;
    batch->dtype = RGRAPH_FLOAT32;
    batch->white_level = reference_table->matrix.dtype == RGRAPH_UINT8 ? UINT8_MAX : UINT16_MAX;
    return reference_table->matrix.dtype == RGRAPH_UINT8 ||
           reference_table->matrix.dtype == RGRAPH_UINT16 ||
           infer_white_level(batch, &reference_table->matrix);
}

/* Returns a multiple of `shape`, so that a row is the same as if it had been resized directly. */
static picture_shape enlarge_for_signature(picture_shape shape)
{
    const size_t min_side = 4 * SIGNATURE_SIDE;
    shape.height *= (min_side + shape.height - 1) / shape.height;
    shape.width *= (min_side + shape.width - 1) / shape.width;
    return shape;
}

bool batch_choose_shape(image_batch *batch)
{
    parse_context *upload = batch->upload;
    picture_shape typical;
    bool is_16_bit = false;
    if (!check_pixel_limits(batch) || !find_typical_shape(batch, &typical, &is_16_bit))
        return false;
    batch->has_mixed_proportions = has_mixed_proportions(batch, typical);
    batch->dtype = is_16_bit ? RGRAPH_UINT16 : RGRAPH_UINT8;
    batch->white_level = is_16_bit ? UINT16_MAX : UINT8_MAX;
    if (upload->reference_table && !match_dataset(batch, upload->reference_table))
        return false;

    const size_t *requested = upload->reference_table ? upload->reference_table->core.image_shape
                                                      : upload->options.image_shape;
    picture_shape shape = requested[0]
                              ? (picture_shape){requested[0], requested[1], requested[2]}
                              : downscale_shape(typical, MAX_ROW_VALUES / typical.channels);
    if (shape.channels != 1 && shape.channels != 3)
        return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                           "Image files are read as grey or as RGB, and not with %zu channels. Use "
                           "an image_shape of HxW or HxWx3.",
                           shape.channels);
    double values = fmin((double)shape.height * shape.width * shape.channels, UINT32_MAX);
    typical = downscale_shape(typical, MAX_INSPECTION_PIXELS);
    typical.channels = shape.channels;
    batch->shape = shape;
    bool inspects_larger =
        !upload->reference_table && typical.height >= shape.height && typical.width >= shape.width;
    batch->inspection_shape = inspects_larger ? typical : shape;
    if (!upload->reference_table)
        batch->has_signatures =
            MIN(batch->inspection_shape.height, batch->inspection_shape.width) >= SIGNATURE_SIDE;
    else if ((batch->has_signatures = upload->reference_table->signatures.count > 0))
        batch->inspection_shape = enlarge_for_signature(shape);
    return parse_check_size(upload, batch->rows, values, batch->dtype);
}
