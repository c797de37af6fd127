#include "analysis/selection.h"

const char *const scores_format_names[] = {
    [SCORES_JSON] = "json", [SCORES_CSV] = "csv", [SCORES_NPY] = "npy", nullptr};

static bool read_layout(const option_set *options, unsigned format, scores_layout *layout)
{
    bool all_columns = g_strcmp0(option_get_text(options, "values"), "all") == 0;
    *layout = (scores_layout){.with_values = all_columns, .all_columns = all_columns};
    if (!option_get_choice(options, "format", scores_format_names, &format) ||
        !option_get_flag(options, "explain", &layout->explained))
        return false;
    if (!all_columns && !option_get_flag(options, "values", &layout->with_values))
        return problem_set(options->error, PROBLEM_BAD_PARAMETER,
                           "values must be true or false or all, not '%.100s'.",
                           option_get_text(options, "values"));
    layout->format = format;
    return format != SCORES_NPY || !(layout->explained || layout->with_values) ||
           problem_set(options->error, PROBLEM_BAD_PARAMETER,
                       "An npy reply holds the scores alone. With explain or values, ask for "
                       "format=json or format=csv.");
}

/* Sets `*mask` to bit `first_bit` + the choice's index, or to all bits for "any", the last
 * choice. */
static bool read_issue_mask(const option_set *options, const char *name, const char *const *choices,
                            unsigned first_bit, unsigned *mask)
{
    unsigned choice = 0;
    if (!option_get_text(options, name))
        return true;
    if (!option_get_choice(options, name, choices, &choice))
        return false;
    *mask = (choices[choice + 1] ? 1U << choice : (1U << choice) - 1) << first_bit;
    return true;
}

static bool read_issues(const option_set *options, row_filter *filter)
{
    const char *images[ISSUE_COUNT + 2] = {[ISSUE_COUNT] = "any"};
    const char *labels[RGRAPH_LABEL_ISSUE_COUNT + 2] = {[RGRAPH_LABEL_ISSUE_COUNT] = "any"};
    for (image_issue issue = 0; issue < ISSUE_COUNT; issue++)
        images[issue] = image_issue_to_string(issue);
    for (rgraph_label_issue issue = 0; issue < RGRAPH_LABEL_ISSUE_COUNT; issue++)
        labels[issue] = rgraph_label_issue_name(issue);
    return read_issue_mask(options, "issue", images, 0, &filter->image_issues) &&
           read_issue_mask(options, "label_issue", labels + RGRAPH_LABEL_WRONG, RGRAPH_LABEL_WRONG,
                           &filter->label_issues);
}

static bool read_cluster(const option_set *options, row_filter *filter)
{
    const char *text = option_get_text(options, "cluster");
    guint64 number = 0;
    filter->by_cluster = text != nullptr;
    filter->cluster = RGRAPH_NONE;
    if (!text || g_str_equal(text, "none"))
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &number, nullptr))
        return problem_set(options->error, PROBLEM_BAD_PARAMETER,
                           "cluster must be a cluster's number or none, not '%.100s'.", text);
    filter->cluster = (int32_t)number;
    return true;
}

static bool read_filter(const option_set *options, row_filter *filter)
{
    filter->id = option_get_text(options, "id");
    filter->label = option_get_text(options, "label");
    filter->suggested_label = option_get_text(options, "suggested_label");
    filter->split = option_get_text(options, "split");
    return option_get_flag(options, "outliers_only", &filter->outliers) &&
           option_get_flag(options, "wrong_labels_only", &filter->wrong_labels) &&
           option_get_flag(options, "unlabelled_only", &filter->unlabelled) &&
           option_get_flag(options, "copies_only", &filter->duplicates) &&
           option_get_flag(options, "leaked_only", &filter->leaked) &&
           option_get_flag(options, "unreviewed_only", &filter->unreviewed) &&
           option_get_flag(options, "to_fix", &filter->has_any_issue) &&
           read_issues(options, filter) && read_cluster(options, filter);
}

bool selection_read(const option_set *options, scores_format default_format,
                    row_selection *selection, scores_layout *layout)
{
    static const char *const orders[] = {[ORDER_ROW] = "row",
                                         [ORDER_SCORE] = "score",
                                         [ORDER_LABEL_SCORE] = "label_score",
                                         [ORDER_REVIEWED_SCORE] = "reviewed_score",
                                         nullptr};
    unsigned order = ORDER_ROW;
    *selection = (row_selection){.limit = SIZE_MAX};
    bool valid = option_get_choice(options, "sort", orders, &order) &&
                 option_get_count(options, "limit", 0, SIZE_MAX, &selection->limit) &&
                 option_get_count(options, "offset", 0, SIZE_MAX, &selection->offset) &&
                 read_filter(options, &selection->filter) &&
                 read_layout(options, default_format, layout);
    selection->order = order;
    return valid;
}

/* These cases are errors because an empty list would be misread as "no issues found". */
bool selection_validate(const row_selection *selection, const scored_rows *rows, problem *error)
{
    const row_filter *filter = &selection->filter;
    const char *message = nullptr;
    if (selection->order >= ORDER_LABEL_SCORE && rows->are_new)
        message = "New rows have no label_score or reviewed_score. Use sort=score or sort=row.";
    else if (!rows->review &&
             (selection->order == ORDER_LABEL_SCORE || filter->wrong_labels || filter->unlabelled ||
              filter->label_issues || filter->label || filter->suggested_label))
        message = "This job's data has no labels to sort or filter by. Read it with label_column, "
                  "or with a directory for each class.";
    else if (filter->image_issues && !rows->data->issues)
        message = "This job's rows were not read as images, so they have no issue to filter by.";
    else if ((filter->leaked || filter->split) && !rows->data->splits.of_row)
        message = "This job's data has no splits to filter by. Read it with split_column, or "
                  "with the top directories train and test.";
    else if (filter->by_cluster && !rows->cluster)
        message = "This job formed no clusters to filter by. Run it with clusters=auto.";
    return !message || problem_set(error, PROBLEM_BAD_PARAMETER, "%s", message);
}

bool selection_read_min_probability(const option_set *options, double *probability)
{
    *probability = DEFAULT_MIN_CELL_PROBABILITY;
    return option_get_real(options, "min_probability", 0, 1, probability);
}

bool selection_read_cells(const option_set *options, scores_format default_format,
                          cell_selection *selection, const text_style **style)
{
    static const char *const formats[] = {[SCORES_JSON] = "json", [SCORES_CSV] = "csv", nullptr};
    const char *kinds[RGRAPH_CELL_KIND_COUNT + 1] = {};
    for (rgraph_cell_kind kind = 0; kind < RGRAPH_CELL_KIND_COUNT; kind++)
        kinds[kind] = rgraph_cell_kind_name(kind);
    unsigned format = default_format, kind = RGRAPH_CELL_KIND_COUNT;
    bool is_unreviewed_only = false;
    *selection = (cell_selection){.column = option_get_text(options, "column"),
                                  .value = option_get_text(options, "value"),
                                  .expected = option_get_text(options, "expected"),
                                  .has_like_row = option_get_text(options, "like_row"),
                                  .limit = SIZE_MAX};
    if (selection->has_like_row && !selection->column)
        return problem_set(options->error, PROBLEM_BAD_PARAMETER,
                           "like_row needs column, which selects a cell of that row.");
    bool valid = option_get_count(options, "like_row", 0, RGRAPH_MAX_ROWS, &selection->like_row) &&
                 option_get_count(options, "limit", 0, SIZE_MAX, &selection->limit) &&
                 option_get_count(options, "offset", 0, SIZE_MAX, &selection->offset) &&
                 option_get_choice(options, "kind", kinds, &kind) &&
                 option_get_flag(options, "unreviewed_only", &is_unreviewed_only) &&
                 option_get_choice(options, "format", formats, &format) &&
                 selection_read_min_probability(options, &selection->min_probability);
    selection->excluded_kinds = kind < RGRAPH_CELL_KIND_COUNT ? ~(1U << kind) : 0;
    if (is_unreviewed_only)
        selection->excluded_kinds |= 1U << RGRAPH_CELL_REVIEWED;
    *style = format == SCORES_CSV ? &csv_style : &json_style;
    return valid;
}
