/* BMP, through stb_image, which lacks only run-length encoding. The signature keeps all other files
 * from its other decoders. */
#include "images/codec.h"

#include <glib.h>
#include <stb_image.h>
#include <string.h>

constexpr int SCRATCH_BYTES_PER_PIXEL = 4; /* stb_image's own RGBA image */
constexpr int PALETTE_ENTRY_BYTES = 4;
constexpr int BMP_PIXELS_OFFSET = 10;
constexpr int BMP_INFO_OFFSET = 14;
constexpr int BMP_WIDTH_OFFSET = 18;
constexpr int BMP_HEIGHT_OFFSET = 22;
constexpr int BMP_DEPTH_OFFSET = 28;
constexpr int BMP_COMPRESSION_OFFSET = 30;
constexpr int BMP_MIN_INFO_BYTES = 40;

/* The byte after a run length of 0. A larger one is the number of literal pixels that follow. */
enum {
    RLE_END_OF_ROW,
    RLE_END_OF_IMAGE,
    RLE_MOVE,
};

static int read_file(void *file, char *buffer, int size)
{
    return (int)memory_file_read(file, buffer, size);
}

static void skip_bytes(void *file, int size)
{
    ((memory_file *)file)->offset += MAX(size, 0);
}

static int is_at_end(void *file)
{
    return ((memory_file *)file)->offset >= ((memory_file *)file)->size;
}

/* A grey image has a palette, whose entries span `bytes[start..end)`. */
static bool is_grey_palette(const uint8_t *bytes, size_t start, size_t end)
{
    for (size_t i = start; i + PALETTE_ENTRY_BYTES <= end; i += PALETTE_ENTRY_BYTES)
        if (bytes[i] != bytes[i + 1] || bytes[i] != bytes[i + 2])
            return false;
    return true;
}

/* Returns the bits per pixel if the file has the compression BI_RLE8 or BI_RLE4, and otherwise 0.
 */
static int get_rle_depth(const uint8_t *bytes, size_t size)
{
    if (size < BMP_INFO_OFFSET + BMP_MIN_INFO_BYTES ||
        load_uint32(bytes + BMP_INFO_OFFSET) < BMP_MIN_INFO_BYTES)
        return 0;
    uint32_t compression = load_uint32(bytes + BMP_COMPRESSION_OFFSET);
    int depth = bytes[BMP_DEPTH_OFFSET];
    return (compression == 1 && depth == 8) || (compression == 2 && depth == 4) ? depth : 0;
}

static bool probe_bmp(const uint8_t *bytes, size_t size, image_header *header)
{
    size_t info_size = load_uint32(bytes + BMP_INFO_OFFSET);
    size_t pixel_offset = load_uint32(bytes + BMP_PIXELS_OFFSET);
    int width = 0, height = 0;
    if (size <= BMP_DEPTH_OFFSET || pixel_offset > size)
        return false;
    if (get_rle_depth(bytes, size)) {
        width = MAX((int)load_uint32(bytes + BMP_WIDTH_OFFSET), 0);
        height = MAX((int)load_uint32(bytes + BMP_HEIGHT_OFFSET), 0);
    } else if (!stbi_info_from_memory(bytes, (int)MIN(size, INT_MAX), &width, &height, nullptr)) {
        return false;
    }
    header->is_colour = info_size < BMP_MIN_INFO_BYTES || bytes[BMP_DEPTH_OFFSET] > 8 ||
                        !is_grey_palette(bytes, BMP_INFO_OFFSET + info_size, pixel_offset);
    header->height = llabs(height); /* negative in a top-down file */
    header->width = width;
    header->format = PIXELS_RGBA;
    header->scratch_bytes = (size_t)header->height * header->width * SCRATCH_BYTES_PER_PIXEL;
    return true;
}

/* The rows run from the bottom up. Pixels that the file skips are transparent. */
static bool decode_rle(const uint8_t *bytes, size_t size, const picture *planned, uint8_t *pixels)
{
    size_t depth = get_rle_depth(bytes, size), x = 0, y = 0;
    size_t palette = BMP_INFO_OFFSET + (size_t)load_uint32(bytes + BMP_INFO_OFFSET);
    size_t start = load_uint32(bytes + BMP_PIXELS_OFFSET);
    memset(pixels, 0, planned->height * planned->width * 4);
    for (const uint8_t *next = bytes + start; bytes + size - next >= 2;) {
        bool is_run = next[0] > 0;
        size_t code = next[1], count = is_run ? next[0] : code > RLE_MOVE ? code : 0;
        const uint8_t *indices = next + (is_run ? 1 : 2);
        size_t extra_bytes = is_run ? 0 : code == RLE_MOVE ? 2 : (count * depth + 15) / 16 * 2;
        if (2 + extra_bytes > (size_t)(bytes + size - next))
            return false;
        next += 2 + extra_bytes;
        if (count == 0 && code == RLE_END_OF_IMAGE)
            return true;
        if (count == 0) {
            x = code == RLE_MOVE ? x + indices[0] : 0;
            y += code == RLE_MOVE ? indices[1] : 1;
        }
        for (size_t i = 0; i < count && x < planned->width && y < planned->height; i++, x++) {
            uint8_t byte = indices[is_run ? 0 : i * depth / 8];
            size_t index = depth == 8 ? byte : i % 2 ? byte & 15 : byte >> 4;
            if (palette + (index + 1) * PALETTE_ENTRY_BYTES > start)
                return false;
            const uint8_t *bgr = bytes + palette + index * PALETTE_ENTRY_BYTES;
            memcpy(pixels + ((planned->height - 1 - y) * planned->width + x) * 4,
                   (uint8_t[]){bgr[2], bgr[1], bgr[0], UINT8_MAX}, 4);
        }
    }
    return y >= planned->height;
}

static bool decode_rgba(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    if (get_rle_depth(bytes, size))
        return decode_rle(bytes, size, planned, pixels);
    static const stbi_io_callbacks callbacks = {read_file, skip_bytes, is_at_end};
    memory_file file = {.bytes = bytes, .size = size};
    int width = 0, height = 0, channels = 0;
    uint8_t *rgba = stbi_load_from_callbacks(&callbacks, &file, &width, &height, &channels, 4);
    /* stb_image pads a truncated file with zeros, and reports no error. */
    bool ok = rgba && !file.is_truncated && (size_t)height == planned->height &&
              (size_t)width == planned->width;
    if (ok)
        memcpy(pixels, rgba, planned->height * planned->width * 4);
    stbi_image_free(rgba);
    return ok;
}

/* "BM" alone also starts text, so the signature includes the high bytes of the info size. */
const image_codec bmp_codec = {{"BM?????????????___"}, {".bmp"}, probe_bmp, nullptr, decode_rgba};
