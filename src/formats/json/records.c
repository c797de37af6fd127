#include "formats/json/records.h"

#include <string.h>

/* The text of a cell whose key has not occurred in the record yet. Compared by address. */
static const char absent_sentinel[] = "absent";

static size_t count_keys(const json_records *records)
{
    return records->keys.texts.count;
}

static const char *get_key(const json_records *records, size_t column)
{
    return string_set_get(&records->keys, column);
}

/* Records usually repeat one key order, so the column at `position` is tried first. An unknown key
 * is added if `adds_keys` is set, and otherwise gives NO_COLUMN. */
static bool read_key(json_records *records, json_scanner *scanner, size_t position, bool adds_keys,
                     size_t *column)
{
    cell key;
    if (!json_scan_key(scanner, &key))
        return false;
    const char *predicted_key =
        position < count_keys(records) ? get_key(records, position) : nullptr;
    if (predicted_key && strncmp(predicted_key, key.text, key.size) == 0 &&
        predicted_key[key.size] == '\0' && !cell_contains(&key, '\\')) {
        *column = position;
        return true;
    }
    g_autoptr(GString) buffer = cell_contains(&key, '\\') ? g_string_new(nullptr) : nullptr;
    if (!cell_decode(&key, buffer, scanner->error))
        return false;
    uint32_t index = string_set_find(&records->keys, key.text, key.size);
    if (index == NO_STRING && adds_keys &&
        !(string_set_add(&records->keys, key.text, key.size, &index, scanner->error) &&
          parse_check_size(records->upload, 0, count_keys(records), RGRAPH_UINT8)))
        return false;
    *column = index == NO_STRING ? NO_COLUMN : index;
    return true;
}

/* False for an empty array, and for one that starts with a string or an object. */
static bool is_at_numeric_array(json_scanner scanner)
{
    int first = json_scan_peek_array(scanner);
    return first > 0 && !strchr("\"{]", first);
}

static bool discover_array(json_records *records, json_scanner *scanner, size_t depth,
                           size_t column)
{
    if (records->array_column != NO_COLUMN)
        return problem_set(scanner->error, PROBLEM_BAD_DATA,
                           "A record has two arrays of numbers, \"%.60s\" and \"%.60s\". Name one "
                           "in ignore_columns.",
                           get_key(records, records->array_column), get_key(records, column));
    g_auto(cell_row) items = {};
    if (!json_scan_array(scanner, depth, records->upload->limits->cols, &items))
        return false;
    if (items.count > 0 && items.cells[0].kind == CELL_NESTED)
        return problem_set(scanner->error, PROBLEM_BAD_DATA,
                           "\"%.60s\" is a list of lists. Put a whole matrix under the key "
                           "\"data\", or give each record one flat list of numbers.",
                           get_key(records, column));
    records->array_column = column;
    records->array_size = items.count;
    return true;
}

static bool is_at_new_array(const json_records *records, const json_scanner *scanner, size_t column)
{
    return column != records->array_column && is_at_numeric_array(*scanner) &&
           !records->upload->sink->is_ignored(records->upload, get_key(records, column));
}

bool json_records_discover_keys(json_records *records, json_scanner *scanner, size_t depth)
{
    for (size_t position = 0;; position++) {
        row_status status = json_scan_item(scanner, position, '}');
        if (status != ROW_READ)
            return status == ROW_END;
        size_t column = 0;
        cell value;
        if (!read_key(records, scanner, position, true, &column))
            return false;
        if (!(is_at_new_array(records, scanner, column)
                  ? discover_array(records, scanner, depth + 1, column)
                  : json_scan_value(scanner, depth + 1, &value)))
            return false;
    }
}

bool json_records_build_header(const json_records *records, size_t extra_cols,
                               column_header *header)
{
    size_t key_count = count_keys(records);
    *header = header_create_unnamed(key_count + records->array_size + extra_cols);
    header->has_feature_names = records->array_column == NO_COLUMN;
    header->first_item = key_count;
    header->item_count = records->array_size;
    header->has_optional_keys = true;
    header->array_column = records->array_column;
    for (size_t j = 0; j < key_count; j++)
        if (!header_add_name(
                header, &(cell){.text = get_key(records, j), .size = strlen(get_key(records, j))},
                records->upload->error))
            return false;
    return true;
}

static bool read_array(json_records *records, json_scanner *scanner, size_t depth, size_t index,
                       cell_row *row)
{
    const char *key = get_key(records, records->array_column);
    size_t key_count = count_keys(records), width = row->count;
    cell *value = &row->cells[records->array_column];
    if (json_scan_peek(scanner) != '[') {
        if (!json_scan_value(scanner, depth, value))
            return false;
        return value->kind == CELL_EMPTY || value->kind == CELL_MISSING ||
               problem_set(scanner->error, PROBLEM_BAD_DATA,
                           "In row %zu, \"%.60s\" is \"%.*s\", where other rows have a list of "
                           "numbers. Give it a list, or null.",
                           index, key, CELL_EXCERPT(value));
    }
    *value = (cell){.text = "", .kind = CELL_NESTED};
    row->count = key_count;
    if (!json_scan_array(scanner, depth, records->upload->limits->cols, row))
        return false;
    return row->count == width ||
           problem_set(scanner->error, PROBLEM_BAD_DATA,
                       "In row %zu, \"%.60s\" has %zu value%s, but in the first row it has %zu. "
                       "Give every row the same number.",
                       index, key, COUNT_AND_PLURAL(row->count - key_count), records->array_size);
}

bool json_records_read(json_records *records, json_scanner *scanner, size_t depth, size_t index,
                       cell_row *row)
{
    row->count = 0;
    for (size_t j = 0; j < count_keys(records) + records->array_size; j++)
        *cell_row_push(row) = (cell){.text = absent_sentinel, .kind = CELL_EMPTY};

    for (size_t position = 0;; position++) {
        row_status status = json_scan_item(scanner, position, '}');
        if (status != ROW_READ)
            return status == ROW_END;
        size_t column = 0;
        if (!read_key(records, scanner, position, false, &column))
            return false;
        if (column == NO_COLUMN || is_at_new_array(records, scanner, column)) {
            if (!scanner->is_speculative)
                records->needs_rescan = true;
            return false;
        }
        if (row->cells[column].text != absent_sentinel)
            return problem_set(scanner->error, PROBLEM_BAD_DATA,
                               "In row %zu, the key \"%.60s\" occurs twice. Give it once.", index,
                               get_key(records, column));
        if (!(column == records->array_column
                  ? read_array(records, scanner, depth + 1, index, row)
                  : json_scan_value(scanner, depth + 1, &row->cells[column])))
            return false;
    }
}
