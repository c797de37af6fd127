#include "table/column_list.h"

#include "table/table.h"

#include <string.h>

constexpr int MAX_COMMAS = 8; /* in one name */

typedef struct name_link {
    uint32_t first; /* entry i: the first column with distinct name i */
    uint32_t next;  /* entry j: the next column with the same name as column j */
} name_link;

void column_finder_clear(column_finder *finder)
{
    string_set_clear(&finder->distinct);
    region_clear(&finder->links);
}

bool column_finder_build_index(column_finder *finder, problem *error)
{
    size_t count = text_list_count(finder->names);
    if (!region_resize(&finder->links, count * sizeof(name_link), error))
        return false;
    name_link *links = memset(finder->links.bytes, 0xff, finder->links.size);
    for (size_t j = count; j-- > 0;) {
        const char *name = text_list_get(finder->names, j);
        uint32_t index = 0;
        if (!string_set_add(&finder->distinct, name, strlen(name), &index, error))
            return false;
        links[j].next = links[index].first;
        links[index].first = j;
    }
    return true;
}

size_t column_finder_find_name(const column_finder *finder, const char *name)
{
    uint32_t index = string_set_find(&finder->distinct, name, strlen(name));
    return index == NO_STRING ? NO_COLUMN : ((const name_link *)finder->links.bytes)[index].first;
}

size_t column_finder_pop_next(column_finder *finder, const char *entry, size_t column)
{
    if (column_finder_find_name(finder, entry) == NO_COLUMN)
        return NO_COLUMN;
    name_link *link = (name_link *)finder->links.bytes + column;
    uint32_t next = link->next;
    link->next = NO_STRING;
    return next == NO_STRING ? NO_COLUMN : next;
}

void column_finder_skip(column_finder *finder, size_t column)
{
    name_link *links = (name_link *)finder->links.bytes;
    const char *name = text_list_get(finder->names, column);
    if (links[column].next != NO_STRING)
        links[string_set_find(&finder->distinct, name, strlen(name))].first = links[column].next;
}

size_t column_finder_find(const column_finder *finder, const char *text)
{
    size_t column = column_finder_find_name(finder, text);
    guint64 number = 0;
    if (column == NO_COLUMN &&
        g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &number, nullptr) &&
        number < finder->count)
        return number;
    return column;
}

bool column_finder_reject(const column_finder *finder, const char *option, const char *name,
                          problem *error)
{
    g_autoptr(GString) known_names = g_string_new(nullptr);
    for (size_t j = 0; j < text_list_count(finder->names) && known_names->len < 160; j++)
        if (*text_list_get(finder->names, j))
            g_string_append_printf(known_names, "\"%.40s\", ", text_list_get(finder->names, j));
    return problem_set(error, PROBLEM_BAD_PARAMETER,
                       "%s names \"%.60s\", but there is no such column. Use %s%sa number from 0 "
                       "to %zu.",
                       option, name, known_names->str, known_names->len ? "or " : "",
                       finder->count - 1);
}

/* Consumes the longest run of comma-separated tokens at `*list` that is a column's name, or else
 * one token. */
static char *parse_entry(const column_finder *finder, const char **list)
{
    const char *start = *list, *end = strchrnul(start, ','), *stop = end;
    for (int commas = 0; *stop && commas < MAX_COMMAS; commas++) {
        stop = strchrnul(stop + 1, ',');
        g_autofree char *name = g_strndup(start, stop - start);
        if (column_finder_find_name(finder, g_strstrip(name)) != NO_COLUMN)
            end = stop;
    }
    *list = end + (*end == ',');
    return g_strstrip(g_strndup(start, end - start));
}

char **column_list_split(const column_finder *finder, const char *list)
{
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    while (list && *list) {
        g_autofree char *entry = parse_entry(finder, &list);
        if (*entry)
            g_strv_builder_add(entries, entry);
    }
    return g_strv_builder_end(entries);
}

static int compare_location(const void *column, const void *location)
{
    size_t key = *(const size_t *)column, found = ((const feature_location *)location)->column;
    return (key > found) - (key < found);
}

static void ignore_column(const table *data, size_t column, bool *ignored)
{
    const feature_location *location =
        bsearch(&column, data->features, data->matrix.cols, sizeof *location, compare_location);
    if (location)
        ignored[location - data->features] = true;
}

bool table_find_ignored(const table *data, const char *list, bool *ignored, problem *error)
{
    size_t cols = data->matrix.cols;
    g_auto(column_finder)
        finder = {.names = data->schema.names, .count = data->features ? data->schema.count : cols};
    if (!column_finder_build_index(&finder, error))
        return false;
    g_auto(GStrv) entries = column_list_split(&finder, list);
    for (char **entry = entries; *entry; entry++) {
        size_t column = column_finder_find(&finder, *entry);
        if (column == NO_COLUMN)
            return column_finder_reject(&finder, "ignore_columns", *entry, error);
        if (!data->features && column_finder_find_name(&finder, *entry) == NO_COLUMN)
            ignored[column] = true;
        for (; data->features && column != NO_COLUMN;
             column = column_finder_pop_next(&finder, *entry, column))
            ignore_column(data, column, ignored);
    }
    return memchr(ignored, false, cols) ||
           problem_set(error, PROBLEM_BAD_PARAMETER,
                       "ignore_columns names every feature. At least one must remain.");
}
