/* The column metadata that a file declares. */
#ifndef FORMATS_HEADER_H
#define FORMATS_HEADER_H

#include "base/text_list.h"
#include "formats/cells/cell.h"
#include "formats/upload.h"

typedef struct column_header {
    size_t count;
    text_builder builder;
    text_list names; /* one per column, "" if blank; empty if no column has a name */
    bool has_feature_names;
    size_t array_column;            /* the column of the feature array, or NO_COLUMN */
    size_t first_item, item_count;  /* the columns that hold that array's values */
    size_t id_column, label_column; /* or NO_COLUMN */
    size_t side_list_count;         /* trailing columns that come from id and label lists */
    bool has_explicit_ids;          /* id_column was declared as ids, so it may have duplicates */
    bool has_optional_keys;         /* an absent column is a missing value in every row */
} column_header;

column_header header_create_unnamed(size_t count);
void header_clear(column_header *header);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_header, header_clear)

/* Names the next column. Rejects a name longer than UPLOAD_MAX_NAME. */
[[nodiscard]] bool header_add_name(column_header *header, const cell *name, problem *error);

/* Gives blank names to the columns before `column` that have none yet. */
[[nodiscard]] bool header_pad_names(column_header *header, size_t column, problem *error);

/* Must be called after the last name is added. */
[[nodiscard]] bool header_finish(column_header *header, problem *error);

/* Returns "" if `column` has no name. */
const char *header_get_name(const column_header *header, size_t column);

bool header_is_array_item(const column_header *header, size_t column);

/* Formats `column` for a message, as `"price"` or `3`. Free the result with g_free(). */
char *header_format_column(const column_header *header, size_t column);

#endif
