/* Column lists in options: comma-separated names or numbers. A name takes precedence over a number,
 * and may itself contain commas. */
#ifndef TABLE_COLUMN_LIST_H
#define TABLE_COLUMN_LIST_H

#include "base/string_set.h"
#include "table/schema.h"

/* Finds columns by name. Initialize `names` and `count`, and zero the rest. */
typedef struct column_finder {
    text_list names; /* of the leading columns; may be empty */
    size_t count;    /* column numbers in [0, count) are valid too */
    string_set distinct;
    region links; /* chains the columns that share a name */
} column_finder;

void column_finder_clear(column_finder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_finder, column_finder_clear)

/* Must be called before the functions below. */
[[nodiscard]] bool column_finder_build_index(column_finder *finder, problem *error);

/* Returns the first column named `name`, or NO_COLUMN. */
size_t column_finder_find_name(const column_finder *finder, const char *name);

/* Returns the next column after `column` that is named `entry`, or NO_COLUMN. Each is returned only
 * once, so a list that repeats a common name still takes linear time. */
size_t column_finder_pop_next(column_finder *finder, const char *entry, size_t column);

/* Makes later lookups of `column`'s name return the next column with that name, if there is one. */
void column_finder_skip(column_finder *finder, size_t column);

/* Returns the first column named `text`, or else the column with that number, or NO_COLUMN. */
size_t column_finder_find(const column_finder *finder, const char *text);

/* Reports that `option` refers to the unknown column `name`. Returns false. */
bool column_finder_reject(const column_finder *finder, const char *option, const char *name,
                          problem *error);

/* Splits `list`, which may be nullptr, into trimmed entries. Free them with g_strfreev(). */
char **column_list_split(const column_finder *finder, const char *list);

#endif
