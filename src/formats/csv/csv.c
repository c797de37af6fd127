/* Reads the rows of a CSV file below its header. */
#include "formats/csv/notes.h"
#include "formats/readers.h"

#include <string.h>

constexpr int MAX_SEARCH_BYTES = 1 << 20; /* limit on the search for a line's end */

/* Detects the decimal mark lazily, at the first row that needs it, so integers cost no search. */
static row_status scan_with_decimal_mark(csv_scanner *scanner, cell_row *row, problem *error)
{
    if (scanner->decimal_mark)
        return csv_scan_row(scanner, row, error);
    csv_scanner before = *scanner;
    row_status status = csv_scan_row(scanner, row, error);
    if (status != ROW_READ || cell_row_count_kind(row, CELL_OTHER_DECIMAL_MARK) == 0)
        return status;
    if (!scanner->upload || !csv_detect_decimal_mark(&before, error))
        return ROW_FAILED;
    *scanner = before;
    return csv_scan_row(scanner, row, error);
}

static bool is_short_padding(const csv_reader *reader, const cell_row *row)
{
    return row->count < reader->width && csv_get_trimmed_width(row) == 0 && row->count > 1;
}

static bool is_short_row(const csv_reader *reader, const cell_row *row)
{
    return row->count < reader->width && !csv_is_comment(reader, row);
}

/* A single short row has more likely lost a field from its middle. */
static bool has_several_short_rows(const csv_reader *reader)
{
    csv_scanner scanner = reader->start;
    g_auto(cell_row) row = {};
    size_t count = 0;
    scanner.keeps_empty_rows = false;
    while (count < 2 && csv_scan_row(&scanner, &row, &(problem){}) == ROW_READ)
        count += is_short_row(reader, &row);
    return count == 2;
}

/* Whether a short row omits only its last empty fields, and is neither a note nor truncated. */
static bool can_pad_row(csv_reader *reader, const csv_scanner *scanner, const cell_row *row)
{
    const csv_layout *layout = &reader->layout;
    bool is_unusual = row->count < layout->modal_width && row->count > layout->first_value_column;
    bool is_note =
        cell_row_count_kind(row, CELL_TEXT) == row->count && (row->count == 1 || is_unusual);
    bool is_unterminated = scanner->position == scanner->end && !strchr("\r\n", scanner->end[-1]);
    if (!layout->allows_short_rows || is_note || is_unterminated)
        return false;
    if (!reader->omits_fields && scanner->upload)
        reader->omits_fields = has_several_short_rows(reader);
    return reader->omits_fields;
}

static bool reject_ragged_row(const csv_reader *reader, const csv_scanner *scanner, size_t index,
                              const cell_row *row, problem *error)
{
    const char *advice = "Give every line the same number, and put quotes around a field that "
                         "contains the delimiter.";
    if (row->count < reader->width && scanner->position == scanner->end)
        advice = "The file may be truncated: send all of it with its last line end, or remove that "
                 "line if it is a note.";
    else if (index == 0 && row->count > reader->width && !reader->layout.allows_short_rows &&
             cell_row_count_kind(row, CELL_NUMBER) == 0)
        advice = "No other line has that many. Remove the names of columns that have no fields, "
                 "and put quotes around a name that contains the delimiter.";
    else if (index == 0 && cell_row_count_kind(row, CELL_NUMBER) == 0)
        advice = "Give each column one name (in R, col.names=NA), or remove that line if it is a "
                 "title. For one column with decimal commas, use delimiter=semicolon.";
    return problem_set(error, PROBLEM_BAD_DATA,
                       "The table has %zu column%s, but row %zu (line %zu), which starts with "
                       "\"%.*s\", has %zu. %s",
                       COUNT_AND_PLURAL(reader->width), index, row->line,
                       CELL_EXCERPT(&row->cells[0]), row->count, advice);
}

static row_status scan_data_row(csv_reader *reader, csv_scanner *scanner, row_cursor *cursor,
                                cell_row *row, problem *error)
{
    row_status status;
    size_t next_line = scanner->line;
    while ((status = scan_with_decimal_mark(scanner, row, error)) == ROW_READ &&
           csv_may_be_note(reader, row) &&
           (csv_is_comment(reader, row) || is_short_padding(reader, row))) {
        cursor->skipped_lines += csv_starts_with_hash(row);
        next_line++;
    }
    if (status == ROW_READ && csv_may_be_note(reader, row))
        status = csv_skip_footer(reader, scanner, cursor, row);
    /* In one column, or with missing=reject, a blank line may be a record's missing values. */
    if (status == ROW_READ && !scanner->keeps_empty_rows)
        cursor->skipped_lines += row->line - next_line;
    if (status == ROW_READ && row->count < reader->width && can_pad_row(reader, scanner, row))
        while (row->count < reader->width)
            *cell_row_push(row) = EMPTY_CELL;
    if (status == ROW_READ && row->count != reader->width &&
        (row->count < reader->width || csv_get_trimmed_width(row) > reader->width))
        return reject_ragged_row(reader, scanner, cursor->rows, row, error);
    return status;
}

static row_status read_next_row(void *state, row_cursor *cursor, cell_row *row, problem *error)
{
    csv_reader *reader = state;
    csv_scanner scanner = reader->start;
    scanner.position = cursor->position;
    scanner.line = cursor->lines;
    scanner.decimal_mark = cursor->decimal_mark;
    scanner.upload = cursor->is_speculative ? nullptr : scanner.upload;
    row_status status = scan_data_row(reader, &scanner, cursor, row, error);
    cursor->position = scanner.position;
    cursor->lines = scanner.line;
    cursor->decimal_mark = scanner.decimal_mark;
    cursor->rows += status == ROW_READ;
    return status;
}

/* Returns the position after the next nonblank line: a misprediction if it is inside quotes. */
static const char *predict_row_start(void *state, const char *pos)
{
    const char *end = ((const csv_reader *)state)->start.end;
    end = pos + MIN(end - pos, MAX_SEARCH_BYTES);
    while (pos < end && g_ascii_isspace(*pos))
        pos++;
    pos = memchr(pos, '\n', end - pos);
    return pos && pos + 1 < end ? pos + 1 : nullptr;
}

bool csv_read_sheet(parse_context *upload, csv_table_end table_end)
{
    csv_reader reader = {.table_end = table_end,
                         .start = {.position = upload->content.start,
                                   .end = upload->content.end,
                                   .line = 1,
                                   .max_cells = upload->limits->cols,
                                   .upload = upload,
                                   .delimiter = upload->options.delimiter,
                                   .decimal_mark = upload->options.decimal}};
    csv_scanner *start = &reader.start;
    g_auto(column_header) header = {};
    csv_detect_delimiter(start);
    if (!csv_detect_header(start, &header, &reader.layout))
        return false;
    reader.width = header.count;
    start->keeps_empty_rows = reader.width > 1 && upload->options.missing != MISSING_REJECT;
    reader.allows_footnotes = csv_can_have_footnotes(&reader);

    row_cursor cursor = {.position = start->position,
                         .lines = start->line,
                         .skipped_lines = reader.layout.skipped_lines,
                         .decimal_mark = start->decimal_mark};
    bool ok = upload->sink->read_rows(
        upload, &header,
        &(row_source){&reader, cursor, read_next_row, predict_row_start, 0, nullptr}, &cursor);
    parse_set_report(upload, "skipped_lines", json_integer(cursor.skipped_lines));
    return ok;
}

bool csv_read(parse_context *upload)
{
    return csv_read_sheet(upload, (csv_table_end){});
}
