/* PNG, through libspng. */
#include "images/codec.h"

#include <glib.h>
#include <spng.h>
#include <string.h>

constexpr int MAX_CHUNK_BYTES = 16 << 20; /* of decompressed text and profiles */
constexpr int SIGNATURE_BYTES = 8;
constexpr int CHUNK_FRAME_BYTES = 12; /* length, type and checksum */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(spng_ctx, spng_ctx_free)

static spng_ctx *open_png(const uint8_t *bytes, size_t size)
{
    g_autoptr(spng_ctx) png = spng_ctx_new(0);
    bool opened = png && spng_set_chunk_limits(png, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES) == 0 &&
                  spng_set_png_buffer(png, bytes, size) == 0;
    return opened ? g_steal_pointer(&png) : nullptr;
}

/* The eXIf chunk may follow the pixels, where libspng finds it only after decoding them. */
static uint32_t find_orientation(const uint8_t *bytes, size_t size)
{
    for (size_t offset = SIGNATURE_BYTES; offset + CHUNK_FRAME_BYTES <= size;) {
        const uint8_t *chunk = bytes + offset;
        size_t length = GUINT32_FROM_BE(load_uint32(chunk));
        offset += CHUNK_FRAME_BYTES + length;
        if (offset <= size && memcmp(chunk + 4, "eXIf", 4) == 0)
            return parse_exif_orientation(chunk + 8, length);
    }
    return 0;
}

static bool probe_png(const uint8_t *bytes, size_t size, image_header *header)
{
    g_autoptr(spng_ctx) png = open_png(bytes, size);
    struct spng_ihdr ihdr;
    struct spng_trns transparency;
    if (!png || spng_get_ihdr(png, &ihdr) != 0)
        return false;
    int trns_status = spng_get_trns(png, &transparency); /* parses all chunks before the pixels */
    if (trns_status != 0 && trns_status != SPNG_ECHUNKAVAIL)
        return false;
    bool has_alpha = trns_status == 0 || ihdr.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                     ihdr.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
    header->height = ihdr.height;
    header->width = ihdr.width;
    header->is_colour = ihdr.color_type != SPNG_COLOR_TYPE_GRAYSCALE &&
                        ihdr.color_type != SPNG_COLOR_TYPE_GRAYSCALE_ALPHA;
    header->is_16_bit = ihdr.bit_depth == 16;
    header->format = header->is_16_bit   ? PIXELS_RGBA16
                     : has_alpha         ? PIXELS_RGBA
                     : header->is_colour ? PIXELS_RGB
                                         : PIXELS_GREY;
    header->orientation = find_orientation(bytes, size);
    return true;
}

static bool decode_png(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    static const int formats[] = {
        [PIXELS_GREY] = SPNG_FMT_G8,
        [PIXELS_RGB] = SPNG_FMT_RGB8,
        [PIXELS_RGBA] = SPNG_FMT_RGBA8,
        [PIXELS_RGBA16] = SPNG_FMT_RGBA16,
    };
    g_autoptr(spng_ctx) png = open_png(bytes, size);
    size_t length = planned->height * planned->width * get_pixel_size(planned->format);
    return png &&
           spng_decode_image(png, pixels, length, formats[planned->format], SPNG_DECODE_TRNS) == 0;
}

const image_codec png_codec = {{"\x89PNG\r\n\x1a\n"}, {".png"}, probe_png, nullptr, decode_png};
