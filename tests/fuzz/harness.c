#include "harness.h"

#include "analysis/cell_errors.h"
#include "analysis/read/read.h"
#include "analysis/write/notation.h"
#include "analysis/write/scores.h"
#include "analysis/write/text.h"
#include "base/budget.h"
#include "table/describe.h"
#include "table/saved.h"

#include <math.h>
#include <rgraph/source.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int LABELLED_ROWS = 4;

/* Low, so that short inputs reach them. */
static const upload_limits limits = {.bytes = 20000, .rows = 200, .cols = 40, .matrix_bytes = 8000};

static upload_body spool_body(const uint8_t *data, size_t size, const char *content_type)
{
    int fd = memfd_create("body", 0);
    ssize_t written = write(fd, data, size);
    g_assert(written == (ssize_t)size);
    return (upload_body){fd, content_type, nullptr, g_get_tmp_dir(), nullptr};
}

/* Invalid input must give a 4xx status, with a detail of more than 20 bytes of valid UTF-8. */
static void check_client_error(const problem *error)
{
    g_assert(error->kind != PROBLEM_NONE && problem_get_http_status(error->kind) / 100 == 4);
    g_assert(g_utf8_validate(error->detail, -1, nullptr) && strlen(error->detail) > 20);
}

static size_t read_options(const uint8_t *data, size_t size, upload_options *options)
{
    const uint8_t *end = memchr(data, '\n', size);
    g_autofree char *line = g_strndup((const char *)data, end ? end - data : 0);
    g_auto(GStrv) pairs = g_strsplit(line, "&", 8);
    for (char **pair = pairs; *pair; pair++) {
        char *value = strchr(*pair, '=');
        if (value)
            *value++ = '\0';
        problem error = {};
        if (!upload_options_set(options, *pair, value, &error)) {
            check_client_error(&error);
            upload_options_clear(options);
        }
    }
    return end ? end + 1 - data : 0;
}

static void check_values(const table *parsed)
{
    const rgraph_matrix *matrix = &parsed->matrix;
    g_assert(matrix->rows > 0 && matrix->rows <= limits.rows && matrix->cols > 0);
    g_assert((uintptr_t)matrix->values % rgraph_dtype_size(matrix->dtype) == 0);
    g_autofree double *values = g_new(double, matrix->cols);
    bool allows_missing =
        parsed->schema.missing == MISSING_KEEP || parsed->schema.missing == MISSING_DROP;
    for (size_t row = 0; row < matrix->rows; row++) {
        rgraph_matrix_row(matrix, row, values);
        for (size_t j = 0; j < matrix->cols; j++) {
            const char *invalid_text = table_get_invalid_text(parsed, row, j);
            g_assert(allows_missing || isfinite(values[j]));
            g_assert(!invalid_text || g_utf8_validate(invalid_text, -1, nullptr));
            if (table_get_feature(parsed, j)->type == TYPE_CATEGORY && !isnan(values[j]))
                g_assert(!table_get_level(parsed, j, values[j]) != !invalid_text);
        }
    }
}

void fuzz_check_description(const table *data)
{
    g_autoptr(GString) text = g_string_new("{\"rows\":0");
    for (size_t cursor = 0; table_append_columns(data, &cursor, text);)
        continue;
    json_auto_t *lists = json_loads(g_string_append_c(text, '}')->str, 0, nullptr);
    json_auto_t *summary = table_build_summary(data);
    const json_t *names = json_object_get(lists, "columns");
    g_assert(summary && (json_is_null(names) || json_array_size(names) == data->matrix.cols));
}

/* Any ids and cells must serialize to valid JSON, with the ids unchanged. */
static void check_rows(const table *parsed)
{
    size_t rows = MIN(parsed->matrix.rows, 3);
    const double zeros[3] = {};
    scored_rows source = {.data = parsed, .score = zeros, .walk_mass = zeros};
    static char text[1 << 20];
    json_auto_t *reply = nullptr;
    for (int format = SCORES_CSV; format >= SCORES_JSON; format--) {
        stream *writer =
            scores_create_stream(&source, &(row_page){.count = rows},
                                 (scores_layout){.format = format, .with_values = true});
        size_t size = stream_read(writer, text, sizeof text);
        stream_free(writer);
        reply = format == SCORES_JSON ? json_loadb(text, size, JSON_DECODE_INT_AS_REAL, nullptr)
                                      : nullptr;
    }
    for (size_t row = 0; row < rows; row++) {
        char buffer[ROW_ID_BUFFER_SIZE];
        const json_t *entry = json_array_get(json_object_get(reply, "rows"), row);
        g_assert_cmpstr(json_string_value(json_object_get(entry, "id")), ==,
                        get_row_id(parsed->ids, row, buffer));
    }
}

bool fuzz_append(void *array, const void *bytes, size_t size)
{
    return g_byte_array_append(array, bytes, size) != nullptr;
}

void fuzz_check_source(const rgraph_table *data)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    for (size_t j = 0; j < data->source_column_count; j++)
        for (size_t row = 0; row < data->matrix.rows; row++)
            g_assert(g_utf8_validate(rgraph_source_get_text(data, j, row, buffer), -1, nullptr));
}

/* table_load() must accept every table that a reader produces. */
static void check_saved(const table *dataset)
{
    g_autoptr(GByteArray) saved = g_byte_array_new();
    g_assert_true(table_save(dataset, TABLE_WHOLE, fuzz_append, saved));
    g_autoptr(table) loaded = table_load(saved->data, saved->len, &(problem){});
    g_assert(loaded);
    fuzz_check_description(loaded);
}

/* No cell that a spreadsheet finds in `field` may start a formula. It may start a signed number,
 * but then names no function. */
static void check_escaped(const char *field)
{
    for (const char *cell = field; *cell; cell += *cell != '\0') {
        cell += strspn(cell, " \"");
        size_t size = strcspn(cell, ";\t\r\n");
        g_assert(*cell != '=' && *cell != '@');
        for (size_t i = 1; (*cell == '+' || *cell == '-') && i < size; i++)
            g_assert(!strchr("=|!", cell[i]) && !(cell[i] == '(' && g_ascii_isalpha(cell[i - 1])));
        cell += size;
    }
}

/* Escapes every cell, and writes the first rows' numbers in the notation of the last row. */
static void check_corrections(const table *parsed)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    g_autoptr(GString) out = g_string_new(nullptr);
    size_t rows = parsed->matrix.rows;
    for (size_t j = 0; j < parsed->core.source_column_count; j++) {
        for (size_t row = 0; row < rows; row++) {
            csv_style.append_cell(g_string_truncate(out, 0),
                                  rgraph_source_get_text(&parsed->core, j, row, buffer));
            check_escaped(out->str);
        }
        for (size_t row = 0; row < MIN(rows, 2) && is_numeric_feature(parsed, j); row++) {
            double value = get_feature_value(parsed, row, parsed->core.source_columns[j].feature);
            if (!isfinite(value))
                continue;
            notation_append_value(parsed, rows - 1, j, value, g_string_truncate(out, 0));
            g_assert(out->len > 0 && g_utf8_validate(out->str, -1, nullptr));
        }
    }
}

static void check_result(const table *parsed, const problem *error)
{
    if (!parsed) {
        check_client_error(error);
        return;
    }
    check_values(parsed);
    check_rows(parsed);
    fuzz_check_source(&parsed->core);
    check_corrections(parsed);
}

table *fuzz_create_sample_table(void)
{
    static const char text[] = "key,b,a,kind,day,label\n"
                               "p,1,$2,open,13/01/2024,x\n"
                               "q,,$3,open,14/01/2024,y\n"
                               "r,2,two,shut,15/01/2024,\n"
                               "s,5,$4,shut,16/01/2024,x\n";
    upload_body body = spool_body((const uint8_t *)text, strlen(text), nullptr);
    upload_options options = {.label_column = "label", .missing = MISSING_MEAN};
    table *sample = upload_read(&body, &options, &limits, &(problem){});
    close(body.fd);
    return sample;
}

/* The body is also read as new rows: for its own dataset, or else for the sample. */
void fuzz_upload(const uint8_t *data, size_t size, const char *content_type)
{
    upload_options options = {};
    size_t options_size = read_options(data, size, &options);
    upload_body body = spool_body(data + options_size, size - options_size, content_type);
    problem error = {};
    table *dataset = upload_read(&body, &options, &limits, &error);
    check_result(dataset, &error);
    if (dataset)
        check_saved(dataset);
    else
        dataset = fuzz_create_sample_table();

    error = (problem){};
    table *rows = upload_read_rows(&body, &options, &limits, dataset, &error);
    check_result(rows, &error);
    g_assert(!rows || rows->matrix.cols == dataset->matrix.cols);

    table_free(rows);
    table_free(dataset);
    g_assert(budget_get_used_bytes() == 0);
    upload_options_clear(&options);
    close(body.fd);
}

void fuzz_labels(const uint8_t *data, size_t size)
{
    upload_body body = spool_body(data, size, nullptr);
    problem error = {};
    g_autofree bool *labels = upload_read_labels(&body, &limits, LABELLED_ROWS, &error);
    if (!labels)
        check_client_error(&error);
    close(body.fd);
}
