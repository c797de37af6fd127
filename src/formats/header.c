#include "formats/header.h"

column_header header_create_unnamed(size_t count)
{
    return (column_header){.count = count,
                           .array_column = NO_COLUMN,
                           .id_column = NO_COLUMN,
                           .label_column = NO_COLUMN};
}

void header_clear(column_header *header)
{
    text_builder_clear(&header->builder);
    *header = (column_header){};
}

bool header_add_name(column_header *header, const cell *name, problem *error)
{
    g_autoptr(GString) buffer = g_string_new(nullptr);
    cell text = *name;
    if (!cell_decode(&text, buffer, error))
        return false;
    if (text.size > UPLOAD_MAX_NAME)
        return problem_set(
            error, PROBLEM_TOO_LARGE,
            "The name of column %zu is longer than the limit of %d bytes: it has %u. Shorten it.",
            header->builder.count, UPLOAD_MAX_NAME, text.size);
    text = cell_trim(&text);
    return text_builder_add(&header->builder, text.text, text.size, error);
}

bool header_pad_names(column_header *header, size_t column, problem *error)
{
    while (header->builder.count < column)
        if (!text_builder_add(&header->builder, "", 0, error))
            return false;
    return true;
}

bool header_finish(column_header *header, problem *error)
{
    return header->builder.count == 0 ||
           (header_pad_names(header, header->count, error) &&
            text_builder_finish(&header->builder, &header->names, error));
}

const char *header_get_name(const column_header *header, size_t column)
{
    return header->names.size ? text_list_get(header->names, column) : "";
}

bool header_is_array_item(const column_header *header, size_t column)
{
    return column - header->first_item < header->item_count;
}

char *header_format_column(const column_header *header, size_t column)
{
    const char *name = header_get_name(header, column);
    if (header_is_array_item(header, column))
        return g_strdup_printf("%zu of \"%.60s\"", column - header->first_item,
                               header_get_name(header, header->array_column));
    return *name ? g_strdup_printf("\"%.60s\"", name) : g_strdup_printf("%zu", column);
}
