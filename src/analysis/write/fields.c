/* One table gives each field's name, the conditions for writing it, and its writer. */
#include "analysis/write/fields.h"

#include "analysis/write/cell_errors.h"
#include "analysis/write/reason.h"
#include "analysis/write/text.h"
#include "formats/number.h"
#include "table/splits.h"

#include <math.h>

typedef struct field_context {
    const scored_rows *rows;
    size_t row;
    const rgraph_reason *reason;
    const text_style *style;
    GString *out;
} field_context;

static void append_real(const field_context *context, double value)
{
    if (isfinite(value))
        number_append(context->out, value);
    else
        g_string_append(context->out, context->style->null);
}

static void append_index(const field_context *context, int64_t index)
{
    if (index != RGRAPH_NONE)
        number_append_count(context->out, index);
    else
        g_string_append(context->out, context->style->null);
}

static void append_text(const field_context *context, const char *text)
{
    if (text)
        context->style->append_string(context->out, text);
    else
        g_string_append(context->out, context->style->null);
}

static void append_bool(const field_context *context, bool value)
{
    g_string_append(context->out, value ? "true" : "false");
}

/* The fields ---------------------------------------------------------------------------------- */

static void write_row(const field_context *context)
{
    append_index(context, context->row);
}

/* A row without an id is identified by its index, which needs no escaping. */
static void write_id(const field_context *context)
{
    row_ids ids = context->rows->data->ids;
    const char *quote = context->style == &json_style ? "\"" : "";
    if (ids.size) {
        append_text(context, text_list_get(ids, context->row));
        return;
    }
    g_string_append(context->out, quote);
    append_index(context, context->row);
    g_string_append(context->out, quote);
}

static void write_score(const field_context *context)
{
    append_real(context, context->rows->score[context->row]);
}

static void write_outlier(const field_context *context)
{
    append_bool(context, row_is_outlier(context->rows, context->row));
}

static void write_walk_mass(const field_context *context)
{
    append_real(context, context->rows->walk_mass[context->row]);
}

static void write_duplicate_of(const field_context *context)
{
    append_index(context, context->rows->duplicate_of[context->row]);
}

static void write_cluster(const field_context *context)
{
    append_index(context, context->rows->cluster[context->row]);
}

/* Clusters are computed once, with the job's threshold, regardless of a request's threshold. */
static void write_no_cluster(const field_context *context)
{
    double score = context->rows->score[context->row];
    append_text(context, isnan(score)                               ? "not_scored"
                         : score > context->rows->cluster_threshold ? "outlier"
                                                                    : "unconnected");
}

static void write_p_value(const field_context *context)
{
    append_real(context, context->rows->p_value[context->row]);
}

static void write_label(const field_context *context)
{
    append_text(context, row_get_label(context->rows->data, context->row));
}

static void write_suggested_label(const field_context *context)
{
    append_text(context, row_get_suggested_label(context->rows, context->row));
}

static void write_label_score(const field_context *context)
{
    append_real(context, context->rows->review->score[context->row]);
}

static void write_wrong_label(const field_context *context)
{
    append_bool(context, row_get_label_issue(context->rows, context->row) == RGRAPH_LABEL_WRONG);
}

static void write_label_issue(const field_context *context)
{
    append_text(context, rgraph_label_issue_name(row_get_label_issue(context->rows, context->row)));
}

/* An array in JSON, and space-separated names in CSV. */
static void write_issues(const field_context *context)
{
    bool is_json = context->style == &json_style;
    const char *separator = "";
    g_string_append(context->out, is_json ? "[" : "");
    for (image_issue issue = 0; issue < ISSUE_COUNT; issue++)
        if (row_get_image_issues(context->rows, context->row) >> issue & 1) {
            g_string_append(context->out, separator);
            append_text(context, image_issue_to_string(issue));
            separator = is_json ? "," : " ";
        }
    g_string_append(context->out, is_json ? "]" : "");
}

static void write_rank(const field_context *context)
{
    append_index(context, isnan(context->rows->score[context->row])
                              ? RGRAPH_NONE
                              : (int64_t)row_get_rank(context->rows, context->row));
}

static void write_reason_column(const field_context *context)
{
    size_t number = 0;
    const char *name = reason_get_column(context->rows, context->row, context->reason, &number);
    if (name && !*name)
        append_index(context, number);
    else
        append_text(context, name);
}

static void write_reason(const field_context *context)
{
    g_autoptr(GString) sentence = g_string_sized_new(127);
    reason_append(context->rows, context->row, context->reason, sentence);
    append_text(context, sentence->str);
}

static void write_cell_errors(const field_context *context)
{
    size_t count, written_count = 0;
    const rgraph_cell_error *errors =
        rgraph_find_cell_errors(context->rows->cell_errors, context->row, &count);
    g_string_append_c(context->out, '[');
    for (size_t i = 0; i < count; i++)
        if (cell_error_is_reported(&errors[i]))
            cell_error_append(context->rows, &errors[i], &json_style,
                              g_string_append(context->out, written_count++ ? "," : ""));
    g_string_append_c(context->out, ']');
}

static void write_split(const field_context *context)
{
    append_text(context, table_get_split(context->rows->data, context->row));
}

static void write_leaked(const field_context *context)
{
    append_bool(context, row_is_leaked(context->rows, context->row));
}

static void write_match(const field_context *context)
{
    append_index(context, context->rows->data->matches.rows[context->row]);
}

static void write_match_id(const field_context *context)
{
    char buffer[ROW_ID_BUFFER_SIZE];
    const table *data = context->rows->data;
    int32_t match = data->matches.rows[context->row];
    append_text(context, match == RGRAPH_NONE
                             ? nullptr
                             : get_row_id(data->matches.reference_ids, match, buffer));
}

static void write_review(const field_context *context)
{
    if (row_has_review(context->rows, context->row, REVIEW_CONFIRMED | REVIEW_DISMISSED))
        append_bool(context, row_has_review(context->rows, context->row, REVIEW_CONFIRMED));
    else
        append_text(context, nullptr);
}

static void write_reviewed_score(const field_context *context)
{
    append_real(context, context->rows->reviewed_score[context->row]);
}

/* The conditions that a field can require. */
enum {
    HAS_DUPLICATES = 1 << 0,
    HAS_CLUSTERS = 1 << 1,
    IS_UNCLUSTERED = 1 << 2,
    HAS_P_VALUES = 1 << 3,
    HAS_LABELS = 1 << 4,
    HAS_SUGGESTIONS = 1 << 5,
    HAS_LABEL_SCORES = 1 << 6,
    HAS_IMAGES = 1 << 7,
    IS_EXPLAINED = 1 << 8,
    IS_JSON = 1 << 9,
    SHOWS_REVIEWS = 1 << 10,
    HAS_SPLITS = 1 << 11,
    HAS_MATCHES = 1 << 12,
};

/* Clients may read CSV columns by position, so add new fields at the end. */
static const struct field {
    const char *name;
    unsigned conditions;
    void (*write)(const field_context *context);
} fields[] = {
    {"row", 0, write_row},
    {"id", 0, write_id},
    {"score", 0, write_score},
    {"outlier", 0, write_outlier},
    {"walk_mass", 0, write_walk_mass},
    {"duplicate_of", HAS_DUPLICATES, write_duplicate_of},
    {"cluster", HAS_CLUSTERS, write_cluster},
    {"no_cluster", IS_UNCLUSTERED | IS_JSON, write_no_cluster},
    {"p_value", HAS_P_VALUES, write_p_value},
    {"label", HAS_LABELS, write_label},
    {"suggested_label", HAS_SUGGESTIONS, write_suggested_label},
    {"label_score", HAS_LABEL_SCORES, write_label_score},
    {"wrong_label", HAS_LABEL_SCORES, write_wrong_label},
    {"label_issue", HAS_LABEL_SCORES, write_label_issue},
    {"issues", HAS_IMAGES, write_issues},
    {"rank", IS_EXPLAINED | IS_JSON, write_rank},
    {"reason_column", IS_EXPLAINED, write_reason_column},
    {"reason", IS_EXPLAINED, write_reason},
    {"cell_errors", IS_EXPLAINED | IS_JSON, write_cell_errors},
    {"split", HAS_SPLITS, write_split},
    {"leaked", HAS_SPLITS, write_leaked},
    {"duplicate_of", HAS_MATCHES, write_match},
    {"duplicate_of_id", HAS_MATCHES, write_match_id},
    {"review", SHOWS_REVIEWS, write_review},
    {"reviewed_score", SHOWS_REVIEWS, write_reviewed_score},
};

/* CSV shows reviews only if the job has had any, since they shift the columns of `values`. */
static unsigned get_conditions(const scored_rows *rows, bool explained)
{
    return (rows->duplicate_of ? HAS_DUPLICATES : 0) | (rows->cluster ? HAS_CLUSTERS : 0) |
           (rows->p_value ? HAS_P_VALUES : 0) | (rows->data->core.labels.of_row ? HAS_LABELS : 0) |
           (rows->suggested_label ? HAS_SUGGESTIONS : 0) | (rows->review ? HAS_LABEL_SCORES : 0) |
           (rows->data->issues ? HAS_IMAGES : 0) | (rows->data->splits.of_row ? HAS_SPLITS : 0) |
           (rows->data->matches.rows ? HAS_MATCHES : 0) | (explained ? IS_EXPLAINED : 0) |
           (rows->review_flags ? SHOWS_REVIEWS : 0);
}

/* The formats --------------------------------------------------------------------------------- */

static void append_fields(const field_context *context, unsigned satisfied)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (fields[i].conditions & ~satisfied)
            continue;
        if (i > 0)
            g_string_append_c(context->out, ',');
        if (satisfied & IS_JSON)
            g_string_append(g_string_append(g_string_append_c(context->out, '"'), fields[i].name),
                            "\":");
        fields[i].write(context);
    }
}

void fields_append_json(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                        GString *out)
{
    append_fields(&(field_context){rows, row, reason, &json_style, out},
                  get_conditions(rows, reason) | IS_JSON |
                      (rows->reviewed_score ? SHOWS_REVIEWS : 0) |
                      (rows->cluster && rows->cluster[row] == RGRAPH_NONE ? IS_UNCLUSTERED : 0));
}

void fields_append_csv(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                       GString *out)
{
    append_fields(&(field_context){rows, row, reason, &csv_style, out},
                  get_conditions(rows, reason));
}

json_t *fields_to_json(const scored_rows *rows, size_t row, const rgraph_reason *reason)
{
    g_autoptr(GString) text = g_string_new("{");
    fields_append_json(rows, row, reason, text);
    g_string_append_c(text, '}');
    return json_loadb(text->str, text->len, 0, nullptr);
}

void fields_append_csv_names(const scored_rows *rows, bool explained, GString *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (!(fields[i].conditions & ~get_conditions(rows, explained)))
            g_string_append_printf(out, "%s%s", i ? "," : "", fields[i].name);
}

bool is_field_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (g_str_equal(name, fields[i].name))
            return true;
    return false;
}
