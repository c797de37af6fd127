/* The XML parts of a workbook, as a sequence of elements. */
#ifndef FORMATS_WORKBOOK_PART_H
#define FORMATS_WORKBOOK_PART_H

#include "formats/parse_context.h"

/* Element names have no prefix, and extensions are skipped. Each callback is optional, and if it
 * fails must set the upload's error. */
typedef struct part_handler {
    bool (*start_element)(void *context, const char *name, const char **attributes);
    /* `text` is what followed the last start tag, or the last end tag if that is later. */
    bool (*end_element)(void *context, const char *name, const char *text);
    void *context;
} part_handler;

/* Parses the zip entry `path`, which must exist. */
[[nodiscard]] bool part_parse(parse_context *upload, const char *path, const part_handler *handler);

/* Returns the attribute `name`, in any namespace, or "". */
const char *part_get_attribute(const char **attributes, const char *name);

/* Reports a corrupt workbook. Returns false. */
bool part_reject(parse_context *upload, const char *cause, const char *location);

/* Whether `path` is that of a workbook's main part, which is usually xl/workbook.xml. */
bool part_is_main(const char *path);

/* Returns the main part's path, to be freed with g_free(). */
[[nodiscard]] char *part_find_main(parse_context *upload);

#endif
