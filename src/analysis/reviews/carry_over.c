#include "analysis/reviews/carry_over.h"

#include "analysis/cell_errors.h"
#include "analysis/reviews/entries.h"
#include "analysis/reviews/row_key.h"

/* Sets is_unshared[column] for each column of `data` whose name `other` lacks. Returns whether the
 * two share most of the columns of `data`. */
static bool mark_unshared_columns(const table *data, const table *other, bool *is_unshared)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    for (size_t column = 0; column < other->core.source_column_count; column++)
        if (is_row_key_column(&other->core.source_columns[column]))
            g_hash_table_add(names, g_strdup(get_column_name(other, column, buffer)));
    size_t shared_count = 0, count = 0;
    for (size_t column = 0; column < data->core.source_column_count; column++) {
        bool is_compared = is_row_key_column(&data->core.source_columns[column]);
        is_unshared[column] = !g_hash_table_contains(names, get_column_name(data, column, buffer));
        shared_count += is_compared && !is_unshared[column];
        count += is_compared;
    }
    return 2 * shared_count > count || count == 0;
}

static void recompute_keys(json_t *entries, const table *data, const bool *skipped_columns)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        size_t row = get_entry_row(entry);
        if (row < data->matrix.rows)
            json_integer_set(json_object_get(entry, "key"),
                             compute_row_key(data, row, skipped_columns));
    }
}

/* Returns the reason why an entry may have found no row. */
static const char *match_rows(json_t *entries, const table *previous, const table *data)
{
    if (!previous) {
        reviews_match_rows(entries, data, nullptr);
        return data->core.source_column_count
                   ? "no row has the same id, columns and values. That job's data could not be "
                     "read to compare only the columns that both have"
                   : "no row has the same id and values";
    }
    g_autofree bool *removed = g_new(bool, previous->core.source_column_count);
    g_autofree bool *added = g_new(bool, data->core.source_column_count);
    if (!mark_unshared_columns(previous, data, removed)) {
        json_array_clear(entries);
        return "this job's data lacks at least half of that job's columns";
    }
    mark_unshared_columns(data, previous, added);
    recompute_keys(entries, previous, removed);
    reviews_match_rows(entries, data, added);
    recompute_keys(entries, data, nullptr);
    return "no row has the same id and the same values in the columns that both jobs have, or the "
           "reviewed column or label is absent";
}

/* Removes the labels and cells that `data` has no column for, and the entries that had no more. */
static void remove_absent_columns(json_t *entries, const table *data)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *cells = json_object_get(entry, "cells"),
               *value;
        const char *name;
        void *next;
        json_object_foreach_safe(cells, next, name, value)
            if (reviews_find_column(data, name) == RGRAPH_NONE)
                json_object_del(cells, name);
        if (!json_object_size(cells))
            json_object_del(entry, "cells");
        if (!data->core.labels.of_row)
            json_object_del(entry, "label");
        if (json_object_size(entry) > 2)
            json_array_set(entries, kept_count++, entry);
    }
    while (json_array_size(entries) > kept_count)
        json_array_remove(entries, json_array_size(entries) - 1);
}

json_t *reviews_carry_over(json_t *entries, const table *previous, const table *data)
{
    size_t count = json_array_size(entries);
    const char *cause = match_rows(entries, previous, data);
    remove_absent_columns(entries, data);
    size_t carried_count = json_array_size(entries), dropped_count = count - carried_count;
    if (!dropped_count)
        return nullptr;
    return json_pack(
        "{s:s, s:o, s:I}", "code", "reviews_dropped", "message",
        json_sprintf("The job carried over %zu of %zu reviews and dropped %zu, because %s.",
                     carried_count, count, dropped_count, cause),
        "rows", (json_int_t)dropped_count);
}
