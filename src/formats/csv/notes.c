#include "formats/csv/notes.h"

#include <string.h>

constexpr int MAX_FOOTNOTES = 40;
constexpr int MIN_SENTENCE_WORDS = 6;
constexpr int MIN_MISPLACED_TEXTS = 2; /* a single one may be a record's invalid value */
constexpr int MAX_SUMMED_ROWS = 1024;

/* An id or a level may start with # too, so a line that is valid as a row is not a comment. Nor is
 * a ragged line such as "#a,1", which must be rejected, not skipped. */
bool csv_is_comment(const csv_reader *reader, const cell_row *row)
{
    if (!csv_starts_with_hash(row))
        return false;
    char second = row->cells[0].size > 1 ? row->cells[0].text[1] : ' ';
    size_t text_count = cell_row_count_kind(row, CELL_TEXT);
    if (g_ascii_isdigit(second) || (second != ' ' && reader->layout.has_hash_ids))
        return false;
    if (row->count != reader->width)
        return second == ' ' || cell_row_count_kind(row, CELL_NUMBER) == 0;
    if (second != ' ')
        return text_count == row->count && reader->layout.first_value_column == 0;
    return text_count == row->count || csv_get_trimmed_width(row) == 1 ||
           reader->start.delimiter == ' ';
}

/* Footnotes ----------------------------------------------------------------------------------- */

static bool is_sentence(const cell *field)
{
    size_t word_count = 1;
    for (size_t i = 1; i < field->size; i++)
        word_count += field->text[i - 1] == ' ' && field->text[i] != ' ';
    return word_count >= MIN_SENTENCE_WORDS;
}

/* New rows have no footnotes, nor does a table whose first column has prose. */
bool csv_can_have_footnotes(const csv_reader *reader)
{
    const parse_context *upload = reader->start.upload;
    csv_scanner scanner = reader->start;
    g_auto(cell_row) row = {};
    return reader->width >= 3 && !upload->reference && !upload->options.keeps_totals &&
           csv_scan_row(&scanner, &row, &(problem){}) == ROW_READ && !is_sentence(&row.cells[0]);
}

/* Consecutive lines that have only texts, in under half of their cells. So may a record, which is
 * why they are footnotes only with a marked first line or with misplaced texts. */
typedef struct footnote_block {
    size_t line_count, text_count;
    size_t misplaced_count; /* texts in value columns, on lines that lack the first cell */
    bool is_marked;
    bool is_detached; /* below an empty row, a total or a sheet's table, so any line may have the
                         mark */
} footnote_block;

/* Whether the row has only a first cell, which does not resemble a name. */
static bool has_footnote_mark(const csv_reader *reader, const cell_row *row)
{
    static const char *const prefixes[] = {"note", "footnote", "source", "*"};
    const cell *text = &row->cells[0];
    if (text->kind != CELL_TEXT || csv_get_trimmed_width(row) > 1)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (text->size >= strlen(prefixes[i]) &&
            g_ascii_strncasecmp(text->text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return is_sentence(text) ||
           (reader->layout.first_value_column == 0 && cell_contains(text, ' '));
}

/* Adds `row`, which ends at `row_end`, unless it cannot be the block's next line. */
static bool add_footnote(const csv_reader *reader, footnote_block *block, const cell_row *row,
                         const char *row_end)
{
    if (!reader->allows_footnotes || row->count != reader->width)
        return false;
    uint64_t value_columns = row->cells[0].kind == CELL_EMPTY ? reader->layout.value_columns : 0;
    if (block->line_count == 0)
        block->is_detached |= reader->table_end.position && row_end > reader->table_end.position;
    if (block->line_count == 0 || block->is_detached)
        block->is_marked |= has_footnote_mark(reader, row);
    if (block->line_count == 0 && !block->is_marked && !value_columns && !block->is_detached)
        return false;
    size_t text_count = cell_row_count_kind(row, CELL_TEXT);
    if (text_count == 0 || 2 * text_count >= row->count ||
        text_count + cell_row_count_kind(row, CELL_EMPTY) != row->count)
        return false;
    block->line_count++;
    block->text_count += text_count;
    for (const cell *field = row->cells; value_columns; field++, value_columns >>= 1)
        if (value_columns & 1 && field->kind == CELL_TEXT)
            block->misplaced_count += is_sentence(field) ? MIN_MISPLACED_TEXTS : 1;
    return true;
}

static bool can_skip_block(const footnote_block *block)
{
    return block->line_count == 0 || block->misplaced_count >= MIN_MISPLACED_TEXTS ||
           (block->is_marked && block->text_count == block->line_count);
}

static bool is_lookahead_cached(const row_cursor *cursor, const char *position)
{
    return cursor->lookahead_end && position < cursor->lookahead_end;
}

/* If only blank lines, comments and footnotes remain, skips them and returns true. Otherwise caches
 * in `lookahead_end` the end of the lines at which no block can start. `block` has the footnote
 * before `scanner`, if any. */
static bool skip_footnotes(const csv_reader *reader, csv_scanner *scanner, row_cursor *cursor,
                           footnote_block block)
{
    if (is_lookahead_cached(cursor, scanner->position - block.line_count))
        return false;
    csv_scanner lookahead = *scanner;
    g_auto(cell_row) row = {};
    row_status status = ROW_READ;
    size_t comment_count = 0;
    const char *first_line_end = scanner->position;
    lookahead.keeps_empty_rows = false;
    while ((status = csv_scan_row(&lookahead, &row, &(problem){})) == ROW_READ) {
        if (csv_is_comment(reader, &row)) {
            comment_count++;
            continue;
        }
        cursor->lookahead_end = lookahead.position;
        if (!add_footnote(reader, &block, &row, lookahead.position))
            return false;
        if (block.line_count == 1)
            first_line_end = lookahead.position;
    }
    if (status != ROW_END)
        cursor->lookahead_end = lookahead.end;
    if (status != ROW_END || block.line_count > MAX_FOOTNOTES)
        return false;
    if (!can_skip_block(&block)) {
        cursor->lookahead_end = first_line_end;
        return false;
    }
    *scanner = lookahead;
    cursor->skipped_lines += comment_count + block.line_count;
    return true;
}

/* Totals -------------------------------------------------------------------------------------- */

/* Whether the row has a number, and its only text is a leading label such as "Total". */
static bool has_total_label(const cell_row *row)
{
    static const char *const labels[] = {"total",  "totals", "grand total", "sum",  "summe",
                                         "gesamt", "totale", "totaal",      "somme"};
    const cell *first = row->cells, *last = first + row->count - 1;
    while (first < last && first->kind == CELL_EMPTY)
        first++;
    if (first->kind != CELL_TEXT)
        return false;
    cell label = cell_trim(first);
    label.size -= label.text[label.size - 1] == ':';
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (cell_equals_ignore_case(&label, labels[i]))
            return cell_row_count_kind(row, CELL_TEXT) == 1 &&
                   cell_row_count_kind(row, CELL_NUMBER) > 0;
    return false;
}

/* Whether some number of `total` is at least half the sum of its column's first rows, which may
 * include subtotals. A record that is only named Total has none. */
static bool has_column_sum(const csv_reader *reader, const csv_scanner *end, const cell_row *total)
{
    csv_scanner scanner = reader->start;
    scanner.decimal_mark = end->decimal_mark;
    g_autofree double *sums = g_new0(double, total->count);
    g_auto(cell_row) row = {};
    for (size_t i = 0;
         i < MAX_SUMMED_ROWS && csv_scan_row(&scanner, &row, &(problem){}) == ROW_READ &&
         row.line < total->line;
         i++)
        for (size_t j = 0; j < MIN(row.count, total->count); j++)
            sums[j] += row.cells[j].kind == CELL_NUMBER ? row.cells[j].value : 0;
    for (size_t j = 0; j < total->count; j++)
        if (total->cells[j].kind == CELL_NUMBER && sums[j] != 0 &&
            2 * total->cells[j].value / sums[j] >= 1)
            return true;
    return false;
}

/* A total is the last row. Unless a sheet's table declares it, it has a sum, and is the only row
 * with a total label. */
static row_status skip_total(const csv_reader *reader, csv_scanner *scanner, row_cursor *cursor,
                             const cell_row *row)
{
    bool is_declared =
        reader->table_end.has_total && scanner->position == reader->table_end.position;
    if (reader->start.upload->options.keeps_totals ||
        (!is_declared && (!has_total_label(row) || cursor->total_label_count++ > 0)))
        return ROW_READ;
    csv_scanner lookahead = *scanner;
    row_cursor end = *cursor;
    if (!skip_footnotes(reader, &lookahead, &end, (footnote_block){.is_detached = true}))
        return ROW_READ;
    if (cursor->is_speculative)
        return ROW_FAILED;
    if (!is_declared && !has_column_sum(reader, scanner, row))
        return ROW_READ;
    *scanner = lookahead;
    cursor->skipped_lines = end.skipped_lines + 1;
    return ROW_END;
}

/* A line of only delimiters is an all-missing row from pandas, or an empty line from a spreadsheet.
 * It is a row unless no record follows. */
static row_status skip_padding(const csv_reader *reader, csv_scanner *scanner, row_cursor *cursor)
{
    if (is_lookahead_cached(cursor, scanner->position))
        return ROW_READ;
    csv_scanner lookahead = *scanner;
    row_cursor end = *cursor;
    if (skip_footnotes(reader, scanner, cursor, (footnote_block){.is_detached = true}))
        return ROW_END;
    g_auto(cell_row) row = {};
    lookahead.keeps_empty_rows = false;
    if (csv_scan_row(&lookahead, &row, &(problem){}) != ROW_READ)
        return ROW_READ;
    row_status status = skip_total(reader, &lookahead, &end, &row);
    if (status == ROW_END) {
        *scanner = lookahead;
        cursor->skipped_lines = end.skipped_lines;
    }
    return status;
}

row_status csv_skip_footer(const csv_reader *reader, csv_scanner *scanner, row_cursor *cursor,
                           const cell_row *row)
{
    cell_kind last_kind = row->cells[row->count - 1].kind;
    if (last_kind == CELL_EMPTY && row->count > 1 && csv_get_trimmed_width(row) == 0)
        return skip_padding(reader, scanner, cursor);
    footnote_block block = {};
    bool may_start_block =
        last_kind == CELL_EMPTY || row->cells[0].kind == CELL_EMPTY || reader->table_end.position;
    if (may_start_block && add_footnote(reader, &block, row, scanner->position) &&
        skip_footnotes(reader, scanner, cursor, block))
        return cursor->is_speculative ? ROW_FAILED : ROW_END;
    return skip_total(reader, scanner, cursor, row);
}
