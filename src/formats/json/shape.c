#include "formats/json/shape.h"

#include "formats/json/scan.h"

#define SAVE_AS_RECORDS "frame.to_json(orient=\"records\")"

static bool is_at_items(json_scanner scanner)
{
    int first = json_scan_peek_array(scanner);
    return first == '[' || first == '{' || first == ']';
}

/* What the body's first object holds. */
typedef struct top_object {
    json_scanner data, ids, index, labels, columns;
    cell unexpected_key; /* the first unknown or duplicate key */
    size_t member_count, object_count;
} top_object;

static bool scan_top_object(json_scanner *scanner, top_object *object)
{
    for (;; object->member_count++) {
        row_status status = json_scan_item(scanner, object->member_count, '}');
        cell key, value;
        if (status != ROW_READ || !json_scan_key(scanner, &key))
            return status == ROW_END;
        json_scanner *member = cell_equals(&key, "data")      ? &object->data
                               : cell_equals(&key, "ids")     ? &object->ids
                               : cell_equals(&key, "index")   ? &object->index
                               : cell_equals(&key, "labels")  ? &object->labels
                               : cell_equals(&key, "columns") ? &object->columns
                                                              : nullptr;
        int next = json_scan_peek(scanner);
        object->object_count += next == '{';
        if (member && !member->position && next != 'n')
            *member = *scanner;
        else if ((!member || member->position) && !object->unexpected_key.text)
            object->unexpected_key = key;
        if (!json_scan_value(scanner, 1, &value))
            return false;
    }
}

static bool parse_envelope(const top_object *object, json_shape *shape, problem *error)
{
    if (object->unexpected_key.text && cell_equals(&object->unexpected_key, "schema"))
        return problem_set(error, PROBLEM_BAD_FORMAT,
                           "The input is pandas' JSON with a table schema. Use " SAVE_AS_RECORDS
                           ".");
    if (object->unexpected_key.text)
        return problem_set(
            error, PROBLEM_BAD_DATA,
            "The key \"%.*s\" is unknown or repeated. The keys allowed with \"data\" are \"ids\" "
            "or \"index\", \"labels\" and \"columns\"; options go in the query.",
            CELL_EXCERPT(&object->unexpected_key));
    shape->first_item = object->data.position;
    shape->side_lists[LIST_IDS] = object->ids.position
                                      ? (side_list){object->ids.position, "ids", "id"}
                                      : (side_list){object->index.position, "index", "id"};
    shape->side_lists[LIST_LABELS] = (side_list){object->labels.position, "labels", "label"};
    shape->names = object->columns.position;
    shape->depth = 2;
    return true;
}

bool json_detect_shape(parse_context *upload, json_shape *shape)
{
    json_scanner scanner = {&upload->content, upload->content.start, upload->error, false};
    shape->first_item = scanner.position;
    int first = json_scan_peek(&scanner);
    if (first == '[') {
        shape->depth = is_at_items(scanner);
        return true;
    }
    if (first != '{')
        return json_scan_fail(&scanner, "a list or an object");

    top_object object = {};
    if (!scan_top_object(&scanner, &object))
        return false;
    if (object.data.position && is_at_items(object.data))
        return json_scan_end(&scanner) && parse_envelope(&object, shape, upload->error);
    /* One record may be a new row, but never a dataset. */
    bool is_single_object = json_scan_peek(&scanner) < 0 && !upload->reference;
    if (is_single_object || (object.object_count > 0 && object.object_count == object.member_count))
        return problem_set(
            upload->error, PROBLEM_BAD_FORMAT,
            "The input is an object with no list of rows under the key \"data\", "
            "like pandas' column-wise JSON. Send a list of rows, or use " SAVE_AS_RECORDS ".");
    return true;
}
