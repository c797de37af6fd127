/* The lines below a CSV file's header that are not rows: comments, footnotes and a total. */
#ifndef FORMATS_CSV_NOTES_H
#define FORMATS_CSV_NOTES_H

#include "formats/csv/csv.h"

typedef struct csv_reader {
    csv_scanner start;
    size_t width;
    csv_layout layout;
    csv_table_end table_end;
    bool allows_footnotes;
    _Atomic bool omits_fields; /* the file is known to have several short rows */
} csv_reader;

/* The fast path: if this is false, the functions below would find no note in `row`. */
static inline bool csv_may_be_note(const csv_reader *reader, const cell_row *row)
{
    cell_kind kind = row->cells[0].kind;
    return kind == CELL_TEXT || kind == CELL_EMPTY || reader->table_end.has_total;
}

bool csv_is_comment(const csv_reader *reader, const cell_row *row);
bool csv_can_have_footnotes(const csv_reader *reader);

/* `scanner` has just read `row`. If only a total, footnotes and blank lines remain from that row
 * on, skips them and returns ROW_END, though a speculative cursor may fail. Else returns ROW_READ.
 */
[[nodiscard]] row_status csv_skip_footer(const csv_reader *reader, csv_scanner *scanner,
                                         row_cursor *cursor, const cell_row *row);

#endif
