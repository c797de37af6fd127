/* Each image is decoded, resized and oriented to the inspection shape, measured, and then
 * downscaled to its row. Its thumbnail comes from the same decoding. */
#include "images/batch.h"
#include "images/thumbnail.h"

#include "base/budget.h"

#include <math.h>
#include <string.h>

constexpr double TILE_PIXELS = 2e6;
constexpr int PIXELS_PER_FILE = 8000; /* the fixed cost of a file, in pixel equivalents */
constexpr int MEMORY_DIVISOR = 4;     /* all threads together use at most 1/4 of the budget */

typedef struct decode_state {
    image_batch *batch;
    size_t rows_per_tile;
    region *thumbnails;          /* of each tile */
    uint64_t *thumbnail_offsets; /* at row + 1: the end of its thumbnail, within its tile's */
} decode_state;

/* A tile's buffers, which grow to fit its largest image. */
typedef struct workspace {
    region floats, pixels;
    size_t decoder_bytes; /* reserved in the budget */
    region *thumbnails;
    size_t thumbnail_bytes;
} workspace;

typedef enum thumbnail_source {
    THUMBNAIL_NONE,
    THUMBNAIL_FILE,
    THUMBNAIL_PIXELS,
} thumbnail_source;

static picture_shape to_stored_orientation(picture_shape upright, const image_header *header)
{
    return is_transposed_orientation(header->orientation)
               ? (picture_shape){upright.width, upright.height, upright.channels}
               : upright;
}

/* New images are treated as those of their reference were. */
static thumbnail_source choose_thumbnail(const image_batch *batch, const image_file *file)
{
    const table *reference = batch->upload->reference_table;
    picture_shape shape = image_get_upright_shape(&file->header);
    if ((reference && !reference->embedding.has_thumbnails) ||
        (shape.height == batch->shape.height && shape.width == batch->shape.width &&
         shape.channels <= batch->shape.channels))
        return THUMBNAIL_NONE;
    return thumbnail_can_reuse_file(&file->header, batch->archive->list[file->index].size)
               ? THUMBNAIL_FILE
               : THUMBNAIL_PIXELS;
}

static picture plan_decode(const image_batch *batch, const image_file *file)
{
    picture_shape shape = to_stored_orientation(batch->inspection_shape, &file->header);
    if (choose_thumbnail(batch, file) == THUMBNAIL_PIXELS) {
        picture_shape other = thumbnail_get_min_shape(&file->header);
        shape = (picture_shape){MAX(shape.height, other.height), MAX(shape.width, other.width),
                                MAX(shape.channels, other.channels)};
    }
    return image_plan_decode(&file->header, shape);
}

static size_t estimate_decoder_bytes(const image_header *header)
{
    const size_t bytes_per_column = 32; /* a few rows of the largest pixel format */
    return header->scratch_bytes + header->width * bytes_per_column;
}

static size_t estimate_pixel_bytes(const picture *planned)
{
    return planned->height * planned->width * get_pixel_size(planned->format);
}

/* Two images of the inspection shape, and two scratch rows for picture_resize(). */
static size_t estimate_float_bytes(const image_batch *batch, const picture *planned)
{
    size_t row = MAX(planned->width, batch->inspection_shape.width) * batch->shape.channels;
    return 2 * (count_shape_values(batch->inspection_shape) + row) * sizeof(float);
}

static void store_row(const image_batch *batch, size_t row, const float *restrict pixels)
{
    size_t count = count_shape_values(batch->shape);
    float scale = batch->white_level / UINT8_MAX;
    if (batch->dtype == RGRAPH_UINT8) {
        uint8_t *destination = (uint8_t *)batch->values + row * count;
        for (size_t i = 0; i < count; i++)
            destination[i] = (int)MIN(pixels[i] + 0.5f, UINT8_MAX);
    } else if (batch->dtype == RGRAPH_UINT16) {
        uint16_t *destination = (uint16_t *)batch->values + row * count;
        for (size_t i = 0; i < count; i++)
            destination[i] = (int)MIN(pixels[i] * scale + 0.5f, UINT16_MAX);
    } else {
        float *destination = (float *)batch->values + row * count;
        for (size_t i = 0; i < count; i++)
            destination[i] =
                batch->white_level > 1 ? (int)(pixels[i] * scale + 0.5f) : pixels[i] * scale;
    }
}

static void store_unreadable(const image_batch *batch, size_t row)
{
    size_t count = count_shape_values(batch->shape), size = count * rgraph_dtype_size(batch->dtype);
    memset((char *)batch->values + row * size, 0, size);
    for (size_t i = 0; batch->dtype == RGRAPH_FLOAT32 && i < count; i++)
        ((float *)batch->values)[row * count + i] = NAN;
    batch->metrics[row] = (image_metrics){.mean = NAN};
    batch->files[row].header.codec = nullptr;
}

static void convert_to_row(const image_batch *batch, size_t row, const picture *decoded,
                           float *floats)
{
    const image_header *header = &batch->files[row].header;
    picture_shape shape = batch->inspection_shape;
    float *upright = floats, *temporary = upright + count_shape_values(shape);
    float *scratch = temporary + count_shape_values(shape);
    if (header->orientation == 1) {
        picture_resize(decoded, shape, scratch, upright);
    } else {
        picture_resize(decoded, to_stored_orientation(shape, header), scratch, temporary);
        picture_orient(temporary, header->orientation, shape, upright);
    }
    pixel_format format = shape.channels == 1 ? PIXELS_FLOAT_GREY : PIXELS_FLOAT_RGB;
    picture inspected = {shape.height, shape.width, format, .pixels = upright};
    if (batch->signatures) {
        picture_resize(&inspected, (picture_shape){SIGNATURE_SIDE, SIGNATURE_SIDE, shape.channels},
                       scratch, temporary);
        batch->signatures[row] = signature_create(temporary, shape.channels);
    }
    picture_resize(&inspected, batch->shape, scratch, temporary);
    store_row(batch, row, temporary);
    batch->metrics[row] = image_measure(upright, shape);
    batch->metrics[row].file_size = batch->archive->list[batch->files[row].index].size;
    batch->metrics[row].height = image_get_upright_shape(header).height;
    batch->metrics[row].width = image_get_upright_shape(header).width;
}

static bool append_thumbnail(const image_batch *batch, const image_file *file,
                             const picture *decoded, workspace *buffers, problem *error)
{
    thumbnail_source source = choose_thumbnail(batch, file);
    if (source == THUMBNAIL_FILE)
        return region_append(buffers->thumbnails, &buffers->thumbnail_bytes,
                             archive_get_bytes(batch->archive, file->index),
                             batch->archive->list[file->index].size, error);
    return source == THUMBNAIL_NONE || thumbnail_append(decoded, &file->header, buffers->thumbnails,
                                                        &buffers->thumbnail_bytes, error);
}

static bool decode_row(const image_batch *batch, size_t row, workspace *buffers, problem *error)
{
    const image_file *file = &batch->files[row];
    if (file->header.codec) {
        picture planned = plan_decode(batch, file);
        if (!region_reserve(&buffers->pixels, estimate_pixel_bytes(&planned), error) ||
            !region_reserve(&buffers->floats, estimate_float_bytes(batch, &planned), error) ||
            !budget_reserve(&buffers->decoder_bytes,
                            MAX(buffers->decoder_bytes, estimate_decoder_bytes(&file->header)),
                            error))
            return false;
        planned.pixels = buffers->pixels.bytes;
        if (file->header.codec->decode(
                (const uint8_t *)archive_get_bytes(batch->archive, file->index),
                batch->archive->list[file->index].size, &planned, buffers->pixels.bytes)) {
            planned.background = picture_choose_background(&planned);
            convert_to_row(batch, row, &planned, (float *)buffers->floats.bytes);
            return append_thumbnail(batch, file, &planned, buffers, error);
        }
    }
    store_unreadable(batch, row);
    return true;
}

static bool decode_tile(void *context, size_t tile, problem *error)
{
    const decode_state *state = context;
    const image_batch *batch = state->batch;
    size_t first = tile * state->rows_per_tile,
           end = MIN(batch->rows, first + state->rows_per_tile);
    workspace buffers = {.thumbnails = &state->thumbnails[tile]};
    bool ok = true;
    for (size_t row = first; ok && row < end; row++) {
        ok = work_check_active(batch->upload->work, error) &&
             decode_row(batch, row, &buffers, error);
        state->thumbnail_offsets[row + 1] = buffers.thumbnail_bytes;
    }
    archive_release(batch->archive, batch->files[first].index, batch->files[end - 1].index + 1);
    region_clear(&buffers.floats);
    region_clear(&buffers.pixels);
    budget_release(&buffers.decoder_bytes);
    return ok && (!buffers.thumbnail_bytes ||
                  region_resize(buffers.thumbnails, buffers.thumbnail_bytes, error));
}

/* Moves the tiles' thumbnails behind the matrix, and frees each tile's as it goes. */
static bool gather_thumbnails(const decode_state *state, region *offsets)
{
    table *data = state->batch->upload->result;
    size_t matrix_size = matrix_get_size(&data->matrix), size = 0, rows = data->matrix.rows;
    for (size_t first = 0; first < rows; first += state->rows_per_tile) {
        region *tile = &state->thumbnails[first / state->rows_per_tile];
        for (size_t row = first; row < MIN(first + state->rows_per_tile, rows); row++)
            state->thumbnail_offsets[row + 1] += size;
        if (tile->size == 0)
            continue;
        if (!region_resize(&data->memory, matrix_size + size + tile->size,
                           state->batch->upload->error))
            return false;
        memcpy(data->memory.bytes + matrix_size + size, tile->bytes, tile->size);
        size += tile->size;
        region_clear(tile);
    }
    data->matrix.values = state->batch->values = data->memory.bytes;
    state->thumbnail_offsets[0] = 0;
    data->thumbnail_offsets = size ? table_adopt_region(data, offsets) : nullptr;
    return true;
}

bool batch_decode(image_batch *batch)
{
    double pixels = 0, max_bytes = 0;
    for (const image_file *file = batch->files; file < batch->files + batch->rows; file++) {
        pixels += PIXELS_PER_FILE + (double)file->header.height * file->header.width +
                  count_shape_values(batch->inspection_shape);
        if (!file->header.codec)
            continue;
        picture planned = plan_decode(batch, file);
        max_bytes =
            fmax(max_bytes, estimate_pixel_bytes(&planned) + estimate_float_bytes(batch, &planned) +
                                estimate_decoder_bytes(&file->header));
    }
    /* Images that are too large to be in memory concurrently are decoded serially. */
    const work_context *work = batch->upload->work;
    if (max_bytes * work_get_thread_count(work) * MEMORY_DIVISOR > budget_get_limit())
        work = nullptr;
    problem *error = batch->upload->error;
    g_auto(region) offsets = {};
    if (!region_resize(&offsets, (batch->rows + 1) * sizeof(uint64_t), error))
        return false;
    size_t rows_per_tile = ceil(TILE_PIXELS * batch->rows / pixels);
    size_t tile_count = (batch->rows + rows_per_tile - 1) / rows_per_tile;
    g_autofree region *thumbnails = g_new0(region, tile_count);
    decode_state state = {batch, rows_per_tile, thumbnails, (uint64_t *)offsets.bytes};
    bool ok = work_for_each(work, tile_count, decode_tile, &state, error) &&
              gather_thumbnails(&state, &offsets);
    for (size_t tile = 0; tile < tile_count; tile++)
        region_clear(&thumbnails[tile]);
    return ok;
}
