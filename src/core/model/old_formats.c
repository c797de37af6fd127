#include "core/model/old_formats.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

/* 0.1.0: a magic number, a header, the scales of its rule, and then the arrays ------------------
 */

constexpr uint64_t MAGIC = UINT64_C(0x0001485041524752); /* "RGRAPH", then the version */

constexpr int MEASURE_COUNT = 4;
constexpr int HEADER_SIZE = offsetof(rg_result_header, measures);
constexpr int ARRAYS_OFFSET = sizeof(uint64_t) + HEADER_SIZE + 15 * sizeof(double);

typedef struct cursor {
    const char *next;
    size_t remaining;
    bool is_truncated;
} cursor;

/* Skips `size` bytes if `array` is nullptr. */
static void read_bytes(cursor *input, void *array, size_t size)
{
    input->is_truncated |= size > input->remaining;
    if (input->is_truncated)
        return;
    if (array)
        memcpy(array, input->next, size);
    input->next += size;
    input->remaining -= size;
}

static bool read_arrays(cursor input, size_t term_count, rgraph_result *r)
{
    read_bytes(&input, r->score, r->rows * sizeof *r->score);
    read_bytes(&input, r->ranking, r->rows * sizeof *r->ranking);
    read_bytes(&input, r->walk_mass, r->rows * sizeof *r->walk_mass);
    for (size_t kind = 0; kind < MEASURE_COUNT; kind++)
        read_bytes(&input, r->evidence[kind], r->rows * sizeof(float));
    read_bytes(&input, r->duplicate_of, r->rows * sizeof *r->duplicate_of);
    read_bytes(&input, r->node, r->rows * sizeof *r->node);
    read_bytes(&input, r->coherence, r->rows * sizeof *r->coherence);
    read_bytes(&input, r->cluster, r->cluster ? r->rows * sizeof *r->cluster : 0);
    read_bytes(&input, nullptr, 2 * r->cols * sizeof(double)); /* centres and scales */
    read_bytes(&input, r->graph.start, (r->rows + 1) * sizeof *r->graph.start);
    read_bytes(&input, r->graph.terms, term_count * sizeof *r->graph.terms);
    return !input.is_truncated && input.remaining == 0;
}

static rgraph_status load_arrays(cursor input, size_t term_count, rgraph_result *r)
{
    rg_arrays arrays = {};
    r->calibration->is_converted = true;
    rg_get_reference(r)->parameters = rg_default_parameters;
    rg_result_list_arrays(r, term_count, &arrays);
    if (rg_arrays_allocate(&arrays) || rg_result_allocate(r))
        return RGRAPH_OUT_OF_MEMORY;
    return read_arrays(input, term_count, r) && rg_result_is_valid(r, term_count)
               ? RGRAPH_OK
               : RGRAPH_BAD_BYTES;
}

rgraph_status rg_load_0_1_0_result(const void *bytes, size_t size, rgraph_result **result)
{
    uint64_t magic = 0;
    rg_result_header header = {.measures = (1 << MEASURE_COUNT) - 1};
    cursor input = {.next = bytes, .remaining = size};
    read_bytes(&input, &magic, sizeof magic);
    read_bytes(&input, &header, HEADER_SIZE);
    read_bytes(&input, nullptr, ARRAYS_OFFSET - sizeof magic - HEADER_SIZE);
    if (input.is_truncated || magic != MAGIC || header.cols > size / (2 * sizeof(double)))
        return RGRAPH_BAD_BYTES;
    rgraph_status status = rg_result_create_from_header(&header, size, result);
    if (!status)
        status = load_arrays(input, header.terms, *result);
    if (status) {
        rgraph_result_free(*result);
        *result = nullptr;
    }
    return status;
}

/* 0.2.0: the current sections, apart from the reference and the rule. These layouts are frozen --
 */

typedef struct old_encoder {
    uint32_t cols, features, constants, levels, dims, allows_missing, is_table, standardised;
} old_encoder;

typedef struct old_feature {
    uint32_t column, level_count, unused[4];
    float max_date; /* infinite unless it is a date */
} old_feature;

typedef struct old_constant {
    uint32_t column, is_category;
    double value;
} old_constant;

size_t rg_read_0_2_0_dims(const rg_sections *file)
{
    old_encoder encoder;
    return rg_sections_read(file, "encoder", &encoder, sizeof encoder) ? encoder.dims : 0;
}

static bool read_features(rg_section section, rg_schema *schema)
{
    for (size_t offset = 0; offset < section.size; offset += sizeof(old_feature)) {
        old_feature feature;
        memcpy(&feature, (const char *)section.bytes + offset, sizeof feature);
        if (feature.column >= schema->shape.column_count)
            return false;
        schema->columns[feature.column] =
            (rg_column_schema){.type = feature.level_count       ? RGRAPH_COLUMN_CATEGORY
                                       : isinf(feature.max_date) ? RGRAPH_COLUMN_NUMBER
                                                                 : RGRAPH_COLUMN_DATE,
                               .level_count = feature.level_count};
    }
    return true;
}

static bool read_constants(rg_section section, rg_schema *schema)
{
    for (size_t offset = 0; offset < section.size; offset += sizeof(old_constant)) {
        old_constant constant;
        memcpy(&constant, (const char *)section.bytes + offset, sizeof constant);
        if (constant.column >= schema->shape.column_count)
            return false;
        schema->columns[constant.column] = (rg_column_schema){
            .type = constant.is_category ? RGRAPH_COLUMN_CATEGORY : RGRAPH_COLUMN_NUMBER,
            .level_count = constant.is_category != 0};
    }
    return true;
}

/* A column that is neither a feature nor a constant is ignored. It takes no space in the file, so
 * MAX_IGNORED_COLUMNS is what bounds the allocation. */
rgraph_status rg_load_0_2_0_schema(const rg_sections *file, size_t cols, rg_schema *schema)
{
    constexpr size_t MAX_IGNORED_COLUMNS = 1 << 22;
    old_encoder encoder;
    rg_section features = rg_sections_find(file, "encoder.features"),
               constants = rg_sections_find(file, "encoder.constants");
    if (!rg_sections_read(file, "encoder", &encoder, sizeof encoder) ||
        features.size != encoder.features * sizeof(old_feature) ||
        constants.size != encoder.constants * sizeof(old_constant) ||
        cols > MAX_IGNORED_COLUMNS + encoder.features + encoder.constants)
        return RGRAPH_BAD_BYTES;
    if (encoder.features == 0) /* a result of 0.1.0 that 0.2.0 saved again */
        return RGRAPH_OK;
    schema->columns = rg_allocate(cols, sizeof *schema->columns);
    if (!schema->columns)
        return RGRAPH_OUT_OF_MEMORY;
    schema->shape.column_count = cols;
    schema->shape.allows_missing = encoder.allows_missing != 0;
    for (size_t c = 0; c < cols; c++)
        schema->columns[c] = (rg_column_schema){.is_ignored = true};
    return read_features(features, schema) && read_constants(constants, schema) ? RGRAPH_OK
                                                                                : RGRAPH_BAD_BYTES;
}
