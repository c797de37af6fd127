/* The first frame of a GIF, through giflib. Pixels outside of the frame are transparent. */
#include "images/codec.h"

#include <gif_lib.h>
#include <glib.h>

typedef struct gif_reader {
    memory_file input;
    GifFileType *file;
    const ColorMapObject *palette; /* of the first frame */
    int transparent_index;
} gif_reader;

static int read_file(GifFileType *file, GifByteType *buffer, int size)
{
    return (int)memory_file_read(file->UserData, buffer, size);
}

static void close_reader(gif_reader *reader)
{
    if (reader->file)
        DGifCloseFile(reader->file, nullptr);
}

static bool read_extension(gif_reader *reader)
{
    int code = 0;
    GifByteType *block = nullptr; /* its first byte is its size */
    GraphicsControlBlock control;
    if (!DGifGetExtension(reader->file, &code, &block))
        return false;
    if (block && code == GRAPHICS_EXT_FUNC_CODE &&
        DGifExtensionToGCB(block[0], block + 1, &control))
        reader->transparent_index = control.TransparentColor;
    while (block)
        if (!DGifGetExtensionNext(reader->file, &block))
            return false;
    return true;
}

/* Reads up to the pixels of the first frame. Call close_reader() even after a failure. */
static bool open_reader(gif_reader *reader, const uint8_t *bytes, size_t size)
{
    *reader = (gif_reader){.input = {.bytes = bytes, .size = size},
                           .transparent_index = NO_TRANSPARENT_COLOR};
    int error_code = 0;
    GifFileType *file = reader->file = DGifOpen(&reader->input, read_file, &error_code);
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (file && DGifGetRecordType(file, &type) && type == EXTENSION_RECORD_TYPE)
        if (!read_extension(reader))
            return false;
    if (!file || type != IMAGE_DESC_RECORD_TYPE || !DGifGetImageHeader(file))
        return false;
    const GifImageDesc *frame = &file->Image;
    reader->palette = frame->ColorMap ? frame->ColorMap : file->SColorMap;
    return reader->palette && frame->Width > 0 && frame->Height > 0 &&
           frame->Left + frame->Width <= file->SWidth &&
           frame->Top + frame->Height <= file->SHeight;
}

static bool probe_gif(const uint8_t *bytes, size_t size, image_header *header)
{
    [[gnu::cleanup(close_reader)]] gif_reader reader = {};
    if (!open_reader(&reader, bytes, size))
        return false;
    header->height = reader.file->SHeight;
    header->width = reader.file->SWidth;
    header->format = PIXELS_RGBA;
    header->scratch_bytes = header->width;
    for (int i = 0; i < reader.palette->ColorCount; i++) {
        GifColorType colour = reader.palette->Colors[i];
        header->is_colour |= colour.Red != colour.Green || colour.Red != colour.Blue;
    }
    return true;
}

static bool decode_gif(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    static const struct row_pass {
        int first_row, step;
    } passes[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}}; /* the last is without interlacing */
    [[gnu::cleanup(close_reader)]] gif_reader reader = {};
    if (!open_reader(&reader, bytes, size))
        return false;
    uint8_t colours[UINT8_MAX + 1][4] = {};
    for (int i = 0; i < reader.palette->ColorCount; i++) {
        memcpy(colours[i], &reader.palette->Colors[i], 3);
        colours[i][3] = i == reader.transparent_index ? 0 : UINT8_MAX;
    }
    const GifImageDesc frame = reader.file->Image;
    g_autofree GifPixelType *indices = g_malloc(frame.Width);
    uint8_t (*canvas)[4] = memset(pixels, 0, planned->height * planned->width * sizeof *canvas);
    const struct row_pass *plain = &passes[G_N_ELEMENTS(passes) - 1];
    for (auto pass = frame.Interlace ? passes : plain; pass < plain + !frame.Interlace; pass++)
        for (int y = pass->first_row; y < frame.Height; y += pass->step) {
            if (!DGifGetLine(reader.file, indices, frame.Width))
                return false;
            size_t offset = (frame.Top + y) * planned->width + frame.Left;
            for (int x = 0; x < frame.Width; x++)
                memcpy(canvas[offset + x], colours[indices[x]], sizeof *canvas);
        }
    return true;
}

const image_codec gif_codec = {{"GIF87a", "GIF89a"}, {".gif"}, probe_gif, nullptr, decode_gif};
