#include "cli/commands.h"

#include "analysis/new_rows.h"
#include "analysis/summary.h"
#include "analysis/write/cell_errors.h"
#include "analysis/write/corrected.h"
#include "base/budget.h"
#include "cli/engine.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/terminal.h"

#include <math.h>
#include <unistd.h>

constexpr size_t TABLE_ROWS = 20;
constexpr size_t CLEAN_TABLE_ROWS = 5; /* listed if there is nothing to fix */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rgraph_result, rgraph_result_free)

typedef struct command_context {
    command_line *line;
    const option_set *options;
    const char *output_path;
    bool is_table;
    bool has_default_rows; /* the table lists the rows to fix */
    engine engine;
    upload_body input;
    upload_limits limits;
    problem *error;
} command_context;

/* Options ------------------------------------------------------------------------------------- */

static bool check_binary_output(const command_context *self)
{
    return !output_is_standard(self->output_path) || !isatty(STDOUT_FILENO) ||
           problem_set(
               self->error, PROBLEM_BAD_PARAMETER,
               "The output is binary, so it is not written to a terminal. Use --output FILE.");
}

/* Checks the file of `option`, if there is one, which will be written in `format`. */
static bool check_output(const command_context *self, const char *option, const char *format)
{
    static const char *const output_options[] = {"output", "corrected", "cells"};
    const char *path = option_get_text(self->options, option);
    const char *input_paths[] = {self->line->input_path, self->line->model_path,
                                 option_get_text(self->options, "embedding_model")};
    for (size_t i = 0; !output_is_standard(path) && i < G_N_ELEMENTS(input_paths); i++)
        if (input_reads_file(input_paths[i], path))
            return problem_set(self->error, PROBLEM_BAD_PARAMETER,
                               "Cannot write \"%.300s\": It is an input of this command.", path);
    for (const char *const *other = output_options; !g_str_equal(*other, option); other++)
        if (output_is_same_path(path, option_get_text(self->options, *other)))
            return problem_set(self->error, PROBLEM_BAD_PARAMETER,
                               "--%s and --%s both name \"%.300s\".", *other, option, path);
    return output_check_path(path, format, self->error);
}

/* Returns the format that the extension of `path` names, or `fallback`. */
static const char *infer_format(const char *path, const char *fallback)
{
    const char *dot = path ? strrchr(path, '.') : nullptr;
    for (const char *const *name = scores_format_names; dot && *name; name++)
        if (g_ascii_strcasecmp(dot + 1, *name) == 0)
            return *name;
    return fallback;
}

/* Replaces the option format by one that the API's parsers accept. */
static bool read_format(command_context *self)
{
    const char *format = option_get_text(self->options, "format");
    format = format ? format : infer_format(self->output_path, "table");
    self->is_table = g_str_equal(format, "table");
    if (!self->is_table && !g_strv_contains(scores_format_names, format))
        return problem_set(self->error, PROBLEM_BAD_PARAMETER,
                           "format must be table, json, csv or npy, not '%.60s'.", format);
    g_hash_table_insert(self->options->values, g_strdup("format"),
                        (char *)(self->is_table ? "json" : format));
    return check_output(self, "output", format) &&
           (!g_str_equal(format, "npy") || check_binary_output(self));
}

/* A table is explained, short and sorted by score. With no option that selects rows, it lists those
 * to fix. */
static bool apply_table_defaults(command_context *self, score_listing *listing)
{
    row_selection *selection = &listing->selection;
    if (!self->is_table)
        return true;
    if (listing->layout.with_values)
        return problem_set(self->error, PROBLEM_BAD_PARAMETER,
                           "--values needs --format json or --format csv.");
    bool has_sort = option_get_text(self->options, "sort"),
         has_limit = option_get_text(self->options, "limit");
    self->has_default_rows = !has_sort && !has_limit && !row_filter_is_set(&selection->filter);
    selection->filter.has_any_issue |= self->has_default_rows;
    selection->order = has_sort ? selection->order : ORDER_SCORE;
    selection->limit = has_limit ? selection->limit : TABLE_ROWS;
    listing->layout.explained = true;
    return true;
}

/* Input and output ---------------------------------------------------------------------------- */

static bool start_reading(command_context *self)
{
    command_line *line = self->line;
    g_autofree char *name = input_get_name(line->input_path);
    if ((!line->upload.name && !upload_options_set(&line->upload, "name", name, self->error)) ||
        !engine_start(&self->engine, self->options, self->error))
        return false;
    self->limits = (upload_limits){INT64_MAX, RGRAPH_MAX_ROWS, INT32_MAX, budget_get_limit()};
    self->input = (upload_body){.fd = input_open(line->input_path, self->error),
                                .scratch_dir = g_get_tmp_dir(),
                                .work = &self->engine.work};
    return self->input.fd >= 0;
}

/* Prints the "message" of each object in the list `key` of `document`. */
static void print_messages(const json_t *document, const char *key, bool is_warning)
{
    const json_t *list = json_object_get(document, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(list, i), "message"));
        g_autofree char *translated = is_warning ? command_line_translate(text) : g_strdup(text);
        terminal_print_message(is_warning ? "warning" : "failed", translated);
    }
}

static void warn_of_other_sheets(const command_context *self, const json_t *data_report)
{
    const char *sheet = json_string_value(json_object_get(data_report, "sheet"));
    if (!sheet || self->line->upload.sheet)
        return;
    g_autofree char *message = g_strdup_printf(
        "The workbook has several sheets, and only \"%s\" was read. Select another with --sheet.",
        sheet);
    terminal_print_message("warning", message);
}

/* `summary` precedes a table, and is otherwise unused. */
static bool write_listing(const command_context *self, const score_listing *listing,
                          report *summary)
{
    if (!self->is_table)
        return output_write_stream(self->output_path, listing_create_stream(listing), self->error);
    report_add_rows(summary, listing);
    return output_write_bytes(self->output_path, summary->text->str, summary->text->len,
                              self->error);
}

/* Sets `*data`, which the caller frees even on failure. */
static rgraph_result *read_and_detect(command_context *self, table **data)
{
    command_line *line = self->line;
    if (!start_reading(self) ||
        !(*data = upload_read(&self->input, &line->upload, &self->limits, self->error)))
        return nullptr;
    return engine_detect(&self->engine, *data, line->params, self->error);
}

/* detect -------------------------------------------------------------------------------------- */

static bool is_json_path(const char *path)
{
    return g_str_equal(infer_format(path, ""), "json");
}

static bool write_cell_files(const command_context *self, const scored_rows *rows,
                             double min_probability)
{
    const char *path = option_get_text(self->options, "corrected");
    stream *corrected =
        path ? corrected_create_stream(rows, min_probability, self->error) : nullptr;
    if (path && !(corrected && output_write_stream(path, corrected, self->error)))
        return false;
    if (!(path = option_get_text(self->options, "cells")))
        return true;
    [[gnu::cleanup(page_clear)]] row_page page = {};
    cell_selection selection = {.min_probability = min_probability, .limit = SIZE_MAX};
    const text_style *style = is_json_path(path) ? &json_style : &csv_style;
    return page_select_cells(&page, rows, &selection, self->error) &&
           output_write_stream(path, cell_errors_create_stream(rows, &page, style), self->error);
}

static bool select_rows(command_context *self, score_listing *listing, const rgraph_result *result)
{
    progress_set_step("Explaining", nullptr);
    if (!listing_select(listing, result, nullptr, &self->engine.work, self->error))
        return false;
    if (!self->has_default_rows || listing->page.total > 0)
        return true;
    listing_clear(listing);
    listing->selection = (row_selection){.order = ORDER_SCORE, .limit = CLEAN_TABLE_ROWS};
    return listing_select(listing, result, nullptr, &self->engine.work, self->error);
}

static bool run_detect(command_context *self)
{
    const option_set *options = self->options;
    const char *corrected_path = option_get_text(options, "corrected"),
               *cells_path = option_get_text(options, "cells");
    g_auto(score_listing) listing = {};
    double min_probability;
    if (!read_format(self) || !listing_read_options(&listing, options, SCORES_JSON) ||
        !apply_table_defaults(self, &listing) ||
        !selection_read_min_probability(options, &min_probability) ||
        !check_output(self, "corrected", "csv") ||
        !check_output(self, "cells", is_json_path(cells_path) ? "json" : "csv"))
        return false;

    g_autoptr(table) data = nullptr;
    g_autoptr(rgraph_result) result = read_and_detect(self, &data);
    if (!result)
        return false;
    listing.rows = scored_rows_from_result(data, result);
    if (!select_rows(self, &listing, result))
        return false;
    json_auto_t *summary = job_build_summary(data, result);
    json_integer_set(json_object_get(summary, "outliers"),
                     (json_int_t)rgraph_count_above(result, listing.rows.threshold));

    progress_stop();
    warn_of_other_sheets(self, data->report);
    print_messages(summary, "warnings", true);
    g_auto(report) text = report_create(self->output_path);
    report_add_detection(&text, data, summary);
    if (corrected_path)
        report_add_corrections(&text, corrected_path,
                               corrected_count_replacements(&listing.rows, min_probability));
    bool is_output_taken = output_is_standard(self->output_path) &&
                           (!g_strcmp0(corrected_path, "-") || !g_strcmp0(cells_path, "-"));
    return write_cell_files(self, &listing.rows, min_probability) &&
           (is_output_taken || write_listing(self, &listing, &text));
}

/* fit and score ------------------------------------------------------------------------------- */

static bool run_fit(command_context *self)
{
    double rate = NAN;
    if (!read_false_alarm_rate(self->options, &rate) || !check_output(self, "output", "rgraph") ||
        !check_binary_output(self))
        return false;
    g_autoptr(table) data = nullptr;
    g_autoptr(rgraph_result) result = read_and_detect(self, &data);
    const work_context *work = &self->engine.work;
    g_auto(region) file = {};
    progress_set_step("Fitting", nullptr);
    if (!result ||
        !model_file_create(data, result, nullptr, nullptr, rate, work, &file, self->error))
        return false;
    json_auto_t *summary = job_build_summary(data, result);
    json_auto_t *data_report = json_incref(data->report);
    g_clear_pointer(&result, rgraph_result_free);
    g_clear_pointer(&data, table_free);
    g_autoptr(loaded_model) loaded = model_file_load(region_steal(&file), work, self->error);
    if (!loaded)
        return false;
    json_auto_t *description = loaded_model_describe(loaded);

    progress_stop();
    warn_of_other_sheets(self, data_report);
    print_messages(summary, "warnings", true);
    print_messages(description, "warnings", true);
    g_auto(report) text = report_create(nullptr);
    report_add_model(&text, self->output_path, description);
    return output_write_bytes(self->output_path, loaded->file.bytes, loaded->file.size,
                              self->error) &&
           (output_is_standard(self->output_path) ||
            output_write_bytes(nullptr, text.text->str, text.text->len, self->error));
}

static loaded_model *load_model(command_context *self)
{
    const char *path = self->line->model_path;
    g_auto(region) file = {};
    int fd = input_open(path, self->error);
    if (fd < 0)
        return nullptr;
    bool is_read = region_load(&file, fd, self->error) && region_charge_budget(&file, self->error);
    close(fd);
    loaded_model *loaded =
        is_read ? model_file_load(region_steal(&file), &self->engine.work, self->error) : nullptr;
    if (!loaded && self->error->kind == PROBLEM_BAD_DATA)
        problem_set(self->error, PROBLEM_BAD_DATA, "Cannot load the model \"%.200s\". %s", path,
                    self->error->detail);
    return loaded;
}

static bool parse_new_rows(command_context *self, const loaded_model *loaded, new_rows *batch)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    g_autoptr(network) embedder = nullptr;
    return (!table_is_embedded(&loaded->reference) ||
            (embedder = engine_load_network(&self->engine, &reserved_bytes, self->error))) &&
           new_rows_parse(batch, &loaded->reference, loaded->model, embedder, &self->input,
                          &self->line->upload, &self->limits, self->error);
}

static bool run_score(command_context *self, bool *has_passed)
{
    g_autoptr(loaded_model) loaded = nullptr;
    g_auto(new_rows) batch = {};
    if (!read_format(self) || !new_rows_read_options(&batch, self->options, SCORES_JSON) ||
        !apply_table_defaults(self, &batch.listing) || !start_reading(self) ||
        !(loaded = load_model(self)) || !parse_new_rows(self, loaded, &batch))
        return false;

    progress_set_step("Scoring", nullptr);
    batch_report checked;
    json_auto_t *members = json_object();
    if (!new_rows_score(&batch, nullptr, &self->engine.work, self->error) ||
        !new_rows_check_batch(&batch, loaded, &checked, members, self->error) ||
        !new_rows_select(&batch, members, self->error))
        return false;
    *has_passed = checked.has_passed;

    progress_stop();
    warn_of_other_sheets(self, batch.parsed->report);
    print_messages(members, "warnings", true);
    if (!self->is_table || !output_is_standard(self->output_path))
        print_messages(json_object_get(members, "batch"), "failures", false);
    g_auto(report) text = report_create(self->output_path);
    report_add_batch(&text, batch.parsed, json_object_get(members, "batch"));
    return write_listing(self, &batch.listing, &text);
}

bool command_run(command_line *line, bool *has_passed, problem *error)
{
    command_context self = {.line = line,
                            .options = &line->options,
                            .output_path = option_get_text(&line->options, "output"),
                            .input.fd = -1,
                            .error = error};
    bool has_succeeded = line->command == COMMAND_DETECT ? run_detect(&self)
                         : line->command == COMMAND_FIT  ? run_fit(&self)
                                                         : run_score(&self, has_passed);
    engine_stop(&self.engine);
    if (self.input.fd >= 0)
        close(self.input.fd);
    return has_succeeded;
}
