/* Builds a typed table from a format's rows or array. */
#ifndef TABLE_BUILDER_BUILDER_H
#define TABLE_BUILDER_BUILDER_H

#include "formats/parse_context.h"
#include "table/table.h"

/* The members of a parse_sink that fills `upload->result`. */
[[nodiscard]] bool builder_read_rows(parse_context *upload, const column_header *header,
                                     const row_source *source, row_cursor *end);
[[nodiscard]] bool builder_read_array(parse_context *upload, const binary_layout *layout);
[[nodiscard]] bool builder_set_texts(parse_context *upload, text_builder *ids,
                                     text_builder *labels);
bool builder_is_ignored(const parse_context *upload, const char *name);

#endif
