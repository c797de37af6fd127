/* A row may have several issues, and the sentence names the one to fix first. In priority order: a
 * corrected label, an image issue, its reported cells, the cell that got it flagged, a wrong label,
 * any other evidence that flagged it, and being a duplicate. */
#include "analysis/write/reason.h"

#include "analysis/write/cell_reason.h"
#include "table/describe.h"

#include <math.h>

constexpr int MIN_HINT_DEVIATION = 2;
constexpr int MAX_DESCRIBED_CELLS = 3;
constexpr int MAX_QUOTE_LENGTH = 80; /* characters */

/* Words and values ---------------------------------------------------------------------------- */

void reason_append_quoted(const char *text, GString *out)
{
    bool is_long = g_utf8_strlen(text, -1) > MAX_QUOTE_LENGTH;
    g_string_append_c(out, '"');
    g_string_append_len(out, text,
                        is_long ? g_utf8_offset_to_pointer(text, MAX_QUOTE_LENGTH) - text : -1);
    g_string_append(out, is_long ? "...\"" : "\"");
}

const char *reason_get_separator(size_t i, size_t count)
{
    return i == 0 ? "" : i + 1 == count ? " and " : ", ";
}

void reason_append_name(const char *name, size_t number, GString *out)
{
    bool is_word = name && name[strspn(name, "0123456789")];
    if (is_word)
        g_string_append(out, name);
    else if (name && *name)
        g_string_append_printf(out, "column %s", name);
    else
        g_string_append_printf(out, "column %zu", number);
}

bool reason_has_repeated_name(const table *data, size_t column)
{
    const rgraph_source_column *columns = data->core.source_columns;
    size_t count = data->core.source_column_count;
    for (size_t other = 0; column < count && other < count; other++)
        if (other != column && g_str_equal(columns[other].name, columns[column].name))
            return true;
    return false;
}

void reason_append_column(const table *data, size_t feature, GString *out)
{
    reason_append_name(table_get_feature_name(data, feature),
                       table_get_feature_number(data, feature), out);
}

void reason_append_value(const table *data, size_t feature, double value, GString *out)
{
    const char *level = table_get_level(data, feature, value);
    if (level)
        reason_append_quoted(level, out);
    else
        table_append_value(data, feature, value, out);
}

/* The whole row ------------------------------------------------------------------------------- */

const char *reason_get_row_noun(const table *data)
{
    return data->core.image_shape[0] || table_is_embedded(data) ? "image" : "row";
}

static void append_image_issues(unsigned issues, GString *out)
{
    static const char *const phrases[ISSUE_COUNT] = {
        [ISSUE_BLANK] = "blank",
        [ISSUE_DARK] = "unusually dark",
        [ISSUE_BRIGHT] = "unusually bright",
        [ISSUE_BLURRY] = "blurry",
        [ISSUE_ODD_SIZE] = "of an odd size",
        [ISSUE_UNREADABLE] = "unreadable",
    };
    size_t count = __builtin_popcount(issues), written = 0;
    g_string_append(out, "the image is ");
    for (image_issue issue = 0; issue < ISSUE_COUNT; issue++)
        if (issues >> issue & 1)
            g_string_append_printf(out, "%s%s", reason_get_separator(written++, count),
                                   phrases[issue]);
}

static void append_label_issue(const scored_rows *rows, size_t row, GString *out)
{
    const char *label = row_get_label(rows->data, row),
               *suggested = row_get_suggested_label(rows, row);
    rgraph_label_issue issue = row_get_label_issue(rows, row);
    g_string_append_printf(out, "the %s ", reason_get_row_noun(rows->data));
    if (label) {
        g_string_append(out, "is labelled ");
        reason_append_quoted(label, out);
        g_string_append(out, ", but ");
    }
    if (issue == RGRAPH_LABEL_CONFLICT) {
        g_string_append(out, "has a duplicate with another label");
    } else if (issue == RGRAPH_LABEL_WRONG && suggested) {
        g_string_append(out, "resembles those labelled ");
        reason_append_quoted(suggested, out);
    } else {
        g_string_append(out, "resembles no class");
    }
}

static void append_label_correction(const scored_rows *rows, size_t row, GString *out)
{
    const char *label = row_get_label(rows->data, row),
               *reviewed = row_get_suggested_label(rows, row);
    reason_append_quoted(label ? label : "", g_string_append(out, "the label is "));
    reason_append_quoted(reviewed ? reviewed : "",
                         g_string_append(out, ", which a review corrects to "));
}

static void append_duplicate(const scored_rows *rows, size_t row, GString *out)
{
    size_t original = row_get_original(rows, row);
    g_string_append_printf(out, "the %s is a duplicate or a near duplicate of ",
                           reason_get_row_noun(rows->data));
    if (rows->data->ids.size)
        reason_append_quoted(text_list_get(rows->data->ids, original), out);
    else
        g_string_append_printf(out, "row %zu", original);
}

static void append_evidence(const scored_rows *rows, rgraph_evidence evidence, GString *out)
{
    static const char *const phrases[RGRAPH_EVIDENCE_COUNT] = {
        [RGRAPH_EVIDENCE_WALK] = "has little in common with the others",
        [RGRAPH_EVIDENCE_FIT] = "is not well matched by any mix of the others",
        [RGRAPH_EVIDENCE_DISTANCE] = "is far from even the most similar ones",
        [RGRAPH_EVIDENCE_LENGTH] = "has an unusual scale or contrast",
        [RGRAPH_EVIDENCE_WHITENED] = "has values that do not go together as the others' do",
        [RGRAPH_EVIDENCE_ANGLE] = "resembles no group of the others",
        [RGRAPH_EVIDENCE_CELL] = "has unusual cells",
        [RGRAPH_EVIDENCE_MASS] = "is seldom used to represent the others",
        [RGRAPH_EVIDENCE_WEIGHT] = "takes large weights to represent by the others",
        [RGRAPH_EVIDENCE_MEAN_COHERENCE] = "points away from most of the others",
        [RGRAPH_EVIDENCE_COHERENCE] = "points away from even the most similar one",
    };
    static const char *const image_phrases[RGRAPH_EVIDENCE_COUNT] = {
        [RGRAPH_EVIDENCE_FIT] = "has details that the others lack",
        [RGRAPH_EVIDENCE_DISTANCE] = "has no close match",
        [RGRAPH_EVIDENCE_LENGTH] = "has an unusual brightness or contrast",
        [RGRAPH_EVIDENCE_WHITENED] = "has an unusual shape or texture",
    };
    /* The measures describe the embedding, whose values and scale mean nothing to a reader. */
    const char *phrase = table_is_embedded(rows->data) ? "shows something unlike the others"
                         : (unsigned)evidence >= RGRAPH_EVIDENCE_COUNT ? nullptr
                         : rows->data->core.image_shape[0]             ? image_phrases[evidence]
                                                                       : phrases[evidence];
    g_string_append_printf(out, "the %s as a whole %s", reason_get_row_noun(rows->data),
                           phrase ? phrase : "is unlike the others");
}

/* Names the ninth of the image that has the pixel of `cell`. */
static void append_pixel_hint(const size_t shape[3], const rgraph_deviation *cell, GString *out)
{
    static const char *const regions[3][3] = {{"top left", "top", "top right"},
                                              {"left", "centre", "right"},
                                              {"bottom left", "bottom", "bottom right"}};
    size_t pixel = cell->column / shape[2], y = pixel / shape[1], x = pixel % shape[1];
    g_string_append_printf(out, "; it differs most at the %s, where it is %s than similar images",
                           regions[(6 * y + 3) / (2 * shape[0])][(6 * x + 3) / (2 * shape[1])],
                           cell->departure > 0 ? "brighter" : "darker");
}

/* No single cell explains the score, but in a table the most unusual one is a useful hint. */
static void append_hint(const table *data, size_t row, const rgraph_reason *reason, GString *out)
{
    if (!(fabs(reason->cell.departure) >= MIN_HINT_DEVIATION) ||
        table_is_imputed(data, row, reason->cell.column))
        return;
    if (data->core.image_shape[0])
        append_pixel_hint(data->core.image_shape, &reason->cell, out);
    else if (data->core.columns)
        cell_reason_append_mismatch(data, row, reason, g_string_append(out, "; for one, "));
}

static void append_whole_row(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                             GString *out)
{
    if (row_is_outlier(rows, row))
        append_evidence(rows, reason->evidence, out);
    else
        g_string_append_printf(out, "the %s as a whole is somewhat unusual",
                               reason_get_row_noun(rows->data));
    append_hint(rows->data, row, reason, out);
}

/* Selecting the reason ------------------------------------------------------------------------ */

static bool has_other_issue(const scored_rows *rows, size_t row)
{
    return row_get_label_issue(rows, row) != RGRAPH_LABEL_NO_ISSUE ||
           row_get_original(rows, row) != RGRAPH_NONE;
}

/* One value of an embedding means nothing to a reader. */
static bool is_about_whole_row(const scored_rows *rows, const rgraph_reason *reason)
{
    return reason->kind == RGRAPH_REASON_WHOLE_ROW ||
           (reason->kind == RGRAPH_REASON_EXTREME && table_is_embedded(rows->data));
}

static bool is_about_cell(const scored_rows *rows, size_t row, const rgraph_reason *reason)
{
    return reason->kind != RGRAPH_REASON_NONE && !is_about_whole_row(rows, reason) &&
           reason->kind != RGRAPH_REASON_REVIEWS && !row_get_image_issues(rows, row) &&
           !row_has_review(rows, row, REVIEW_CELLS_DISMISSED | REVIEW_LABEL_CHANGED) &&
           (row_is_outlier(rows, row) || !has_other_issue(rows, row));
}

const char *reason_get_column(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                              size_t *number)
{
    const rgraph_cell_error *worst = row_find_worst_cell(rows, row);
    if (!worst && !is_about_cell(rows, row, reason))
        return nullptr;
    const table *data = rows->data;
    *number = worst ? worst->column : table_get_feature_number(data, reason->cell.column);
    const char *name = worst ? data->core.source_columns[worst->column].name
                             : table_get_feature_name(data, reason->cell.column);
    return name && !reason_has_repeated_name(data, *number) ? name : "";
}

static void append_wrong_cells(const scored_rows *rows, const rgraph_cell_error *worst,
                               GString *out)
{
    size_t count, reported_count = 1;
    const rgraph_cell_error *errors =
        rgraph_find_cell_errors(rows->cell_errors, worst->row, &count);
    cell_reason_append_error(rows, worst, out);
    for (size_t i = 0; i < count; i++)
        if (&errors[i] != worst && cell_error_is_reported(&errors[i]) &&
            ++reported_count <= MAX_DESCRIBED_CELLS)
            cell_reason_append_error(rows, &errors[i], g_string_append(out, "; "));
    if (reported_count > MAX_DESCRIBED_CELLS)
        g_string_append_printf(out, "; and %zu more", reported_count - MAX_DESCRIBED_CELLS);
}

void reason_append(const scored_rows *rows, size_t row, const rgraph_reason *reason, GString *out)
{
    bool is_outlier = row_is_outlier(rows, row),
         is_dismissed = row_has_review(rows, row, REVIEW_CELLS_DISMISSED);
    const rgraph_cell_error *worst = row_find_worst_cell(rows, row);
    if (!worst && row_has_review(rows, row, REVIEW_LABEL_CHANGED))
        append_label_correction(rows, row, out);
    else if (row_get_image_issues(rows, row))
        append_image_issues(row_get_image_issues(rows, row), out);
    else if (worst)
        append_wrong_cells(rows, worst, out);
    else if (isnan(rows->score[row]))
        g_string_append(out, rows->data->schema.missing == MISSING_KEEP
                                 ? "the row has no score, as every cell is missing"
                                 : "the row has no score, as a cell is missing or not valid");
    else if (is_about_cell(rows, row, reason))
        cell_reason_append(rows, row, reason, out);
    else if (row_get_label_issue(rows, row) != RGRAPH_LABEL_NO_ISSUE)
        append_label_issue(rows, row, out);
    else if ((!is_outlier || is_dismissed) && row_get_original(rows, row) != RGRAPH_NONE)
        append_duplicate(rows, row, out);
    else if (is_dismissed)
        g_string_append(out, "a review has accepted the row's unusual cells");
    else if (is_about_whole_row(rows, reason))
        append_whole_row(rows, row, reason, out);
    else if (is_outlier && reason->kind == RGRAPH_REASON_REVIEWS)
        g_string_append(out, "the row resembles outliers that reviews have confirmed");
    else
        g_string_append(out, is_outlier
                                 ? "the score is above the threshold, though nothing stands out"
                                 : "nothing stands out");
}
