/* Compares each supported kernel table with the plain one, and checks the prefilter's bounds. */
#include "samples.h"

#include "core/search/dictionary.h"
#include "core/search/panels.h"

constexpr int ROWS = RG_PREFILTER_ROWS;
constexpr int EDGE_CASE_ROWS = 7;
constexpr int LENGTH = 7 * RG_PADDING;

typedef struct outputs {
    float last_products[ROWS]; /* the last row of `products`, from compute_dots */
    float dots[ROWS], products[ROWS * ROWS], gram[ROWS * ROWS], scaled[LENGTH], direction[LENGTH],
        residual[LENGTH];
    double difference[LENGTH], norm, band_dots[RG_BAND], band_difference[LENGTH / RG_BAND];
} outputs;

/* Kernels that accept unpadded lengths are given them. */
static void run_loops(const rg_kernels *kernels, size_t count, outputs *out)
{
    static float values[ROWS][LENGTH];
    const float *rows[ROWS];
    double weights[ROWS];
    uint64_t seed = count;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t k = 0; k < LENGTH; k++)
            values[i][k] = draw_normal(&seed) / 10;
        rows[i] = values[i];
        weights[i] = draw_normal(&seed);
    }
    *out = (outputs){};
    kernels->compute_dots(rows[ROWS - 1], rows, count, LENGTH, out->dots);
    kernels->multiply(rows, count, rows + 1, ROWS - count, LENGTH, out->products, ROWS);
    kernels->compute_dots(rows[ROWS - count], rows, count, LENGTH, out->last_products);
    kernels->extend_gram(rows, count / 3, count, LENGTH, out->gram, ROWS);
    kernels->subtract(out->difference, rows, weights, count, LENGTH - count);
    kernels->add_scaled(out->scaled, 0.3F, rows[0], LENGTH - count);
    out->norm = kernels->normalise(out->difference, LENGTH, out->direction);
    kernels->compute_residual(rows[ROWS - 1], rows, weights, count, LENGTH, out->residual);
    size_t stride = LENGTH / RG_BAND;
    kernels->bands.dot(weights, out->difference, stride, count % stride / RG_BAND * RG_BAND,
                       out->band_dots);
    kernels->bands.subtract(out->band_difference, out->difference, stride, weights,
                            count % stride / RG_BAND * RG_BAND);
}

static void assert_doubles_close(const double *values, const double *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_less_equal(fabs(values[i] - expected[i]), 1e-12);
}

static void assert_floats_close(const float *values, const float *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_less_equal(fabsf(values[i] - expected[i]), 1e-6);
}

static void test_loops_match_plain_kernels(void **)
{
    static outputs plain, tuned;
    for (const rg_kernels *const *kernels = rg_all_kernels; *kernels; kernels++)
        for (size_t count = 1; count < ROWS && (*kernels)->is_supported(); count++) {
            run_loops(&rg_plain_kernels, count, &plain);
            run_loops(*kernels, count, &tuned);
            assert_floats_close(tuned.dots, plain.dots, ROWS);
            assert_floats_close(tuned.products, plain.products, ARRAY_LENGTH(plain.products));
            assert_floats_close(tuned.products + (ROWS - count - 1) * ROWS, plain.last_products,
                                count);
            assert_floats_close(tuned.gram, plain.gram, ARRAY_LENGTH(plain.gram));
            assert_floats_close(tuned.scaled, plain.scaled, LENGTH);
            assert_floats_close(tuned.direction, plain.direction, LENGTH);
            assert_floats_close(tuned.residual, plain.residual, LENGTH);
            assert_doubles_close(&tuned.norm, &plain.norm, 1);
            assert_doubles_close(tuned.band_dots, plain.band_dots, RG_BAND);
            assert_doubles_close(tuned.band_difference, plain.band_difference, LENGTH / RG_BAND);
        }
}

/* Random rows, after the worst cases for 8-bit sums: constant, alternating, one-hot and zero. */
static rgraph_matrix make_edge_case_matrix(size_t cols, double offset)
{
    rgraph_matrix matrix =
        make_matrix((matrix_spec){ROWS, cols, .outliers = ROWS, .offset = offset});
    for (size_t c = 0; c < cols; c++) {
        const double edge_cases[EDGE_CASE_ROWS] = {
            1, -1, c % 2 ? 1 : -1, c % 4 < 2, c == cols / 2, c < 128, 0};
        for (size_t row = 0; row < EDGE_CASE_ROWS; row++)
            get_row(matrix, row)[c] = edge_cases[row];
    }
    return matrix;
}

/* The reference implementation of layout->prefilter, except for the bits. */
static void compute_expected_bounds(const rg_kernels *layout, const rg_panel *panel,
                                    const rg_sketch_block *block, rg_bounds *bounds)
{
    size_t width = layout->panel_width;
    for (size_t entry = 0; entry < block->count * width; entry++) {
        size_t row = entry / width, query = entry % width;
        const uint8_t *levels = block->levels[row];
        int64_t dot = 0;
        for (size_t k = 0; k < panel->steps * RG_STEP_LEVELS; k++)
            dot += (int64_t)(levels[k] - layout->row_range.offset) *
                   panel->levels[(k / RG_STEP_LEVELS * width + query) * RG_STEP_LEVELS +
                                 k % RG_STEP_LEVELS];
        rg_quantization quantization = *block->quantizations[row];
        float estimate = quantization.axis_coord * panel->axis_coord[query] +
                         quantization.scale * panel->scale[query] * (float)dot;
        bounds->values[entry] = fabsf(estimate) + quantization.error * panel->norm_bound[query] +
                                quantization.norm_bound * panel->error[query] +
                                quantization.tail_norm * panel->tail_norm[query];
    }
}

static void assert_prefilter_bounds(const rg_dictionary *d)
{
    const float threshold = 0.1F;
    size_t width = d->kernels->panel_width;
    float *buffer = malloc(2 * d->stride * sizeof *buffer);
    rg_query *queries = rg_allocate_queries(width, d->cols);
    rg_panel *panel = rg_allocate_panels(width, d->cols, width);
    for (size_t q = 0; q < width; q++) {
        rg_sketch_query(d, rg_get_direction(d, q), 1, buffer, &queries[q]);
        rg_panel_set(panel, q, &queries[q], threshold);
    }
    uint32_t rows[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        rows[i] = ROWS - 1 - i;

    rg_sketch_block block;
    rg_sketch_block_init(&block, &d->sketches, rows, ROWS);
    static rg_bounds tuned, plain;
    d->kernels->prefilter(panel, &block, &tuned);
    compute_expected_bounds(d->kernels, panel, &block, &plain);
    assert_floats_close(tuned.values, plain.values, ROWS * width);
    for (size_t entry = 0; entry < ROWS * width; entry++) {
        float cosine =
            rg_dictionary_dot(d, rg_get_direction(d, entry % width), rows[entry / width]);
        assert_less_equal(fabsf(cosine), tuned.values[entry]);
        if (rows[entry / width] >= EDGE_CASE_ROWS && entry % width >= EDGE_CASE_ROWS)
            assert_less_equal(tuned.values[entry], fabsf(cosine) + 0.1);
        assert_int_equal(tuned.above.words[entry / 64] >> entry % 64 & 1,
                         tuned.values[entry] > threshold);
    }

    uint8_t slots[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        slots[i] = (uint8_t)(7 * i % width);
    float paired[ROWS], with_first[ROWS];
    d->kernels->prefilter_pairs(queries, slots, &d->sketches, (rg_rows){rows, ROWS - 1}, paired);
    d->kernels->prefilter_pairs(queries, nullptr, &d->sketches, (rg_rows){rows, ROWS - 1},
                                with_first);
    for (size_t i = 0; i < ROWS - 1; i++) {
        assert_floats_close(&paired[i], &plain.values[i * width + slots[i]], 1);
        assert_floats_close(&with_first[i], &plain.values[i * width], 1);
    }
    free(queries);
    free(panel);
    free(buffer);
}

static void assert_prefilter_bounds_on(rgraph_matrix matrix)
{
    rg_dictionary dictionary;
    assert_int_equal(rg_dictionary_init(&dictionary, matrix.rows, matrix.cols), RGRAPH_OK);
    double *values = calloc(dictionary.stride, sizeof *values);
    float *buffer = malloc(2 * dictionary.stride * sizeof *buffer);
    for (uint32_t row = 0; row < ROWS; row++) {
        rgraph_matrix_row(&matrix, row, values);
        dictionary.kernels->normalise(values, dictionary.stride,
                                      rg_get_direction(&dictionary, row));
    }
    assert_true(rg_dictionary_fit_quantizer(&dictionary));
    rg_sketches *sketches = &dictionary.sketches;
    assert_true(rg_sketches_init(sketches, ROWS, matrix.cols));
    for (int is_mixed = 0; is_mixed < 2; is_mixed++) {
        dictionary.is_mixed = is_mixed;
        for (size_t row = 0; row < ROWS; row++)
            rg_sketch_row(&dictionary, rg_get_direction(&dictionary, row), buffer, sketches, row);
        assert_prefilter_bounds(&dictionary);
    }
    free(values);
    free(buffer);
    rg_dictionary_clear(&dictionary);
    free_matrix(matrix);
}

static void test_prefilters_match_plain_and_give_upper_bounds(void **)
{
    const size_t widths[] = {1, 2, 3, 17, 64, 127, 128, 129, 784, 2051};
    for (const rg_kernels *const *kernels = rg_all_kernels; *kernels; kernels++) {
        setenv("RGRAPH_KERNELS", (*kernels)->name, 1);
        for (size_t i = 0;
             i < ARRAY_LENGTH(widths) && (*kernels)->prefilter && (*kernels)->is_supported(); i++) {
            assert_prefilter_bounds_on(make_edge_case_matrix(widths[i], 0));
            assert_prefilter_bounds_on(make_edge_case_matrix(widths[i], 3));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loops_match_plain_kernels),
        cmocka_unit_test(test_prefilters_match_plain_and_give_upper_bounds),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
