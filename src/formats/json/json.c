/* Reads JSON and JSON Lines. Either is a series of items, which are all lists of values or all
 * records. */
#include "formats/json/records.h"
#include "formats/json/shape.h"
#include "formats/readers.h"

#include <string.h>

constexpr int PREVIEW_RECORDS = 16;
constexpr int MAX_CELLS_PER_BYTE = 16;    /* bounds the work that nearly empty records can cause */
constexpr int MAX_SEARCH_BYTES = 1 << 20; /* limit on the search for an item's start */

typedef struct json_reader {
    parse_context *upload;
    json_shape shape;
    bool has_records;
    json_records records;
    size_t width; /* of an item */
} json_reader;

static json_scanner create_scanner(const json_reader *reader, const char *pos)
{
    return (json_scanner){&reader->upload->content, pos, reader->upload->error, false};
}

/* The items ----------------------------------------------------------------------------------- */

static row_status advance_to_item(const json_reader *reader, json_scanner *items)
{
    if (reader->shape.depth == 0)
        return json_scan_peek(items) < 0 ? ROW_END : ROW_READ;
    row_status status = json_scan_item(items, items->position != reader->shape.first_item, ']');
    return status == ROW_END && reader->shape.depth == 1 && !json_scan_end(items) ? ROW_FAILED
                                                                                  : status;
}

static bool read_list(const json_reader *reader, json_scanner *items, cell_row *row)
{
    row->count = 0;
    return json_scan_array(items, reader->shape.depth, reader->upload->limits->cols, row);
}

static bool read_item(json_reader *reader, json_scanner *items, size_t index, cell_row *row)
{
    if (!reader->has_records)
        return read_list(reader, items, row) &&
               (row->count == reader->width ||
                problem_set(items->error, PROBLEM_BAD_DATA,
                            "The first row has %zu value%s, but row %zu has %zu. Give every row "
                            "the same number, with null for a missing value.",
                            COUNT_AND_PLURAL(reader->width), index, row->count));

    if (index * reader->width > MAX_CELLS_PER_BYTE * body_get_size(items->content))
        return problem_set(items->error, PROBLEM_BAD_DATA,
                           "The records lack nearly all of the %zu columns in the union of their "
                           "keys. Give every record the same keys.",
                           reader->width);
    return json_records_read(&reader->records, items, reader->shape.depth, index, row);
}

/* The lists of ids and labels are read in step with the rows, as their last columns. */
static row_status append_entry(const side_list *list, json_scanner *entries, size_t index,
                               row_status row_result, cell_row *row)
{
    row_status status = json_scan_item(entries, index, ']');
    if (status == ROW_FAILED || (status == ROW_END && row_result == ROW_END))
        return status;
    if (status != row_result)
        return problem_set(entries->error, PROBLEM_BAD_DATA,
                           "\"%s\" and \"data\" differ in length: the %ss end after %zu. Give one "
                           "%s for each row.",
                           list->key, status == ROW_END ? list->entry_name : "row", index,
                           list->entry_name);
    cell *entry = cell_row_push(row);
    if (!json_scan_value(entries, 2, entry))
        return ROW_FAILED;
    return !cell_is_container(entry) ||
           problem_set(entries->error, PROBLEM_BAD_DATA,
                       "The %s of row %zu is a list or an object. Give a string or a number.",
                       list->entry_name, index);
}

static row_status read_next_row(void *state, row_cursor *cursor, cell_row *row, problem *error)
{
    json_reader *reader = state;
    json_scanner scanner = {&reader->upload->content, cursor->position, error,
                            cursor->is_speculative};
    row_status status = advance_to_item(reader, &scanner);
    if (status == ROW_READ && !read_item(reader, &scanner, cursor->rows, row))
        return ROW_FAILED;
    cursor->position = scanner.position;
    for (size_t i = 0; i < SIDE_LIST_COUNT && status != ROW_FAILED; i++) {
        if (!(scanner.position = cursor->side_lists[i]))
            continue;
        status = append_entry(&reader->shape.side_lists[i], &scanner, cursor->rows, status, row);
        cursor->side_lists[i] = scanner.position;
    }
    cursor->rows += status == ROW_READ;
    return status;
}

/* Returns the position after a closing bracket that is followed by another item of the same kind: a
 * misprediction if it is inside a string or an item. */
static const char *predict_row_start(void *state, const char *pos)
{
    const json_reader *reader = state;
    const char *brackets = reader->has_records ? "{}" : "[]";
    const char *end = pos + MIN(reader->upload->content.end - pos, MAX_SEARCH_BYTES);
    while ((pos = memchr(pos, brackets[1], end - pos))) {
        json_scanner scanner = create_scanner(reader, ++pos);
        scanner.position += reader->shape.depth > 0 && json_scan_peek(&scanner) == ',';
        if (json_scan_peek(&scanner) == brackets[0])
            return pos;
    }
    return nullptr;
}

/* The columns --------------------------------------------------------------------------------- */

static bool discover_columns(json_reader *reader, size_t max_records, size_t side_list_count,
                             column_header *header)
{
    parse_context *upload = reader->upload;
    json_scanner items = create_scanner(reader, reader->shape.first_item);
    row_status status = ROW_READ;
    for (size_t rows = 1;
         rows <= max_records && (status = advance_to_item(reader, &items)) == ROW_READ; rows++)
        if (!parse_check_size(upload, rows, 0, RGRAPH_UINT8) ||
            !parse_checkpoint(upload, items.position, upload->error) ||
            !json_records_discover_keys(&reader->records, &items, reader->shape.depth))
            return false;
    reader->width = reader->records.keys.texts.count + reader->records.array_size;
    return status != ROW_FAILED &&
           json_records_build_header(&reader->records, side_list_count, header);
}

static bool read_names(const json_reader *reader, column_header *header)
{
    problem *error = reader->upload->error;
    json_scanner scanner = create_scanner(reader, reader->shape.names);
    g_auto(cell_row) names = {};
    if (!json_scan_array(&scanner, 1, reader->upload->limits->cols, &names))
        return false;
    if (names.count != reader->width)
        return problem_set(
            error, PROBLEM_BAD_DATA,
            "\"columns\" has %zu name%s, but the first row has %zu value%s. Give one "
            "name for each.",
            COUNT_AND_PLURAL(names.count), COUNT_AND_PLURAL(reader->width));
    for (size_t j = 0; j < names.count; j++) {
        if (cell_is_container(&names.cells[j]))
            return problem_set(error, PROBLEM_BAD_DATA,
                               "The name of column %zu is a list or an object. Give a string.", j);
        if (!header_add_name(header, &names.cells[j], error))
            return false;
    }
    header->has_feature_names = true;
    return true;
}

static bool measure_first_row(json_reader *reader, size_t side_list_count, column_header *header)
{
    json_scanner items = create_scanner(reader, reader->shape.first_item);
    g_auto(cell_row) row = {};
    row_status status = advance_to_item(reader, &items);
    if (status == ROW_FAILED || (status == ROW_READ && !read_list(reader, &items, &row)))
        return false;
    reader->width = row.count;
    *header = header_create_unnamed(reader->width + side_list_count);
    return !reader->shape.names || status == ROW_END || read_names(reader, header);
}

static bool name_side_lists(const json_reader *reader, column_header *header)
{
    problem *error = reader->upload->error;
    for (size_t i = 0; i < SIDE_LIST_COUNT; i++) {
        const char *key = reader->shape.side_lists[i].key;
        size_t column = reader->width + header->side_list_count;
        if (!reader->shape.side_lists[i].position)
            continue;
        if (!header_pad_names(header, column, error) ||
            !header_add_name(header, &(cell){.text = key, .size = strlen(key)}, error))
            return false;
        *(i == LIST_IDS ? &header->id_column : &header->label_column) = column;
        header->has_explicit_ids |= g_str_equal(key, "ids");
        header->side_list_count++;
    }
    return header_finish(header, error);
}

static bool read_table(json_reader *reader, size_t max_records)
{
    g_auto(column_header) header = {};
    row_cursor cursor = {.position = reader->shape.first_item,
                         .side_lists = {reader->shape.side_lists[LIST_IDS].position,
                                        reader->shape.side_lists[LIST_LABELS].position}};
    size_t side_list_count =
        (cursor.side_lists[LIST_IDS] != nullptr) + (cursor.side_lists[LIST_LABELS] != nullptr);
    row_source source = {
        reader, cursor, read_next_row, side_list_count ? nullptr : predict_row_start, 0, nullptr};
    return (reader->has_records ? discover_columns(reader, max_records, side_list_count, &header)
                                : measure_first_row(reader, side_list_count, &header)) &&
           name_side_lists(reader, &header) &&
           reader->upload->sink->read_rows(reader->upload, &header, &source, &cursor);
}

static bool read_items(json_reader *reader)
{
    json_scanner first = create_scanner(reader, reader->shape.first_item);
    reader->has_records =
        (reader->shape.depth ? json_scan_peek_array(first) : json_scan_peek(&first)) == '{';
    if (reader->has_records && reader->shape.names)
        return problem_set(reader->upload->error, PROBLEM_BAD_DATA,
                           "\"columns\" names the values of lists, but \"data\" contains records, "
                           "which have their own names. Leave it out.");
    /* The first PREVIEW_RECORDS nearly always contain every key. If not, scan all records. */
    return read_table(reader, PREVIEW_RECORDS) ||
           (reader->records.needs_rescan && read_table(reader, SIZE_MAX));
}

bool json_read(parse_context *upload)
{
    json_reader reader = {.upload = upload, .records = {upload, .array_column = NO_COLUMN}};
    bool ok = json_detect_shape(upload, &reader.shape) && read_items(&reader);
    parse_set_report(upload, "format", json_string(reader.shape.depth ? "json" : "ndjson"));
    string_set_clear(&reader.records.keys);
    return ok;
}
