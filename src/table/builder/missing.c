#include "table/builder/missing.h"

#include "table/builder/values.h"

#include <math.h>
#include <string.h>

/* A value is not finite when all bits of its exponent are set. Adding one to such an exponent
 * carries into the sign bit, a test that compiles to vector code for every width. */
#define DEFINE_HAS_MISSING(name, type, exponent, one)                                              \
    static bool name(const char *values, size_t count)                                             \
    {                                                                                              \
        type carries = 0;                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            type bits;                                                                             \
            memcpy(&bits, values + i * sizeof bits, sizeof bits);                                  \
            carries |= (bits & (exponent)) + (one);                                                \
        }                                                                                          \
        return carries >> (8 * sizeof carries - 1);                                                \
    }

DEFINE_HAS_MISSING(has_missing_16, uint16_t, 0x7c00, 0x400)
DEFINE_HAS_MISSING(has_missing_32, uint32_t, 0x7f800000, 0x800000)
DEFINE_HAS_MISSING(has_missing_64, uint64_t, 0x7ffULL << 52, 1ULL << 52)

size_t missing_find_next_row(const rgraph_matrix *matrix, size_t row)
{
    static bool (*const checks[RGRAPH_DTYPE_COUNT])(const char *, size_t) = {
        [RGRAPH_FLOAT16] = has_missing_16,
        [RGRAPH_FLOAT32] = has_missing_32,
        [RGRAPH_FLOAT64] = has_missing_64,
    };
    if (!checks[matrix->dtype])
        return matrix->rows;
    size_t row_size = matrix->cols * rgraph_dtype_size(matrix->dtype);
    const char *values = matrix->values;
    while (row < matrix->rows && !checks[matrix->dtype](values + row * row_size, matrix->cols))
        row++;
    return row;
}

static bool is_missing(const parse_context *upload, size_t feature, double value)
{
    const bool *ignored = upload->reference ? upload->reference->ignored_columns : nullptr;
    return !isfinite(value) && !(ignored && ignored[feature]);
}

/* Advances `*row` to the next row with a missing value, reads it into `values`, and sets `*feature`
 * to the first missing one. */
static bool read_next_incomplete_row(const parse_context *upload, size_t *row, size_t *feature,
                                     double *values)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    for (; (*row = missing_find_next_row(matrix, *row)) < matrix->rows; ++*row) {
        rgraph_matrix_row(matrix, *row, values);
        for (*feature = 0; *feature < matrix->cols; ++*feature)
            if (is_missing(upload, *feature, values[*feature]))
                return true;
    }
    return false;
}

bool missing_find(const parse_context *upload, size_t *row, size_t *feature)
{
    g_autofree double *values = g_new(double, upload->result->matrix.cols);
    *row = 0;
    return read_next_incomplete_row(upload, row, feature, values);
}

/* Copies the matrix to float32 or float64 on the heap if necessary: the spool file's mapping must
 * not be modified, and float16 would round a mean to three digits. */
static bool make_writable(parse_context *upload)
{
    table *result = upload->result;
    rgraph_matrix *matrix = &result->matrix;
    bool fits_float =
        rgraph_dtype_size(matrix->dtype) < sizeof(float) || matrix->dtype == RGRAPH_FLOAT32;
    rgraph_dtype dtype = fits_float ? RGRAPH_FLOAT32 : RGRAPH_FLOAT64;
    region copy = {};
    if (dtype == matrix->dtype && !result->memory.is_mapped)
        return true;
    if (!parse_check_size(upload, matrix->rows, matrix->cols, dtype) ||
        !region_resize(&copy, matrix->rows * matrix->cols * rgraph_dtype_size(dtype),
                       upload->error))
        return false;
    values_convert(matrix, dtype, copy.bytes);
    region_clear(&result->memory);
    matrix->dtype = dtype;
    matrix->values = copy.bytes;
    result->memory = copy;
    return true;
}

bool missing_fill_feature(parse_context *upload, size_t feature)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    if (!make_writable(upload))
        return false;
    for (size_t row = 0; row < matrix->rows; row++)
        values_set(matrix, row, feature, NAN);
    return true;
}

/* missing=mean -------------------------------------------------------------------------------- */

static double find_modal_level(const uint32_t *counts, size_t levels)
{
    size_t best = 0;
    for (size_t level = 1; level < levels; level++)
        best = counts[level] > counts[best] ? level : best;
    return best;
}

/* Sets `means` to the mean of each feature's finite values (NaN if there are none), or to a
 * category's modal level. The long double sums cannot overflow. */
static void compute_means(const table *data, double *means)
{
    size_t cols = data->matrix.cols;
    g_autofree long double *sums = g_new0(long double, cols);
    g_autofree size_t *counts = g_new0(size_t, cols);
    g_autofree uint32_t *level_counts = g_new0(uint32_t, text_list_count(data->schema.levels) + 1);
    for (size_t row = 0; row < data->matrix.rows; row++) {
        rgraph_matrix_row(&data->matrix, row, means);
        for (size_t j = 0; j < cols; j++) {
            if (!isfinite(means[j]))
                continue;
            sums[j] += means[j];
            counts[j]++;
            if (data->schema.levels.size > 0 && table_get_level(data, j, means[j]))
                level_counts[data->features[j].first_level + (size_t)means[j]]++;
        }
    }
    for (size_t j = 0; j < cols; j++) {
        size_t levels = table_get_feature(data, j)->level_count;
        means[j] = levels ? find_modal_level(level_counts + data->features[j].first_level, levels)
                   : counts[j] ? sums[j] / counts[j]
                               : NAN;
    }
}

static bool store_means(parse_context *upload)
{
    table *result = upload->result;
    if (result->schema.means)
        return true;
    double *means = table_allocate(result, result->matrix.cols * sizeof *means, upload->error);
    if (means)
        compute_means(upload->reference_table ? upload->reference_table : result, means);
    result->schema.means = means;
    return means != nullptr;
}

static bool reject_empty_column(parse_context *upload, size_t feature)
{
    const char *name = table_get_feature_name(upload->result, feature);
    g_autofree char *label =
        name ? g_strdup_printf("\"%.60s\"", name)
             : g_strdup_printf("%zu", table_get_feature_number(upload->result, feature));
    return problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The feature in column %s has no finite value, so it has no mean to fill "
                       "in. Leave it out with ignore_columns.",
                       label);
}

static bool impute_means(parse_context *upload, double *values)
{
    table *result = upload->result;
    const rgraph_matrix *matrix = &result->matrix;
    size_t row = 0, first_missing = 0, imputed_count = 0;
    if (!read_next_incomplete_row(upload, &row, &first_missing, values))
        return upload->reference_table || store_means(upload);
    uint8_t *filled = table_allocate(result, (matrix->rows * matrix->cols + 7) / 8, upload->error);
    if (!filled || !make_writable(upload) || !store_means(upload))
        return false;
    result->imputed = filled;
    for (; read_next_incomplete_row(upload, &row, &first_missing, values); row++) {
        for (size_t j = first_missing, index = row * matrix->cols + j; j < matrix->cols;
             j++, index++) {
            double mean = result->schema.means[j];
            if (!is_missing(upload, j, values[j]))
                continue;
            if (!isfinite(mean))
                return reject_empty_column(upload, j);
            /* The mean of a float64 dataset can lie beyond the range of new float32 rows. */
            values_set(matrix, row, j,
                       matrix->dtype == RGRAPH_FLOAT32 ? CLAMP(mean, -FLT_MAX, FLT_MAX) : mean);
            filled[index / 8] |= 1 << index % 8;
            imputed_count++;
        }
    }
    parse_set_report(upload, "filled_values", json_integer(imputed_count));
    return true;
}

/* missing=drop and missing=keep --------------------------------------------------------------- */

/* A model that accepts missing values skips only all-missing rows, so a dropped row is set to
 * NaN. */
static bool drop_rows(parse_context *upload, double *values, size_t *dropped_count)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    bool must_clear_row = upload->reference_table && upload->reference_table->core.keeps_gaps;
    for (size_t row = 0, first_missing = 0;
         read_next_incomplete_row(upload, &row, &first_missing, values); row++) {
        ++*dropped_count;
        if (!must_clear_row)
            continue;
        if (!make_writable(upload))
            return false;
        for (size_t j = 0; j < matrix->cols; j++)
            values_set(matrix, row, j, NAN);
    }
    parse_set_report(upload, "dropped_rows", json_integer(*dropped_count));
    return true;
}

/* Stops counting at RGRAPH_MIN_ROWS. */
static size_t count_nonempty_rows(const rgraph_matrix *matrix, double *values)
{
    size_t count = 0;
    for (size_t row = 0; row < matrix->rows && count < RGRAPH_MIN_ROWS; row++) {
        rgraph_matrix_row(matrix, row, values);
        size_t j = 0;
        while (j < matrix->cols && isnan(values[j]))
            j++;
        count += j < matrix->cols;
    }
    return count;
}

bool missing_apply_policy(parse_context *upload, size_t *usable_rows)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    missing_policy policy = upload->options.missing;
    g_autofree double *values = g_new(double, matrix->cols);
    size_t dropped_count = 0;
    if ((policy == MISSING_MEAN && !impute_means(upload, values)) ||
        (policy == MISSING_DROP && !drop_rows(upload, values, &dropped_count)))
        return false;
    *usable_rows =
        policy == MISSING_KEEP ? count_nonempty_rows(matrix, values) : matrix->rows - dropped_count;
    return true;
}
