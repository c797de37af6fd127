/* Each array of a table is one section, stored in its memory layout. An absent array is an empty
 * section. Loading is zero-copy: it validates the sections and points into them. */
#include "table/saved.h"

#include "common/sections.h"
#include "table/source.h"

#include <stdckdint.h>
#include <string.h>

static const rg_file_type file_type = {"rgraph table", 3};

typedef struct saved_shape {
    uint64_t rows, cols, image_shape[3];
    uint8_t dtype, missing, decimal, has_names, reordered, unused[3];
} saved_shape;

/* TABLE_SCHEMA omits the sections from SECTION_REPORT on, and the ids unless there are signatures.
 */
enum section_index {
    SECTION_SHAPE,
    SECTION_COLUMNS,
    SECTION_NAMES,
    SECTION_LEVELS,
    SECTION_MISSING_MARKERS,
    SECTION_MEANS,
    SECTION_CLASSES,
    SECTION_EMBEDDING,
    SECTION_SIGNATURES,
    SECTION_IDS,
    SECTION_REPORT,
    SECTION_LABELS,
    SECTION_EXCLUDED,
    SECTION_ISSUES,
    SECTION_IMPUTED,
    SECTION_INVALID_INDICES,
    SECTION_INVALID_TEXTS,
    SECTION_SOURCE,
    SECTION_THUMBNAIL_OFFSETS,
    SECTION_SPLIT_NAMES,
    SECTION_SPLITS,
    SECTION_DUPLICATE_GROUPS,
    SECTION_PRIORITIES,
    SECTION_COUNT,
};

/* Lists the sections of `data`, with the sizes that its shape and its lists imply. */
static void list_sections(const table *data, rg_section sections[SECTION_COUNT])
{
    const table_schema *schema = &data->schema;
    size_t rows = data->matrix.rows, cols = data->matrix.cols;
    size_t invalid_count = text_list_count(data->invalid.texts);
    const rg_section all[SECTION_COUNT] = {
        [SECTION_SHAPE] = {.name = "shape"},
        [SECTION_COLUMNS] = {"schema", schema->columns, schema->count * sizeof(schema_column)},
        [SECTION_NAMES] = {"names", schema->names.bytes, schema->names.size},
        [SECTION_LEVELS] = {"levels", schema->levels.bytes, schema->levels.size},
        [SECTION_MISSING_MARKERS] = {"gap words", schema->missing_markers.bytes,
                                     schema->missing_markers.size},
        [SECTION_MEANS] = {"means", schema->means, cols * sizeof(double)},
        [SECTION_CLASSES] = {"classes", data->classes.bytes, data->classes.size},
        [SECTION_EMBEDDING] = {"embedding", table_is_embedded(data) ? &data->embedding : nullptr,
                               sizeof data->embedding},
        [SECTION_REPORT] = {.name = "report"},
        [SECTION_IDS] = {"ids", data->ids.bytes, source_contains_ids(data) ? 0 : data->ids.size},
        [SECTION_LABELS] = {"labels", data->core.labels.of_row, rows * sizeof(int32_t)},
        [SECTION_EXCLUDED] = {"left out", data->core.left_out_rows, rows},
        [SECTION_ISSUES] = {"issues", data->issues, rows},
        [SECTION_IMPUTED] = {"filled", data->imputed, (rows * cols + 7) / 8},
        [SECTION_INVALID_INDICES] = {"stray places", data->invalid.indices,
                                     invalid_count * sizeof(uint64_t)},
        [SECTION_INVALID_TEXTS] = {"stray texts", data->invalid.texts.bytes,
                                   data->invalid.texts.size},
        [SECTION_THUMBNAIL_OFFSETS] = {"thumbnails", data->thumbnail_offsets,
                                       (rows + 1) * sizeof(uint64_t)},
        [SECTION_SIGNATURES] = {"signatures", data->signatures.items, rows * IMAGE_SIGNATURE_BYTES},
        [SECTION_SPLIT_NAMES] = {"split names", data->splits.names.bytes, data->splits.names.size},
        [SECTION_SPLITS] = {"splits", data->splits.of_row, rows * sizeof(int32_t)},
        [SECTION_DUPLICATE_GROUPS] = {"groups", data->core.duplicate_groups,
                                      rows * sizeof(uint32_t)},
        [SECTION_PRIORITIES] = {"priorities", data->core.original_priority, rows * sizeof(float)},
        [SECTION_SOURCE] = {"source", data->source.bytes, data->source.size},
    };
    for (size_t i = 0; i < SECTION_COUNT; i++)
        sections[i] = (rg_section){all[i].name, all[i].bytes, all[i].bytes ? all[i].size : 0};
}

/* Saving -------------------------------------------------------------------------------------- */

/* Writes the table if `write` is not nullptr. Returns its size, or 0 if writing failed. */
static size_t write_sections(const table *data, table_extent extent, rgraph_writer *write,
                             void *context)
{
    const table_schema *schema = &data->schema;
    const size_t *dimensions = data->core.image_shape;
    saved_shape shape = {.rows = data->matrix.rows,
                         .cols = data->matrix.cols,
                         .image_shape = {dimensions[0], dimensions[1], dimensions[2]},
                         .dtype = data->matrix.dtype,
                         .missing = schema->missing,
                         .decimal = schema->decimal,
                         .has_names = schema->has_names,
                         .reordered = schema->reordered};
    g_autofree char *report = json_dumps(data->report, JSON_COMPACT);
    if (!report)
        return 0;
    rg_section sections[SECTION_COUNT];
    list_sections(data, sections);
    sections[SECTION_SHAPE] = (rg_section){sections[SECTION_SHAPE].name, &shape, sizeof shape};
    sections[SECTION_REPORT] = (rg_section){sections[SECTION_REPORT].name, report, strlen(report)};

    size_t count = extent == TABLE_WHOLE    ? SECTION_COUNT
                   : data->signatures.count ? SECTION_REPORT
                                            : SECTION_IDS;
    if (write && rg_sections_write(file_type, sections, count, write, context) != RGRAPH_OK)
        return 0;
    return rg_sections_get_size(sections, count);
}

size_t table_get_saved_size(const table *data, table_extent extent)
{
    return write_sections(data, extent, nullptr, nullptr);
}

bool table_save(const table *data, table_extent extent, rgraph_writer *write, void *context)
{
    return write_sections(data, extent, write, context) > 0;
}

/* Loading ------------------------------------------------------------------------------------- */

static bool load_shape(table *data, rg_section section)
{
    const saved_shape *shape = section.bytes;
    if (section.size != sizeof *shape || shape->rows > RGRAPH_MAX_ROWS || shape->cols == 0 ||
        shape->cols > INT32_MAX || shape->dtype >= RGRAPH_DTYPE_COUNT ||
        shape->missing >= MISSING_COUNT || !strchr(".,", shape->decimal))
        return false;
    const uint64_t *dimensions = shape->image_shape;
    data->core = (rgraph_table){.matrix = {shape->dtype, shape->rows, shape->cols, nullptr},
                                .image_shape = {dimensions[0], dimensions[1], dimensions[2]}};
    data->schema = (table_schema){.missing = shape->missing,
                                  .decimal = (char)shape->decimal,
                                  .has_names = shape->has_names,
                                  .reordered = shape->reordered};
    uint64_t value_count;
    return !(dimensions[0] | dimensions[1] | dimensions[2]) ||
           (!ckd_mul(&value_count, dimensions[0], dimensions[1]) &&
            !ckd_mul(&value_count, value_count, dimensions[2]) && value_count == shape->cols);
}

static bool load_texts(text_list *list, rg_section section)
{
    *list = (text_list){section.bytes, section.size};
    return text_list_is_valid(*list);
}

static bool load_arrays(table *data, const rg_section sections[SECTION_COUNT])
{
    table_schema *schema = &data->schema;
    schema->columns = sections[SECTION_COLUMNS].bytes;
    schema->count = sections[SECTION_COLUMNS].size / sizeof(schema_column);
    schema->means = sections[SECTION_MEANS].bytes;
    data->core.labels.of_row = sections[SECTION_LABELS].bytes;
    data->core.left_out_rows = sections[SECTION_EXCLUDED].bytes;
    data->issues = sections[SECTION_ISSUES].bytes;
    data->thumbnail_offsets = sections[SECTION_THUMBNAIL_OFFSETS].bytes;
    if (sections[SECTION_EMBEDDING].size == sizeof data->embedding)
        data->embedding = *(const table_embedding *)sections[SECTION_EMBEDDING].bytes;
    data->signatures.items = sections[SECTION_SIGNATURES].bytes;
    data->signatures.count = sections[SECTION_SIGNATURES].size / IMAGE_SIGNATURE_BYTES;
    data->splits.of_row = sections[SECTION_SPLITS].bytes;
    data->core.duplicate_groups = sections[SECTION_DUPLICATE_GROUPS].bytes;
    data->core.original_priority = sections[SECTION_PRIORITIES].bytes;
    data->imputed = sections[SECTION_IMPUTED].bytes;
    data->invalid.indices = sections[SECTION_INVALID_INDICES].bytes;
    data->source.bytes = sections[SECTION_SOURCE].bytes;
    data->source.size = sections[SECTION_SOURCE].size;
    if (!load_texts(&schema->names, sections[SECTION_NAMES]) ||
        !load_texts(&schema->levels, sections[SECTION_LEVELS]) ||
        !load_texts(&schema->missing_markers, sections[SECTION_MISSING_MARKERS]) ||
        !load_texts(&data->classes, sections[SECTION_CLASSES]) ||
        !load_texts(&data->splits.names, sections[SECTION_SPLIT_NAMES]) ||
        !load_texts(&data->ids, sections[SECTION_IDS]) ||
        !load_texts(&data->invalid.texts, sections[SECTION_INVALID_TEXTS]))
        return false;

    rg_section expected[SECTION_COUNT];
    list_sections(data, expected);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (i != SECTION_SHAPE && i != SECTION_REPORT && sections[i].size != expected[i].size)
            return false;
    return data->invalid.indices || data->invalid.texts.size == 0;
}

static bool load_report(table *data, rg_section section)
{
    json_auto_t *report =
        section.bytes ? json_loadb(section.bytes, section.size, 0, nullptr) : json_object();
    return json_object_update(data->report, report) == 0;
}

static bool is_valid_column(const schema_column *column)
{
    bool is_feature = column->role == ROLE_FEATURE;
    return column->type < TYPE_COUNT && column->role < ROLE_COUNT &&
           column->reason < REASON_COUNT && column->dates < DATES_COUNT &&
           !column->suffix[UPLOAD_SUFFIX_SIZE - 1] &&
           g_utf8_validate(column->suffix, -1, nullptr) && g_unichar_validate(column->unit) &&
           !(is_feature && column->type == TYPE_TEXT) &&
           (column->level_count == 0 || (is_feature && column->type == TYPE_CATEGORY));
}

static bool is_valid_schema(const table_schema *schema, size_t cols)
{
    size_t feature_count = 0, level_count = 0, name_count = text_list_count(schema->names);
    for (size_t j = 0; j < schema->count; j++) {
        if (!is_valid_column(&schema->columns[j]))
            return false;
        feature_count += schema->columns[j].role == ROLE_FEATURE;
        level_count += schema->columns[j].level_count;
    }
    return level_count == text_list_count(schema->levels) &&
           (schema->missing_markers.size == 0 ||
            text_list_count(schema->missing_markers) == schema->count) &&
           (feature_count == cols || (feature_count == 0 && !schema->has_names)) &&
           (name_count == schema->count || (name_count == 0 && !schema->has_names));
}

static bool are_valid_codes(const int32_t *codes, size_t rows, text_list names)
{
    int64_t count = (int64_t)text_list_count(names);
    for (size_t row = 0; codes && row < rows; row++)
        if (codes[row] < RGRAPH_NONE || codes[row] >= count)
            return false;
    return true;
}

static bool has_valid_rows(const table *data)
{
    const uint8_t *excluded = (const uint8_t *)data->core.left_out_rows;
    for (size_t row = 0; excluded && row < data->matrix.rows; row++)
        if (excluded[row] > 1)
            return false;
    if (!are_valid_codes(data->core.labels.of_row, data->matrix.rows, data->classes) ||
        !are_valid_codes(data->splits.of_row, data->matrix.rows, data->splits.names))
        return false;
    return data->ids.size == 0 || text_list_count(data->ids) == data->matrix.rows;
}

static bool has_valid_images(const table *data)
{
    const uint64_t *offsets = data->thumbnail_offsets, *shape = data->embedding.image_shape;
    for (size_t row = 0; offsets && row < data->matrix.rows; row++)
        if (offsets[row] > offsets[row + 1] || offsets[row + 1] > INT64_MAX / 2)
            return false;
    const char *network = data->embedding.network;
    return !*network || (!network[NETWORK_ID_SIZE - 1] && g_str_is_ascii(network) && shape[0] > 0 &&
                         shape[1] > 0 && (shape[2] == 1 || shape[2] == 3) &&
                         shape[0] <= INT32_MAX / shape[2] / shape[1] && !data->schema.has_names);
}

/* Version 2 has the section "columns" instead, whose records are a prefix of schema_column. */
static bool convert_v2_columns(table *data, const rg_sections *file, rg_section *section,
                               problem *error)
{
    constexpr size_t record_size = offsetof(schema_column, suffix);
    rg_section records = rg_sections_find(file, "columns");
    size_t count = records.size / record_size;
    if (count == 0)
        return true;
    schema_column *columns = table_allocate(data, count * sizeof *columns, error);
    for (size_t j = 0; columns && j < count; j++)
        memcpy(&columns[j], (const char *)records.bytes + j * record_size, record_size);
    *section = (rg_section){section->name, columns, count * sizeof *columns};
    return columns;
}

static bool find_sections(table *data, const rg_sections *file, rg_section sections[SECTION_COUNT],
                          problem *error)
{
    list_sections(data, sections);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        sections[i] = rg_sections_find(file, sections[i].name);
        if (sections[i].size == 0)
            sections[i].bytes = nullptr;
    }
    return convert_v2_columns(data, file, &sections[SECTION_COLUMNS], error);
}

static bool load_sections(table *data, const rg_section sections[SECTION_COUNT])
{
    return load_shape(data, sections[SECTION_SHAPE]) && load_arrays(data, sections) &&
           load_report(data, sections[SECTION_REPORT]) &&
           is_valid_schema(&data->schema, data->matrix.cols) && has_valid_rows(data) &&
           has_valid_images(data);
}

table *table_load(const void *bytes, size_t size, problem *error)
{
    g_autoptr(table) data = table_new();
    rg_sections file;
    rgraph_status status = rg_sections_open(file_type, bytes, size, &file);
    rg_section sections[SECTION_COUNT];
    if (status == RGRAPH_OK && !find_sections(data, &file, sections, error))
        return nullptr;
    if (status != RGRAPH_OK || !load_sections(data, sections)) {
        problem_set(error, PROBLEM_BAD_DATA, "The description of the table's columns and rows %s.",
                    status == RGRAPH_NEWER_FORMAT ? "was saved by a later release" : "is damaged");
        return nullptr;
    }
    bool ok = table_finish(data, error) &&
              (data->source.size > 0 ? source_open(data, &data->schema, false, error) != nullptr
                                     : source_convert_legacy(data, error));
    return ok ? g_steal_pointer(&data) : nullptr;
}
