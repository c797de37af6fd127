/* Selects the reader for a body. In order of precedence: the option `format`, the file's signature,
 * and the Content-Type. For a generic type, such as curl's default, the first character decides. */
#include "analysis/read/registry.h"
#include "formats/transport/mime.h"

static bool is_generic_content_type(const char *content_type)
{
    static const char *const types[] = {
        "",
        "text/plain",
        "application/octet-stream",
        "application/x-www-form-urlencoded",
        "application/gzip",
        "application/x-gzip",
        "application/vnd.ms-excel", /* Windows' type for .csv files */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (mime_has_value(content_type ? content_type : "", types[i]))
            return true;
    return false;
}

/* Leaves options.format nullptr only for text of an unknown format. */
static bool choose_format(parse_context *upload, const char *content_type)
{
    upload_options *options = &upload->options;
    const format_reader *raw = reader_find_by_name("raw");
    const format_reader *detected = reader_find_by_signature(&upload->content);
    if (options->format == raw)
        return detected != reader_find_by_name("npy") ||
               problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                           "The input is npy, not raw values. Leave out format, dtype and cols.");
    if (!detected && !reject_unsupported_binary(upload))
        return false;
    if (options->format)
        return true;

    options->format = detected ? detected : reader_find_by_content_type(content_type);
    if (!options->format && !is_generic_content_type(content_type))
        return problem_set(
            upload->error, PROBLEM_BAD_FORMAT,
            "Content-Type \"%.80s\" is not supported. Send text/csv, "
            "application/json, application/x-ndjson, application/x-npy, "
            "application/zip or application/octet-stream, or name the format in the option format.",
            content_type);
    if (!options->format && (options->has_dtype || options->cols))
        options->format = raw;
    return true;
}

void sniff_header(upload_options *options, const char *content_type)
{
    g_autofree char *header = mime_get_parameter(content_type, "header");
    if (header && options->header == UPLOAD_HEADER_AUTO)
        options->header = g_ascii_strcasecmp(header, "present") == 0  ? UPLOAD_HEADER_PRESENT
                          : g_ascii_strcasecmp(header, "absent") == 0 ? UPLOAD_HEADER_ABSENT
                                                                      : UPLOAD_HEADER_AUTO;
}

static bool prepare_text(parse_context *upload, const char *content_type)
{
    upload_options *options = &upload->options;
    body *content = &upload->content;
    g_autofree char *declared_charset = mime_get_parameter(content_type, "charset");
    sniff_header(options, content_type);
    if (body_starts_with(content, "rgraph model") && body_prefix_contains(content, "", 1))
        return problem_set(
            upload->error, PROBLEM_BAD_FORMAT,
            "The input is a model file, not data. Import it, or score new rows against it.");
    if (!body_decode(content, options->charset ? options->charset : declared_charset,
                     upload->error))
        return false;
    if (body_prefix_contains(content, "", 1))
        return problem_set(
            upload->error, PROBLEM_BAD_DATA,
            "The input contains NUL bytes, so it is not CSV or JSON in UTF-8, and it is not npy. "
            "For raw values give their type and row length, as in dtype=float32 and cols=128. For "
            "text give its encoding, as in charset=utf-16.");
    if (!reject_unsupported_text(upload, options->format == reader_find_by_name("csv")))
        return false;
    if (options->format)
        return true;

    const char *first = content->start,
               *end = first + MIN(body_get_size(content), UPLOAD_MAX_TOKEN);
    while (first < end && g_ascii_isspace(*first))
        first++;
    bool is_json = first < end && (*first == '[' || *first == '{');
    options->format = reader_find_by_name(is_json ? "json" : "csv");
    return true;
}

bool sniff_format(parse_context *upload, const char *content_type)
{
    const upload_options *options = &upload->options;
    if (body_get_size(&upload->content) == 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA, "The input is empty: it has 0 bytes.");
    if (!choose_format(upload, content_type))
        return false;
    if (options->format == reader_find_by_name("raw"))
        return true;
    if (options->has_dtype || options->cols)
        return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                           "dtype and cols describe raw values, but the input is %s. Leave them "
                           "out, or set the format to raw.",
                           options->format ? options->format->name : "text");
    return (options->format && !options->format->is_text) || prepare_text(upload, content_type);
}
