#include "analysis/model_file.h"

#include "analysis/messages.h"
#include "base/budget.h"
#include "base/json.h"
#include "common/sections.h"
#include "table/describe.h"
#include "table/saved.h"

constexpr int MAX_METADATA_BYTES = 65536;
constexpr int MAX_LISTED_COLUMNS = 100;

static const rg_file_type notes_type = {"rgraph model notes", 1};

/* Rates --------------------------------------------------------------------------------------- */

static double get_min_p_value(const rgraph_model *model)
{
    return 1 / (rgraph_model_calibration_rows(model) + 1.0);
}

json_t *model_build_rate_warnings(const rgraph_model *model, double false_alarm_rate)
{
    if (!(false_alarm_rate < get_min_p_value(model)))
        return nullptr;
    return json_pack(
        "[o]",
        warning_create("rate_too_low",
                       "No row can be flagged, since the minimum p-value that this reference can "
                       "give is 1/%zu. Raise false_alarm_rate, or use a larger reference.",
                       rgraph_model_calibration_rows(model) + 1));
}

/* Writing ------------------------------------------------------------------------------------- */

typedef struct file_writer {
    region *memory;
    size_t size;
    problem *error;
} file_writer;

static bool append_bytes(void *context, const void *bytes, size_t size)
{
    file_writer *writer = context;
    return region_append(writer->memory, &writer->size, bytes, size, writer->error);
}

static bool report_no_memory(problem *error)
{
    return problem_set(error, PROBLEM_NO_MEMORY,
                       "Cannot allocate memory for this model. Try again.");
}

/* RGRAPH_CANCELED means that append_bytes() failed, and has already set writer->error. */
static bool finish_writing(file_writer *writer, rgraph_status status)
{
    if (status == RGRAPH_OK)
        return region_resize(writer->memory, writer->size, writer->error);
    return status != RGRAPH_CANCELED && report_no_memory(writer->error);
}

static bool create_profile(const rgraph_model *model, const rgraph_table *reference,
                           rgraph_profile **profile, problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    return budget_reserve(&reserved_bytes, rgraph_profile_memory_need(reference), error) &&
           (!rgraph_profile_create_with_result(reference, rgraph_model_result(model), profile) ||
            report_no_memory(error));
}

/* Only the profile of a file's columns is saved: that of a matrix follows from the model's rows. */
static bool write_profile(const rgraph_model *model, const table *data, region *file,
                          problem *error)
{
    rgraph_table reference = data->core;
    reference.ignored_columns = rgraph_model_table(model)->ignored_columns;
    reference.left_out_rows = rgraph_model_table(model)->left_out_rows;
    if (reference.source_column_count == 0)
        return true;
    file_writer writer = {file, 0, error};
    rgraph_profile *profile = nullptr;
    bool is_written = create_profile(model, &reference, &profile, error) &&
                      finish_writing(&writer, rgraph_profile_save(profile, append_bytes, &writer));
    rgraph_profile_free(profile);
    return is_written;
}

static bool write_notes(const rgraph_model *model, const table *data, double rate, region *notes,
                        problem *error)
{
    json_auto_t *metadata = json_pack("{s:f, s:O?}", "false_alarm_rate", rate, "dataset_name",
                                      json_object_get(data->report, "name"));
    g_autofree char *text = json_dumps(metadata, JSON_COMPACT);
    g_auto(region) schema = {};
    g_auto(region) profile = {};
    file_writer schema_writer = {&schema, 0, error}, notes_writer = {notes, 0, error};
    if (!table_save(data, TABLE_SCHEMA, append_bytes, &schema_writer) ||
        !write_profile(model, data, &profile, error))
        return false;
    rg_section sections[] = {{"about", text, strlen(text)},
                             {"schema", schema.bytes, schema_writer.size},
                             {"profile", profile.bytes, profile.size}};
    return finish_writing(&notes_writer,
                          rg_sections_write(notes_type, sections, G_N_ELEMENTS(sections),
                                            append_bytes, &notes_writer));
}

/* A small reference could never flag a row at MODEL_DEFAULT_RATE, so it uses its minimum
 * p-value. */
static double get_default_rate(const rgraph_model *model)
{
    return fmax(MODEL_DEFAULT_RATE, fmin(get_min_p_value(model), 0.5));
}

static bool write_model(const rgraph_model *model, const void *notes, size_t size, region *file,
                        problem *error)
{
    file_writer writer = {file, 0, error};
    return finish_writing(&writer, rgraph_model_save(model, notes, size, append_bytes, &writer));
}

bool model_file_create(const table *data, const rgraph_result *result,
                       const rgraph_reviews *reviews, const char *job, double false_alarm_rate,
                       const work_context *work, region *file, problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    model_source source = {
        .table = &data->core, .result = result, .holds_out = true, .reviews = reviews, .job = job};
    rgraph_model *model = nullptr;
    rgraph_status status = model_build(&source, work, &model, error);
    if (status == RGRAPH_OUT_OF_MEMORY)
        return report_no_memory(error);
    if (status == RGRAPH_TOO_FEW_ROWS)
        return problem_set(
            error, PROBLEM_CONFLICT,
            "Cannot fit the model: fewer than %d rows remain without the confirmed outliers.",
            RGRAPH_MIN_ROWS);
    if (status)
        return status != RGRAPH_CANCELED &&
               problem_set(error, PROBLEM_INTERNAL, "Cannot fit the model: %s.",
                           rgraph_status_message(status));
    g_auto(region) notes = {};
    double rate = isnan(false_alarm_rate) ? get_default_rate(model) : false_alarm_rate;
    bool is_written = budget_reserve(&reserved_bytes,
                                     rgraph_model_memory_need(rgraph_model_result(model)), error) &&
                      write_notes(model, data, rate, &notes, error) &&
                      write_model(model, notes.bytes, notes.size, file, error);
    rgraph_model_free(model);
    return is_written;
}

/* Loading ------------------------------------------------------------------------------------- */

static bool check_load_status(rgraph_status status, problem *error)
{
    if (status == RGRAPH_OK || status == RGRAPH_CANCELED) /* which has set `error` */
        return status == RGRAPH_OK;
    if (status == RGRAPH_OUT_OF_MEMORY)
        return report_no_memory(error);
    if (status == RGRAPH_NEWER_FORMAT)
        return problem_set(error, PROBLEM_BAD_DATA,
                           "This model file was written by a later release. Upgrade the service.");
    return problem_set(error, PROBLEM_BAD_DATA,
                       "The input is not a model file, or it is truncated or damaged. Export it "
                       "again.");
}

static bool read_notes(loaded_model *loaded, const void *bytes, size_t size, problem *error)
{
    rg_sections notes;
    if (!check_load_status(rg_sections_open(notes_type, bytes, size, &notes), error))
        return false;
    rg_section metadata = rg_sections_find(&notes, "about"),
               schema = rg_sections_find(&notes, "schema");
    if (metadata.size > MAX_METADATA_BYTES || !metadata.bytes || !schema.bytes)
        return check_load_status(RGRAPH_BAD_BYTES, error);
    loaded->metadata = json_loadb(metadata.bytes, metadata.size, 0, nullptr);
    loaded->false_alarm_rate =
        json_number_value(json_object_get(loaded->metadata, "false_alarm_rate"));
    if (!model_rate_is_valid(loaded->false_alarm_rate))
        return check_load_status(RGRAPH_BAD_BYTES, error);
    loaded->schema = table_load(schema.bytes, schema.size, error);
    rg_section profile = rg_sections_find(&notes, "profile");
    return loaded->schema &&
           (profile.size == 0 ||
            check_load_status(rgraph_profile_load(profile.bytes, profile.size,
                                                  loaded->schema->matrix.cols,
                                                  loaded->schema->schema.count, &loaded->profile),
                              error));
}

/* A file saved directly with the library has no notes. Only a plain matrix can do without them. */
static bool set_default_notes(loaded_model *loaded, problem *error)
{
    const rgraph_table *rows = rgraph_model_table(loaded->model);
    if (rows->columns)
        return problem_set(error, PROBLEM_BAD_DATA,
                           "This model file has no schema for its columns. Import one "
                           "that the service exported.");
    loaded->false_alarm_rate = get_default_rate(loaded->model);
    loaded->schema = table_new();
    loaded->schema->matrix = rows->matrix;
    loaded->schema->schema.missing = rows->keeps_gaps ? MISSING_KEEP : MISSING_REJECT;
    return table_finish(loaded->schema, error);
}

static rgraph_column get_column(const rgraph_table *rows, size_t index)
{
    return rows->columns ? rows->columns[index] : (rgraph_column){};
}

static bool have_same_columns(const rgraph_table *a, const rgraph_table *b)
{
    bool same = a->matrix.cols == b->matrix.cols;
    for (size_t i = 0; same && i < a->matrix.cols; i++)
        same = get_column(a, i).type == get_column(b, i).type &&
               get_column(a, i).level_count == get_column(b, i).level_count;
    return same;
}

/* Replaces a file of an earlier release with that of its refitted model, and frees the model. */
static bool convert_file(loaded_model *loaded, problem *error)
{
    g_auto(region) file = {};
    size_t size = 0;
    const void *notes = rgraph_model_notes(loaded->model, &size);
    if (!write_model(loaded->model, notes, size, &file, error))
        return false;
    g_clear_pointer(&loaded->model, rgraph_model_free);
    region_clear(&loaded->file);
    loaded->file = region_steal(&file);
    return true;
}

static bool load_model(loaded_model *loaded, const work_context *work, problem *error)
{
    model_source source = {.file = &loaded->file};
    return check_load_status(model_build(&source, work, &loaded->model, error), error) &&
           (!source.was_fitted ||
            (convert_file(loaded, error) &&
             check_load_status(model_build(&source, work, &loaded->model, error), error)));
}

static bool parse_model_file(loaded_model *loaded, const work_context *work, problem *error)
{
    if (!load_model(loaded, work, error))
        return false;
    size_t size = 0;
    const void *notes = rgraph_model_notes(loaded->model, &size);
    if (!(size ? read_notes(loaded, notes, size, error) : set_default_notes(loaded, error)))
        return false;
    const rgraph_table *rows = rgraph_model_table(loaded->model);
    if (!have_same_columns(rows, &loaded->schema->core))
        return check_load_status(RGRAPH_BAD_BYTES, error);
    loaded->reference = *loaded->schema;
    loaded->reference.matrix = rows->matrix;
    return loaded->profile || create_profile(loaded->model, rows, &loaded->profile, error);
}

loaded_model *model_file_load(region file, const work_context *work, problem *error)
{
    g_autoptr(loaded_model) loaded = g_new0(loaded_model, 1);
    loaded->file = file;
    return parse_model_file(loaded, work, error) ? g_steal_pointer(&loaded) : nullptr;
}

void loaded_model_free(loaded_model *loaded)
{
    if (!loaded)
        return;
    rgraph_profile_free(loaded->profile);
    rgraph_model_free(loaded->model);
    table_free(loaded->schema);
    json_decref(loaded->metadata);
    region_clear(&loaded->file);
    g_free(loaded);
}

/* Excludes the schema, which reserves its own memory. */
size_t loaded_model_estimate_bytes(const loaded_model *loaded)
{
    return sizeof *loaded + rgraph_model_memory_need(rgraph_model_result(loaded->model)) +
           rgraph_profile_get_size(loaded->profile);
}

/* Describing ---------------------------------------------------------------------------------- */

/* Returns the feature's name, or its number if that name is absent or selects other columns too. */
static json_t *feature_key_to_json(const table *data, size_t feature)
{
    const char *name = table_get_feature_name(data, feature);
    size_t match_count = 0;
    for (size_t j = 0; name && j < text_list_count(data->schema.names); j++)
        match_count += g_str_equal(name, text_list_get(data->schema.names, j));
    return name && match_count <= 1 ? json_string(name)
                                    : json_sprintf("%zu", table_get_feature_number(data, feature));
}

static json_t *ignored_columns_to_json(const loaded_model *loaded)
{
    const table *data = &loaded->reference;
    const bool *ignored = rgraph_model_table(loaded->model)->ignored_columns;
    json_t *names = json_array();
    for (size_t i = 0; ignored && i < data->matrix.cols; i++)
        if (ignored[i] && json_array_size(names) < MAX_LISTED_COLUMNS)
            json_array_append_new(names, feature_key_to_json(data, i));
    return names;
}

/* Rows like the faults are flagged in addition to false_alarm_rate. If the fraction of other
 * outliers far exceeds that rate, the threshold lies among them. */
static json_t *warnings_to_json(const loaded_model *loaded)
{
    const rgraph_result *result = rgraph_model_result(loaded->model);
    json_t *rate_warnings = model_build_rate_warnings(loaded->model, loaded->false_alarm_rate);
    size_t outlier_count = rgraph_model_count_above(loaded->model, result->threshold),
           fault_count = rgraph_model_count_faults(loaded->model),
           row_count = rgraph_model_calibration_rows(loaded->model);
    bool has_many_outliers = result->params.contamination == RGRAPH_CONTAMINATION_AUTO &&
                             outlier_count > 2 * ceil(loaded->false_alarm_rate * row_count);
    if (rate_warnings || !(has_many_outliers || fault_count))
        return rate_warnings;
    size_t count = fault_count + (has_many_outliers ? outlier_count : 0);
    json_t *warning = warning_create(
        "outliers_in_reference", "%zu of the %zu reference rows are %s", count, row_count,
        has_many_outliers
            ? "outliers, so new rows that are just as faulty may not be flagged. Remove or confirm "
              "the flagged rows and publish again, or raise false_alarm_rate."
            : "far from the others, so new rows like them are flagged in addition to the false "
              "alarms. If they are valid, dismiss them and publish again.");
    json_object_set_new(warning, "rows", json_integer((json_int_t)count));
    return json_pack("[o]", warning);
}

json_t *loaded_model_describe(const loaded_model *loaded)
{
    json_auto_t *summary = table_build_summary(&loaded->reference);
    /* clang-format off */
    return json_pack("{s:s?, s:I, s:I, s:O, s:s*, s:o, s:f, s:o, s:f, s:I, s:o*}",
        "dataset_name", json_string_value(json_object_get(loaded->metadata, "dataset_name")),
        "rows", (json_int_t)loaded->reference.matrix.rows,
        "cols", (json_int_t)loaded->reference.matrix.cols,
        "image_shape", json_object_get(summary, "image_shape"),
        "embedding_model", table_is_embedded(&loaded->reference) ? loaded->reference.embedding.network : nullptr,
        "ignore_columns", ignored_columns_to_json(loaded),
        "false_alarm_rate", loaded->false_alarm_rate,
        "threshold", real_to_json(rgraph_model_threshold(loaded->model, loaded->false_alarm_rate)),
        "least_p_value", get_min_p_value(loaded->model),
        "reviewed_rows", (json_int_t)rgraph_model_reviewed_rows(loaded->model),
        "warnings", warnings_to_json(loaded));
    /* clang-format on */
}
