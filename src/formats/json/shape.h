/* Locates the parts of a JSON body. Its items are a top-level array, the array under "data" in an
 * envelope, or a sequence of top-level values. The shape is detected from the text, regardless of
 * Content-Type. */
#ifndef FORMATS_JSON_SHAPE_H
#define FORMATS_JSON_SHAPE_H

#include "formats/parse_context.h"

enum side_list_kind {
    LIST_IDS,
    LIST_LABELS,
};

/* An array parallel to the rows, with one entry for each. */
typedef struct side_list {
    const char *position; /* nullptr if absent */
    const char *key, *entry_name;
} side_list;

typedef struct json_shape {
    const char *first_item, *names; /* `names` is nullptr if "columns" is absent */
    side_list side_lists[SIDE_LIST_COUNT];
    size_t depth; /* of the items: 0 at the top level */
} json_shape;

[[nodiscard]] bool json_detect_shape(parse_context *upload, json_shape *shape);

#endif
