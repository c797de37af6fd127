/* The supported input formats. A new one needs a file with its reader, and a row in registry.c. */
#ifndef ANALYSIS_READ_REGISTRY_H
#define ANALYSIS_READ_REGISTRY_H

#include "analysis/read/read.h"
#include "formats/parse_context.h"

constexpr int READER_MAX_CONTENT_TYPES = 6;

typedef struct format_reader {
    const char *name; /* the value of the option format */
    const char *content_types[READER_MAX_CONTENT_TYPES];
    bool (*has_signature)(const body *); /* nullptr if the format has no signature */
    bool is_text;                        /* the body is first decoded to UTF-8 */
    /* Fills the result's matrix, and whichever of its schema, ids and labels the file has. */
    bool (*read)(parse_context *upload);
} format_reader;

/* Each returns nullptr if no reader matches. */
const format_reader *reader_find_by_name(const char *name);
const format_reader *reader_find_by_content_type(const char *content_type);
const format_reader *reader_find_by_signature(const body *content);

[[nodiscard]] bool parquet_read(parse_context *upload);
[[nodiscard]] bool arrow_read(parse_context *upload);

/* The steps before a reader runs -------------------------------------------------------------- */

upload_options upload_options_copy(const upload_options *options);

/* Narrows the content to the form's single file, and applies the other fields as options. */
[[nodiscard]] bool multipart_open(parse_context *upload, const char *content_type);

/* Sets options.format from the options, `content_type` and the first bytes, and decodes text. */
[[nodiscard]] bool sniff_format(parse_context *upload, const char *content_type);

/* Applies text/csv's parameter header=present or header=absent, unless the option is set. */
void sniff_header(upload_options *options, const char *content_type);

#endif
