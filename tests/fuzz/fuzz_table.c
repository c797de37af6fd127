/* The loader of a saved table. Its checksums would reject nearly every input, so the input is a
 * list of edits to the sections of a valid table, which are then saved with correct checksums. An
 * edit is four bytes: the section index, an offset, its high bits with whether to truncate there,
 * and otherwise the byte to write. */
#include "harness.h"

#include "record.h"
#include "table/describe.h"
#include "table/saved.h"

#include <math.h>

constexpr int EDIT_SIZE = 4;

static const rg_file_type file_type = {"rgraph table", 3};
constexpr size_t MAX_SECTIONS = 64;

static void apply_edit(rg_section *section, const uint8_t *change)
{
    size_t offset = section->size ? (change[1] + 256 * (change[2] / 4)) % section->size : 0;
    if (change[2] % 4 == 3)
        section->size = offset;
    else if (section->size > 0)
        ((uint8_t *)section->bytes)[offset] = change[3];
}

static void exercise_table(const table *data)
{
    fuzz_check_description(data);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t row = 0; row < MIN(data->matrix.rows, 8); row++) {
        char buffer[ROW_ID_BUFFER_SIZE];
        g_string_assign(text, get_row_id(data->ids, row, buffer));
        for (size_t j = 0; j < MIN(data->matrix.cols, 8); j++) {
            table_append_cell(data, row, j, (double)row, text);
            table_append_value(data, j, exp10((double)row), text);
            table_find_level(data, j, "open", 4);
            table_get_missing_marker(data, j);
        }
        g_assert(g_utf8_validate(text->str, -1, nullptr));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(table) sample = fuzz_create_sample_table();
    g_autoptr(GByteArray) original = g_byte_array_new();
    g_autoptr(GByteArray) edited = g_byte_array_new();
    rg_sections file;
    g_assert_true(table_save(sample, TABLE_WHOLE, fuzz_append, original));
    rgraph_status status = rg_sections_open(file_type, original->data, original->len, &file);
    g_assert(status == RGRAPH_OK && file.count > 0 && file.count <= MAX_SECTIONS);

    const record *records = (const record *)original->data;
    rg_section sections[MAX_SECTIONS];
    for (size_t i = 0; i < file.count; i++)
        sections[i] = rg_sections_find(&file, records[1 + i].name);
    for (; size >= EDIT_SIZE; data += EDIT_SIZE, size -= EDIT_SIZE)
        apply_edit(&sections[data[0] % file.count], data);
    if (rg_sections_write(file_type, sections, file.count, fuzz_append, edited))
        abort();

    problem error = {};
    g_autoptr(table) loaded = table_load(edited->data, edited->len, &error);
    g_assert(loaded || error.kind == PROBLEM_BAD_DATA);
    if (!loaded)
        return 0;
    exercise_table(loaded);
    /* The values are stored apart, and checked against the shape. */
    loaded->matrix.values = sample->matrix.values;
    if (loaded->matrix.dtype == sample->matrix.dtype &&
        loaded->matrix.rows <= sample->matrix.rows && loaded->matrix.cols <= sample->matrix.cols)
        fuzz_check_source(&loaded->core);
    return 0;
}
