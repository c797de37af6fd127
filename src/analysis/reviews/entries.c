#include "analysis/reviews/entries.h"

#include "analysis/reviews/row_key.h"
#include "analysis/scored_rows.h"
#include "formats/cells/date.h"
#include "formats/cells/suffix.h"
#include "formats/number.h"

constexpr size_t MAX_TEXT_BYTES = 65536;

/* An entry list, indexed by row ---------------------------------------------------------------- */

static int compare_rows(const void *a, const void *b, void *)
{
    return (a > b) - (a < b);
}

static GTree *create_entry_tree(void)
{
    return g_tree_new_full(compare_rows, nullptr, nullptr, (GDestroyNotify)json_decref);
}

/* Takes ownership of `entry`. */
static json_t *insert_entry(GTree *tree, size_t row, json_t *entry)
{
    json_object_set_new(entry, "row", json_integer((json_int_t)row));
    g_tree_insert(tree, GSIZE_TO_POINTER(row), entry);
    return entry;
}

/* Omits an entry that has only `row` and `key`. */
static void list_entries(GTree *tree, json_t *entries)
{
    json_array_clear(entries);
    for (GTreeNode *node = g_tree_node_first(tree); node; node = g_tree_node_next(node))
        if (json_object_size(g_tree_node_value(node)) > 2)
            json_array_append(entries, g_tree_node_value(node));
}

/* Patching ------------------------------------------------------------------------------------- */

typedef struct patch_context {
    const table *data;
    GHashTable *rows_by_id; /* for the patch's ids: 1 + the row, or one of the two values below */
    size_t index;           /* of the current change */
    problem *error;
} patch_context;

constexpr size_t ID_UNKNOWN = 0;
constexpr size_t ID_REPEATED = SIZE_MAX;

#define REJECT(context, format, ...)                                                               \
    problem_set((context)->error, PROBLEM_BAD_PARAMETER, "reviews[%zu]: " format,                  \
                (context)->index __VA_OPT__(, ) __VA_ARGS__)

/* Returns nullptr unless `value` is a scalar. Free the result with g_free(). */
static char *format_scalar(const json_t *value)
{
    if (json_is_real(value)) {
        GString *text = g_string_new(nullptr);
        number_append_short(text, json_real_value(value));
        return g_string_free(text, FALSE);
    }
    return json_is_integer(value)
               ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
           : json_is_boolean(value) ? g_strdup(json_is_true(value) ? "true" : "false")
                                    : g_strdup(json_string_value(value));
}

/* Reads the table's ids only if a change has no `row`. */
static GHashTable *index_ids(const table *data, const json_t *changes)
{
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        g_autofree char *id = format_scalar(json_object_get(change, "id"));
        if (id && !json_object_get(change, "row"))
            g_hash_table_insert(rows, g_steal_pointer(&id), GSIZE_TO_POINTER(ID_UNKNOWN));
    }
    for (size_t row = 0; g_hash_table_size(rows) && row < data->matrix.rows; row++) {
        char buffer[ROW_ID_BUFFER_SIZE];
        const char *id = get_row_id(data->ids, row, buffer);
        void *found;
        if (g_hash_table_lookup_extended(rows, id, nullptr, &found))
            g_hash_table_insert(rows, g_strdup(id),
                                GSIZE_TO_POINTER(found ? ID_REPEATED : row + 1));
    }
    return rows;
}

static bool find_row(const patch_context *context, const json_t *change, size_t *row)
{
    const json_t *number = json_object_get(change, "row"), *id_json = json_object_get(change, "id");
    g_autofree char *id = format_scalar(id_json);
    size_t row_count = context->data->matrix.rows;
    char buffer[ROW_ID_BUFFER_SIZE];
    if (id_json ? !id : !number)
        return REJECT(context, "expected an object with a row or an id.");
    if (!number) {
        size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(context->rows_by_id, id));
        *row = found - 1;
        return found == ID_UNKNOWN ? REJECT(context, "no row has the id '%.100s'.", id)
               : found == ID_REPEATED
                   ? REJECT(context, "several rows have the id '%.100s'. Give row instead.", id)
                   : true;
    }
    *row = json_integer_value(number);
    if (!json_is_integer(number) || *row >= row_count)
        return REJECT(context, "row must be an integer from 0 to %zu.", row_count - 1);
    const char *actual_id = get_row_id(context->data->ids, *row, buffer);
    return !id || g_str_equal(id, actual_id) ||
           REJECT(context, "row %zu has the id '%.100s', not '%.100s'.", *row, actual_id, id);
}

/* Sets the member `name` of `object` to the text of `value`, or removes it for null. A number that
 * equals `current_text`, which may be nullptr, keeps that notation. */
static bool set_text(const patch_context *context, json_t *object, const char *name,
                     const json_t *value, const char *current_text)
{
    g_autofree char *text = format_scalar(value);
    if (text ? strlen(text) > MAX_TEXT_BYTES : !json_is_null(value))
        return REJECT(context, "%.100s must be a number, a string of up to %zu bytes, or null.",
                      name, MAX_TEXT_BYTES);
    bool is_unchanged = json_is_number(value) && current_text &&
                        parse_plain_number(current_text) == json_number_value(value);
    if (text)
        json_object_set_new(object, name, json_string(is_unchanged ? current_text : text));
    else
        json_object_del(object, name);
    return true;
}

static bool set_label(const patch_context *context, json_t *entry, const json_t *value)
{
    if (!context->data->core.labels.of_row && !json_is_null(value))
        return REJECT(context, "this job's data has no labels to correct.");
    return set_text(context, entry, "label", value,
                    row_get_label(context->data, get_entry_row(entry)));
}

int32_t reviews_find_column(const table *data, const char *name)
{
    size_t count = data->core.source_column_count, match_count = 0;
    g_autofree bool *matches = g_new(bool, count);
    int32_t match = RGRAPH_NONE;
    if (!mark_columns(data, name, matches, &(problem){}))
        return RGRAPH_NONE;
    for (size_t column = 0; column < count; column++) {
        match_count += matches[column];
        match = matches[column] ? (int32_t)column : match;
    }
    return match_count == 1 && data->core.source_columns[match].entry_count ? match : RGRAPH_NONE;
}

/* Returns whether `text` is a value or a missing value of a numeric or date `feature`. */
static bool is_valid_value(const table *data, size_t feature, const char *text)
{
    const schema_column *column = table_get_feature(data, feature);
    cell field = {.text = text, .size = strlen(text)};
    cell_classify(&field, data->schema.decimal ? data->schema.decimal : '.');
    if (field.kind == CELL_EMPTY || (field.kind == CELL_MISSING && field.form != FORM_INFINITE) ||
        g_strcmp0(text, table_get_missing_marker(data, feature)) == 0)
        return true;
    if (column->type == TYPE_DATE)
        return field.kind == CELL_DATE ||
               (field.kind == CELL_NUMBER && date_is_likely(field.value));
    return field.kind == CELL_NUMBER || field.kind == CELL_OTHER_DECIMAL_MARK ||
           (suffix_is_present(&field) &&
            suffix_matches_column(&field, column->suffix, column->has_multipliers));
}

/* Stores a cell under its column's name if that identifies it, and else under its number. */
static bool set_cell(const patch_context *context, json_t *entry, json_t *cells, const char *name,
                     const json_t *value)
{
    const table *data = context->data;
    int32_t column = reviews_find_column(data, name);
    if (column == RGRAPH_NONE)
        return REJECT(context, "'%.100s' is not the name or the number of exactly one column.",
                      name);
    const rgraph_source_column *source = &data->core.source_columns[column];
    if (source->role == RGRAPH_ROLE_LABEL && data->core.labels.of_row)
        return set_label(context, entry, value);
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    bool is_named = *source->name && reviews_find_column(data, source->name) == column;
    const char *key = is_named ? source->name : name,
               *current = rgraph_source_get_text(&data->core, column, get_entry_row(entry), buffer);
    if (!set_text(context, cells, key, value, current))
        return false;
    const char *text = json_string_value(json_object_get(cells, key));
    return !text || !is_numeric_feature(data, column) || g_str_equal(text, current) ||
           is_valid_value(data, source->feature, text) ||
           REJECT(context, "column '%.100s' takes a %s or an empty string, not '%.100s'.", key,
                  source->type == RGRAPH_SOURCE_DATE ? "date" : "number", text);
}

static bool set_cells(const patch_context *context, json_t *entry, json_t *changes)
{
    if (!json_is_object(changes) && !json_is_null(changes))
        return REJECT(context, "cells must map column names to values, or be null.");
    if (json_object_size(changes) && !context->data->core.source_column_count)
        return REJECT(context, "only a table has cells to correct.");
    json_auto_t *cells = json_is_object(changes) && json_object_get(entry, "cells")
                             ? json_incref(json_object_get(entry, "cells"))
                             : json_object();
    const char *name;
    json_t *value;
    json_object_foreach(changes, name, value)
        if (!set_cell(context, entry, cells, name, value))
            return false;
    json_object_del(entry, "cells");
    if (json_object_size(cells))
        json_object_set(entry, "cells", cells);
    return true;
}

static bool check_members(const patch_context *context, json_t *change)
{
    static const char *const names[] = {"row", "id", "outlier", "label", "cells", nullptr};
    const char *name;
    json_t *value;
    json_object_foreach(change, name, value)
        if (!g_strv_contains(names, name))
            return REJECT(context, "'%.100s' is not one of row, id, outlier, label and cells.",
                          name);
    const json_t *outlier = json_object_get(change, "outlier");
    if (outlier && !json_is_boolean(outlier) && !json_is_null(outlier))
        return REJECT(context, "outlier must be true, false or null.");
    return outlier || json_object_get(change, "label") || json_object_get(change, "cells") ||
           REJECT(context, "expected at least one of outlier, label and cells.");
}

static bool apply_change(const patch_context *context, GTree *tree, json_t *change)
{
    size_t row = 0;
    if (!find_row(context, change, &row) || !check_members(context, change))
        return false;
    json_t *entry = g_tree_lookup(tree, GSIZE_TO_POINTER(row)),
           *outlier = json_object_get(change, "outlier"), *label = json_object_get(change, "label"),
           *cells = json_object_get(change, "cells");
    if (!entry || json_is_null(outlier)) {
        entry = insert_entry(tree, row, json_object());
        json_object_set_new(entry, "key",
                            json_integer(compute_row_key(context->data, row, nullptr)));
    }
    if (json_is_boolean(outlier))
        json_object_set(entry, "outlier", outlier);
    return (!label || set_label(context, entry, label)) &&
           (!cells || set_cells(context, entry, cells));
}

/* Ignores `counts`, so that the reply to a GET is a valid patch. */
bool reviews_apply_patch(json_t *entries, const table *data, json_t *patch, problem *error)
{
    const json_t *changes = json_object_get(patch, "reviews");
    if (!json_is_array(changes) ||
        json_object_size(patch) > 1U + !!json_object_get(patch, "counts"))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "The body must be an object whose one member, reviews, is an array.");
    g_autoptr(GTree) tree = create_entry_tree();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        g_tree_insert(tree, GSIZE_TO_POINTER(get_entry_row(entry)), json_incref(entry));
    }
    g_autoptr(GHashTable) rows_by_id = index_ids(data, changes);
    patch_context context = {data, rows_by_id, .error = error};
    for (; context.index < json_array_size(changes); context.index++)
        if (!apply_change(&context, tree, json_array_get(changes, context.index)))
            return false;
    list_entries(tree, entries);
    return true;
}

/* Other operations ----------------------------------------------------------------------------- */

/* An entry keeps its row if that has its key, so that equal rows do not swap their reviews. */
void reviews_match_rows(json_t *entries, const table *data, const bool *skipped_columns)
{
    g_autoptr(GTree) tree = create_entry_tree();
    g_autoptr(GHashTable) unmatched = /* a queue of entries for each key */
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_queue_free);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        int64_t key = json_integer_value(json_object_get(entry, "key"));
        size_t row = get_entry_row(entry);
        if (row < data->matrix.rows && compute_row_key(data, row, skipped_columns) == key) {
            insert_entry(tree, row, json_incref(entry));
            continue;
        }
        if (!g_hash_table_contains(unmatched, &key))
            g_hash_table_insert(unmatched, g_memdup2(&key, sizeof key), g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(unmatched, &key), entry);
    }
    for (size_t row = 0; g_hash_table_size(unmatched) && row < data->matrix.rows; row++) {
        GQueue *queue =
            g_hash_table_lookup(unmatched, &(int64_t){compute_row_key(data, row, skipped_columns)});
        if (queue && queue->length && !g_tree_lookup(tree, GSIZE_TO_POINTER(row)))
            insert_entry(tree, row, json_incref(g_queue_pop_head(queue)));
    }
    list_entries(tree, entries);
}

void reviews_export(json_t *entries, const table *data)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        json_object_del(entry, "key");
        if (data->ids.size)
            json_object_set_new(entry, "id",
                                json_string(text_list_get(data->ids, get_entry_row(entry))));
    }
}

json_t *reviews_count(const json_t *entries)
{
    json_int_t confirmed = 0, dismissed = 0, labels = 0, cells = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        confirmed += json_is_true(json_object_get(entry, "outlier"));
        dismissed += json_is_false(json_object_get(entry, "outlier"));
        labels += json_object_get(entry, "label") != nullptr;
        cells += (json_int_t)json_object_size(json_object_get(entry, "cells"));
    }
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "rows", (json_int_t)json_array_size(entries),
                     "confirmed", confirmed, "dismissed", dismissed, "labels", labels, "cells",
                     cells);
}
