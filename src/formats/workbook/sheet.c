/* Converts one sheet to CSV and reads that, so titles, headers and totals follow the same rules. */
#include "formats/workbook/workbook.h"

#include "formats/cells/date.h"
#include "formats/csv/csv.h"
#include "formats/number.h"
#include "formats/readers.h"
#include "formats/transport/archive.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr uint32_t MAX_SHEET_ROWS = 1 << 20;
constexpr uint32_t MAX_SHEET_COLUMNS = 1 << 14;
constexpr int DAYS_FROM_1900_TO_1904 = 1462;
constexpr int SERIAL_OF_LEAP_DAY = 60; /* Excel counts 29 February 1900 */
constexpr int SERIAL_OF_10000 = 2958466;
constexpr int MILLISECONDS_PER_DAY = 86'400'000; /* a spreadsheet's resolution */

typedef struct cell_address {
    uint32_t row, column; /* 1-based */
} cell_address;

typedef struct sheet_reader {
    const workbook *book;
    cell_address address; /* of the current cell, as are the next three */
    char type;            /* 'S' for a shared string, or else the first letter of the attribute t */
    uint8_t style;
    string_runs value;

    text_builder texts; /* of the cells that are not empty */
    region addresses;   /* a cell_address per text */
    region merges;      /* the first and last cell_address of each merged range */
    size_t address_bytes, merge_bytes;
    cell_address min, max;

    size_t table_count;
    uint32_t last_table_row; /* of the only table, if it spans all the columns; or 0 */
    bool has_total_row;
} sheet_reader;

/* Cells --------------------------------------------------------------------------------------- */

/* Parses a reference such as AB12. Returns zeros if it is invalid. */
static cell_address parse_address(const char *text)
{
    uint32_t column = 0;
    for (; g_ascii_isupper(*text) && column <= MAX_SHEET_COLUMNS; text++)
        column = 26 * column + (*text - 'A' + 1);
    unsigned long row = strtoul(text, nullptr, 10);
    return row <= MAX_SHEET_ROWS ? (cell_address){row, column} : (cell_address){};
}

/* Parses the attribute ref, such as A1:C5, into its first and last address. */
static void parse_range(const char **attributes, cell_address range[2])
{
    const char *first = part_get_attribute(attributes, "ref"), *last = strchr(first, ':');
    range[0] = parse_address(first);
    range[1] = parse_address(last ? last + 1 : first);
}

static bool start_element(void *context, const char *element, const char **attributes)
{
    sheet_reader *sheet = context;
    const workbook *book = sheet->book;
    const char *reference = part_get_attribute(attributes, "r");
    if (g_str_equal(element, "row")) {
        sheet->address =
            (cell_address){*reference ? parse_address(reference).row : sheet->address.row + 1, 0};
    } else if (g_str_equal(element, "c")) {
        const char *type = part_get_attribute(attributes, "t");
        size_t style = strtoul(part_get_attribute(attributes, "s"), nullptr, 10);
        sheet->address = *reference ? parse_address(reference)
                                    : (cell_address){sheet->address.row, sheet->address.column + 1};
        sheet->type = g_str_equal(type, "s") ? 'S' : *type ? *type : 'n';
        sheet->style = style < book->style_count ? book->styles.bytes[style] : 0;
        g_string_truncate(sheet->value.text, 0);
    } else if (g_str_equal(element, "is")) { /* some programs also write a value before it */
        g_string_truncate(sheet->value.text, 0);
    } else if (g_str_equal(element, "tablePart")) {
        sheet->table_count++;
    } else if (g_str_equal(element, "mergeCell")) {
        cell_address range[2];
        parse_range(attributes, range);
        return region_append(&sheet->merges, &sheet->merge_bytes, range, sizeof range,
                             book->upload->error);
    }
    return true;
}

/* Writes a date in ISO 8601, and 77.219999999999999, as Excel stores it, as 77.22. The
 * 1900 system has no day 0, so a value below 1 is only a time. */
static void format_number(const sheet_reader *sheet, GString *text)
{
    double value = 0;
    if ((!sheet->style && text->len <= DBL_DIG) || !number_read(text->str, text->len, '.', &value))
        return;
    g_string_truncate(text, 0);
    if (!sheet->style || !(value >= 0 && value < SERIAL_OF_10000)) {
        number_append_short(text, value);
        return;
    }
    bool has_date = value >= 1 || (sheet->book->is_1904_based && sheet->style & STYLE_DATE);
    bool has_time = !has_date || sheet->style & STYLE_TIME || value != (int)value;
    bool has_fraction = llround(value * MILLISECONDS_PER_DAY) % 1000 != 0;
    char template[TEMPLATE_MAX_SIZE + 1];
    g_snprintf(template, sizeof template, "@%s%s%s%s", has_date ? TEMPLATE_ISO_DATE : "",
               has_date && has_time ? " " : "", has_time ? TEMPLATE_ISO_TIME : "",
               has_fraction ? ".\1\1\1" : "");
    value += sheet->book->is_1904_based ? DAYS_FROM_1900_TO_1904 : value < SERIAL_OF_LEAP_DAY;
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    g_string_append(text, rg_template_format(template, value - UNIX_EPOCH_SERIAL, buffer));
}

/* Only a sheet with no fraction among its numbers leaves the mark of its texts to be detected. */
static void set_decimal_mark(upload_options *options, char *number)
{
    char *point = strchr(number, '.');
    if (point)
        *point = options->decimal = options->decimal ? options->decimal : '.';
}

static bool add_cell(sheet_reader *sheet)
{
    const workbook *book = sheet->book;
    GString *text = sheet->value.text;
    cell_address address = sheet->address;
    if (text->len > 0 && sheet->type == 'S') {
        size_t index = strtoul(text->str, nullptr, 10);
        if (index >= text_list_count(book->shared_strings))
            return part_reject(book->upload, "unknown shared string", text->str);
        g_string_assign(text, text_list_get(book->shared_strings, index));
    } else if (sheet->type == 'b' && text->len == 1 && strchr("01", *text->str)) {
        g_string_assign(text, *text->str == '1' ? "TRUE" : "FALSE");
    } else if (sheet->type == 'n') {
        format_number(sheet, text);
        set_decimal_mark(&book->upload->options, text->str);
    }
    workbook_unescape(text);
    if (text->len == 0)
        return true;
    if (address.row - 1 >= MAX_SHEET_ROWS || address.column - 1 >= MAX_SHEET_COLUMNS)
        return part_reject(book->upload, "invalid address of the cell", text->str);
    sheet->min =
        (cell_address){MIN(sheet->min.row, address.row), MIN(sheet->min.column, address.column)};
    sheet->max =
        (cell_address){MAX(sheet->max.row, address.row), MAX(sheet->max.column, address.column)};
    problem *error = book->upload->error;
    return body_check_size(&book->upload->content, sheet->texts.size + text->len, error) &&
           region_append(&sheet->addresses, &sheet->address_bytes, &address, sizeof address,
                         error) &&
           text_builder_add(&sheet->texts, text->str, text->len, error);
}

static bool end_element(void *context, const char *element, const char *text)
{
    sheet_reader *sheet = context;
    if (g_str_equal(element, "v"))
        g_string_assign(sheet->value.text, text);
    return g_str_equal(element, "c")
               ? add_cell(sheet)
               : workbook_add_run(sheet->book->upload, &sheet->value, element, text);
}

static bool read_table_range(void *context, const char *element, const char **attributes)
{
    sheet_reader *sheet = context;
    cell_address range[2];
    parse_range(attributes, range);
    if (g_str_equal(element, "table") && range[0].column <= sheet->min.column &&
        range[1].column >= sheet->max.column) {
        sheet->last_table_row = range[1].row;
        sheet->has_total_row = g_str_equal(part_get_attribute(attributes, "totalsRowCount"), "1");
    }
    return true;
}

/* CSV ----------------------------------------------------------------------------------------- */

/* The rectangle of a sheet that has values. */
typedef struct sheet_grid {
    size_t rows, cols;
    uint32_t *cells;  /* 1 + the index of a text, or 0 */
    bool *has_values; /* per row, apart from merged ranges */
} sheet_grid;

/* A merged range gives its value to each of its rows, in its first column. */
static void fill_grid(const sheet_reader *sheet, const sheet_grid *grid)
{
    const cell_address *addresses = (const cell_address *)sheet->addresses.bytes, min = sheet->min;
    for (size_t i = 0; i < sheet->texts.count; i++) {
        size_t row = addresses[i].row - min.row;
        grid->cells[row * grid->cols + addresses[i].column - min.column] = i + 1;
        grid->has_values[row] = true;
    }
    for (size_t i = 0; i < sheet->merge_bytes / sizeof(cell_address); i += 2) {
        const cell_address *range = (const cell_address *)sheet->merges.bytes + i;
        size_t row = range->row - min.row, column = range->column - min.column;
        if (row >= grid->rows || column >= grid->cols)
            continue;
        uint32_t *index = &grid->cells[row * grid->cols + column];
        for (row++;
             *index && row < grid->rows && min.row + row <= range[1].row && !index[grid->cols];
             row++, index += grid->cols)
            index[grid->cols] = *index;
    }
}

/* Appends the rows from `first_row` to `end_row`. */
static bool write_csv(parse_context *upload, const sheet_grid *grid, text_list texts,
                      size_t first_row, size_t end_row, region *csv, size_t *size)
{
    g_autoptr(GString) field = g_string_new(nullptr);
    for (size_t i = first_row * grid->cols; i < end_row * grid->cols; i++) {
        bool has_text = grid->cells[i] && grid->has_values[i / grid->cols];
        g_string_assign(field, has_text ? text_list_get(texts, grid->cells[i] - 1) : "");
        if (strpbrk(field->str, ",\"\r\n")) {
            g_string_replace(field, "\"", "\"\"", 0);
            g_string_append_c(g_string_prepend_c(field, '"'), '"');
        }
        g_string_append_c(field, (i + 1) % grid->cols ? ',' : '\n');
        if (!work_check_active(upload->work, upload->error) ||
            !body_check_size(&upload->content, *size + field->len, upload->error) ||
            !region_append(csv, size, field->str, field->len, upload->error))
            return false;
    }
    return true;
}

/* Replaces the upload's body with the sheet as CSV. */
static bool convert_cells(sheet_reader *sheet, csv_table_end *table_end)
{
    parse_context *upload = sheet->book->upload;
    if (sheet->texts.count == 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA, "The sheet has no values.");
    sheet_grid grid = {.rows = sheet->max.row - sheet->min.row + 1,
                       .cols = sheet->max.column - sheet->min.column + 1};
    size_t cell_count = grid.rows * grid.cols, size = 0;
    g_auto(region) grid_memory = {};
    g_auto(region) csv = {};
    text_list texts;
    if (!parse_check_size(upload, 0, grid.cols, RGRAPH_UINT8) ||
        !body_check_size(&upload->content, cell_count, upload->error) ||
        !(grid.cells = region_allocate_zeros(
              &grid_memory, cell_count * sizeof *grid.cells + grid.rows, upload->error)) ||
        !text_builder_finish(&sheet->texts, &texts, upload->error))
        return false;
    grid.has_values = (bool *)(grid.cells + cell_count);
    fill_grid(sheet, &grid);
    uint32_t last_row = sheet->last_table_row;
    size_t table_rows = last_row >= sheet->min.row && last_row <= sheet->max.row
                            ? last_row - sheet->min.row + 1
                            : 0;
    if (!write_csv(upload, &grid, texts, 0, table_rows, &csv, &size))
        return false;
    size_t table_size = size;
    if (!write_csv(upload, &grid, texts, table_rows, grid.rows, &csv, &size))
        return false;
    body *content = &upload->content;
    region_clear(&content->memory);
    content->memory = region_steal(&csv);
    content->start = content->memory.bytes;
    content->end = content->start + size;
    if (table_rows > 0)
        *table_end = (csv_table_end){content->start + table_size, sheet->has_total_row};
    return true;
}

static bool convert_sheet(const workbook *book, csv_table_end *table_end)
{
    g_autoptr(GString) value = g_string_new(nullptr);
    sheet_reader sheet = {book, .value.text = value, .min = {UINT32_MAX, UINT32_MAX}};
    bool ok = part_parse(book->upload, book->sheet_path,
                         &(part_handler){start_element, end_element, &sheet}) &&
              (sheet.table_count != 1 ||
               workbook_parse_table(book, &(part_handler){read_table_range, nullptr, &sheet})) &&
              convert_cells(&sheet, table_end);
    text_builder_clear(&sheet.texts);
    region_clear(&sheet.addresses);
    region_clear(&sheet.merges);
    return ok;
}

static bool convert_workbook(parse_context *upload, csv_table_end *table_end)
{
    g_auto(workbook) book = {};
    if (!workbook_open(&book, upload))
        return false;
    if (book.sheet_count > 1) {
        parse_set_report(upload, "sheet", json_string(book.sheet_name));
        parse_set_report(upload, "sheets", json_incref(book.visible_sheets));
    }
    return convert_sheet(&book, table_end);
}

bool xlsx_has_signature(const body *content)
{
    return zip_has_signature(content) && zip_count_last_paths(content, part_is_main) > 0;
}

bool xlsx_read(parse_context *upload)
{
    upload->options.delimiter = ',';
    csv_table_end table_end = {};
    return convert_workbook(upload, &table_end) && csv_read_sheet(upload, table_end);
}
