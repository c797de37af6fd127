/* Detects a file's delimiter and decimal mark. The correct delimiter gives the sampled rows a
 * uniform width, and maximizes the fraction of their bytes that parse as values. The decimal mark
 * is decided by numbers that are valid with only one mark. */
#include "formats/csv/sample.h"

#include "formats/cells/suffix.h"

#include <string.h>

constexpr int PARSE_ERROR_PENALTY_BYTES = 4096; /* added to a sample that fails to parse */
constexpr int VOTING_CELLS = 4096;              /* cells examined after the first decisive vote */
constexpr int MAX_MISTYPED_POINTS = 3;          /* in a column; more are not typing errors */
constexpr int MIN_AMBIGUOUS_COUNT = 30; /* of so many fractions, about 3 would omit a trailing 0 */

/* Whether `field` looks like the result of a wrong `delimiter`: "2,5,7" between spaces, or the "5
 * 2" from splitting "1,5 2,5" at commas. */
static bool is_missplit(const cell *field, char delimiter)
{
    if (field->kind != CELL_TEXT || field->quoting != CELL_UNQUOTED)
        return false;
    if (delimiter == ' ')
        return cell_contains(field, ',') || cell_contains(field, ';');
    for (size_t i = 0; i < field->size; i++)
        if (!strchr("0123456789+-eE ;\t", field->text[i]))
            return false;
    return delimiter == ',' && (cell_contains(field, ' ') || cell_contains(field, ';'));
}

/* Adds the bytes of the row's numbers and dates to `total`. Returns false for a missplit row. */
static bool count_value_bytes(const cell_row *row, char delimiter, size_t *total)
{
    size_t bytes = 0;
    for (const cell *field = row->cells; field < row->cells + row->count; field++) {
        if (is_missplit(field, delimiter))
            return false;
        if (field->kind == CELL_NUMBER || field->kind == CELL_OTHER_DECIMAL_MARK ||
            field->kind == CELL_DATE)
            bytes += field->size;
    }
    *total += bytes;
    return true;
}

typedef struct delimiter_score {
    bool is_uniform;       /* plausible, and every row and the header has the modal width */
    bool is_plausible;     /* at least half of the rows have the modal width and are valid */
    double value_fraction; /* value bytes in valid rows / sample bytes */
} delimiter_score;

static delimiter_score score_delimiter(csv_scanner scanner, char delimiter)
{
    g_auto(csv_sample) sample = {};
    problem ignored;
    scanner.delimiter = delimiter;
    bool is_complete = csv_sample_read(&sample, scanner, &ignored);
    size_t bytes = 0, valid_rows = 0, match_count = 0, rows = 0;
    for (size_t i = 0; i < sample.count; i++) {
        const cell_row *row = &sample.rows[i];
        /* A single column is no evidence, except that dates with spaces count against spaces, as do
         * cells such as 72 kg below a one-word name. */
        bool has_spaced_value =
            row->cells[0].kind == CELL_DATE ||
            (suffix_is_present(&row->cells[0]) && cell_contains(&row->cells[0], ' ') &&
             !cell_contains(&sample.rows[0].cells[0], ' '));
        bool is_eligible = sample.width > 1 || (delimiter == ',' && has_spaced_value);
        valid_rows +=
            is_eligible && row->count == sample.width && count_value_bytes(row, delimiter, &bytes);
        match_count += row->count == sample.width;
        rows += row->count == sample.width || !csv_starts_with_hash(row);
    }
    if (valid_rows == 0 || (delimiter == ' ' && bytes == 0))
        return (delimiter_score){};

    /* A wrong delimiter may fail early on an unmatched quote. Penalize the shorter sample. */
    size_t span = sample.row_starts[sample.count].position - scanner.position;
    if (!is_complete)
        span = MIN(span + PARSE_ERROR_PENALTY_BYTES, (size_t)(scanner.end - scanner.position));
    bool is_plausible = is_complete && 2 * valid_rows >= rows;
    return (delimiter_score){is_plausible && match_count == rows, is_plausible,
                             (double)bytes / span};
}

static bool is_better(delimiter_score score, delimiter_score best)
{
    return score.is_uniform != best.is_uniform ? score.is_uniform
           : score.value_fraction != best.value_fraction
               ? score.value_fraction > best.value_fraction
               : score.is_plausible > best.is_plausible;
}

/* Excel reads the delimiter from such a first line, and some programs write one for it. */
static char parse_sep_line(csv_scanner *scanner)
{
    const char *pos = scanner->position;
    if (scanner->end - pos < 6 || g_ascii_strncasecmp(pos, "sep=", 4) != 0 || !pos[4] ||
        !strchr(",;\t|", pos[4]) || (pos[5] != '\r' && pos[5] != '\n'))
        return 0;
    scanner->position += 5;
    return pos[4];
}

void csv_detect_delimiter(csv_scanner *scanner)
{
    char declared = parse_sep_line(scanner);
    if (!scanner->delimiter)
        scanner->delimiter = declared;
    if (scanner->delimiter)
        return;

    /* Spaces occur inside the fields of every dialect, so they come last. */
    delimiter_score best = {};
    scanner->delimiter = ',';
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        if (*candidate == ' ' && best.is_plausible && (best.is_uniform || best.value_fraction > 0))
            break;
        delimiter_score score = score_delimiter(*scanner, *candidate);
        if (is_better(score, best)) {
            best = score;
            scanner->delimiter = *candidate;
        }
    }
}

typedef struct decimal_votes {
    size_t point_count, comma_count;
    GArray *column_balances; /* an int per column: its point votes minus its comma votes */
    bool has_point_column, has_ambiguous_quantity;
    ptrdiff_t quantity_balance; /* the same for cells such as 1.5 kg, which may be mere text */
    cell ambiguous_cell;        /* the first number that is ambiguous in this dialect */
    size_t ambiguous_line, ambiguous_column;
    size_t ambiguous_count, integer_count; /* in ambiguous_column */
} decimal_votes;

/* Without other evidence, 1,234 is a fraction between semicolons, and 1.234 is one elsewhere. */
static char get_default_decimal_mark(char delimiter)
{
    return delimiter == ';' ? ',' : '.';
}

static void add_vote(decimal_votes *votes, const cell_row *row, size_t column, char delimiter)
{
    cell field = cell_trim(&row->cells[column]);
    bool has_comma = cell_contains(&field, ',');
    bool may_be_grouped = has_comma != (get_default_decimal_mark(delimiter) == ',');
    if (suffix_is_present(&field)) {
        votes->has_ambiguous_quantity |= may_be_grouped;
        votes->quantity_balance +=
            suffix_read_number(&field, '.') - suffix_read_number(&field, ',');
        return;
    }
    if (column >= votes->column_balances->len)
        g_array_set_size(votes->column_balances, column + 1);
    int *balance = &g_array_index(votes->column_balances, int, column);
    bool is_valid_with_point = cell_read_number(&field, '.'),
         is_valid_with_comma = cell_read_number(&field, ',');
    if (is_valid_with_point &&
        (!is_valid_with_comma || (has_comma && (*field.text == '$' || field.form == FORM_POUND)))) {
        votes->point_count++;
        votes->has_point_column |= ++*balance > MAX_MISTYPED_POINTS;
    } else if (!is_valid_with_point) {
        votes->comma_count += has_comma; /* 10.100.200.250 is no evidence */
        *balance -= has_comma;
    } else if (may_be_grouped) {
        if (!votes->ambiguous_cell.text) {
            votes->ambiguous_cell = field;
            votes->ambiguous_line = row->line;
            votes->ambiguous_column = column;
        }
        votes->ambiguous_count += column == votes->ambiguous_column;
    }
}

/* Between commas, "2,2" is a list if a column has decimal points, however late they start. */
static bool is_undecided(const decimal_votes *votes, char delimiter)
{
    return delimiter == ',' && votes->comma_count > votes->point_count && !votes->has_point_column;
}

static bool collect_votes(csv_scanner lookahead, decimal_votes *votes, problem *error)
{
    g_auto(cell_row) row = {};
    row_status status = ROW_READ;
    size_t counted_cells = 0;
    while ((counted_cells < VOTING_CELLS || is_undecided(votes, lookahead.delimiter)) &&
           (status = csv_scan_row(&lookahead, &row, error)) == ROW_READ) {
        for (size_t j = 0; j < row.count; j++)
            if (row.cells[j].kind == CELL_OTHER_DECIMAL_MARK)
                add_vote(votes, &row, j, lookahead.delimiter);
        votes->integer_count += votes->ambiguous_cell.text && votes->ambiguous_column < row.count &&
                                row.cells[votes->ambiguous_column].kind == CELL_NUMBER &&
                                row.cells[votes->ambiguous_column].value != 0;
        counted_cells += votes->point_count || votes->comma_count ? row.count : 0;
    }
    return status != ROW_FAILED;
}

bool csv_detect_decimal_mark(csv_scanner *scanner, problem *error)
{
    g_autoptr(GArray) column_balances = g_array_new(FALSE, TRUE, sizeof(int));
    decimal_votes votes = {.column_balances = column_balances};
    if (!collect_votes(*scanner, &votes, error))
        return false;
    ptrdiff_t balance = (ptrdiff_t)votes.point_count - (ptrdiff_t)votes.comma_count;
    bool has_votes = votes.point_count || votes.comma_count;
    if (votes.has_point_column && scanner->delimiter != ';')
        balance = 1;
    else if (!has_votes && !votes.ambiguous_cell.text)
        balance = votes.quantity_balance;
    scanner->decimal_mark = balance > 0   ? '.'
                            : balance < 0 ? ','
                                          : get_default_decimal_mark(scanner->delimiter);
    if (has_votes || balance != 0 || !(votes.ambiguous_cell.text || votes.has_ambiguous_quantity))
        return true;
    if (scanner->upload->reference_decimal_mark) {
        scanner->decimal_mark = scanner->upload->reference_decimal_mark;
        return true;
    }
    /* A writer that pads 1,230 to three decimals would not write 987 without decimals. */
    return !votes.ambiguous_cell.text ||
           (votes.ambiguous_count >= MIN_AMBIGUOUS_COUNT && votes.integer_count > 0) ||
           problem_set(
               error, PROBLEM_BAD_DATA,
               "\"%.*s\" on line %zu is ambiguous: its separator may mark decimals or thousands, "
               "and no other number resolves it. Use decimal=point or decimal=comma.",
               CELL_EXCERPT(&votes.ambiguous_cell), votes.ambiguous_line);
}
