/* Reads {"labels": [...]} straight into one byte for each row. */
#include "formats/json/scan.h"

#define LABELS_ADVICE "Send {\"labels\": [0, 1, ...]}, with 1 or true for an outlier."

static bool reject_label(const cell *label, size_t row, problem *error)
{
    const char *quote = label->quoting == CELL_UNQUOTED ? "" : "\"";
    const char *null = label->size == 0 && !*quote ? "null" : "";
    return problem_set(error, PROBLEM_BAD_DATA,
                       "In labels, the value for row %zu is %s%.*s%s%s. Use 1 or true for an "
                       "outlier, and 0 or false for any other row.",
                       row, quote, CELL_EXCERPT(label), quote, null);
}

static bool read_list(json_scanner *scanner, bool *labels, size_t rows)
{
    size_t count = 0;
    row_status status;
    while ((status = json_scan_item(scanner, count, ']')) == ROW_READ) {
        cell label;
        if (!json_scan_value(scanner, 2, &label))
            return false;
        if (label.kind != CELL_NUMBER || label.quoting != CELL_UNQUOTED ||
            (label.value != 0 && label.value != 1))
            return reject_label(&label, count, scanner->error);
        if (count < rows)
            labels[count] = label.value == 1;
        count++;
    }
    if (status == ROW_FAILED)
        return false;
    return count == rows ||
           problem_set(scanner->error, PROBLEM_BAD_DATA,
                       "Got %zu label%s for %zu row%s. Give one for each row, in the order of "
                       "the upload, dropped rows included.",
                       COUNT_AND_PLURAL(count), COUNT_AND_PLURAL(rows));
}

static bool read_object(json_scanner *scanner, bool *labels, size_t rows)
{
    if (json_scan_peek(scanner) != '{')
        return problem_set(scanner->error, PROBLEM_BAD_DATA,
                           "The body is not a JSON object. " LABELS_ADVICE);
    size_t member_count = 0;
    row_status status;
    for (; (status = json_scan_item(scanner, member_count, '}')) == ROW_READ; member_count++) {
        cell key;
        if (!json_scan_key(scanner, &key))
            return false;
        if (member_count > 0 || !cell_equals_ignore_case(&key, "labels"))
            return problem_set(scanner->error, PROBLEM_BAD_PARAMETER,
                               "The key \"%.*s\" is unknown or repeated. " LABELS_ADVICE,
                               CELL_EXCERPT(&key));
        if (!read_list(scanner, labels, rows))
            return false;
    }
    if (status == ROW_FAILED || !json_scan_end(scanner))
        return false;
    return member_count > 0 ||
           problem_set(scanner->error, PROBLEM_BAD_DATA, "The body has no labels. " LABELS_ADVICE);
}

bool *upload_read_labels(const upload_body *source, const upload_limits *limits, size_t rows,
                         problem *error)
{
    [[gnu::cleanup(body_close)]] body content = {};
    g_autofree bool *labels = g_new(bool, rows);
    if (!body_open(&content, source, limits->bytes, error) ||
        !body_decode(&content, nullptr, error) ||
        !read_object(&(json_scanner){&content, content.start, error, false}, labels, rows))
        return nullptr;
    return g_steal_pointer(&labels);
}
