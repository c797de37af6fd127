/* In the blob, a column is a packed_header, its entries as a text_list, its codes and its entries'
 * kinds. Each part is padded with zeros to a multiple of four bytes. */
#include "table/source.h"

#include "common/template.h"

#include <string.h>

typedef struct packed_header {
    uint32_t entry_count, texts_size;
    uint8_t code_size, has_implicit_codes, unused[2];
} packed_header;

/* The offsets of a column's parts, from its header. */
typedef struct packed_layout {
    size_t codes, kinds, end;
} packed_layout;

static size_t pad_size(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

static packed_layout compute_layout(const packed_header *header, size_t rows)
{
    size_t codes = sizeof *header + pad_size(header->texts_size);
    size_t kinds = codes + pad_size(rows * header->code_size);
    return (packed_layout){codes, kinds, kinds + pad_size(header->entry_count)};
}

/* Building ------------------------------------------------------------------------------------ */

void source_builder_clear(source_builder *builder)
{
    string_set_clear(&builder->entries);
    region_clear(&builder->codes);
    *builder = (source_builder){};
}

static uint32_t load_code(const void *codes, size_t code_size, size_t row)
{
    return code_size == 1   ? ((const uint8_t *)codes)[row]
           : code_size == 2 ? ((const uint16_t *)codes)[row]
                            : ((const uint32_t *)codes)[row];
}

/* Uses memcpy(), since widening in place overwrites codes of another type. */
static void store_code(char *codes, size_t code_size, size_t row, uint32_t code)
{
    if (code_size == 1)
        codes[row] = (char)code;
    else if (code_size == 2)
        memcpy(codes + 2 * row, &(uint16_t){code}, 2);
    else
        memcpy(codes + 4 * row, &code, 4);
}

uint32_t source_builder_get_code(const source_builder *builder, size_t row)
{
    return builder->code_size ? load_code(builder->codes.bytes, builder->code_size, row)
                              : (uint32_t)row % builder->used_entry_count;
}

bool source_builder_append(source_builder *builder, const uint32_t *codes, size_t count,
                           problem *error)
{
    size_t entry_count = builder->entries.texts.count, rows = builder->rows + count;
    size_t code_size = entry_count <= 1 || entry_count == rows ? 0
                       : entry_count <= UINT8_MAX + 1          ? 1
                       : entry_count <= UINT16_MAX + 1         ? 2
                                                               : 4;
    if (!region_reserve(&builder->codes, rows * code_size, error))
        return false;
    char *bytes = builder->codes.bytes;
    for (size_t row = builder->rows; code_size > builder->code_size && row-- > 0;)
        store_code(bytes, code_size, row, source_builder_get_code(builder, row));
    for (size_t i = 0, first = builder->rows; code_size > 0 && i < count; i++)
        store_code(bytes, code_size, first + i, codes[i]);
    builder->rows = rows;
    builder->used_entry_count = entry_count;
    builder->code_size = code_size;
    return true;
}

static bool add_entry(source_builder *builder, const char *text, uint32_t *code, problem *error)
{
    return string_set_add(&builder->entries, text, strlen(text), code, error);
}

bool source_builder_set_implicit(source_builder *builder, const table *data,
                                 const schema_column *column, size_t feature, problem *error)
{
    char template[TEMPLATE_MAX_SIZE] = {SOURCE_TEMPLATE_PREFIX, TEMPLATE_SHORTEST};
    if (column->type == TYPE_DATE)
        g_strlcpy(template + 1, schema_get_date_template(column), sizeof template - 1);
    uint32_t code = 0;
    builder->has_implicit_codes = true;
    bool ok = add_entry(builder, "", &code, error) &&
              (column->type == TYPE_CATEGORY || add_entry(builder, template, &code, error));
    /* Appends without deduplication, since a level's index determines its code. */
    for (size_t level = 0; ok && level < column->level_count; level++) {
        const char *text = table_get_level(data, feature, level);
        ok = string_set_append(&builder->entries, text, strlen(text), error);
    }
    return ok;
}

/* Writes the entries as a text_list without the prefixes of templates, and writes their `kinds`. */
static void pack_entries(const string_set *entries, const bool *is_missing, uint32_t *offsets,
                         char *kinds)
{
    const char *texts = entries->texts.memory.bytes;
    const char *run = texts; /* the first byte not yet copied */
    const uint32_t *starts = (const uint32_t *)entries->offsets.bytes;
    size_t count = entries->texts.count, shift = count * sizeof *offsets;
    char *destination = (char *)offsets + shift;
    for (size_t i = 0; i < count; i++) {
        const char *text = texts + starts[i];
        offsets[i] = starts[i] + shift;
        kinds[i] = (is_missing ? is_missing[i] : !*text) ? RGRAPH_ENTRY_MISSING : RGRAPH_ENTRY_TEXT;
        if (*text == SOURCE_TEMPLATE_PREFIX) {
            kinds[i] = RGRAPH_ENTRY_TEMPLATE;
            destination = mempcpy(destination, run, text - run);
            run = text + 1;
            shift--;
        }
    }
    if (count > 0)
        memcpy(destination, run, texts + entries->texts.size - run);
}

bool source_builder_pack(source_builder *builder, const bool *is_missing, source_blob *blob,
                         problem *error)
{
    const text_builder *entries = &builder->entries.texts;
    packed_header header = {entries->count, entries->count * sizeof(uint32_t) + entries->size,
                            builder->code_size, .has_implicit_codes = builder->has_implicit_codes};
    const char *text = entries->memory.bytes;
    for (size_t i = 0; i < entries->size; i++)
        header.texts_size -= text[i] == SOURCE_TEMPLATE_PREFIX;
    packed_layout layout = compute_layout(&header, builder->rows);
    if (!region_reserve_huge(&blob->memory, blob->size + layout.end, error))
        return false;

    char *packed = memset(blob->memory.bytes + blob->size, 0, layout.end);
    blob->size += layout.end;
    memcpy(packed, &header, sizeof header);
    if (header.code_size > 0)
        memcpy(packed + layout.codes, builder->codes.bytes, builder->rows * header.code_size);
    pack_entries(&builder->entries, is_missing, (uint32_t *)(packed + sizeof header),
                 packed + layout.kinds);
    source_builder_clear(builder);
    return true;
}

bool source_adopt_blob(table *data, source_blob *blob, problem *error)
{
    if (!region_resize(&blob->memory, blob->size, error))
        return false;
    data->source.size = blob->size;
    data->source.bytes = table_adopt_region(data, &blob->memory);
    return true;
}

/* Opening ------------------------------------------------------------------------------------- */

static rgraph_source_column describe_column(const table_schema *schema, size_t index,
                                            size_t feature)
{
    static const rgraph_source_role roles[ROLE_COUNT] = {RGRAPH_ROLE_FEATURE, RGRAPH_ROLE_ID,
                                                         RGRAPH_ROLE_LABEL, RGRAPH_ROLE_OTHER,
                                                         RGRAPH_ROLE_OTHER};
    static const rgraph_source_type types[TYPE_COUNT] = {
        RGRAPH_SOURCE_NUMBER, RGRAPH_SOURCE_CATEGORY, RGRAPH_SOURCE_DATE, RGRAPH_SOURCE_TEXT};
    const schema_column *column = &schema->columns[index];
    bool is_excluded = column->role == ROLE_IGNORED && column->flags & COLUMN_EXCLUDED;
    return (rgraph_source_column){
        .name = schema->names.size ? text_list_get(schema->names, index) : "",
        .type = types[column->type],
        .role = column->role == ROLE_IGNORED && column->flags & COLUMN_SPLIT ? RGRAPH_ROLE_SPLIT
                : is_excluded                                                ? RGRAPH_ROLE_EXCLUDED
                                                                             : roles[column->role],
        .feature = column->role == ROLE_FEATURE ? (int32_t)feature : RGRAPH_NONE,
        .reference = RGRAPH_NONE,
        .is_key = column->flags & COLUMN_KEY,
        .is_row_number = column->flags & COLUMN_ROW_NUMBER};
}

static bool is_valid_column(const rgraph_source_column *column, text_list entries, size_t rows)
{
    bool is_feature = column->role == RGRAPH_ROLE_FEATURE;
    size_t code_size = column->code_size;
    if (!text_list_is_valid(entries) || text_list_count(entries) != column->entry_count ||
        code_size == 3 || code_size > 4)
        return false;
    for (size_t i = 0; i < column->entry_count; i++)
        if (column->kinds[i] > (is_feature ? RGRAPH_ENTRY_TEMPLATE : RGRAPH_ENTRY_MISSING))
            return false;
    uint32_t has_invalid_code = 0; /* no early exit, so that the loop is vectorised */
    for (size_t row = 0; code_size > 0 && row < rows; row++)
        has_invalid_code |= load_code(column->codes, code_size, row) >= column->entry_count;
    if (has_invalid_code)
        return false;
    return !column->has_implicit_codes ||
           (is_feature && column->entry_count > (column->type != RGRAPH_SOURCE_CATEGORY));
}

/* Points `column` at the packed column at `*offset`, and advances that. */
static bool open_column(table *data, rgraph_source_column *column, size_t *offset, bool is_trusted)
{
    size_t rows = data->matrix.rows, remaining = data->source.size - *offset;
    const char *packed = data->source.bytes + *offset;
    const packed_header *header = (const packed_header *)packed;
    if (remaining < sizeof *header || remaining < compute_layout(header, rows).end)
        return false;
    packed_layout layout = compute_layout(header, rows);
    text_list entries = {header + 1, header->texts_size};
    column->entry_count = header->entry_count;
    column->kinds = (const uint8_t *)packed + layout.kinds;
    column->offsets = entries.bytes;
    column->texts = entries.bytes;
    column->codes = packed + layout.codes;
    column->code_size = header->code_size;
    column->has_implicit_codes = header->has_implicit_codes;
    *offset += layout.end;
    if (column->role == RGRAPH_ROLE_ID && data->ids.size == 0 && column->entry_count == rows)
        data->ids = entries;
    return is_trusted || is_valid_column(column, entries, rows);
}

rgraph_source_column *source_open(table *data, const table_schema *schema, bool is_trusted,
                                  problem *error)
{
    rgraph_source_column *columns = table_allocate(data, schema->count * sizeof *columns, error);
    for (size_t j = 0, feature = 0, offset = 0; columns && j < schema->count; j++) {
        columns[j] = describe_column(schema, j, feature);
        feature += columns[j].role == RGRAPH_ROLE_FEATURE;
        if (!open_column(data, &columns[j], &offset, is_trusted)) {
            problem_set(error, PROBLEM_BAD_DATA, "The cells of column %zu are damaged.", j);
            return nullptr;
        }
    }
    data->core.source_columns = columns;
    data->core.source_column_count = columns ? schema->count : 0;
    return columns;
}

bool source_contains_ids(const table *data)
{
    return (uintptr_t)data->ids.bytes - (uintptr_t)data->source.bytes < data->source.size;
}

/* Earlier releases ---------------------------------------------------------------------------- */

static bool convert_column(const table *data, schema_column *column, size_t feature,
                           source_builder *builder, problem *error)
{
    const int32_t *labels = data->core.labels.of_row;
    bool has_ids = column->role == ROLE_ID && data->ids.size > 0;
    if (column->role == ROLE_FEATURE)
        return source_builder_set_implicit(builder, data, column, feature, error);
    if (has_ids && column->reason != REASON_UNIQUE_TEXT)
        column->flags = COLUMN_KEY;
    for (size_t row = 0;
         (has_ids || (column->role == ROLE_LABEL && labels)) && row < data->matrix.rows; row++) {
        const char *text = has_ids                      ? text_list_get(data->ids, row)
                           : labels[row] == RGRAPH_NONE ? ""
                                                        : text_list_get(data->classes, labels[row]);
        uint32_t code = 0;
        if (!add_entry(builder, text, &code, error) ||
            !source_builder_append(builder, &code, 1, error))
            return false;
    }
    return true;
}

bool source_convert_legacy(table *data, problem *error)
{
    static const char *const text_formats[] = {"csv", "json", "ndjson", nullptr};
    table_schema *schema = &data->schema;
    const char *format = json_string_value(json_object_get(data->report, "format"));
    if (schema->count == 0 || data->core.image_shape[0] > 0 || !format ||
        !g_strv_contains(text_formats, format))
        return true;
    schema_column *columns = table_allocate(data, schema->count * sizeof *columns, error);
    if (!columns)
        return false;
    schema->columns = memcpy(columns, schema->columns, schema->count * sizeof *columns);

    g_auto(source_blob) blob = {};
    for (size_t j = 0, feature = 0; j < schema->count; j++) {
        g_auto(source_builder) builder = {};
        if (!convert_column(data, &columns[j], feature, &builder, error) ||
            !source_builder_pack(&builder, nullptr, &blob, error))
            return false;
        feature += columns[j].role == ROLE_FEATURE;
    }
    return source_adopt_blob(data, &blob, error) && source_open(data, schema, true, error);
}
