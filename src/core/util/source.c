#include "common/template.h"

#include <math.h>
#include <string.h>

static double get_value(const rgraph_table *table, size_t column, size_t row)
{
    const rgraph_matrix *matrix = &table->matrix;
    size_t index = row * matrix->cols + (size_t)table->source_columns[column].feature;
    if (matrix->dtype == RGRAPH_FLOAT64)
        return ((const double *)matrix->values)[index];
    double value;
    rgraph_matrix_row(&(rgraph_matrix){matrix->dtype, index + 1, 1, matrix->values}, index, &value);
    return value;
}

uint32_t rgraph_source_get_code(const rgraph_table *table, size_t column, size_t row)
{
    const rgraph_source_column *source = &table->source_columns[column];
    if (source->has_implicit_codes) {
        double value = get_value(table, column, row);
        if (source->type != RGRAPH_SOURCE_CATEGORY)
            return isfinite(value) != 0;
        return value >= 0 && value < source->entry_count - 1 ? 1 + (uint32_t)value : 0;
    }
    return source->code_size == 1   ? ((const uint8_t *)source->codes)[row]
           : source->code_size == 2 ? ((const uint16_t *)source->codes)[row]
           : source->code_size == 4 ? ((const uint32_t *)source->codes)[row]
                                    : (uint32_t)row % source->entry_count;
}

/* A value is finite, so its bits differ from those of a NaN whose payload is a code. */
uint64_t rgraph_source_get_identity(const rgraph_table *table, size_t column, size_t row)
{
    uint32_t code = rgraph_source_get_code(table, column, row);
    uint64_t identity = UINT64_MAX << 32 | code;
    if (table->source_columns[column].kinds[code] == RGRAPH_ENTRY_TEMPLATE)
        memcpy(&identity, &(double){get_value(table, column, row) + 0.0}, sizeof identity);
    return identity;
}

bool rgraph_source_is_missing(const rgraph_table *table, size_t column, size_t row)
{
    const rgraph_source_column *source = &table->source_columns[column];
    return source->entry_count == 0 ||
           source->kinds[rgraph_source_get_code(table, column, row)] == RGRAPH_ENTRY_MISSING;
}

const char *rgraph_source_get_text(const rgraph_table *table, size_t column, size_t row,
                                   char buffer[RGRAPH_SOURCE_BUFFER_SIZE])
{
    const rgraph_source_column *source = &table->source_columns[column];
    if (source->entry_count == 0)
        return "";
    uint32_t code = rgraph_source_get_code(table, column, row);
    const char *entry = rgraph_source_get_entry(source, code);
    return source->kinds[code] == RGRAPH_ENTRY_TEMPLATE
               ? rg_template_format(entry, get_value(table, column, row), buffer)
               : entry;
}
