/* Every solver meets the optimality conditions, with every kernel table. */
#include "samples.h"

#include "common/random.h"
#include "core/kernels/kernels.h"

constexpr double MAX_ERROR = 1e-3;

static void assert_optimal(rgraph_matrix matrix, rgraph_params params)
{
    for (const rg_kernels *const *kernels = rg_all_kernels; *kernels; kernels++) {
        if (!(*kernels)->is_supported())
            continue;
        setenv("RGRAPH_KERNELS", (*kernels)->name, 1);
        assert_string_equal(rgraph_kernels_name(), (*kernels)->name);
        rgraph_result *result = run_detection(matrix, params);
        assert_int_equal(result->unconverged, 0);
        assert_less_equal(compute_optimality_error(matrix, result, 200), MAX_ERROR);
        rgraph_result_free(result);
    }
    unsetenv("RGRAPH_KERNELS");
    free_matrix(matrix);
}

static void test_random_small_problems(void **)
{
    const double alphas[] = {1.05, 3, 3, 20, 150}, lambdas[] = {0.3, 0.95, 0.95, 1};
    for (uint64_t trial = 0, seed = 0; trial < 40; trial++) {
        matrix_spec r = {.seed = trial, .subspaces = 1 + trial % 4, .noise = trial % 3 * 0.05};
        r.rows = 3 + rg_next_random(&seed) % 150;
        r.cols = 2 + rg_next_random(&seed) % 140;
        r.dimension = 1 + rg_next_random(&seed) % 6;
        r.outliers = r.rows / 10;
        assert_optimal(make_matrix(r),
                       make_published_params(alphas[trial % 5], lambdas[trial / 5 % 4]));
    }
}

static void test_pca_prefilter(void **)
{
    assert_optimal(make_matrix((matrix_spec){4200, 193, 5, 8, 20, .noise = 0.1}),
                   make_published_params(3, 0.95));
}

/* The projections prune the scan for the nearest row, but not the scans of the residuals. */
static void test_pca_prefilter_with_large_tails(void **)
{
    assert_optimal(make_matrix((matrix_spec){4200, 193, 4, 6, 20, .noise = 0.7}),
                   make_published_params(3, 0.95));
}

static void test_nearly_parallel_rows(void **)
{
    assert_optimal(make_matrix((matrix_spec){700, 40, 4, 5, 10, 0.3, .offset = 2}),
                   make_published_params(3, 0.95));
}

static void test_unstructured_rows(void **)
{
    assert_optimal(make_matrix((matrix_spec){500, 130, .outliers = 500}),
                   make_published_params(3, 0.95));
}

static void test_lasso_with_full_rank_supports(void **)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        assert_optimal(make_matrix((matrix_spec){120, 30 + 5 * seed, 2, 4, 12, 0.1, .seed = seed}),
                       make_published_params(150, 1));
}

static void test_noise_free_form_with_large_supports(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){200, 90, 4, 5, 10, .noise = 0.1});
    rgraph_result *result = run_detection(matrix, make_published_params(INFINITY, 0.95));
    assert_int_equal(result->unconverged, 0);
    assert_less_equal(0.95 * (double)(matrix.rows * matrix.cols), result->graph.start[matrix.rows]);
    rgraph_result_free(result);
    assert_optimal(matrix, make_published_params(500, 0.95));
}

static void test_sparse_orthogonal_rows(void **)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        rgraph_matrix matrix =
            make_matrix((matrix_spec){17 + seed, 8, .outliers = 17 + seed, .seed = seed});
        for (size_t i = 0; i < matrix.rows * matrix.cols; i++)
            get_row(matrix, 0)[i] = round(2 * get_row(matrix, 0)[i]);
        assert_optimal(matrix, make_published_params(seed % 2 ? 3 : 20, 0.95));
    }
}

static void test_cone_pruning_in_low_dimensions(void **)
{
    assert_optimal(make_matrix((matrix_spec){6000, 4, .outliers = 6000}),
                   make_published_params(3, 0.999));
}

static void test_equidistant_rows(void **)
{
    for (size_t trial = 0; trial < 3; trial++) {
        rgraph_matrix matrix = make_matrix((matrix_spec){130, 131, .outliers = 130, .seed = trial});
        for (size_t row = 0; row < matrix.rows; row++)
            for (size_t c = 0; c < matrix.cols; c++)
                get_row(matrix, row)[c] =
                    (c == 0 || c == row + 1) + (double)trial * 0.03 * get_row(matrix, row)[c];
        assert_optimal(matrix, make_published_params(3, 0.95));
    }
}

static void test_unmerged_duplicates_and_zero_rows(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){300, 9, 3, 3, 10, .noise = 0.01});
    for (size_t row = 100; row < 200; row++)
        for (size_t c = 0; c < matrix.cols; c++)
            get_row(matrix, row)[c] = ((int)(row % 4) - 1) * get_row(matrix, row % 7)[c];
    assert_optimal(matrix, make_published_params(5, 0.95));
}

static void test_merged_near_duplicates(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){600, 50, 4, 6, 20, .noise = 0.1});
    uint64_t seed = 1;
    for (size_t i = 0; i < 100 * matrix.cols; i++)
        get_row(matrix, 500)[i] =
            get_row(matrix, 0)[i % (40 * matrix.cols)] + 1e-3 * draw_normal(&seed);
    rgraph_params params = make_published_params(3, 0.95);
    params.merge_duplicates = true;
    rgraph_result *result = run_detection(matrix, params);
    for (int32_t row = 0; row < 600; row++)
        assert_int_equal(result->duplicate_of[row], row < 500 ? RGRAPH_NONE : (row - 500) % 40);
    rgraph_result_free(result);
    assert_optimal(matrix, params);
}

/* The method's guarantee: with no noise, an inlier uses only rows of its own subspace, so the
 * outliers are transient states of the walk. */
static void assert_subspace_preserving(size_t cols, double max_cross_weight)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        matrix_spec r = {200, cols, 4, 4, .outliers = 12, .seed = seed};
        rgraph_matrix matrix = make_matrix(r);
        rgraph_result *result = run_detection(matrix, make_published_params(INFINITY, 0.95));
        assert_int_equal(result->unconverged, 0);
        for (size_t row = r.outliers; row < r.rows; row++) {
            assert_true(result->graph.start[row + 1] - result->graph.start[row] >= r.dimension);
            for (size_t i = result->graph.start[row]; i < result->graph.start[row + 1]; i++) {
                size_t used = result->graph.terms[i].row;
                if (used < r.outliers || used % r.subspaces != row % r.subspaces)
                    assert_less_equal(fabsf(result->graph.terms[i].weight), max_cross_weight);
            }
        }
        for (size_t row = 0; row < r.outliers; row++)
            assert_less_equal(result->walk_mass[row] * r.rows, 0.01);
        rgraph_result_free(result);
        free_matrix(matrix);
    }
}

/* If subspaces and outliers nearly span the space, the finite alpha that approximates the
 * noise-free form can leave a weight on another subspace, smaller than the residuals. */
static void test_codes_preserve_independent_subspaces(void **)
{
    assert_subspace_preserving(60, 0);
    assert_subspace_preserving(30, 1e-4);
}

/* Returns the fraction of the rows that are further from their nearest row than in `exact`. */
static double measure_missed_fraction(const rgraph_result *result, const rgraph_result *exact)
{
    size_t missed_count = 0;
    for (size_t row = 0; row < result->rows; row++)
        missed_count += result->coherence[row] < exact->coherence[row] - 1e-5F;
    return (double)missed_count / (double)result->rows;
}

static void test_approximate_search_keeps_flags(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){8500, 32, 40, 4, 100, .noise = 0.05});
    rgraph_params params = rgraph_default_params();
    params.steps = 50;
    rgraph_result *exact = run_detection(matrix, params);
    size_t flagged_count = rgraph_count_above(exact, exact->threshold);
    assert_in_range(flagged_count, 90, 120);
    params.approximate = true;
    for (const rg_kernels *const *kernels = rg_all_kernels; *kernels; kernels++) {
        if (!(*kernels)->is_supported())
            continue;
        setenv("RGRAPH_KERNELS", (*kernels)->name, 1);
        rgraph_result *result = run_detection(matrix, params);
        assert_int_equal(result->audit.rows, 256);
        assert_less_equal(0.5, result->audit.optimal_share);
        assert_less_equal(result->audit.mean_gap, fmin(0.01, result->audit.worst_gap));
        assert_less_equal(measure_missed_fraction(result, exact), 0.05);
        size_t changed_count = 0;
        for (size_t row = 0; row < matrix.rows; row++)
            changed_count +=
                (result->score[row] > result->threshold) != (exact->score[row] > exact->threshold);
        assert_less_equal(changed_count, 0.05 * flagged_count);
        rgraph_result_free(result);
    }
    unsetenv("RGRAPH_KERNELS");
    rgraph_result_free(exact);
    free_matrix(matrix);
}

/* Four of the 66 partitions hold too few of a random row's neighbours. */
static void test_audit_widens_search_on_unstructured_rows(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){8500, 16, .outliers = 8500});
    rgraph_params params = make_published_params(3, 0.95);
    params.steps = 1;
    rgraph_result *exact = run_detection(matrix, params);
    params.approximate = true;
    rgraph_result *result = run_detection(matrix, params);
    assert_less_equal(measure_missed_fraction(result, exact), 0.01);
    assert_less_equal(0.8, result->audit.optimal_share);
    rgraph_result_free(result);
    rgraph_result_free(exact);
    free_matrix(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_small_problems),
        cmocka_unit_test(test_pca_prefilter),
        cmocka_unit_test(test_pca_prefilter_with_large_tails),
        cmocka_unit_test(test_nearly_parallel_rows),
        cmocka_unit_test(test_unstructured_rows),
        cmocka_unit_test(test_lasso_with_full_rank_supports),
        cmocka_unit_test(test_noise_free_form_with_large_supports),
        cmocka_unit_test(test_sparse_orthogonal_rows),
        cmocka_unit_test(test_cone_pruning_in_low_dimensions),
        cmocka_unit_test(test_equidistant_rows),
        cmocka_unit_test(test_unmerged_duplicates_and_zero_rows),
        cmocka_unit_test(test_merged_near_duplicates),
        cmocka_unit_test(test_codes_preserve_independent_subspaces),
        cmocka_unit_test(test_approximate_search_keeps_flags),
        cmocka_unit_test(test_audit_widens_search_on_unstructured_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
