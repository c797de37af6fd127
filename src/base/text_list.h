/* A list of strings as one flat blob. Ids, column names, levels and labels all use this format, in
 * memory and in storage. */
#ifndef BASE_TEXT_LIST_H
#define BASE_TEXT_LIST_H

#include "base/region.h"

/* A view of one 32-bit offset per string, followed by the strings as NUL-terminated UTF-8. It needs
 * no alignment and no parsing. A zero-initialized list is empty. */
typedef struct text_list {
    const void *bytes;
    size_t size;
} text_list;

size_t text_list_count(text_list list);
const char *text_list_get(text_list list, size_t index);

/* Validates untrusted bytes as a text_list. */
bool text_list_is_valid(text_list list);

/* A zero-initialized builder is empty. */
typedef struct text_builder {
    region memory;
    size_t size, count;
} text_builder;

[[nodiscard]] bool text_builder_add(text_builder *builder, const char *text, size_t size,
                                    problem *error);

/* Converts the builder's memory to `list` in place. Nothing can be added afterwards. */
[[nodiscard]] bool text_builder_finish(text_builder *builder, text_list *list, problem *error);

void text_builder_clear(text_builder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(text_builder, text_builder_clear)

#endif
