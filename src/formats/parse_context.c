#include "formats/parse_context.h"

#include <stdckdint.h>
#include <string.h>

constexpr int MAX_SKIPPED_PATHS = 20;

void parse_set_report(parse_context *upload, const char *key, json_t *value)
{
    json_object_set_new(upload->report, key, value);
}

void parse_report_skipped_file(parse_context *upload, const char *path)
{
    json_int_t count = json_integer_value(json_object_get(upload->report, "skipped_files"));
    parse_set_report(upload, "skipped_files", json_integer(count + 1));
    json_t *paths = json_object_get(upload->report, "skipped_paths");
    if (!path || json_array_size(paths) == MAX_SKIPPED_PATHS)
        return;
    if (!paths)
        parse_set_report(upload, "skipped_paths", paths = json_array());
    g_autofree char *text = g_utf8_make_valid(path, (gssize)strnlen(path, UPLOAD_MAX_NAME));
    json_array_append_new(paths, json_string(text));
}

bool parse_checkpoint(parse_context *upload, const char *pos, problem *error)
{
    region_release_pages(&upload->content.memory, pos);
    return work_check_active(upload->work, error);
}

bool parse_check_size(parse_context *upload, size_t rows, size_t cols, rgraph_dtype dtype)
{
    const upload_limits *limits = upload->limits;
    size_t max_rows = MIN(limits->rows, RGRAPH_MAX_ROWS);
    if (rows > max_rows)
        return problem_set(
            upload->error, PROBLEM_TOO_LARGE,
            "The data has more rows than the limit of %zu. Send fewer, or raise max_rows.",
            max_rows);
    if (cols > limits->cols)
        return problem_set(
            upload->error, PROBLEM_TOO_LARGE,
            "The data has more columns than the limit of %zu. Send fewer, or raise max_columns.",
            limits->cols);
    uint64_t bytes = 0;
    if (ckd_mul(&bytes, rows, cols) || ckd_mul(&bytes, bytes, rgraph_dtype_size(dtype)) ||
        bytes > limits->matrix_bytes)
        return problem_set(upload->error, PROBLEM_TOO_LARGE,
                           "As %s, the values take more than the limit of %" G_GUINT64_FORMAT
                           " bytes. Send npy in a narrower type, or raise memory_bytes.",
                           rgraph_dtype_name(dtype), limits->matrix_bytes);
    return true;
}
