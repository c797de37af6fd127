/* libarchive extracts a part within the size limit, and Expat parses it. */
#include "formats/workbook/part.h"

#include "base/budget.h"
#include "formats/transport/archive.h"

#include <errno.h>
#include <expat.h>
#include <string.h>

constexpr size_t CHUNK_BYTES = 64 << 10;
constexpr size_t MAX_EXPAT_BYTES = 8 << 20; /* bounds the nesting depth, and the size of a tag */

typedef struct part_parser {
    parse_context *upload;
    const part_handler *handler;
    XML_Parser expat;
    GString *text;
    size_t extension_depth; /* the open elements of a skipped extension */
    bool has_failed;
} part_parser;

static thread_local size_t expat_bytes; /* cumulative, since Expat reuses what it allocates */

static void *reallocate_memory(void *bytes, size_t size)
{
    return (expat_bytes += size) <= MAX_EXPAT_BYTES ? realloc(bytes, size) : nullptr;
}

static void *allocate_memory(size_t size)
{
    return reallocate_memory(nullptr, size);
}

static const char *strip_prefix(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *part_get_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (g_str_equal(strip_prefix(*attributes), name))
            return attributes[1];
    return "";
}

bool part_reject(parse_context *upload, const char *cause, const char *location)
{
    return problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The workbook is corrupt (%s: \"%.100s\"). Save it again as .xlsx.", cause,
                       location);
}

static void finish_event(part_parser *parser, bool ok)
{
    g_string_truncate(parser->text, 0);
    parser->has_failed = !ok;
    if (!ok)
        XML_StopParser(parser->expat, false);
}

/* An extension may reuse any element's name. Each Choice of an AlternateContent needs one, and its
 * Fallback has the same content without it. */
static bool is_extension(const char *name)
{
    return g_str_equal(name, "extLst") || g_str_equal(name, "Choice");
}

static void handle_start(void *context, const char *name, const char **attributes)
{
    part_parser *parser = context;
    const part_handler *handler = parser->handler;
    name = strip_prefix(name);
    parser->extension_depth += parser->extension_depth > 0 || is_extension(name);
    finish_event(parser, parser->extension_depth > 0 || !handler->start_element ||
                             handler->start_element(handler->context, name, attributes));
}

static void handle_end(void *context, const char *name)
{
    part_parser *parser = context;
    const part_handler *handler = parser->handler;
    bool is_skipped = parser->extension_depth > 0;
    parser->extension_depth -= is_skipped;
    if (!parser->has_failed)
        finish_event(parser, is_skipped || !handler->end_element ||
                                 handler->end_element(handler->context, strip_prefix(name),
                                                      parser->text->str));
}

/* A cell has at most 32,767 UTF-16 code units. */
static void handle_text(void *context, const char *text, int size)
{
    part_parser *parser = context;
    if (g_string_append_len(parser->text, text, size)->len > 2 * UPLOAD_MAX_TOKEN)
        finish_event(parser, part_reject(parser->upload, "text too long", parser->text->str));
}

/* Only a DTD could declare entities. */
static void handle_doctype(void *context, const char *name, const char *, const char *, int)
{
    part_parser *parser = context;
    finish_event(parser, part_reject(parser->upload, "unexpected DOCTYPE", name));
}

static bool parse_file(part_parser *parser, archive_files *files, const char *path)
{
    parse_context *upload = parser->upload;
    const char *pos = archive_get_bytes(files, 0), *end = pos + files->list->size;
    XML_SetUserData(parser->expat, parser);
    XML_SetElementHandler(parser->expat, handle_start, handle_end);
    XML_SetCharacterDataHandler(parser->expat, handle_text);
    XML_SetStartDoctypeDeclHandler(parser->expat, handle_doctype);
    do {
        size_t size = MIN((size_t)(end - pos), CHUNK_BYTES);
        if (!XML_Parse(parser->expat, pos, size, pos + size == end))
            return !parser->has_failed &&
                   part_reject(upload, XML_ErrorString(XML_GetErrorCode(parser->expat)), path);
        pos += size;
        region_release_pages(files->list->is_unpacked ? &files->unpacked : files->body, pos);
    } while (pos < end && work_check_active(upload->work, upload->error));
    return pos == end;
}

static bool is_same_path(const char *path, void *expected_path)
{
    return g_ascii_strcasecmp(path, expected_path) == 0;
}

static bool unpack_parts(parse_context *upload, const archive_filter *filter, archive_files *files)
{
    json_auto_t *report = json_object(); /* the other parts are not skipped files */
    parse_context unpacking = *upload;
    unpacking.report = report;
    bool ok = archive_unpack(&unpacking, filter, files);
    files->body = &upload->content.memory;
    return ok;
}

static bool is_main_part(const char *path, void *)
{
    return part_is_main(path);
}

bool part_is_main(const char *path)
{
    if (g_ascii_strncasecmp(path, "xl", 2) == 0 && (path[2] == '/' || path[2] == '\\'))
        path += strlen("xl/");
    return g_ascii_strncasecmp(path, "workbook", strlen("workbook")) == 0 &&
           g_str_has_suffix(path, ".xml");
}

char *part_find_main(parse_context *upload)
{
    g_auto(archive_files) files = {};
    return unpack_parts(upload, &(archive_filter){is_main_part, nullptr, nullptr}, &files) &&
                   (files.count > 0 || part_reject(upload, "missing part", "xl/workbook.xml"))
               ? g_strdup(text_list_get(files.paths, 0))
               : nullptr;
}

bool part_parse(parse_context *upload, const char *path, const part_handler *handler)
{
    g_auto(archive_files) files = {};
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    if (!unpack_parts(upload, &(archive_filter){is_same_path, nullptr, (void *)path}, &files) ||
        !budget_reserve(&reserved_bytes, MAX_EXPAT_BYTES, upload->error))
        return false;
    if (files.count != 1 || files.list->is_corrupt)
        return part_reject(upload, "missing or corrupt part", path);

    static const XML_Memory_Handling_Suite allocator = {allocate_memory, reallocate_memory, free};
    expat_bytes = 0;
    g_autoptr(GString) text = g_string_new(nullptr);
    part_parser parser = {upload, handler, XML_ParserCreate_MM(nullptr, &allocator, nullptr),
                          .text = text};
    if (!parser.expat)
        return problem_from_errno(upload->error, ENOMEM, "create an XML parser");
    bool ok = parse_file(&parser, &files, path);
    XML_ParserFree(parser.expat);
    return ok;
}
