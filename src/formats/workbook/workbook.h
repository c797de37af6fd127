/* The parts of an .xlsx file that the cells of one sheet refer to. */
#ifndef FORMATS_WORKBOOK_WORKBOOK_H
#define FORMATS_WORKBOOK_WORKBOOK_H

#include "formats/workbook/part.h"

/* What a number format shows. Neither flag means a number. */
enum style_flags : uint8_t {
    STYLE_DATE = 1,
    STYLE_TIME = 2,
};

typedef struct workbook {
    parse_context *upload;
    char *sheet_name, *sheet_path;
    size_t sheet_count;
    json_t *visible_sheets; /* the names of the first ones */
    bool is_1904_based;
    region styles; /* the style_flags of each cell style */
    size_t style_count;
    text_builder string_memory;
    text_list shared_strings;
} workbook;

/* Selects the sheet, and loads the styles and strings. `book` must be zero-initialized, and needs
 * workbook_clear() even after a failure. */
[[nodiscard]] bool workbook_open(workbook *book, parse_context *upload);
void workbook_clear(workbook *book);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(workbook, workbook_clear)

/* Parses the part of the selected sheet's only table object. */
[[nodiscard]] bool workbook_parse_table(const workbook *book, const part_handler *handler);

/* Collects a string's runs of text, without its phonetic guides. Call it with each end tag. */
typedef struct string_runs {
    GString *text;
    size_t run_start; /* of the last run in `text` */
} string_runs;
[[nodiscard]] bool workbook_add_run(parse_context *upload, string_runs *runs, const char *element,
                                    const char *text);

/* Replaces each escape, such as _x000D_, with its character. */
void workbook_unescape(GString *text);

#endif
