#include "analysis/summary.h"

#include "analysis/messages.h"
#include "analysis/write/fields.h"
#include "analysis/write/reason.h"
#include "base/json.h"
#include "images/photographs.h"
#include "table/describe.h"

constexpr int TOP_ROW_COUNT = 10;

static json_t *count_to_json(size_t count)
{
    return json_integer((json_int_t)count);
}

/* Warnings ------------------------------------------------------------------------------------ */

static json_t *build_dominant_column_warning(const table *data, const rgraph_result *result)
{
    size_t column = (size_t)result->swamping_column;
    const char *name = table_get_feature_name(data, column);
    g_autofree char *subject = name ? g_strdup_printf("Column \"%s\"", name)
                                    : g_strdup_printf("Column %zu (counted from 0)",
                                                      table_get_feature_number(data, column));
    json_t *warning = warning_create(
        rgraph_warning_name(RGRAPH_WARNING_SWAMPING_COLUMN),
        "%s has far larger values than the others, so it dominates the scores. If it is a "
        "measurement, rescale it or use method=auto. If it is a label, an id or a timestamp, leave "
        "it out with ignore_columns.",
        subject);
    json_object_set_new(warning, "column", count_to_json(column));
    return warning;
}

static json_t *build_tie_warning(const rgraph_result *result)
{
    json_t *warning = warning_create(
        rgraph_warning_name(RGRAPH_WARNING_TIED_SCORES),
        "%zu fewer %s flagged than contamination asks for, as the next rows have equal scores. "
        "Raise it to flag all of those.",
        result->tied, result->tied == 1 ? "row is" : "rows are");
    json_object_set_new(warning, "rows", count_to_json(result->tied));
    return warning;
}

static void append_placeholder_warnings(const table *data, const rgraph_result *result,
                                        json_t *warnings)
{
    for (size_t column = 0; column < result->cols; column++) {
        double value = 0;
        size_t row_count = rgraph_find_placeholder(result, column, &value);
        if (!row_count)
            continue;
        g_autoptr(GString) message = g_string_new(nullptr);
        g_string_printf(message, "In %zu rows, ", row_count);
        reason_append_column(data, column, message);
        g_string_append(message, " is ");
        reason_append_value(data, column, value, message);
        g_string_append(message, ", which lies apart from its other values and is treated as "
                                 "missing. Leave those cells empty, or correct them.");
        /* Not warning_create(), which could mistake the unquoted column name for an option. */
        json_array_append_new(warnings,
                              json_pack("{s:s, s:s, s:o, s:o, s:o}", "code",
                                        rgraph_warning_name(RGRAPH_WARNING_PLACEHOLDER_VALUES),
                                        "message", message->str, "column", count_to_json(column),
                                        "value", table_value_to_json(data, column, value), "rows",
                                        count_to_json(row_count)));
    }
}

static json_t *build_skipped_files_warning(const table *data, const json_t *paths)
{
    json_int_t count = json_integer_value(json_object_get(data->report, "skipped_files"));
    return warning_create("files_skipped",
                          "The dataset omits %" JSON_INTEGER_FORMAT
                          " of the files, such as \"%s\". Convert any that should be rows.",
                          count, json_string_value(json_array_get(paths, 0)));
}

static bool is_large_exact_search(const table *data, const rgraph_result *result)
{
    size_t searched_rows =
        result->scored - (result->params.merge_duplicates ? result->duplicates : 0);
    return !result->params.approximate &&
           rgraph_should_approximate(searched_rows,
                                     rgraph_encoded_cols(data->core.columns, result->cols));
}

static json_t *warnings_to_json(const table *data, const rgraph_result *result)
{
    json_t *warnings = json_array();
    for (rgraph_warning warning = 0; warning < RGRAPH_WARNING_COUNT; warning++) {
        if (!(result->warnings >> warning & 1))
            continue;
        if (warning == RGRAPH_WARNING_PLACEHOLDER_VALUES)
            append_placeholder_warnings(data, result, warnings);
        else if (warning == RGRAPH_WARNING_SWAMPING_COLUMN)
            json_array_append_new(warnings, build_dominant_column_warning(data, result));
        else if (warning == RGRAPH_WARNING_TIED_SCORES)
            json_array_append_new(warnings, build_tie_warning(result));
        else
            json_array_append_new(warnings, warning_create(rgraph_warning_name(warning), "%s",
                                                           rgraph_warning_message(warning)));
    }
    if (report_has_photographs(data->report) && !table_is_embedded(data))
        json_array_append_new(
            warnings, warning_create("photographs_as_pixels",
                                     "The images look like photographs, but were compared by their "
                                     "pixels, which show little of what they depict. Use "
                                     "features=embedding, which needs an embedding model."));
    const json_t *skipped_paths = json_object_get(data->report, "skipped_paths");
    if (json_is_string(json_array_get(skipped_paths, 0)))
        json_array_append_new(warnings, build_skipped_files_warning(data, skipped_paths));
    if (is_large_exact_search(data, result))
        json_array_append_new(
            warnings,
            warning_create(
                "large_exact_search",
                "The time of an exact search grows with the square of the rows. At this size, "
                "search=approximate is much faster, and reports how close it is to exact."));
    return warnings;
}

/* Counts -------------------------------------------------------------------------------------- */

static json_t *audit_to_json(const rgraph_audit *audit)
{
    if (!audit->rows)
        return json_null();
    return json_pack("{s:i, s:o, s:o, s:o}", "rows", (int)audit->rows, "optimal_share",
                     real_to_json(audit->optimal_share), "mean_gap", real_to_json(audit->mean_gap),
                     "worst_gap", real_to_json(audit->worst_gap));
}

static json_t *cluster_sizes_to_json(const rgraph_result *result)
{
    size_t sizes[RGRAPH_MAX_CLUSTERS] = {};
    for (size_t row = 0; row < result->rows; row++)
        if (result->cluster[row] != RGRAPH_NONE)
            sizes[result->cluster[row]]++;
    json_t *list = json_array();
    for (uint32_t cluster = 0; cluster < result->clusters; cluster++)
        json_array_append_new(list, count_to_json(sizes[cluster]));
    return list;
}

static json_t *issue_counts_to_json(const table *data)
{
    json_t *counts = json_object();
    for (image_issue issue = 0; issue < ISSUE_COUNT; issue++) {
        size_t count = 0;
        for (size_t row = 0; row < data->matrix.rows; row++)
            count += data->issues[row] >> issue & 1;
        json_object_set_new(counts, image_issue_to_string(issue), count_to_json(count));
    }
    return counts;
}

static json_t *label_review_to_json(text_list classes, const rgraph_label_review *review)
{
    json_t *confusions = json_array();
    for (size_t i = 0; i < review->confusion_count; i++) {
        const rgraph_confusion *pair = &review->confusions[i];
        json_array_append_new(
            confusions, json_pack("{s:s, s:s, s:o}", "label", text_list_get(classes, pair->given),
                                  "suggested_label", text_list_get(classes, pair->suggested),
                                  "rows", count_to_json(pair->rows)));
    }
    /* clang-format off */
    return json_pack("{s:o, s:o, s:{s:o, s:o, s:o, s:o, s:o}}",
        "wrong_labels", count_to_json(review->issue_rows[RGRAPH_LABEL_WRONG]),
        "confusions", confusions,
        "labels",
            "classes", count_to_json(review->classes),
            "labelled", count_to_json(review->labelled),
            "agreement", real_to_json(review->agreement),
            "no_class", count_to_json(review->issue_rows[RGRAPH_LABEL_NO_CLASS]),
            "conflicts", count_to_json(review->issue_rows[RGRAPH_LABEL_CONFLICT]));
    /* clang-format on */
}

static size_t count_rows(const scored_rows *rows, bool (*matches)(const scored_rows *, size_t))
{
    size_t count = 0;
    for (size_t row = 0; row < rows->data->matrix.rows; row++)
        count += matches(rows, row);
    return count;
}

/* Summary ------------------------------------------------------------------------------------ */

/* If computing the reasons runs out of memory, omits them instead of failing the job. */
static json_t *top_rows_to_json(const scored_rows *rows, const rgraph_result *result)
{
    size_t count = MIN(result->scored, TOP_ROW_COUNT);
    rgraph_reason reasons[TOP_ROW_COUNT];
    bool explained = rgraph_find_reasons(&rows->data->matrix, result, result->ranking, count,
                                         reasons) == RGRAPH_OK;
    json_t *top = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            top, fields_to_json(rows, result->ranking[i], explained ? &reasons[i] : nullptr));
    return top;
}

json_t *job_build_summary(const table *data, const rgraph_result *result)
{
    scored_rows rows = scored_rows_from_result(data, result);
    /* clang-format off */
    json_t *summary = json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o*, s:o*, s:o, s:o, s:o}",
        "rows", count_to_json(result->rows),
        "scored", count_to_json(result->scored),
        "outliers", count_to_json(rgraph_count_above(result, result->threshold)),
        "threshold", real_to_json(result->threshold),
        "duplicates", count_to_json(result->duplicates),
        "cell_errors", count_to_json(rgraph_count_cell_errors(rows.cell_errors, DEFAULT_MIN_CELL_PROBABILITY)),
        "to_fix", count_to_json(count_rows(&rows, row_has_any_issue)),
        "unconverged", count_to_json(result->unconverged),
        "clusters", result->cluster ? count_to_json(result->clusters) : json_null(),
        "cluster_sizes", result->cluster ? cluster_sizes_to_json(result) : nullptr,
        "issues", data->issues ? issue_counts_to_json(data) : nullptr,
        "top", top_rows_to_json(&rows, result),
        "warnings", warnings_to_json(data, result),
        "audit", audit_to_json(&result->audit));
    /* clang-format on */
    if (table_is_embedded(data))
        json_object_set_new(summary, "embedding_model", json_string(data->embedding.network));
    if (data->splits.of_row)
        json_object_set_new(summary, "leaked", count_to_json(count_rows(&rows, row_is_leaked)));
    if (result->labels)
        json_object_update_new(summary, label_review_to_json(data->classes, result->labels));
    return summary;
}
