/* JPEG, through libjpeg-turbo. Its TurboJPEG interface is not enough: it reports only the first
 * warning, and a truncated file is a warning. */
#include "images/codec.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

constexpr int MAX_SCALE_DIVISOR = 8;
constexpr int MAX_SCANS = 500; /* each scan is a pass over the whole image */

typedef struct jpeg_decoder {
    struct jpeg_decompress_struct info; /* first, so that a callback can cast its argument */
    struct jpeg_error_mgr errors;
    jmp_buf on_error;
    const uint8_t *bytes;
    size_t size;

    image_header *header;   /* when probing */
    const picture *planned; /* when decoding */
    uint8_t *pixels;
} jpeg_decoder;

[[noreturn]] static void abort_decoding(j_common_ptr info)
{
    longjmp(((jpeg_decoder *)info)->on_error, 1);
}

/* A negative `level` is a warning. All but these four mean that pixels are missing or corrupt. */
static void check_message(j_common_ptr info, int level)
{
    int code = info->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        abort_decoding(info);
}

static void check_scan_count(j_common_ptr info)
{
    if (((j_decompress_ptr)info)->input_scan_number > MAX_SCANS)
        abort_decoding(info);
}

/* Parses an APP1 segment in place. The first segment that has an orientation decides. */
static boolean read_exif_segment(j_decompress_ptr info)
{
    image_header *header = ((jpeg_decoder *)info)->header;
    const uint8_t *segment = info->src->next_input_byte;
    size_t length = info->src->bytes_in_buffer >= 2 ? segment[0] << 8 | segment[1] : 0;
    if (length < 2 || length > info->src->bytes_in_buffer)
        abort_decoding((j_common_ptr)info);
    if (header->orientation == 0 && length > 8 && memcmp(segment + 2, "Exif", 5) == 0)
        header->orientation = parse_exif_orientation(segment + 2, length - 2);
    info->src->skip_input_data(info, (long)length);
    return TRUE;
}

static void read_header(jpeg_decoder *decoder)
{
    j_decompress_ptr info = &decoder->info;
    image_header *header = decoder->header;
    jpeg_set_marker_processor(info, JPEG_APP0 + 1, read_exif_segment);
    jpeg_read_header(info, TRUE);
    int components = info->num_components;
    header->height = info->image_height;
    header->width = info->image_width;
    header->is_colour = components > 1;
    header->format = components == 1 ? PIXELS_GREY : components == 4 ? PIXELS_CMYK : PIXELS_RGB;
    if (jpeg_has_multiple_scans(info))
        header->scratch_bytes = (size_t)header->height * header->width * components * sizeof(JCOEF);
}

static void read_pixels(jpeg_decoder *decoder)
{
    static const J_COLOR_SPACE colour_spaces[] = {
        [PIXELS_GREY] = JCS_GRAYSCALE, [PIXELS_RGB] = JCS_RGB, [PIXELS_CMYK] = JCS_CMYK};
    j_decompress_ptr info = &decoder->info;
    const picture *planned = decoder->planned;
    struct jpeg_progress_mgr progress = {.progress_monitor = check_scan_count};
    info->progress = &progress;
    jpeg_read_header(info, TRUE);
    info->out_color_space = colour_spaces[planned->format];
    info->scale_denom = planned->scale_divisor;
    jpeg_start_decompress(info);
    if (info->output_height != planned->height || info->output_width != planned->width)
        abort_decoding((j_common_ptr)info);
    size_t row_size = planned->width * get_pixel_size(planned->format);
    while (info->output_scanline < info->output_height)
        jpeg_read_scanlines(info, &(JSAMPROW){decoder->pixels + info->output_scanline * row_size},
                            1);
    jpeg_finish_decompress(info);
}

/* Returns false if `read` ended in abort_decoding(). */
static bool run_decoder(jpeg_decoder *decoder, void (*read)(jpeg_decoder *))
{
    decoder->info.err = jpeg_std_error(&decoder->errors);
    decoder->errors.error_exit = abort_decoding;
    decoder->errors.emit_message = check_message;
    if (setjmp(decoder->on_error)) {
        jpeg_destroy_decompress(&decoder->info);
        return false;
    }
    jpeg_create_decompress(&decoder->info);
    jpeg_mem_src(&decoder->info, decoder->bytes, decoder->size);
    read(decoder);
    jpeg_destroy_decompress(&decoder->info);
    return true;
}

static bool probe_jpeg(const uint8_t *bytes, size_t size, image_header *header)
{
    return run_decoder(&(jpeg_decoder){.bytes = bytes, .size = size, .header = header},
                       read_header);
}

/* Scales of 1/2, 1/4 and 1/8 are decoded directly from each block's lowest frequencies. */
static void downscale_jpeg(picture *planned, picture_shape min_shape)
{
    size_t divisor = MAX_SCALE_DIVISOR;
    while (divisor > 1 && (planned->height / divisor < min_shape.height ||
                           planned->width / divisor < min_shape.width))
        divisor /= 2;
    planned->scale_divisor = divisor;
    planned->height = (planned->height + divisor - 1) / divisor;
    planned->width = (planned->width + divisor - 1) / divisor;
    if (planned->format == PIXELS_RGB && min_shape.channels == 1)
        planned->format = PIXELS_GREY;
}

static bool decode_jpeg(const uint8_t *bytes, size_t size, const picture *planned, void *pixels)
{
    return run_decoder(
        &(jpeg_decoder){.bytes = bytes, .size = size, .planned = planned, .pixels = pixels},
        read_pixels);
}

const image_codec jpeg_codec = {
    {"\xff\xd8\xff"}, {".jpg", ".jpeg", ".jfif"}, probe_jpeg, downscale_jpeg, decode_jpeg};
