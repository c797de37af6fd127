/* Turns the recorded columns of the last pass into the table's source columns, ids and labels. */
#include "table/builder/pass.h"

#include "table/builder/values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

cell pass_classify_entry(const row_pass *pass, const char *text)
{
    cell field = cell_trim(&(cell){.text = text, .size = strlen(text)});
    cell_classify(&field, pass->cursor.decimal_mark ? pass->cursor.decimal_mark : '.');
    return field;
}

/* Replaces the templates of a column whose values leave the matrix, such as a counter. */
static bool expand_column(void *context, size_t index, problem *error)
{
    const row_pass *pass = context;
    source_builder *builder = &pass->recorded[index].builder;
    const planned_column *column = &pass->plan->columns[pass->recorded[index].column];
    if (is_feature(column) ||
        (column->conversion != CONVERT_NUMBER && column->conversion != CONVERT_DATE))
        return true;
    g_auto(source_builder) templated = *builder;
    *builder = (source_builder){};
    for (size_t first = 0; first < templated.rows; first += CHUNK_ROWS) {
        char buffers[CHUNK_ROWS][RGRAPH_SOURCE_BUFFER_SIZE];
        const char *texts[CHUNK_ROWS], *previous_entry = nullptr;
        uint32_t codes[CHUNK_ROWS];
        double previous_value = 0;
        size_t count = MIN(templated.rows - first, CHUNK_ROWS);
        for (size_t i = 0; i < count; i++) {
            const char *entry =
                string_set_get(&templated.entries, source_builder_get_code(&templated, first + i));
            double value = values_get(&pass->matrix, first + i, column->encoded_index);
            texts[i] = *entry != SOURCE_TEMPLATE_PREFIX ? entry
                       : entry == previous_entry && value == previous_value
                           ? texts[i - 1]
                           : rg_template_format(entry + 1, value, buffers[i]);
            previous_entry = entry;
            previous_value = value;
        }
        if (!string_set_add_all(&builder->entries, texts, count, codes, error) ||
            !source_builder_append(builder, codes, count, error))
            return false;
    }
    return true;
}

bool pass_expand_templates(row_pass *pass)
{
    parse_context *upload = pass->plan->upload;
    return work_for_each(pass->cursor.rows > MAX_SERIAL_ROWS ? upload->work : nullptr,
                         pass->recorded_count, expand_column, pass, upload->error);
}

/* `marker` is the column's own text for a missing value, or nullptr. */
static void find_missing_entries(const row_pass *pass, const recorded_column *recorded,
                                 const char *marker, bool *is_missing)
{
    const schema_column *column = &pass->plan->columns[recorded->column].schema;
    const string_set *entries = &recorded->builder.entries;
    bool has_values = column->type == TYPE_NUMBER || column->type == TYPE_DATE;
    g_autoptr(GString) buffer = g_string_new(nullptr);
    for (size_t i = 0; (column->missing_count > 0 || marker) && i < entries->texts.count; i++) {
        const char *text = string_set_get(entries, i);
        if (*text == SOURCE_TEMPLATE_PREFIX)
            continue;
        cell field = pass_classify_entry(pass, text);
        is_missing[i] = cell_is_missing_level(&field) || (has_values && field.form == FORM_NONE) ||
                        (marker && cell_canonicalize(&field, buffer, &(problem){}) &&
                         cell_equals(&field, marker));
    }
}

/* An inferred id that is blank becomes "row N". source_open() needs no copy of unique ids. */
static bool read_ids(const row_pass *pass, const source_builder *builder, bool has_source)
{
    parse_context *upload = pass->plan->upload;
    bool fills_blanks = !pass->plan->columns[pass->plan->id_column].has_role &&
                        string_set_find(&builder->entries, "", 0) != NO_STRING;
    if (has_source && !fills_blanks && builder->entries.texts.count == builder->rows)
        return true;
    g_auto(text_builder) ids = {};
    for (size_t row = 0; row < builder->rows; row++) {
        char buffer[2 * ROW_ID_BUFFER_SIZE];
        const char *id = string_set_get(&builder->entries, source_builder_get_code(builder, row));
        if (!*id && fills_blanks) {
            snprintf(buffer, sizeof buffer, "row %zu", row);
            id = buffer;
        }
        if (!text_builder_add(&ids, id, strlen(id), upload->error))
            return false;
    }
    return table_adopt_texts(upload->result, &ids, &upload->result->ids, upload->error);
}

/* Packs the column into `blob`, unless that is nullptr. */
static bool finish_column(const row_pass *pass, recorded_column *recorded, source_blob *blob)
{
    const column_plan *plan = pass->plan;
    problem *error = plan->upload->error;
    source_builder *builder = &recorded->builder;
    g_auto(region) flags = {};
    bool *is_missing = region_allocate_zeros(&flags, builder->entries.texts.count, error);
    if (!is_missing)
        return false;
    if (recorded->column != plan->label_column)
        find_missing_entries(pass, recorded, pass_get_missing_marker(pass, recorded->column),
                             is_missing);
    else if (!read_labels(pass, builder, is_missing))
        return false;
    return (recorded->column != plan->id_column || read_ids(pass, builder, blob != nullptr)) &&
           (!blob || source_builder_pack(builder, is_missing, blob, error));
}

static bool pack_unrecorded(const column_plan *plan, const planned_column *column,
                            source_blob *blob)
{
    g_auto(source_builder) builder = {};
    return (!is_feature(column) || source_builder_set_implicit(&builder, nullptr, &column->schema,
                                                               0, plan->upload->error)) &&
           source_builder_pack(&builder, nullptr, blob, plan->upload->error);
}

/* New rows list the columns of their own file, while their matrix has the reference's. */
static bool open_new_rows(const column_plan *plan)
{
    table *result = plan->upload->result;
    table_schema schema = {};
    rgraph_source_column *source = plan_build_schema(plan, &schema)
                                       ? source_open(result, &schema, true, plan->upload->error)
                                       : nullptr;
    for (size_t j = 0, k = 0; source && j < plan->header->count; j++) {
        const planned_column *column = &plan->columns[j];
        if (header_is_array_item(plan->header, j))
            continue;
        source[k].reference = (int32_t)column->reference_column;
        source[k].feature = (int32_t)column->encoded_index;
        if (source[k].role == RGRAPH_ROLE_FEATURE && source[k].feature == RGRAPH_NONE)
            source[k].role = RGRAPH_ROLE_OTHER;
        k++;
    }
    return source;
}

bool pass_finish_source(row_pass *pass)
{
    const column_plan *plan = pass->plan;
    parse_context *upload = plan->upload;
    table *result = upload->result;
    const table *described = upload->reference_table ? upload->reference_table : result;
    bool has_source = described->schema.count > 0 && described->core.image_shape[0] == 0 &&
                      upload->options.image_shape[0] == 0;
    g_auto(source_blob) blob = {};
    for (size_t j = 0, i = 0; j < plan->header->count; j++) {
        bool is_recorded = i < pass->recorded_count && pass->recorded[i].column == j;
        if (is_recorded ? !finish_column(pass, &pass->recorded[i++], has_source ? &blob : nullptr)
                        : has_source && !header_is_array_item(plan->header, j) &&
                              !pack_unrecorded(plan, &plan->columns[j], &blob))
            return false;
    }
    if (blob.size == 0)
        return true;
    if (!source_adopt_blob(result, &blob, upload->error))
        return false;
    return upload->reference_table
               ? open_new_rows(plan)
               : source_open(result, &result->schema, true, upload->error) != nullptr;
}
