/* WebP, through libwebp. The chunks are searched here, since its demuxer allocates for each one. */
#include "images/codec.h"

#include <string.h>
#include <webp/decode.h>

constexpr int RIFF_HEADER_BYTES = 12;
constexpr int CHUNK_HEADER_BYTES = 8;
constexpr int FRAME_HEADER_BYTES = 16;
constexpr int SCRATCH_BYTES_PER_PIXEL = 6; /* a lossless image or alpha plane is buffered as ARGB */

/* Narrows `*bytes` and `*size` from a file to the payload of its first chunk of `type`, if any. */
static bool find_chunk(const uint8_t **bytes, size_t *size, const char *type)
{
    for (size_t offset = RIFF_HEADER_BYTES; offset + CHUNK_HEADER_BYTES <= *size;) {
        const uint8_t *chunk = *bytes + offset;
        size_t length = load_uint32(chunk + 4);
        offset += CHUNK_HEADER_BYTES + length;
        if (offset <= *size && memcmp(chunk, type, 4) == 0) {
            *bytes = chunk + CHUNK_HEADER_BYTES;
            *size = length;
            return true;
        }
        offset += length % 2;
    }
    return false;
}

/* Narrows an animation to its first frame, and leaves a still image whole. */
static bool select_first_frame(const uint8_t **bytes, size_t *size)
{
    if (!find_chunk(bytes, size, "ANMF"))
        return true;
    if (*size < FRAME_HEADER_BYTES)
        return false;
    *bytes += FRAME_HEADER_BYTES;
    *size -= FRAME_HEADER_BYTES;
    return true;
}

static bool probe_webp(const uint8_t *bytes, size_t size, image_header *header)
{
    const uint8_t *exif = bytes;
    size_t exif_size = size;
    if (find_chunk(&exif, &exif_size, "EXIF"))
        header->orientation = parse_exif_orientation(exif, exif_size);
    WebPBitstreamFeatures features;
    if (!select_first_frame(&bytes, &size) ||
        WebPGetFeatures(bytes, size, &features) != VP8_STATUS_OK)
        return false;
    header->height = features.height;
    header->width = features.width;
    header->is_colour = true;
    header->format = features.has_alpha ? PIXELS_RGBA : PIXELS_RGB;
    header->scratch_bytes = (size_t)header->height * header->width * SCRATCH_BYTES_PER_PIXEL;
    return true;
}

static bool decode_webp(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    size_t row_size = planned->width * get_pixel_size(planned->format);
    auto decode = planned->format == PIXELS_RGBA ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    return select_first_frame(&bytes, &size) &&
           decode(bytes, size, pixels, planned->height * row_size, (int)row_size);
}

const image_codec webp_codec = {{"RIFF????WEBP"}, {".webp"}, probe_webp, nullptr, decode_webp};
