#include "cli/report.h"

#include "analysis/write/reason.h"
#include "cli/output.h"
#include "cli/terminal.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

constexpr size_t MIN_REASON_WIDTH = 20;
constexpr size_t MIN_ID_WIDTH = 12;
constexpr size_t MAX_ID_WIDTH = 40;
constexpr size_t MAX_LISTED_COLUMNS = 12;
#define ELLIPSIS "..."
#define GUTTER "  "

/* Select Graphic Rendition parameters. */
#define BOLD "1"
#define DIM "2"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"

report report_create(const char *path)
{
    size_t width = output_is_standard(path) ? terminal_get_width(STDOUT_FILENO) : 0;
    const char *no_color = g_getenv("NO_COLOR");
    return (report){g_string_new(nullptr), width, width > 0 && !(no_color && *no_color)};
}

void report_clear(report *self)
{
    g_string_free(self->text, true);
}

/* Text ---------------------------------------------------------------------------------------- */

/* `style` may be nullptr. */
static void append_styled(report *self, const char *style, const char *text)
{
    bool is_styled = style && self->has_colour;
    if (is_styled)
        g_string_append_printf(self->text, "\033[%sm", style);
    terminal_append_escaped(self->text, text, -1);
    g_string_append(self->text, is_styled ? "\033[m" : "");
}

static char *escape_text(const char *text)
{
    GString *escaped = g_string_new(nullptr);
    terminal_append_escaped(escaped, text, -1);
    return g_string_free(escaped, false);
}

/* Ends a line that is at column `indent`, and continues it there on further lines. */
static void append_wrapped(report *self, const char *text, size_t indent)
{
    g_autofree char *escaped = escape_text(text);
    g_auto(GStrv) words = g_strsplit(escaped, " ", -1);
    bool wraps = self->width >= indent + MIN_REASON_WIDTH;
    size_t position = indent;
    for (char **word = words; *word; word++) {
        size_t width = terminal_measure_text(*word);
        if (word > words && wraps && position + 1 + width > self->width) {
            g_string_append_printf(self->text, "\n%*s", (int)indent, "");
            position = indent;
        } else if (word > words) {
            g_string_append_c(self->text, ' ');
            position++;
        }
        g_string_append(self->text, *word);
        position += width;
    }
    g_string_append_c(self->text, '\n');
}

/* Appends, for example, "1,200 rows", "1 row" or "no rows". */
static void append_count(GString *out, size_t count, const char *noun)
{
    size_t start = out->len;
    g_string_append_printf(out, count ? "%zu" : "no", count);
    for (size_t position = out->len; position > start + 3; position -= 3)
        g_string_insert_c(out, (gssize)position - 3, ',');
    g_string_append_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

/* Summaries ----------------------------------------------------------------------------------- */

static size_t get_count(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void append_title(report *self, const table *data)
{
    append_styled(self, BOLD, json_string_value(json_object_get(data->report, "name")));
    const char *sheet = json_string_value(json_object_get(data->report, "sheet"));
    if (sheet) {
        g_string_append(self->text, ", sheet \"");
        terminal_append_escaped(self->text, sheet, -1);
        g_string_append_c(self->text, '"');
    }
    g_string_append(self->text, ": ");
}

static size_t count_defective_images(const table *data)
{
    size_t count = 0;
    for (size_t row = 0; data->issues && row < data->matrix.rows; row++)
        count += data->issues[row] != 0;
    return count;
}

/* Each returns a note on `column`, to be freed with g_free(), or nullptr if it does not apply. */

static char *format_exclusion_reason(const table_schema *schema, size_t column)
{
    const char *reason = role_reason_to_string(schema->columns[column].reason);
    return reason ? g_strndup(reason, strcspn(reason, ":,")) : nullptr;
}

static char *format_missing_marker(const table_schema *schema, size_t column)
{
    const char *marker = schema_get_missing_marker(schema, column);
    return marker ? g_strdup_printf("\"%s\"", marker) : nullptr;
}

/* Appends a line such as "Not scored: zip (a code)", unless no column has a note. */
static void append_column_notes(report *self, const table_schema *schema, const char *title,
                                char *(*format_note)(const table_schema *, size_t))
{
    g_autoptr(GString) line = g_string_new(title);
    size_t count = 0;
    for (size_t column = 0; column < schema->count; column++) {
        char buffer[SCHEMA_NAME_BUFFER_SIZE];
        g_autofree char *note = format_note(schema, column);
        const char *name = schema_get_name(schema, column, buffer);
        if (note && count++ < MAX_LISTED_COLUMNS)
            g_string_append_printf(line, "%s %s (%s)", count > 1 ? "," : ":", *name ? name : "\"\"",
                                   note);
    }
    if (count > MAX_LISTED_COLUMNS)
        append_count(g_string_append(line, " and "), count - MAX_LISTED_COLUMNS, "more column");
    if (count > 0)
        append_wrapped(self, line->str, 0);
}

static void append_omissions(report *self, const table *data)
{
    append_column_notes(self, &data->schema, "Not scored", format_exclusion_reason);
    append_column_notes(self, &data->schema, "Read as missing", format_missing_marker);
    size_t line_count = get_count(data->report, "skipped_lines");
    if (line_count == 0)
        return;
    append_count(g_string_append(self->text, "Skipped: "), line_count, "line");
    g_string_append(self->text, " (title, note, units, total or blank)\n");
}

void report_add_detection(report *self, const table *data, const json_t *summary)
{
    struct finding {
        size_t count;
        const char *noun;
    } findings[] = {
        {get_count(summary, "outliers"), "outlier"},
        {get_count(summary, "cell_errors"), "wrong cell"},
        {get_count(summary, "wrong_labels"), "wrong label"},
        {count_defective_images(data), "defective image"},
        {get_count(summary, "duplicates"), "duplicate"},
        {get_count(summary, "leaked"), "leak"},
    };
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(findings); i++)
        if (findings[i].count)
            findings[count++] = findings[i];
    count = MAX(count, 1); /* "no outliers" */
    append_title(self, data);
    for (size_t i = 0; i < count; i++)
        append_count(g_string_append(self->text, reason_get_separator(i, count)), findings[i].count,
                     findings[i].noun);
    append_count(g_string_append(self->text, " in "), data->matrix.rows, reason_get_row_noun(data));
    g_string_append_c(self->text, '\n');
    append_omissions(self, data);
}

void report_add_corrections(report *self, const char *path, size_t replaced_count)
{
    append_styled(self, BOLD, path);
    append_count(g_string_append(self->text, ": "), replaced_count, "cell");
    g_string_append(self->text, " replaced\n");
}

void report_add_model(report *self, const char *path, const json_t *description)
{
    append_styled(self, BOLD, path);
    append_count(g_string_append(self->text, ": a model of "), get_count(description, "rows"),
                 "row");
    g_string_append_printf(self->text, ", with a false-alarm rate of %.2g\n",
                           json_number_value(json_object_get(description, "false_alarm_rate")));
}

void report_add_batch(report *self, const table *data, const json_t *batch)
{
    bool has_passed = json_is_true(json_object_get(batch, "passed"));
    append_title(self, data);
    append_styled(self, has_passed ? GREEN : RED, has_passed ? "passed" : "failed");
    append_count(g_string_append(self->text, ", with "), get_count(batch, "flagged"), "outlier");
    append_count(g_string_append(self->text, " in "), get_count(batch, "rows"),
                 reason_get_row_noun(data));
    double expected = json_number_value(json_object_get(batch, "expected"));
    g_string_append_printf(self->text, " (%.*f expected by chance)\n", expected < 10, expected);
    const json_t *failures = json_object_get(batch, "failures");
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *message = json_object_get(json_array_get(failures, i), "message");
        append_styled(self, RED, "  - ");
        append_wrapped(self, json_string_value(message), strlen("  - "));
    }
}

/* The table ----------------------------------------------------------------------------------- */

/* The columns that precede the reason. */
typedef enum report_column {
    COLUMN_ROW,
    COLUMN_ID,
    COLUMN_SCORE,
    COLUMN_P_VALUE,
    COLUMN_ISSUE,
    COLUMN_COUNT,
} report_column;

static const char *const column_titles[] = {"row", "id", "score", "p-value", "issue"};

/* Names one issue of the row, in the order of priority of its reason. */
static const char *get_issue_name(const scored_rows *rows, size_t row)
{
    return row_is_outlier(rows, row)                                 ? "outlier"
           : row_get_image_issues(rows, row)                         ? "defect"
           : row_find_worst_cell(rows, row)                          ? "wrong cell"
           : row_get_label_issue(rows, row) == RGRAPH_LABEL_WRONG    ? "wrong label"
           : row_get_label_issue(rows, row) != RGRAPH_LABEL_NO_ISSUE ? "label"
           : row_is_leaked(rows, row)                                ? "leak"
           : row_get_original(rows, row) != RGRAPH_NONE              ? "duplicate"
                                                                     : "";
}

/* Keeps the end of a long id, which is the most specific part of a path. A path has no row
 * number beside it, so only a terminal's width limits it. */
static char *format_id(const report *self, const char *id, bool is_path)
{
    g_autofree char *escaped = escape_text(id);
    const char *start = escaped;
    size_t max_width = is_path ? SIZE_MAX : MAX_ID_WIDTH;
    if (self->width > 0) {
        size_t half_width = MAX(self->width / 2, MIN_REASON_WIDTH + MIN_ID_WIDTH);
        max_width = MIN(max_width, half_width - MIN_REASON_WIDTH);
    }
    if (terminal_measure_text(start) <= max_width)
        return g_steal_pointer(&escaped);
    start = g_utf8_offset_to_pointer(start, MAX(g_utf8_strlen(start, -1) - (long)max_width, 0));
    while (terminal_measure_text(start) > max_width - strlen(ELLIPSIS))
        start = g_utf8_next_char(start);
    return g_strconcat(ELLIPSIS, start, nullptr);
}

/* Returns an empty string if `column` does not apply. Free the result with g_free(). */
static char *format_cell(const report *self, const scored_rows *rows, size_t row,
                         report_column column)
{
    const table *data = rows->data;
    bool is_scored = !isnan(rows->score[row]), has_paths = data->issues && data->ids.size;
    if (column == COLUMN_ROW && !has_paths)
        return g_strdup_printf("%zu", row);
    if (column == COLUMN_ID && data->ids.size)
        return format_id(self, text_list_get(data->ids, row), has_paths);
    if (column == COLUMN_SCORE && is_scored)
        return g_strdup_printf("%.3f", rows->score[row]);
    if (column == COLUMN_P_VALUE && is_scored && rows->p_value)
        return g_strdup_printf("%.2g", rows->p_value[row]);
    return g_strdup(column == COLUMN_ISSUE ? get_issue_name(rows, row) : "");
}

/* Returns the columns that it has used. Numbers are aligned right. */
static size_t append_cell(report *self, report_column column, size_t width, const char *style,
                          const char *text)
{
    if (width == 0)
        return 0;
    int padding = (int)(width - terminal_measure_text(text));
    bool is_number = column != COLUMN_ID && column != COLUMN_ISSUE;
    g_string_append_printf(self->text, "%*s", is_number ? padding : 0, "");
    append_styled(self, style, text);
    g_string_append_printf(self->text, "%*s" GUTTER, is_number ? 0 : padding, "");
    return width + strlen(GUTTER);
}

/* A column that is empty in every row gets the width 0. */
static void measure_columns(const report *self, const score_listing *listing, size_t *widths)
{
    for (size_t index = 0; index < listing->page.count; index++)
        for (report_column column = 0; column < COLUMN_COUNT; column++) {
            g_autofree char *text =
                format_cell(self, &listing->rows, page_get_row(&listing->page, index), column);
            size_t width = MAX(terminal_measure_text(text), strlen(column_titles[column]));
            widths[column] = MAX(widths[column], *text ? width : 0);
        }
}

static void append_row(report *self, const score_listing *listing, size_t index,
                       const size_t *widths)
{
    const scored_rows *rows = &listing->rows;
    size_t row = page_get_row(&listing->page, index), indent = 0;
    const char *styles[COLUMN_COUNT] = {[COLUMN_ID] = BOLD,
                                        [COLUMN_ISSUE] = row_is_outlier(rows, row) ? RED : YELLOW};
    for (report_column column = 0; column < COLUMN_COUNT; column++) {
        g_autofree char *text = format_cell(self, rows, row, column);
        indent += append_cell(self, column, widths[column], styles[column], text);
    }
    g_autoptr(GString) reason = g_string_new(nullptr);
    reason_append(rows, row, &listing->page.reasons[index], reason);
    append_wrapped(self, reason->str, indent);
}

void report_add_rows(report *self, const score_listing *listing)
{
    const row_page *page = &listing->page;
    if (page->count == 0)
        return;
    size_t widths[COLUMN_COUNT] = {};
    measure_columns(self, listing, widths);
    g_string_append_c(self->text, '\n');
    for (report_column column = 0; column < COLUMN_COUNT; column++)
        append_cell(self, column, widths[column], DIM, column_titles[column]);
    append_styled(self, DIM, "reason");
    g_string_append_c(self->text, '\n');
    for (size_t index = 0; index < page->count; index++)
        append_row(self, listing, index, widths);

    size_t remaining_count = page->total - page->first - page->count;
    if (remaining_count == 0 || page->total == listing->rows.data->matrix.rows)
        return;
    g_autoptr(GString) footer = g_string_new(nullptr);
    append_count(footer, remaining_count, "more row");
    g_string_append_printf(footer, ". To list all, use %s--limit %zu.",
                           listing->selection.filter.has_any_issue ? "--to-fix " : "", page->total);
    g_string_append_c(self->text, '\n');
    append_styled(self, DIM, footer->str);
    g_string_append_c(self->text, '\n');
}
