/* The supported image formats. To add one, add a source file and an entry in codec.c. */
#ifndef IMAGES_CODEC_H
#define IMAGES_CODEC_H

#include "images/picture.h"

#include <stdint.h>
#include <string.h>

typedef struct image_header {
    const struct image_codec *codec; /* nullptr if the file cannot be read */
    uint32_t height, width;          /* as stored */
    pixel_format format;             /* of the decoder's output */
    uint32_t orientation;            /* as in EXIF: 1 is upright */
    size_t scratch_bytes;            /* that the decoder allocates internally */
    bool is_colour, is_16_bit;       /* is_16_bit: 16 bits per sample */
} image_header;

typedef struct image_codec {
    const char *signatures[4]; /* a file's first bytes, with ? for any byte and _ for NUL */
    const char *extensions[3];

    /* Returns false if the header is corrupt. */
    bool (*probe)(const uint8_t *bytes, size_t size, image_header *header);

    /* Shrinks `planned` as far as the decoder can downscale at no cost, but not below `min_shape`.
     * nullptr if the decoder cannot downscale. */
    void (*downscale)(picture *planned, picture_shape min_shape);

    /* Decodes into `pixels`, in the shape and format of `planned`. Returns false if the file is
     * corrupt. */
    bool (*decode)(const uint8_t *bytes, size_t size, const picture *planned, void *pixels);
} image_codec;

extern const image_codec png_codec, jpeg_codec, webp_codec, tiff_codec, bmp_codec, gif_codec;

bool image_has_extension(const char *path);

/* Selects the codec by the file's signature, not by its name. Returns nullptr if none matches. */
const image_codec *image_find_codec(const char *bytes, size_t size);

/* Parses the header. Its codec is nullptr if that fails. */
image_header image_probe(const char *bytes, size_t size);

/* Returns the decoder's output shape and format, with no pixels. `min_shape` is in the stored
 * orientation. */
picture image_plan_decode(const image_header *header, picture_shape min_shape);

/* Returns the orientation tag of an EXIF block, or 0 if it has none. */
uint32_t parse_exif_orientation(const uint8_t *bytes, size_t size);

/* A file in memory, for a decoder that reads through callbacks. `offset` may lie beyond `size`. */
typedef struct memory_file {
    const uint8_t *bytes;
    size_t size, offset;
    bool is_truncated; /* a read has started at the end */
} memory_file;

/* Returns the number of bytes that it has copied. */
size_t memory_file_read(memory_file *file, void *buffer, size_t size);

/* Reads a little-endian integer that may be unaligned. */
static inline uint32_t load_uint32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

#endif
