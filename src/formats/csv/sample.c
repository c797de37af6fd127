#include "formats/csv/sample.h"

#include "formats/cells/suffix.h"

#include <math.h>

constexpr int TARGET_SAMPLE_CELLS = 8192; /* ends a sample that has MIN_SAMPLE_ROWS */
constexpr int MIN_SAMPLE_ROWS = 8;
constexpr int MAX_SAMPLE_CELLS = 1 << 20; /* ends a sample that has 2 rows */

constexpr int TEXT_ROW_WEIGHT = CSV_SAMPLE_ROWS;
constexpr int NUMERIC_ROW_WEIGHT = 8 * TEXT_ROW_WEIGHT;
constexpr int MAX_HEADER_ROWS = 2; /* a header and a line of units */

static bool is_value(const cell *field)
{
    return field->kind == CELL_NUMBER || field->kind == CELL_DATE ||
           (field->kind == CELL_OTHER_DECIMAL_MARK && !suffix_is_present(field));
}

static size_t count_values(const cell_row *row)
{
    size_t count = 0;
    for (size_t j = 0; j < row->count; j++)
        count += is_value(&row->cells[j]);
    return count;
}

/* Weights numeric rows highest and comments lowest. The greater width wins a tie. */
static size_t find_modal_width(const csv_sample *sample)
{
    size_t weights[CSV_SAMPLE_ROWS] = {};
    for (size_t i = 0; i < sample->count; i++) {
        const cell_row *row = &sample->rows[i];
        bool is_data = count_values(row) > 0;
        weights[i] = csv_starts_with_hash(row) ? 1 : is_data ? NUMERIC_ROW_WEIGHT : TEXT_ROW_WEIGHT;
    }
    size_t width = 0, max_votes = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t votes = 0, count = sample->rows[i].count;
        for (size_t k = 0; k < sample->count; k++)
            votes += sample->rows[k].count == count ? weights[k] : 0;
        if (votes > max_votes || (votes == max_votes && count > width)) {
            max_votes = votes;
            width = count;
        }
    }
    return width;
}

bool csv_sample_read(csv_sample *sample, csv_scanner scanner, problem *error)
{
    *sample = (csv_sample){.row_starts = {scanner}};
    row_status status = ROW_READ;
    size_t cell_count = 0;
    while (status == ROW_READ && sample->count < CSV_SAMPLE_ROWS &&
           (cell_count < TARGET_SAMPLE_CELLS ||
            sample->count < (cell_count < MAX_SAMPLE_CELLS ? MIN_SAMPLE_ROWS : 2))) {
        cell_row *row = &sample->rows[sample->count];
        status = csv_scan_row(&scanner, row, error);
        cell_count += row->count;
        if (status != ROW_END && row->count > 0)
            sample->row_starts[++sample->count] = scanner;
    }
    sample->width = find_modal_width(sample);
    return status != ROW_FAILED;
}

void csv_sample_clear(csv_sample *sample)
{
    for (size_t i = 0; i < CSV_SAMPLE_ROWS; i++)
        cell_row_clear(&sample->rows[i]);
}

static bool has_row_of_width(csv_scanner lookahead, size_t width)
{
    g_auto(cell_row) row = {};
    while (csv_scan_row(&lookahead, &row, &(problem){}) == ROW_READ)
        if (row.count == width)
            return true;
    return false;
}

void csv_sample_pad_rows(csv_sample *sample)
{
    size_t header_row = NO_ROW, width = sample->width, i = 0;
    for (; i < sample->count && count_values(&sample->rows[i]) == 0; i++) {
        const cell_row *row = &sample->rows[i];
        if (csv_get_trimmed_width(row) > width && !csv_starts_with_hash(row)) {
            header_row = i;
            width = csv_get_trimmed_width(row);
        }
    }
    if (header_row == NO_ROW ||
        !has_row_of_width(sample->row_starts[i < sample->count ? i : header_row + 1], width))
        return;
    sample->width = width;
    for (i = header_row + 1; i < sample->count; i++)
        while (sample->rows[i].count < width)
            *cell_row_push(&sample->rows[i]) = EMPTY_CELL;
}

static bool starts_with_hash_id(const cell_row *row)
{
    return csv_starts_with_hash(row) && row->cells[0].size > 1 && row->cells[0].text[1] != ' ';
}

/* "#7,1.5,2.5" is a row with an id, and "# 400,500,600" is a comment. */
bool csv_sample_is_comment(const csv_sample *sample, size_t index)
{
    const cell_row *row = &sample->rows[index];
    return csv_starts_with_hash(row) &&
           (!starts_with_hash_id(row) || row->count != sample->width ||
            (count_values(row) == 0 && (!sample->has_hash_ids || index == 0)));
}

/* Header detection only needs to know that a cell is numeric, whatever its notation. A cell
 * such as "2.5 mg" may be a name. */
static void coerce_to_numbers(cell_row *row)
{
    for (cell *field = row->cells; field < row->cells + row->count; field++) {
        if (suffix_is_present(field)) {
            field->kind = CELL_TEXT;
        } else if (field->kind == CELL_OTHER_DECIMAL_MARK || field->kind == CELL_NESTED) {
            field->kind = CELL_NUMBER;
            if (!cell_read_number(field, '.') && !cell_read_number(field, ','))
                field->value = NAN;
        }
    }
}

/* An empty first cell counts as present, since it may be the name of an index. */
static bool is_data_row(const csv_sample *sample, size_t index)
{
    const cell_row *row = &sample->rows[index];
    cell_kind first = row->cells[0].kind;
    size_t present_count =
        row->count - cell_row_count_kind(row, CELL_EMPTY) + (first == CELL_EMPTY);
    bool is_wide = row->count >= sample->column_count && 2 * present_count > sample->column_count;
    return !csv_sample_is_comment(sample, index) &&
           (first == CELL_NUMBER || (is_wide && count_values(row) > 0));
}

/* Whether at least one column consists mainly of numbers or dates. */
static bool has_values(const csv_sample *sample)
{
    for (size_t j = 0; j < sample->column_count; j++) {
        size_t value_count = 0, text_count = 0;
        for (size_t i = 0; i < sample->count; i++) {
            const cell_row *row = &sample->rows[i];
            if (row->count >= sample->column_count && !csv_sample_is_comment(sample, i)) {
                value_count += is_value(&row->cells[j]);
                text_count += row->cells[j].kind == CELL_TEXT;
            }
        }
        if (value_count > 0 && value_count + MAX_HEADER_ROWS >= text_count)
            return true;
    }
    return false;
}

void csv_sample_analyze(csv_sample *sample)
{
    size_t max_width = 1, hash_id_count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        coerce_to_numbers(&sample->rows[i]);
        max_width = MAX(max_width, csv_get_trimmed_width(&sample->rows[i]));
        hash_id_count += starts_with_hash_id(&sample->rows[i]);
    }
    sample->has_hash_ids =
        2 * hash_id_count > sample->count && starts_with_hash_id(&sample->rows[sample->count - 1]);
    sample->column_count = MIN(max_width, sample->width);
    sample->first_data_row = has_values(sample) ? 0 : sample->count;
    while (sample->first_data_row < sample->count && !is_data_row(sample, sample->first_data_row))
        sample->first_data_row++;
}

bool csv_sample_has_majority_kind(const csv_sample *sample, size_t after_row, size_t column,
                                  cell_kind kind)
{
    size_t match_count = 0, present_count = 0;
    for (size_t i = MAX(after_row + 1, sample->first_data_row); i < sample->count; i++) {
        const cell_row *row = &sample->rows[i];
        if (column < row->count && !csv_sample_is_comment(sample, i)) {
            cell_kind found = row->cells[column].kind;
            match_count += found == kind;
            present_count += found != CELL_EMPTY && found != CELL_MISSING;
        }
    }
    return match_count > 0 && 2 * match_count >= present_count;
}

size_t csv_sample_count_names(const csv_sample *sample, size_t index)
{
    const cell_row *row = &sample->rows[index];
    size_t name_count = 0;
    for (size_t j = 0; j < row->count; j++) {
        cell_kind kind = row->cells[j].kind;
        name_count +=
            ((kind == CELL_TEXT || kind == CELL_DATE) &&
             csv_sample_has_majority_kind(sample, index, j, CELL_NUMBER)) ||
            (kind == CELL_TEXT && csv_sample_has_majority_kind(sample, index, j, CELL_DATE));
    }
    return name_count;
}

bool csv_sample_has_row_numbers(const csv_sample *sample, size_t first_row)
{
    const cell_row *rows = sample->rows;
    for (size_t i = first_row; i < sample->count; i++) {
        const cell *first = &rows[i].cells[0];
        if (first->kind != CELL_NUMBER ||
            first->value != i - first_row + (rows[first_row].cells[0].value == 1))
            return false;
    }
    return true;
}
