#include "images/codec.h"

#include <glib.h>
#include <libexif/exif-data.h>
#include <string.h>

constexpr int MAX_EXIF_BYTES = 65000;

static const image_codec *const codecs[] = {&png_codec,  &jpeg_codec, &webp_codec,
                                            &tiff_codec, &bmp_codec,  &gif_codec};

bool image_has_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(codecs); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(codecs[i]->extensions); k++)
            if (codecs[i]->extensions[k] && g_ascii_strcasecmp(dot, codecs[i]->extensions[k]) == 0)
                return true;
    return false;
}

static bool matches_signature(const char *bytes, size_t size, const char *signature)
{
    for (size_t i = 0; signature && i < size; i++) {
        if (signature[i] != '?' && bytes[i] != (signature[i] == '_' ? '\0' : signature[i]))
            return false;
        if (!signature[i + 1])
            return true;
    }
    return false;
}

const image_codec *image_find_codec(const char *bytes, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(codecs[i]->signatures); k++)
            if (matches_signature(bytes, size, codecs[i]->signatures[k]))
                return codecs[i];
    return nullptr;
}

image_header image_probe(const char *bytes, size_t size)
{
    image_header header = {.codec = image_find_codec(bytes, size)};
    if (!header.codec || !header.codec->probe((const uint8_t *)bytes, size, &header) ||
        header.height == 0 || header.width == 0)
        return (image_header){};
    if (header.orientation < 1 || header.orientation > 8)
        header.orientation = 1;
    return header;
}

picture image_plan_decode(const image_header *header, picture_shape min_shape)
{
    picture planned = {.height = header->height, .width = header->width, .format = header->format};
    if (header->codec->downscale)
        header->codec->downscale(&planned, min_shape);
    return planned;
}

size_t memory_file_read(memory_file *file, void *buffer, size_t size)
{
    size_t offset = MIN(file->offset, file->size), count = MIN(size, file->size - offset);
    memcpy(buffer, file->bytes + offset, count);
    file->offset += count;
    file->is_truncated |= count == 0 && size > 0;
    return count;
}

uint32_t parse_exif_orientation(const uint8_t *bytes, size_t size)
{
    static const char prefix[] = "Exif\0"; /* libexif requires it; PNG and WebP may omit it */
    size = MIN(size, MAX_EXIF_BYTES);
    size_t offset = matches_signature((const char *)bytes, size, "Exif__") ? 0 : sizeof prefix;
    g_autofree uint8_t *block = g_malloc(sizeof prefix + size);
    memcpy(block, prefix, sizeof prefix);
    memcpy(block + offset, bytes, size);

    ExifData *data = exif_data_new();
    if (!data)
        return 0;
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, block, offset + size);
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    uint32_t orientation = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong))
        orientation = exif_get_long(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    return orientation;
}
