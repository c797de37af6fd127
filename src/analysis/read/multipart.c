/* multipart/form-data (RFC 7578). libmicrohttpd's parser needs a live connection and would run on
 * an I/O thread. Here the whole body is available, so the file is a span between two boundaries,
 * and is read in place. */
#include "analysis/read/registry.h"
#include "formats/transport/mime.h"

#include <string.h>

constexpr int MAX_PARTS = 64;
constexpr int MAX_HEADER_BYTES = 8192;
constexpr int MAX_BOUNDARY_LENGTH = 70;
constexpr int SEARCH_CHUNK_BYTES = 4 << 20;

typedef struct form_part {
    char *name, *file_name, *type;
    const char *start, *end;
} form_part;

static void form_part_clear(form_part *field)
{
    g_free(field->name);
    g_free(field->file_name);
    g_free(field->type);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(form_part, form_part_clear)

/* Searches in chunks, so that a large file does not become resident. */
static const char *find_text(body *content, const char *pos, const char *text)
{
    size_t size = strlen(text);
    for (;; pos += SEARCH_CHUNK_BYTES) {
        size_t remaining = content->end - pos;
        const char *found = memmem(pos, MIN(remaining, SEARCH_CHUNK_BYTES + size), text, size);
        if (found || remaining <= SEARCH_CHUNK_BYTES + size)
            return found;
        region_release_pages(&content->memory, pos);
    }
}

static void parse_part_headers(form_part *field, const char *start, const char *end)
{
    g_autofree char *headers = g_strndup(start, end - start);
    g_auto(GStrv) lines = g_strsplit(headers, "\r\n", -1);
    for (char **line = lines; *line; line++) {
        char *value = strchr(*line, ':');
        if (!value)
            continue;
        *value++ = '\0';
        if (!field->name && !field->file_name && mime_has_value(*line, "Content-Disposition")) {
            field->name = mime_get_parameter(value, "name");
            field->file_name = mime_get_parameter(value, "filename");
        } else if (!field->type && mime_has_value(*line, "Content-Type")) {
            field->type = g_strdup(g_strstrip(value));
        }
    }
}

/* Parses the part at `pos`, just past a boundary. Returns the position past the next boundary. */
static const char *read_part(parse_context *upload, const char *pos, const char *boundary,
                             form_part *field)
{
    body *content = &upload->content;
    const char *headers_end = memmem(pos, MIN(content->end - pos, MAX_HEADER_BYTES), "\r\n\r\n", 4);
    const char *end = headers_end ? find_text(content, headers_end + 4, boundary) : nullptr;
    if (!end) {
        problem_set(
            upload->error, PROBLEM_BAD_DATA,
            "The form is truncated or malformed: a part has no blank line after its headers, or no "
            "closing boundary. Send it again, as with curl -F file=@data.csv.");
        return nullptr;
    }
    field->start = headers_end + 4;
    field->end = end;
    parse_part_headers(field, pos, headers_end);
    return end + strlen(boundary);
}

static bool apply_option_part(parse_context *upload, const form_part *field)
{
    size_t size = field->end - field->start;
    if (size == 0) /* an input that was left blank */
        return true;
    g_autofree char *value = g_strndup(field->start, MIN(size, UPLOAD_MAX_TOKEN + 1));
    return upload_options_set(&upload->options, field->name, value, upload->error);
}

/* A form without a file may carry the data in its one other field, as curl -F 'data=<x' does. */
static bool handle_part(parse_context *upload, form_part *field, form_part *file)
{
    if (!field->file_name && field->name && upload_is_option(field->name))
        return apply_option_part(upload, field);
    /* Browsers set _charset_ to the encoding of the text fields, not of the file. */
    if (!field->file_name && g_strcmp0(field->name, "_charset_") == 0)
        return true;
    if (!file->start) {
        *file = *field;
        *field = (form_part){};
        return true;
    }
    if (field->file_name && file->file_name)
        return problem_set(
            upload->error, PROBLEM_BAD_DATA,
            "The form contains more than one file: \"%.60s\" and \"%.60s\". Send one.",
            file->file_name, field->file_name);
    const char *name = field->file_name ? file->name : field->name;
    return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                       "The form's field \"%.60s\" is not an option of an upload. Leave it out; "
                       "a job's parameters go in the query.",
                       name ? name : "");
}

static bool read_parts(parse_context *upload, const char *boundary, form_part *file)
{
    body *content = &upload->content;
    const char *opening = boundary + strlen("\r\n");
    const char *pos = find_text(content, content->start, opening);
    if (!pos)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The body does not contain the boundary that its Content-Type names. "
                           "Let the client set that header, as curl -F file=@data.csv does.");
    pos += strlen(opening);
    for (int count = 0; content->end - pos < 2 || memcmp(pos, "--", 2) != 0; count++) {
        if (count == MAX_PARTS)
            return problem_set(upload->error, PROBLEM_TOO_LARGE,
                               "The form has more than %d parts. Send one file and its options.",
                               MAX_PARTS);
        g_auto(form_part) field = {};
        pos = read_part(upload, pos, boundary, &field);
        if (!pos || !handle_part(upload, &field, file))
            return false;
    }
    return file->start ||
           problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The form contains no file. Send one, as with curl -F file=@data.csv.");
}

/* Clients infer a file's Content-Type from its name, so only the type's parameters are used. */
static bool apply_file_defaults(parse_context *upload, const form_part *file)
{
    upload_options *options = &upload->options;
    g_autofree char *name = g_utf8_make_valid(file->file_name ? file->file_name : "", -1);
    sniff_header(options, file->type);
    g_autofree char *charset = mime_get_parameter(file->type, "charset");
    if (!options->name && *name && !upload_options_set(options, "name", name, upload->error))
        return false;
    return options->charset || !charset ||
           upload_options_set(options, "charset", charset, upload->error);
}

bool multipart_open(parse_context *upload, const char *content_type)
{
    g_autofree char *token = mime_get_parameter(content_type, "boundary");
    if (!token || !*token || strlen(token) > MAX_BOUNDARY_LENGTH)
        return problem_set(upload->error, PROBLEM_BAD_REQUEST,
                           "Content-Type multipart/form-data needs a boundary of 1 to %d "
                           "characters. Let the client set that header, as curl -F does.",
                           MAX_BOUNDARY_LENGTH);
    g_autofree char *boundary = g_strconcat("\r\n--", token, nullptr);
    g_auto(form_part) file = {};
    if (!read_parts(upload, boundary, &file))
        return false;

    upload->content.start = file.start;
    upload->content.end = file.end;
    return apply_file_defaults(upload, &file);
}
