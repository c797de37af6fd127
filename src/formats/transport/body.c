#include "formats/transport/body.h"

#include "formats/transport/mime.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <string.h>
#include <unistd.h>

constexpr int CHUNK_BYTES = 256 << 10;
constexpr int SNIFF_BYTES = 1024;
#define BYTE_ORDER_MARK "\ufeff"

size_t body_get_size(const body *content)
{
    return content->end - content->start;
}

bool body_starts_with(const body *content, const char *prefix)
{
    size_t size = strlen(prefix);
    return body_get_size(content) >= size && memcmp(content->start, prefix, size) == 0;
}

bool body_prefix_contains(const body *content, const char *bytes, size_t size)
{
    return memmem(content->start, MIN(body_get_size(content), SNIFF_BYTES), bytes, size) != nullptr;
}

bool body_check_size(const body *content, uint64_t size, problem *error)
{
    return size <= content->limit ||
           problem_set(
               error, PROBLEM_TOO_LARGE,
               "The input, decompressed and decoded, is larger than the limit of %" G_GUINT64_FORMAT
               " bytes. Send less, or raise max_body_bytes.",
               content->limit);
}

static bool load_file(body *content, int fd, problem *error)
{
    region_clear(&content->memory);
    if (!region_load(&content->memory, fd, error))
        return false;
    content->start = content->memory.bytes;
    content->end = content->start + content->memory.size;
    return body_check_size(content, body_get_size(content), error);
}

static bool write_all(int fd, const char *bytes, size_t size, problem *error)
{
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
        if (written < 0)
            return problem_from_errno(error, errno, "write the decoded body");
        bytes += written;
        size -= written;
    }
    return true;
}

/* tar pads its output to a whole block with zeros, even after compressing it. */
static bool has_only_padding(const body *content)
{
    size_t size = body_get_size(content);
    return size == 0 || (!*content->start && !memcmp(content->start, content->start + 1, size - 1));
}

/* `error_message` is reported if `converter` rejects the input. */
static bool convert_to_file(body *content, GConverter *converter, const char *error_message, int fd,
                            problem *error)
{
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    for (uint64_t total = 0;;) {
        g_autoptr(GError) converter_error = nullptr;
        gsize remaining = body_get_size(content), bytes_read = 0, bytes_written = 0;
        GConverterResult status = g_converter_convert(
            converter, content->start, MIN(remaining, CHUNK_BYTES), chunk, CHUNK_BYTES,
            remaining ? G_CONVERTER_NO_FLAGS : G_CONVERTER_INPUT_AT_END, &bytes_read,
            &bytes_written, &converter_error);
        if (status == G_CONVERTER_ERROR)
            return problem_set(error, PROBLEM_BAD_DATA, "%s", error_message);
        content->start += bytes_read;
        total += bytes_written;
        region_release_pages(&content->memory, content->start);
        if (!work_check_active(content->work, error) || !body_check_size(content, total, error) ||
            !write_all(fd, chunk, bytes_written, error))
            return false;
        if (status == G_CONVERTER_FINISHED && has_only_padding(content))
            return true;
        if (status == G_CONVERTER_FINISHED) /* concatenated gzip members */
            g_converter_reset(converter);
    }
}

int body_create_scratch_file(const body *content, problem *error)
{
    g_autofree char *path = g_build_filename(content->scratch_dir, "unpacked-XXXXXX", nullptr);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        problem_from_errno(error, errno, "create a scratch file");
    else
        unlink(path);
    return fd;
}

/* Replaces the span with the output of `converter`. */
static bool convert_body(body *content, GConverter *converter, const char *error_message,
                         problem *error)
{
    int fd = body_create_scratch_file(content, error);
    if (fd < 0)
        return false;
    bool ok = convert_to_file(content, converter, error_message, fd, error) &&
              load_file(content, fd, error);
    close(fd);
    return ok;
}

bool body_is_gzip(const body *content)
{
    return body_starts_with(content, "\x1f\x8b\x08");
}

bool body_gunzip(body *content, problem *error)
{
    g_autoptr(GZlibDecompressor) gzip = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
    return convert_body(
        content, G_CONVERTER(gzip),
        "The input is not valid gzip, or is truncated. Compress it again, or send it uncompressed.",
        error);
}

static bool transcode_to_utf8(body *content, const char *charset, problem *error)
{
    g_autoptr(GCharsetConverter) converter = g_charset_converter_new("UTF-8", charset, nullptr);
    if (!converter)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "charset \"%.40s\" is not known. Use a name such as utf-8, utf-16, "
                           "latin1 or windows-1252.",
                           charset);
    return convert_body(content, G_CONVERTER(converter),
                        "The input is not valid in its charset. Name the file's real encoding, as "
                        "in charset=windows-1252, or save it as UTF-8.",
                        error);
}

bool body_decode(body *content, const char *charset, problem *error)
{
    if (charset && g_ascii_strcasecmp(charset, "utf-8") != 0 &&
        !transcode_to_utf8(content, charset, error))
        return false;
    if (body_starts_with(content, BYTE_ORDER_MARK))
        content->start += strlen(BYTE_ORDER_MARK);
    return true;
}

bool body_open(body *content, const upload_body *source, uint64_t limit, problem *error)
{
    *content = (body){.scratch_dir = source->scratch_dir, .limit = limit, .work = source->work};
    const char *encoding = source->content_encoding;
    bool is_gzip = mime_has_value(encoding, "gzip") || mime_has_value(encoding, "x-gzip");
    if (encoding && *encoding && !is_gzip && !mime_has_value(encoding, "identity"))
        return problem_set(error, PROBLEM_BAD_FORMAT,
                           "Content-Encoding \"%.40s\" is not supported. Use gzip, or none.",
                           encoding);
    return load_file(content, source->fd, error) && (!is_gzip || body_gunzip(content, error));
}

void body_close(body *content)
{
    region_clear(&content->memory);
}
