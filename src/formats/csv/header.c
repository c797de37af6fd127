/* Finds where the table starts. A title, notes and comments may precede the first data row. The
 * header is the line among them that has the table's width and the most names. A line with a value
 * to score is never skipped. */
#include "formats/csv/sample.h"

#include "formats/number.h"

#include <string.h>

constexpr int MIN_RECURRENCES = 2; /* a single one may be the header of a concatenated file */

/* numpy.savetxt writes "# " and then the header verbatim, often space-separated in any dialect. */
static void strip_hash(cell_row *names, char delimiter, size_t width)
{
    cell first = names->cells[0];
    while (first.size > 0 && strchr("# \t", *first.text)) {
        first.text++;
        first.size--;
    }
    names->cells[0] = first;
    if (first.size == 0 && (delimiter == ' ' || names->count > width))
        memmove(names->cells, names->cells + 1, --names->count * sizeof first);
    if (names->count != 1 || width == 1)
        return;

    first = names->cells[--names->count];
    for (const char *pos = first.text, *end = pos + first.size; pos < end; pos++) {
        const char *start = pos;
        while (pos < end && !strchr(" \t,;", *pos))
            pos++;
        if (pos > start)
            *cell_row_push(names) = (cell){.text = start, .size = pos - start};
    }
}

/* R's write.table gives no name to its column of row names. Under a single name, "1,5" may as well
 * have a decimal comma. */
static bool has_row_names(const csv_sample *sample)
{
    const cell *last = &sample->rows[sample->count - 1].cells[0];
    if (sample->first_data_row == sample->count) /* in a text table, R's row numbers are quoted */
        return last->kind == CELL_NUMBER && last->quoting != CELL_UNQUOTED;
    bool has_labels = true;
    for (size_t i = sample->first_data_row; i < sample->count; i++) {
        const cell *first = &sample->rows[i].cells[0];
        has_labels &= first->kind == CELL_TEXT || first->quoting != CELL_UNQUOTED;
    }
    return has_labels ||
           (sample->column_count > 2 && csv_sample_has_row_numbers(sample, sample->first_data_row));
}

/* Without a header, only quoting distinguishes R's row numbers from the values. */
static bool has_quoted_row_numbers(const csv_sample *sample)
{
    bool has_unquoted = false;
    for (size_t i = sample->first_data_row; i < sample->count; i++) {
        const cell_row *row = &sample->rows[i];
        const cell *first = &row->cells[0];
        const char *end = first->text + first->size;
        double value = 0;
        if (first->quoting == CELL_UNQUOTED ||
            number_scan(first->text, end, 0, &value, &(uint8_t){}) != end)
            return false;
        for (const cell *field = first + 1; field < first + row->count; field++)
            has_unquoted |= field->kind == CELL_NUMBER && field->quoting == CELL_UNQUOTED;
    }
    return has_unquoted;
}

static bool has_blank_below(const csv_sample *sample, size_t index)
{
    return index + 1 < sample->count && sample->rows[index + 1].line > sample->rows[index].line + 1;
}

/* Whether a blank line follows row `index`, in a file whose rows are not all double-spaced. */
static bool is_separated(const csv_sample *sample, size_t index)
{
    return has_blank_below(sample, index) && !has_blank_below(sample, sample->count - 2);
}

static cell_row extract_names(const csv_sample *sample, size_t index)
{
    const cell_row *row = &sample->rows[index];
    bool is_comment = csv_sample_is_comment(sample, index);
    cell_row names = {};
    if (!is_comment && row->count + 1 == sample->column_count && !is_separated(sample, index) &&
        has_row_names(sample))
        *cell_row_push(&names) = EMPTY_CELL;
    for (size_t j = 0; j < row->count; j++)
        *cell_row_push(&names) = cell_trim(&row->cells[j]);
    if (is_comment && names.count > 0)
        strip_hash(&names, sample->row_starts[0].delimiter, sample->column_count);
    while (names.count > sample->column_count && names.cells[names.count - 1].size == 0)
        names.count--;
    return names;
}

static bool are_equal(const cell *a, const cell *b)
{
    return a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
}

static bool has_single_cell(const cell_row *row)
{
    return cell_row_count_kind(row, CELL_EMPTY) + 1 == row->count;
}

static bool is_title(const csv_sample *sample, size_t index)
{
    return sample->column_count > 2 && has_single_cell(&sample->rows[index]) &&
           !csv_sample_is_comment(sample, index);
}

/* In a text-only table, row `index` is data if half of its texts recur in their columns. */
static bool has_recurring_values(const csv_sample *sample, size_t index)
{
    const cell_row *first_row = &sample->rows[index], *end = sample->rows + sample->count;
    size_t recurring = 0;
    for (size_t j = 0; j < first_row->count; j++) {
        size_t occurrences = 0;
        for (const cell_row *row = first_row + 1; row < end; row++)
            occurrences += j < row->count && first_row->cells[j].size > 0 &&
                           are_equal(&first_row->cells[j], &row->cells[j]);
        recurring += occurrences >= MIN_RECURRENCES;
    }
    return recurring > 0 && 2 * recurring >= cell_row_count_kind(first_row, CELL_TEXT);
}

/* Whether row `index` has text above numbers, or is all text after a blank cell above an index. */
static bool is_header_shaped(const csv_sample *sample, size_t index)
{
    const cell_row *row = &sample->rows[index];
    return csv_sample_count_names(sample, index) > 0 ||
           (index == 0 && row->cells[0].kind == CELL_EMPTY &&
            cell_row_count_kind(row, CELL_TEXT) + 1 == row->count &&
            csv_sample_has_majority_kind(sample, index, 0, CELL_NUMBER) &&
            !has_recurring_values(sample, index));
}

/* Returns the number of names in row `index`, counting a name that spans columns once, or 0 if the
 * row cannot be the header. */
static size_t score_header(const csv_sample *sample, size_t index)
{
    g_auto(cell_row) names = extract_names(sample, index);
    if (names.count != sample->column_count || is_title(sample, index))
        return 0;
    if (!csv_sample_is_comment(sample, index) && sample->first_data_row < sample->count &&
        sample->rows[index].count >= sample->column_count && !is_header_shaped(sample, index))
        return 0;
    size_t score = 0;
    for (const cell *name = names.cells; name < names.cells + names.count; name++)
        score += name == names.cells || (name->size > 0 && !are_equal(name, name - 1));
    return score;
}

/* New rows may be too few for has_recurring_values(), so look up the reference table's levels. */
static bool starts_with_level(const rgraph_table *reference, const cell_row *row)
{
    const rgraph_column *column = reference ? reference->columns : nullptr;
    cell first = cell_trim(&row->cells[0]);
    for (size_t level = 0; column && level < column->level_count; level++)
        if (cell_equals(&first, column->levels[level]))
            return true;
    return false;
}

/* Of two lines with equal scores, the first is the header and the second holds units, unless the
 * first is a comment or is followed by a blank line. */
static size_t find_text_header(const csv_sample *sample)
{
    size_t header_row = NO_ROW, best_score = 0;
    for (size_t i = 0; i < sample->first_data_row; i++) {
        size_t score = score_header(sample, i);
        if (score == 0)
            continue;
        bool is_comment = csv_sample_is_comment(sample, i);
        bool is_better = score > best_score;
        if (header_row != NO_ROW && csv_sample_is_comment(sample, header_row))
            is_better = score >= best_score;
        else if (header_row != NO_ROW)
            is_better = !is_comment && !has_recurring_values(sample, i) &&
                        (is_better || (score == best_score && is_separated(sample, header_row)));
        if (is_better) {
            best_score = score;
            header_row = i;
        }
        if (sample->first_data_row == sample->count && !is_comment)
            break; /* in a text-only table, the following rows are data */
    }
    return header_row;
}

/* With no header to mark the table's start, only comments and one-cell titles are skipped. */
static size_t skip_titles(const csv_sample *sample)
{
    /* With two comma-separated columns, a lone cell may name one column with decimal commas. */
    bool has_titles = sample->column_count > (sample->row_starts[0].delimiter == ',' ? 2 : 1);
    size_t index = 0;
    for (; index < sample->first_data_row; index++) {
        const cell_row *row = &sample->rows[index];
        size_t column = csv_get_trimmed_width(row) - 1;
        bool is_title = has_titles && has_single_cell(row) &&
                        row->cells[column].kind == CELL_TEXT &&
                        !csv_sample_has_majority_kind(sample, index, column, CELL_TEXT);
        if (!is_title && !csv_sample_is_comment(sample, index))
            break;
    }
    return index;
}

/* Whether row `index` is a title, or a short line above a blank one. */
static bool may_precede_header(const csv_sample *sample, size_t index)
{
    return is_title(sample, index) ||
           (csv_get_trimmed_width(&sample->rows[index]) < sample->column_count &&
            is_separated(sample, index));
}

static bool choose_header(parse_context *upload, const csv_sample *sample, size_t *header_row)
{
    upload_header requested = upload->options.header;
    if (requested == UPLOAD_HEADER_ABSENT)
        return true;
    *header_row = find_text_header(sample);
    if (*header_row != NO_ROW && requested == UPLOAD_HEADER_AUTO &&
        sample->first_data_row == sample->count &&
        (has_recurring_values(sample, *header_row) ||
         starts_with_level(upload->reference, &sample->rows[*header_row])))
        *header_row = NO_ROW;
    if (*header_row != NO_ROW)
        return true;
    size_t first = skip_titles(sample);
    if (requested == UPLOAD_HEADER_PRESENT && first < sample->count) {
        *header_row = first;
        return true;
    }
    while (first < sample->first_data_row && may_precede_header(sample, first))
        first++;
    return first != sample->first_data_row || csv_detect_numeric_header(upload, sample, header_row);
}

/* A line such as ",kg,$" has only text above numeric columns, so it has no cell to score. */
static bool is_unit_row(const csv_sample *sample, size_t index)
{
    if (index >= sample->first_data_row || sample->column_count == 1)
        return false;
    const cell_row *row = &sample->rows[index];
    size_t present_count =
        row->count - cell_row_count_kind(row, CELL_EMPTY) - cell_row_count_kind(row, CELL_MISSING);
    return present_count > 0 && csv_sample_count_names(sample, index) == present_count;
}

/* Copies the cells of `line` from `first_column` on to the blank `names`. Returns whether any name
 * changed. */
static bool fill_blank_names(cell_row *names, const cell_row *line, size_t first_column)
{
    bool is_changed = false;
    for (size_t j = first_column; j < MIN(names->count, line->count); j++)
        if (names->cells[j].size == 0 && line->cells[j].size > 0) {
            names->cells[j] = line->cells[j];
            is_changed = true;
        }
    return is_changed;
}

/* In a header of two lines, a name that spans lines or columns leaves blanks. Returns whether the
 * line below belongs to the header. New rows have no line of units, since an invalid row resembles
 * one. */
static bool merge_header_lines(const csv_sample *sample, size_t index, cell_row *names)
{
    if (index > 0 && score_header(sample, index - 1) > 0 &&
        sample->rows[index - 1].count == sample->rows[index].count &&
        !csv_sample_is_comment(sample, index - 1) && !has_blank_below(sample, index - 1))
        fill_blank_names(names, &sample->rows[index - 1], 0);
    return is_unit_row(sample, index + 1) &&
           (fill_blank_names(names, &sample->rows[index + 1], 1) ||
            !sample->row_starts[0].upload->reference);
}

static bool name_columns(const csv_sample *sample, size_t header_row, column_header *header,
                         bool *has_second_line, problem *error)
{
    g_auto(cell_row) names = extract_names(sample, header_row);
    *has_second_line = merge_header_lines(sample, header_row, &names);
    if (names.count != sample->column_count)
        return problem_set(error, PROBLEM_BAD_DATA,
                           "The header on line %zu has %zu name%s, but the rows have %zu field%s. "
                           "Give each column one name, and check the delimiter.",
                           sample->rows[header_row].line, COUNT_AND_PLURAL(names.count),
                           COUNT_AND_PLURAL(sample->column_count));
    header->has_feature_names = true;
    for (size_t j = 0; j < names.count; j++)
        if (!header_add_name(header, &names.cells[j], error))
            return false;
    return header_finish(header, error);
}

static bool is_value_column(const csv_sample *sample, size_t column)
{
    return csv_sample_has_majority_kind(sample, 0, column, CELL_NUMBER) ||
           csv_sample_has_majority_kind(sample, 0, column, CELL_DATE);
}

static void find_value_columns(const csv_sample *sample, csv_layout *layout)
{
    size_t j = 0;
    while (j < sample->column_count && !is_value_column(sample, j))
        j++;
    layout->first_value_column = j;
    for (size_t i = sample->first_data_row; i < sample->count; i++) {
        const cell_row *row = &sample->rows[i];
        if (row->cells[0].kind == CELL_EMPTY &&
            cell_row_count_kind(row, CELL_NUMBER) + cell_row_count_kind(row, CELL_DATE) > 0)
            return;
    }
    for (; j < MIN(sample->column_count, UINT64_WIDTH); j++)
        layout->value_columns |= (uint64_t)is_value_column(sample, j) << j;
}

/* Returns a row such as "50,07" if every row is a pair of integers. Its leading zero suggests a
 * fraction. Otherwise returns nullptr. */
static const cell_row *find_decimal_comma(const csv_sample *sample)
{
    const cell_row *found = nullptr;
    for (size_t i = sample->first_data_row; i < sample->count; i++) {
        const cell_row *row = &sample->rows[i];
        for (const cell *field = row->cells; field < row->cells + row->count; field++)
            if (row->count > 2 || field->quoting != CELL_UNQUOTED || field->kind != CELL_NUMBER ||
                cell_contains(field, '.'))
                return nullptr;
        if (!found && row->count == 2 && row->cells[1].size > 1 && *row->cells[1].text == '0')
            found = row;
    }
    return found;
}

static bool check_unnamed_columns(const csv_scanner *scanner, const csv_sample *sample)
{
    const parse_context *upload = scanner->upload;
    bool is_inferred =
        scanner->delimiter == ',' && !upload->options.delimiter && !upload->reference;
    const cell_row *row = is_inferred ? find_decimal_comma(sample) : nullptr;
    return !row ||
           problem_set(upload->error, PROBLEM_BAD_DATA,
                       "\"%.*s,%.*s\" on line %zu could be one number with a decimal comma, or two "
                       "columns. Use delimiter=semicolon for one, or delimiter=comma for two.",
                       CELL_EXCERPT(&row->cells[0]), CELL_EXCERPT(&row->cells[1]), row->line);
}

bool csv_detect_header(csv_scanner *scanner, column_header *header, csv_layout *layout)
{
    parse_context *upload = scanner->upload;
    g_auto(csv_sample) sample = {};
    if (!csv_sample_read(&sample, *scanner, upload->error))
        return false;
    layout->modal_width = sample.width;
    if (scanner->delimiter != ' ')
        csv_sample_pad_rows(&sample);
    csv_sample_analyze(&sample);
    *header = header_create_unnamed(sample.column_count);
    size_t header_row = NO_ROW;
    bool has_second_line = false;
    if (!choose_header(upload, &sample, &header_row) ||
        !(header_row == NO_ROW
              ? check_unnamed_columns(scanner, &sample)
              : name_columns(&sample, header_row, header, &has_second_line, upload->error)))
        return false;

    find_value_columns(&sample, layout);
    layout->has_hash_ids = sample.has_hash_ids;
    layout->allows_short_rows = header->has_feature_names && scanner->delimiter != ' ';
    if (!header->has_feature_names && sample.first_data_row < sample.count &&
        has_quoted_row_numbers(&sample))
        header->id_column = 0;
    layout->skipped_lines =
        header->has_feature_names ? header_row + has_second_line : skip_titles(&sample);
    *scanner = sample.row_starts[layout->skipped_lines + header->has_feature_names];
    return true;
}
