/* Parses a body into a table: decodes gzip and multipart, detects the format, runs its reader, then
 * applies the format-independent rules. */
#include "analysis/read/registry.h"
#include "formats/transport/mime.h"
#include "images/embedding.h"
#include "images/issues.h"
#include "table/builder/builder.h"
#include "table/builder/missing.h"
#include "table/splits.h"

#include <stdckdint.h>
#include <string.h>

static bool unwrap_body(parse_context *upload, const upload_body *source)
{
    if (!body_open(&upload->content, source, upload->limits->bytes, upload->error))
        return false;
    bool is_form = mime_has_value(source->content_type, "multipart/form-data");
    if (is_form && !multipart_open(upload, source->content_type))
        return false;

    /* A .gz file without Content-Encoding. Raw values can start with any bytes. */
    bool is_gzip =
        upload->options.format != reader_find_by_name("raw") && body_is_gzip(&upload->content);
    if (is_gzip && !body_gunzip(&upload->content, upload->error))
        return false;
    return sniff_format(upload, is_form ? nullptr : source->content_type);
}

static bool run_reader(parse_context *upload)
{
    upload_options *options = &upload->options;
    if (options->sheet && options->format != reader_find_by_name("xlsx"))
        return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                           "sheet must be omitted: only xlsx has sheets, and the format is %s.",
                           options->format->name);
    json_t *reported_options = json_deep_copy(options->raw_values);
    json_object_del(reported_options, "name");
    json_object_update_new(upload->result->report,
                           json_pack("{s:s?, s:s, s:o, s:i, s:i, s:i}", "name", options->name,
                                     "format", options->format->name, "options", reported_options,
                                     "skipped_lines", 0, "dropped_rows", 0, "filled_values", 0));
    if (upload->reference_table && !options->has_missing)
        options->missing = upload->reference_table->schema.missing;
    return options->format->read(upload);
}

/* A shape that the reader has set takes precedence over the option image_shape. */
static bool apply_image_shape(parse_context *upload)
{
    const size_t *shape = upload->options.image_shape;
    rgraph_table *core = &upload->result->core;
    if (shape[0] == 0 || core->image_shape[0] > 0)
        return true;
    size_t size = 0;
    if (ckd_mul(&size, shape[0], shape[1]) || ckd_mul(&size, size, shape[2]) ||
        size != core->matrix.cols)
        return problem_set(
            upload->error, PROBLEM_BAD_PARAMETER,
            "image_shape %zux%zux%zu does not match rows of %zu value%s. Give HxW, or HxWxC for "
            "colour, and name labels in label_column or ignore_columns.",
            shape[0], shape[1], shape[2], COUNT_AND_PLURAL(core->matrix.cols));
    memcpy(core->image_shape, shape, sizeof core->image_shape);
    return true;
}

/* Checks the column count, and that an array supplies no category or date feature. */
static bool check_new_rows(parse_context *upload)
{
    const table *reference_table = upload->reference_table;
    size_t cols = upload->result->matrix.cols;
    if (cols != reference_table->matrix.cols)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "Expected %zu column%s as in the dataset, got %zu. Send rows with the "
                           "dataset's columns.",
                           COUNT_AND_PLURAL(reference_table->matrix.cols), cols);
    for (size_t i = 0; reference_table->core.columns && !upload->has_cells && i < cols; i++)
        if (table_get_feature(reference_table, i)->type != TYPE_NUMBER &&
            !(reference_table->core.ignored_columns && reference_table->core.ignored_columns[i]))
            return problem_set(upload->error, PROBLEM_BAD_DATA,
                               "The dataset's column %zu is a %s, which an array of numbers cannot "
                               "represent. Send the new rows as CSV or JSON.",
                               table_get_feature_number(reference_table, i),
                               column_type_to_string(table_get_feature(reference_table, i)->type));
    return true;
}

/* New rows share the reference table's schema. */
static bool finish_table(parse_context *upload)
{
    table *result = upload->result;
    const table *reference_table = upload->reference_table;
    if (reference_table && !check_new_rows(upload))
        return false;
    if (reference_table) {
        result->schema = reference_table->schema;
        result->features = reference_table->features;
        result->core.columns = reference_table->core.columns;
        result->core.keeps_gaps = reference_table->core.keeps_gaps;
    }
    result->schema.missing = upload->options.missing;
    return reference_table ||
           (table_finish(result, upload->error) &&
            (!upload->options.split_column || table_read_split_column(result, upload->error)));
}

static bool apply_missing_policy(parse_context *upload)
{
    size_t rows = upload->result->matrix.rows, usable_rows = 0;
    if (!missing_apply_policy(upload, &usable_rows))
        return false;
    if (upload->reference_table || usable_rows >= RGRAPH_MIN_ROWS)
        return true;
    if (usable_rows < rows && upload->options.missing == MISSING_DROP)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "missing=drop leaves %zu of %zu rows, and a dataset needs at least %d. "
                           "Use missing=keep, or leave sparse columns out with ignore_columns.",
                           usable_rows, rows, RGRAPH_MIN_ROWS);
    return problem_set(
        upload->error, PROBLEM_BAD_DATA,
        "The data has %zu row%s%s, and a dataset needs at least %d rows. %s",
        COUNT_AND_PLURAL(usable_rows), usable_rows < rows ? " with values" : "", RGRAPH_MIN_ROWS,
        rows == 1 ? "Give each row a line or a list of its own." : "Send one row for each item.");
}

/* The first sheet of a workbook is often a cover page. */
static void append_sheet_advice(const parse_context *upload)
{
    const char *sheet = json_string_value(json_object_get(upload->report, "sheet"));
    problem cause = *upload->error;
    if (sheet && cause.kind == PROBLEM_BAD_DATA)
        problem_set(upload->error, cause.kind,
                    "%s That is in \"%.60s\": use sheet=NAME to read another one.", cause.detail,
                    sheet);
}

table *upload_read_rows(const upload_body *source, const upload_options *options,
                        const upload_limits *limits, const table *reference_table, problem *error)
{
    static const parse_sink sink = {builder_read_rows, builder_read_array, builder_set_texts,
                                    builder_is_ignored};
    g_autoptr(table) result = table_new();
    parse_context upload = {.options = upload_options_copy(options),
                            .limits = limits,
                            .work = source->work,
                            .report = result->report,
                            .reference = reference_table ? &reference_table->core : nullptr,
                            .reference_decimal_mark =
                                reference_table ? reference_table->schema.decimal : 0,
                            .sink = &sink,
                            .reference_table = reference_table,
                            .result = result,
                            .error = error};
    bool ok = unwrap_body(&upload, source) && run_reader(&upload) && apply_image_shape(&upload) &&
              finish_table(&upload) && apply_missing_policy(&upload) && images_inspect(&upload) &&
              work_check_active(upload.work, error);
    if (!ok)
        append_sheet_advice(&upload);
    body_close(&upload.content);
    upload_options_clear(&upload.options);
    return ok ? g_steal_pointer(&result) : nullptr;
}

table *upload_embed_rows(const upload_body *source, const upload_options *options,
                         const upload_limits *limits, const table *reference_table,
                         const network *loaded, table *pixels, problem *error)
{
    if (!embedding_check_network(reference_table, loaded, error))
        return nullptr;
    table schema = table_get_image_schema(reference_table);
    g_autoptr(table) images = upload_read_rows(source, options, limits, &schema, error);
    if (!images)
        return nullptr;
    memcpy(images->core.image_shape, schema.core.image_shape, sizeof schema.core.image_shape);
    if (pixels) {
        table_adopt_region(images, &images->memory);
        *pixels = *images;
    }
    return table_embed(images, loaded, source->work, error) ? g_steal_pointer(&images) : nullptr;
}

table *upload_read(const upload_body *source, const upload_options *options,
                   const upload_limits *limits, problem *error)
{
    return upload_read_rows(source, options, limits, nullptr, error);
}
