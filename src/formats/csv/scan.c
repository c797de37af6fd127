/* Splits CSV into cells. libcsv with strtod() is slower than numpy.loadtxt on short numbers, and
 * supports neither runs of spaces nor line numbers. Here a plain number is parsed in the same scan
 * that finds its end, and only other fields take the slow path. */
#include "formats/csv/csv.h"

#include "formats/number.h"

#include <math.h>
#include <string.h>

constexpr int LINES_PER_CHECKPOINT = 4096;

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_blank(const csv_scanner *scanner, char byte)
{
    return byte == ' ' || (byte == '\t' && scanner->delimiter != '\t');
}

static bool is_field_end(const csv_scanner *scanner, const char *pos)
{
    return pos == scanner->end || *pos == scanner->delimiter || is_line_end(*pos) ||
           (scanner->delimiter == ' ' && *pos == '\t');
}

static const char *skip_blanks(const csv_scanner *scanner, const char *pos)
{
    while (pos < scanner->end && is_blank(scanner, *pos))
        pos++;
    return pos;
}

/* CR LF counts once, at its LF. */
static bool is_line_break(const csv_scanner *scanner, const char *pos)
{
    return *pos == '\n' || (*pos == '\r' && (pos + 1 == scanner->end || pos[1] != '\n'));
}

static bool reject_long_field(const csv_scanner *scanner, problem *error)
{
    return problem_set(error, PROBLEM_TOO_LARGE,
                       "A field on line %zu is longer than the limit of %d bytes. Shorten it, or "
                       "check the delimiter and that each quote is closed.",
                       scanner->line, UPLOAD_MAX_TOKEN);
}

/* Sets `bits` to a value above 127 if the text contains a NUL or a non-ASCII byte. */
static bool scan_unquoted(csv_scanner *scanner, cell *field, unsigned *bits, problem *error)
{
    const char *start = scanner->position, *pos = start;
    const char *limit = start + MIN(scanner->end - start, UPLOAD_MAX_TOKEN + 1);
    unsigned seen = 0;
    /* Skips to the first delimiter, control character or non-ASCII byte. */
    for (uint64_t word, stops = 0; !stops && limit - pos >= 8;) {
        memcpy(&word, pos, sizeof word);
        word = GUINT64_FROM_LE(word);
        stops = (word | (word - ' ' * EACH_BYTE) |
                 ((word ^ scanner->delimiter * EACH_BYTE) - EACH_BYTE)) &
                0x80 * EACH_BYTE;
        pos += stops ? __builtin_ctzll(stops) / 8 : 8;
    }
    for (char delimiter = scanner->delimiter; pos < limit && *pos != delimiter; pos++) {
        unsigned byte = (unsigned char)*pos;
        if (byte < ' ' && is_field_end(scanner, pos))
            break;
        seen |= byte | (byte - 1);
    }
    if (pos - start > UPLOAD_MAX_TOKEN)
        return reject_long_field(scanner, error);
    *bits = seen;
    scanner->position = pos;
    while (pos > start && is_blank(scanner, pos[-1]))
        pos--;
    *field = (cell){.text = start, .size = pos - start};
    return true;
}

static bool scan_quoted(csv_scanner *scanner, cell *field, unsigned *bits, problem *error)
{
    const char *start = scanner->position + 1, *pos = start;
    size_t lines = 0;
    for (; pos < scanner->end; pos++) {
        if (pos - start > UPLOAD_MAX_TOKEN)
            return reject_long_field(scanner, error);
        if (*pos == '"' && (pos + 1 == scanner->end || pos[1] != '"'))
            break;
        unsigned byte = (unsigned char)*pos;
        *bits |= byte | (byte - 1);
        lines += is_line_break(scanner, pos);
        pos += *pos == '"';
    }
    if (pos < scanner->end) {
        const char *after = scanner->delimiter == ' ' ? pos + 1 : skip_blanks(scanner, pos + 1);
        if (is_field_end(scanner, after)) {
            *field = (cell){.text = start, .size = pos - start, .quoting = CELL_CSV_QUOTED};
            scanner->position = after;
            scanner->line += lines;
            return true;
        }
        if (lines == 0) /* the quotes are part of the text, as in: "Big" Joe */
            return scan_unquoted(scanner, field, bits, error);
    }
    return problem_set(error, PROBLEM_BAD_DATA,
                       "A quote that opens on line %zu is not closed. Close it, write a quote "
                       "inside a field as \"\", and check that the file is not truncated.",
                       scanner->line);
}

static bool scan_field(csv_scanner *scanner, cell *field, problem *error)
{
    scanner->position = skip_blanks(scanner, scanner->position);
    bool quoted = scanner->position < scanner->end && *scanner->position == '"';
    unsigned bits = 0;
    if (!(quoted ? scan_quoted(scanner, field, &bits, error)
                 : scan_unquoted(scanner, field, &bits, error)))
        return false;
    if (bits > 127 && !g_utf8_validate_len(field->text, field->size, nullptr))
        return problem_set(error, PROBLEM_BAD_DATA,
                           "Line %zu contains a NUL or bytes that are not UTF-8. Save the file as "
                           "UTF-8, or name its encoding, as in charset=windows-1252.",
                           scanner->line);
    cell_classify(field, scanner->decimal_mark);
    return true;
}

/* Returns the end of the field at `start` if it is a number, and else nullptr. */
static const char *scan_number(const csv_scanner *scanner, const char *start, cell *field)
{
    char decimal_mark = scanner->decimal_mark == scanner->delimiter ? '\0' : scanner->decimal_mark;
    bool quoted = false;
    if (G_UNLIKELY(start < scanner->end && *start <= '"')) {
        start = skip_blanks(scanner, start);
        if ((quoted = start < scanner->end && *start == '"')) {
            decimal_mark = scanner->decimal_mark;
            start++;
        }
    }
    const char *stop =
        number_scan(start, scanner->end, decimal_mark, &field->value, &field->notation);
    if (!stop || (quoted && (stop == scanner->end || *stop != '"')) ||
        !is_field_end(scanner, stop + quoted))
        return nullptr;
    field->text = start;
    field->size = stop - start;
    field->kind = CELL_NUMBER;
    field->form = FORM_PLAIN;
    field->quoting = quoted ? CELL_CSV_QUOTED : CELL_UNQUOTED;
    if (G_LIKELY(number_is_fixed_point(field->notation)))
        return stop + quoted;
    if (!isfinite(field->value) || stop - start > UPLOAD_MAX_TOKEN)
        return nullptr;
    if ((*start == '0') & (field->size > 2) & g_ascii_isdigit(start[field->size > 1]))
        cell_classify(field, decimal_mark);
    return stop + quoted;
}

/* Consumes the delimiter after a field and returns true, or the line's end and returns false. */
static bool advance_to_next_field(csv_scanner *scanner)
{
    if (scanner->delimiter == ' ')
        scanner->position = skip_blanks(scanner, scanner->position);
    if (scanner->position == scanner->end)
        return false;
    if (!is_line_end(*scanner->position)) {
        scanner->position += scanner->delimiter != ' ';
        return true;
    }
    scanner->position += is_line_break(scanner, scanner->position) ? 1 : 2;
    scanner->line++;
    return false;
}

static bool scan_line(csv_scanner *scanner, cell_row *row, problem *error)
{
    row->count = 0;
    row->line = scanner->line;
    const csv_scanner dialect = *scanner; /* a local copy stays in registers */
    /* A trailing delimiter adds one cell. */
    for (const char *pos = scanner->position; row->count <= dialect.max_cells;) {
        cell *field = cell_row_push(row);
        const char *stop = scan_number(&dialect, pos, field);
        if (G_LIKELY(stop && stop < dialect.end && *stop == dialect.delimiter && *stop != ' ')) {
            pos = stop + 1;
            continue;
        }
        scanner->position = stop ? stop : pos;
        if (!stop && !scan_field(scanner, field, error)) {
            row->count--;
            return false;
        }
        if (!advance_to_next_field(scanner) && csv_get_trimmed_width(row) <= scanner->max_cells)
            return true;
        pos = scanner->position;
    }
    return problem_set(error, PROBLEM_TOO_LARGE,
                       "Line %zu has more columns than the limit of %zu. Send fewer, or raise "
                       "max_columns.",
                       row->line, scanner->max_cells);
}

size_t csv_get_trimmed_width(const cell_row *row)
{
    size_t width = row->count;
    while (width > 0 && row->cells[width - 1].kind == CELL_EMPTY)
        width--;
    return width;
}

/* Also calls parse_checkpoint() every LINES_PER_CHECKPOINT lines. */
static bool skip_empty_lines(csv_scanner *scanner, problem *error)
{
    for (; scanner->position < scanner->end; scanner->position++, scanner->line++) {
        if (scanner->line % LINES_PER_CHECKPOINT == 0 && scanner->upload &&
            !parse_checkpoint(scanner->upload, scanner->position, error))
            return false;
        if (*scanner->position != '\n')
            break;
    }
    return true;
}

row_status csv_scan_row(csv_scanner *scanner, cell_row *row, problem *error)
{
    row->count = 0;
    while (skip_empty_lines(scanner, error)) {
        if (scanner->position == scanner->end)
            return ROW_END;
        if (!scan_line(scanner, row, error))
            return ROW_FAILED;
        if (scanner->keeps_empty_rows && row->count > 1)
            return ROW_READ;
        /* A lone "" is how pandas writes a missing value in a single column. */
        if (csv_get_trimmed_width(row) > 0 ||
            (row->count == 1 && row->cells[0].quoting != CELL_UNQUOTED))
            return ROW_READ;
    }
    return ROW_FAILED;
}

bool csv_starts_with_hash(const cell_row *row)
{
    const cell *first = &row->cells[0];
    return first->kind == CELL_TEXT && first->quoting == CELL_UNQUOTED && *first->text == '#';
}
