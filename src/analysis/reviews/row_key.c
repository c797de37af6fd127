#include "analysis/reviews/row_key.h"

#include "analysis/cell_errors.h"
#include "images/signature.h"

#include <math.h>
#include <xxhash.h>

constexpr double MAX_EXACT_INTEGER = 0x1p53;

double parse_plain_number(const char *text)
{
    char *end = nullptr;
    double number = g_ascii_strtod(text, &end);
    return end > text && !*end ? number : NAN;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t hash_number(double value, uint64_t seed)
{
    return XXH3_64bits_withSeed(&(double){isnan(value) ? NAN : value + 0.0}, sizeof value, seed);
}

static uint64_t hash_cell(const table *data, size_t row, size_t column)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE], name_buffer[SCHEMA_NAME_BUFFER_SIZE];
    uint64_t seed = hash_text(get_column_name(data, column, name_buffer), 0);
    if (rgraph_source_is_missing(&data->core, column, row))
        return seed;
    int32_t feature = data->core.source_columns[column].feature;
    double number = feature == RGRAPH_NONE ? NAN : get_feature_value(data, row, feature);
    if (isfinite(number) && is_numeric_feature(data, column))
        return hash_number(number, seed);
    const char *level = isfinite(number) ? table_get_level(data, feature, number) : nullptr;
    const char *text = level ? level : rgraph_source_get_text(&data->core, column, row, buffer);
    number = parse_plain_number(text);
    return fabs(number) < MAX_EXACT_INTEGER ? hash_number(number, seed) : hash_text(text, seed);
}

/* An image's signature stands for its values, since embeddings differ between machines. */
int64_t compute_row_key(const table *data, size_t row, const bool *skipped_columns)
{
    uint64_t key = data->ids.size ? hash_text(text_list_get(data->ids, row), 0) : 0;
    bool has_features = false;
    for (size_t column = 0; column < data->core.source_column_count; column++) {
        const rgraph_source_column *source = &data->core.source_columns[column];
        has_features |= source->feature != RGRAPH_NONE && source->entry_count;
        if (is_row_key_column(source) && !(skipped_columns && skipped_columns[column]))
            key += hash_cell(data, row, column);
    }
    if (data->signatures.count) {
        const image_signature *signature = &data->signatures.items[row];
        return (int64_t)XXH3_64bits_withSeed(signature->pixels, sizeof signature->pixels, key);
    }
    for (size_t feature = 0; !has_features && feature < data->matrix.cols; feature++)
        key = hash_number(get_feature_value(data, row, feature), key);
    return (int64_t)key;
}
