#include "core/search/dictionary.h"

#include "common/memory.h"
#include "core/search/panels.h"
#include "core/util/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int AXIS_ROWS = 64;
constexpr double MAX_MIXED_ERROR = 0.85; /* of the error without mixing, to be worth its time */
constexpr int ROWS_PER_PIVOT = 128;
constexpr int MIN_PIVOTS = 16;

/* Assigning the rows costs rows * pivots, and visiting a partition rows / pivots. */
size_t rg_get_max_pivots(size_t rows)
{
    size_t pivots = rg_min(rows / ROWS_PER_PIVOT, (size_t)(1.5 * sqrt((double)rows)));
    return rg_max(pivots, rg_min(rg_count_tiles(rows, MIN_PIVOTS), MIN_PIVOTS));
}

bool rg_sketches_init(rg_sketches *sketches, size_t rows, size_t length)
{
    size_t stride = rg_round_up(length, RG_PADDING);
    *sketches = (rg_sketches){rg_allocate(rows * stride + RG_CACHE_LINE, 1),
                              rg_allocate(rows, sizeof(rg_quantization)), rows, length, stride};
    return sketches->levels && sketches->quantizations;
}

void rg_sketches_clear(rg_sketches *sketches)
{
    free(sketches->levels);
    free(sketches->quantizations);
}

void rg_normalise_direction(const rg_dictionary *dictionary, float *vector)
{
    double squares = 0;
    for (size_t k = 0; k < dictionary->cols; k++)
        squares += (double)vector[k] * vector[k];
    for (size_t k = 0; squares > 0 && k < dictionary->cols; k++)
        vector[k] = (float)(vector[k] / sqrt(squares));
}

/* Sums a sample of the directions, each with the sign that aligns it with the running sum. The
 * bounds are valid for any unit axis. */
static void find_axis(rg_dictionary *dictionary)
{
    float *axis = dictionary->axis;
    size_t cols = dictionary->cols;
    for (size_t row = 0; row < rg_min(dictionary->rows, AXIS_ROWS); row++) {
        const float *direction = rg_get_direction(dictionary, row);
        dictionary->kernels->add_scaled(axis, copysignf(1, rg_compute_dot(axis, direction, cols)),
                                        direction, cols);
    }
    rg_normalise_direction(dictionary, axis);
}

rgraph_status rg_dictionary_init(rg_dictionary *dictionary, size_t rows, size_t cols)
{
    size_t stride = rg_round_up(cols, RG_PADDING);
    *dictionary = (rg_dictionary){
        .kernels = rg_select_kernels(),
        .rows = rows,
        .cols = cols,
        .stride = stride,
        .directions = rg_allocate(rows + rg_get_max_pivots(rows), stride * sizeof(float)),
        .axis = rg_allocate_zeros(stride, sizeof(float)),
    };
    return dictionary->directions && dictionary->axis ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_dictionary_clear(rg_dictionary *dictionary)
{
    free(dictionary->directions);
    free(dictionary->axis);
    free(dictionary->position_to_row);
    free(dictionary->row_to_position);
    rg_sketches_clear(&dictionary->sketches);
    rg_sketches_clear(&dictionary->projections);
    free(dictionary->basis);
    free(dictionary->gram);
    *dictionary = (rg_dictionary){};
}

size_t rg_estimate_dictionary_bytes(size_t rows, size_t cols)
{
    size_t stride = rg_round_up(cols, RG_PADDING);
    return rows * (stride * (sizeof(float) + 1) + sizeof(rg_quantization) + 2 * sizeof(uint32_t)) +
           (rg_get_max_pivots(rows) + 1) * stride * sizeof(float);
}

float rg_dictionary_dot(const rg_dictionary *dictionary, const float *vector, size_t row)
{
    const float *direction = rg_get_direction(dictionary, row);
    float dot = 0;
    dictionary->kernels->compute_dots(vector, &direction, 1, dictionary->stride, &dot);
    return dot;
}

float rg_compute_chord(const rg_dictionary *dictionary, const float *a, const float *b)
{
    float squares[RG_PADDING] = {}, squared = 0;
    for (size_t k = 0; k < dictionary->stride; k += RG_PADDING)
        for (size_t i = 0; i < RG_PADDING; i++)
            squares[i] += (a[k + i] - b[k + i]) * (a[k + i] - b[k + i]);
    for (size_t i = 0; i < RG_PADDING; i++)
        squared += squares[i];
    return sqrtf(squared);
}

static rg_quantization sketch_vector(const rg_dictionary *dictionary, const float *vector,
                                     rg_level_range range, float *buffer, uint8_t *levels)
{
    const float rounding_error = 3e-6F; /* of a float cosine, and of the bound's own arithmetic */
    const rg_kernels *kernels = dictionary->kernels;
    float axis_coord = 0;
    kernels->compute_dots(dictionary->axis, &vector, 1, dictionary->stride, &axis_coord);
    memcpy(buffer, vector, dictionary->stride * sizeof *buffer);
    kernels->add_scaled(buffer, -axis_coord, dictionary->axis, dictionary->stride);
    if (dictionary->is_mixed)
        kernels->mix(buffer, dictionary->cols, buffer + dictionary->stride);
    rg_quantization quantization = kernels->sketch(buffer, dictionary->stride, range, levels);
    quantization.axis_coord = axis_coord;
    quantization.tail_norm = sqrtf(rounding_error);
    return quantization;
}

void rg_sketch_row(const rg_dictionary *dictionary, const float *vector, float *buffer,
                   rg_sketches *sketches, size_t position)
{
    sketches->quantizations[position] =
        sketch_vector(dictionary, vector, dictionary->kernels->row_range, buffer,
                      sketches->levels + position * sketches->stride);
}

void rg_sketch_query(const rg_dictionary *dictionary, const float *vector, float margin,
                     float *buffer, rg_query *query)
{
    rg_quantization quantization = sketch_vector(
        dictionary, vector, dictionary->kernels->query_range, buffer, (uint8_t *)query->levels);
    quantization.error *= margin;
    quantization.norm_bound *= margin;
    rg_query_set(query, dictionary->cols, quantization);
}

/* A vector's scale is set by its largest values, so mixing reduces the error if the columns differ
 * in magnitude. It increases the error of sparse rows. */
bool rg_dictionary_fit_quantizer(rg_dictionary *dictionary)
{
    find_axis(dictionary);
    if (!rg_dictionary_can_prefilter(dictionary))
        return true;
    RG_AUTO_FREE float *buffer = rg_allocate(2 * dictionary->stride, sizeof *buffer);
    RG_AUTO_FREE uint8_t *levels = rg_allocate(dictionary->stride, 1);
    if (!buffer || !levels)
        return false;
    double errors[2] = {};
    for (int is_mixed = 0; is_mixed < 2; is_mixed++) {
        dictionary->is_mixed = is_mixed;
        for (size_t row = 0; row < rg_min(dictionary->rows, AXIS_ROWS); row++)
            errors[is_mixed] += sketch_vector(dictionary, rg_get_direction(dictionary, row),
                                              dictionary->kernels->row_range, buffer, levels)
                                    .error;
    }
    dictionary->is_mixed = errors[1] < MAX_MIXED_ERROR * errors[0];
    return true;
}
