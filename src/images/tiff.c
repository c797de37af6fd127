/* The first page of a TIFF file, through libtiff. Floats, and grey strips of 16 bits, keep their
 * depth. libtiff converts all other layouts to 8-bit RGBA. */
#include "images/codec.h"

#include <glib.h>
#include <math.h>
#include <string.h>
#include <tiffio.h>

constexpr int MAX_TAG_BYTES = 16 << 20; /* of one allocation while the header is parsed */
constexpr int MAX_PLANES = 4;           /* that libtiff buffers at once */
constexpr double MAX_SAMPLE = 1e30;     /* larger magnitudes, such as -FLT_MAX, mark missing data */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFF, TIFFClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFFOpenOptions, TIFFOpenOptionsFree)

static tmsize_t read_file(thandle_t file, void *buffer, tmsize_t size)
{
    return (tmsize_t)memory_file_read(file, buffer, size);
}

static tmsize_t reject_write(thandle_t, void *, tmsize_t)
{
    return -1;
}

static toff_t seek_file(thandle_t handle, toff_t offset, int whence)
{
    memory_file *file = handle;
    size_t origin = whence == SEEK_CUR ? file->offset : whence == SEEK_END ? file->size : 0;
    return file->offset = origin + offset;
}

static int close_file(thandle_t)
{
    return 0;
}

static toff_t get_file_size(thandle_t handle)
{
    return ((memory_file *)handle)->size;
}

static int map_file(thandle_t handle, void **bytes, toff_t *size)
{
    *bytes = (void *)((memory_file *)handle)->bytes;
    *size = get_file_size(handle);
    return 1;
}

/* Returning 1 keeps the message from libtiff's global handler, which writes to stderr. */
static int discard_message(TIFF *, void *, const char *, const char *, va_list)
{
    return 1;
}

/* A `max_allocation` of 0 is no limit. */
static TIFF *open_tiff(memory_file *file, tmsize_t max_allocation)
{
    g_autoptr(TIFFOpenOptions) options = TIFFOpenOptionsAlloc();
    if (!options)
        return nullptr;
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, max_allocation);
    TIFFOpenOptionsSetErrorHandlerExtR(options, discard_message, nullptr);
    TIFFOpenOptionsSetWarningHandlerExtR(options, discard_message, nullptr);
    return TIFFClientOpenExt("image", "r", file, read_file, reject_write, seek_file, close_file,
                             get_file_size, map_file, nullptr, options);
}

static uint16_t get_short_tag(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool has_floats(TIFF *tiff)
{
    uint16_t bits = get_short_tag(tiff, TIFFTAG_BITSPERSAMPLE);
    uint16_t photometric = get_short_tag(tiff, TIFFTAG_PHOTOMETRIC);
    return get_short_tag(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP &&
           (bits == 32 || bits == 64) &&
           (photometric == PHOTOMETRIC_MINISBLACK ||
            (photometric == PHOTOMETRIC_RGB && get_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3));
}

static bool probe_tiff(const uint8_t *bytes, size_t size, image_header *header)
{
    memory_file file = {.bytes = bytes, .size = size};
    g_autoptr(TIFF) tiff = open_tiff(&file, MAX_TAG_BYTES);
    char message[1024]; /* the size that TIFFRGBAImageOK() requires */
    if (!tiff || !(has_floats(tiff) || TIFFRGBAImageOK(tiff, message)))
        return false;
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &header->height);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &header->width);
    uint16_t photometric = get_short_tag(tiff, TIFFTAG_PHOTOMETRIC);
    header->is_colour = photometric > PHOTOMETRIC_MINISBLACK;
    header->is_16_bit = photometric == PHOTOMETRIC_MINISBLACK && !TIFFIsTiled(tiff) &&
                        get_short_tag(tiff, TIFFTAG_BITSPERSAMPLE) == 16 &&
                        get_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL) == 1;
    header->format = header->is_16_bit ? PIXELS_GREY16 : PIXELS_RGBA;
    if (has_floats(tiff))
        header->format = header->is_colour ? PIXELS_FLOAT_RGB : PIXELS_FLOAT_GREY;
    header->orientation = get_short_tag(tiff, TIFFTAG_ORIENTATION);
    uint64_t block_size = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    header->scratch_bytes = MAX_PLANES * block_size;
    return block_size <= UINT32_MAX;
}

static bool read_grey16(TIFF *tiff, const picture *planned, uint16_t *pixels)
{
    bool is_signed = get_short_tag(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT;
    for (size_t y = 0; y < planned->height; y++)
        if (TIFFReadScanline(tiff, pixels + y * planned->width, y, 0) < 0)
            return false;
    for (size_t i = 0; is_signed && i < planned->height * planned->width; i++)
        pixels[i] ^= 0x8000;
    return true;
}

/* Reads one channel by tiles, or else by rows. */
static bool read_float_channel(TIFF *tiff, const picture *planned, size_t channel, float *pixels)
{
    uint32_t block_width = planned->width, block_height = 1;
    bool is_tiled = TIFFIsTiled(tiff);
    if (is_tiled && !(TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &block_width) &&
                      TIFFGetField(tiff, TIFFTAG_TILELENGTH, &block_height)))
        return false;
    bool is_planar = get_short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    bool is_double = get_short_tag(tiff, TIFFTAG_BITSPERSAMPLE) == 64;
    size_t stride = is_planar ? 1 : get_short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL);
    size_t channels = get_pixel_size(planned->format) / sizeof *pixels;
    size_t plane = is_planar ? channel : 0;
    g_autofree void *block = g_try_malloc0(is_tiled ? TIFFTileSize(tiff) : TIFFScanlineSize(tiff));
    for (size_t top = 0; block && top < planned->height; top += block_height) {
        for (size_t left = 0; left < planned->width; left += block_width) {
            if ((is_tiled ? TIFFReadTile(tiff, block, left, top, 0, plane)
                          : TIFFReadScanline(tiff, block, top, plane)) < 0)
                return false;
            for (size_t y = top; y < MIN(top + block_height, planned->height); y++) {
                for (size_t x = left; x < MIN(left + block_width, planned->width); x++) {
                    size_t i = ((y - top) * block_width + x - left) * stride + channel - plane;
                    double value = is_double ? ((double *)block)[i] : ((float *)block)[i];
                    pixels[(y * planned->width + x) * channels + channel] =
                        fabs(value) < MAX_SAMPLE ? value : 0;
                }
            }
        }
    }
    return block;
}

/* 0 is black and 1 is white, unless the image exceeds that range: then its own extreme is. */
static bool read_floats(TIFF *tiff, const picture *planned, float *pixels)
{
    size_t channels = get_pixel_size(planned->format) / sizeof *pixels;
    size_t count = planned->height * planned->width * channels;
    for (size_t channel = 0; channel < channels; channel++)
        if (!read_float_channel(tiff, planned, channel, pixels))
            return false;
    double black = 0, white = 1;
    for (size_t i = 0; i < count; i++) {
        black = MIN(black, pixels[i]);
        white = MAX(white, pixels[i]);
    }
    for (size_t i = 0; i < count; i++)
        pixels[i] = (pixels[i] - black) / (white - black) * UINT8_MAX;
    return true;
}

/* Requesting the file's own orientation leaves the pixels as stored. */
static bool read_rgba(TIFF *tiff, const picture *planned, void *pixels)
{
    if (!TIFFReadRGBAImageOriented(tiff, planned->width, planned->height, pixels,
                                   get_short_tag(tiff, TIFFTAG_ORIENTATION), true))
        return false;
    /* libtiff premultiplies colour by alpha, except in a grey image. */
    bool is_premultiplied = get_short_tag(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB;
    uint8_t (*rgba)[4] = pixels;
    for (size_t i = 0; is_premultiplied && i < planned->height * planned->width; i++)
        for (size_t k = 0; k < 3 && rgba[i][3] > 0 && rgba[i][3] < UINT8_MAX; k++)
            rgba[i][k] = MIN(rgba[i][k] * UINT8_MAX / rgba[i][3], UINT8_MAX);
    return true;
}

static bool decode_tiff(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    memory_file file = {.bytes = bytes, .size = size};
    g_autoptr(TIFF) tiff = open_tiff(&file, 0);
    return tiff && (planned->format == PIXELS_GREY16 ? read_grey16(tiff, planned, pixels)
                    : planned->format == PIXELS_RGBA ? read_rgba(tiff, planned, pixels)
                                                     : read_floats(tiff, planned, pixels));
}

const image_codec tiff_codec = {
    {"II*_", "MM_*", "II+_", "MM_+"}, {".tif", ".tiff"}, probe_tiff, nullptr, decode_tiff};
