/* The loader of an imported model, and the operations on a model that it accepts.
 *
 * A mutated file rarely passes its checksums. So an input that starts with an odd byte is a list of
 * edits to the sections of a valid file, which is then rewritten with correct checksums, including
 * those of nested files. Any other input is loaded unchanged. */
#include "analysis/model_file.h"
#include "analysis/write/batch.h"
#include "analysis/write/fields.h"
#include "record.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int ROWS = 24;
constexpr int SAMPLE_COUNT = 3;

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const upload_limits limits = {1 << 20, 1000, 100, 1 << 20};

static struct sample {
    int fd; /* holds its rows as CSV */
    GByteArray *file;
} samples[SAMPLE_COUNT];

/* Valid files --------------------------------------------------------------------------------- */

static bool append_bytes(void *out, const void *bytes, size_t size)
{
    return g_byte_array_append(out, bytes, size);
}

/* With `is_typed`, has every column type, missing values, labels and a duplicate row. Otherwise it
 * is a plain matrix. */
static int create_csv(bool is_typed)
{
    g_autoptr(GString) text = g_string_new(is_typed ? "a,b,kind,day,label\n" : "");
    for (int row = 0; row < ROWS; row++) {
        int i = row == 5 ? 4 : row;
        g_string_append_printf(text, "%d.5,%s,", i * 7 % 11,
                               is_typed && i == 2 ? ""
                               : i % 2            ? "3.25"
                                                  : "-1.5");
        if (is_typed)
            g_string_append_printf(text, "%c,2024-03-%02d,%c\n", 'p' + i % 3, 1 + i * 5 % 13,
                                   'x' + i % 2);
        else
            g_string_append_printf(text, "%d.25\n", i * i % 17);
    }
    int fd = memfd_create("rows", 0);
    g_assert(write(fd, text->str, text->len) == (ssize_t)text->len);
    return fd;
}

/* Without `has_notes`, the file is saved as by a client of the library. */
static void create_sample(struct sample *sample, bool is_typed, bool has_notes)
{
    problem error;
    upload_options options = {};
    sample->fd = create_csv(is_typed);
    g_assert(!is_typed || upload_options_set(&options, "label_column", "label", &error));
    g_autoptr(table) data =
        upload_read(&(upload_body){.fd = sample->fd}, &options, &limits, &error);
    rgraph_params params = rgraph_default_params();
    rgraph_result *result = nullptr;
    rgraph_model *model = nullptr;
    g_assert(data && rgraph_detect_table(&data->core, &params, &result) == RGRAPH_OK);
    g_assert(rgraph_model_create_table(&data->core, result, &model) == RGRAPH_OK);
    g_autofree int8_t *is_outlier = g_new0(int8_t, data->matrix.rows);
    is_outlier[0] = 1;
    rgraph_reviews reviews = {.is_outlier = is_outlier};
    region file = {};
    sample->file = g_byte_array_new();
    g_assert(
        has_notes
            ? model_file_create(data, result, &reviews, nullptr, 0.1, nullptr, &file, &error) &&
                  append_bytes(sample->file, file.bytes, file.size)
            : rgraph_model_save(model, nullptr, 0, append_bytes, sample->file) == RGRAPH_OK);
    region_clear(&file);
    rgraph_model_free(model);
    rgraph_result_free(result);
    upload_options_clear(&options);
}

/* Edits --------------------------------------------------------------------------------------- */

typedef struct edit {
    uint8_t section; /* index among the leaf sections */
    uint8_t action;  /* writes 1, 2, 4 or 8 bytes, or sets the section's size */
    uint8_t offset[2];
    uint8_t bytes[8];
} edit;

typedef struct editor {
    const edit *edits;
    size_t count, section;
} editor;

static void apply_edit(const edit *change, GByteArray *section)
{
    size_t action = change->action % 5, width = 1U << action, size = section->len;
    size_t offset = change->offset[0] | change->offset[1] << 8;
    if (action < 4 && size >= width) {
        memcpy(section->data + offset % (size / width) * width, change->bytes, width);
    } else if (action == 4) {
        g_byte_array_set_size(section, offset % (2 * size + 9));
        for (size_t i = size; i < section->len; i++)
            section->data[i] = change->bytes[i % 8];
    }
}

static GByteArray *rewrite_file(editor *self, const void *bytes, size_t size)
{
    GByteArray *out = g_byte_array_new();
    const record *records = bytes;
    rg_sections file;
    if (size < sizeof *records || rg_sections_open((rg_file_type){records->name, UINT32_MAX}, bytes,
                                                   size, &file) != RGRAPH_OK) {
        g_byte_array_append(out, bytes, size);
        for (size_t i = 0; i < self->count; i++)
            if (self->edits[i].section % 128 == self->section)
                apply_edit(&self->edits[i], out);
        self->section++;
        return out;
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_autofree rg_section *sections = g_new(rg_section, file.count);
    for (size_t i = 0; i < file.count; i++) {
        rg_section original = rg_sections_find(&file, records[1 + i].name);
        GByteArray *part = rewrite_file(self, original.bytes, original.size);
        g_ptr_array_add(parts, part);
        sections[i] = (rg_section){original.name, part->data, part->len};
    }
    if (rg_sections_write((rg_file_type){records->name, records->version}, sections, file.count,
                          append_bytes, out))
        abort();
    return out;
}

/* Using a model ------------------------------------------------------------------------------- */

static void assert_valid_json(json_t *document)
{
    g_assert(document);
    json_decref(document);
}

static void score_batch(const loaded_model *loaded, const table *batch)
{
    double score[ROWS], mass[ROWS], p_value[ROWS];
    rgraph_reason reasons[ROWS];
    int32_t suggested[ROWS];
    uint32_t ranking[ROWS] = {};
    rgraph_outputs outputs = {score, mass, p_value, reasons, suggested};
    rgraph_batch *tiles = nullptr;
    rgraph_status status = rgraph_batch_create_table(loaded->model, &batch->core, &outputs, &tiles);
    for (size_t tile = 0; status == RGRAPH_OK && tile < rgraph_batch_tiles(tiles); tile++)
        status = rgraph_batch_run_tile(tiles, tile);
    [[gnu::cleanup(rgraph_cell_errors_clear)]] rgraph_cell_errors cell_errors = {};
    if (status == RGRAPH_OK)
        status = rgraph_batch_list_cell_errors(tiles, &cell_errors);
    rgraph_batch_free(tiles);
    if (status != RGRAPH_OK)
        return;

    scored_rows rows = {.data = batch,
                        .cell_errors = &cell_errors,
                        .score = score,
                        .walk_mass = mass,
                        .p_value = p_value,
                        .ranking = ranking,
                        .suggested_label = suggested,
                        .suggested_classes = loaded->reference.classes,
                        .are_new = true};
    for (size_t row = 0; row < batch->matrix.rows; row++)
        assert_valid_json(fields_to_json(&rows, row, &reasons[row]));
    batch_report report;
    g_assert(batch_check(loaded, &rows, loaded->false_alarm_rate, &report, &(problem){}));
    assert_valid_json(batch_report_to_json(&report));
}

/* Returns whether the model loaded and the rows in `fd` were parsed. */
static bool load_and_score(const void *bytes, size_t size, int fd)
{
    problem error;
    region file = {};
    g_assert(region_resize(&file, size, &error));
    memcpy(file.bytes, bytes, size);
    g_autoptr(loaded_model) loaded = model_file_load(file, nullptr, &error);
    if (!loaded) {
        g_assert_cmpint(error.kind, ==, PROBLEM_BAD_DATA);
        return false;
    }
    assert_valid_json(loaded_model_describe(loaded));
    g_assert(isfinite(rgraph_model_threshold(loaded->model, loaded->false_alarm_rate)));
    g_autoptr(table) batch = upload_read_rows(&(upload_body){.fd = fd}, &(upload_options){},
                                              &limits, &loaded->reference, &error);
    if (batch && batch->matrix.rows <= ROWS)
        score_batch(loaded, batch);
    return batch != nullptr;
}

int LLVMFuzzerInitialize(int *, char ***)
{
    for (size_t i = 0; i < SAMPLE_COUNT; i++) {
        create_sample(&samples[i], i == 0, i < 2);
        g_assert(load_and_score(samples[i].file->data, samples[i].file->len, samples[i].fd));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0 || bytes[0] % 2 == 0) {
        load_and_score(bytes, size, samples[0].fd);
        return 0;
    }
    const struct sample *sample = &samples[bytes[0] / 2 % SAMPLE_COUNT];
    editor edits = {.edits = (const edit *)(bytes + 1), .count = (size - 1) / sizeof(edit)};
    g_autoptr(GByteArray) file = rewrite_file(&edits, sample->file->data, sample->file->len);
    load_and_score(file->data, file->len, sample->fd);
    return 0;
}
