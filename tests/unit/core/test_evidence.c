/* Each measure of the default score, on a row that only it should find. */
#include "samples.h"

#include "core/score/result.h"

constexpr size_t ROW_COUNT = 600;
constexpr size_t TABLE_COLUMNS = 6;
constexpr size_t VECTOR_COLUMNS = 80;

static size_t find_strongest_row(const rgraph_result *result, rgraph_evidence kind)
{
    size_t strongest = 0;
    for (size_t row = 0; row < result->rows; row++) {
        assert_true(isfinite(result->evidence[kind][row]));
        if (result->evidence[kind][row] > result->evidence[kind][strongest])
            strongest = row;
    }
    return strongest;
}

/* Frees `matrix`. */
static void assert_strongest_row(rgraph_matrix matrix, uint32_t kinds, size_t expected_row)
{
    rgraph_result *result = run_detection(matrix, rgraph_default_params());
    assert_int_equal(result->measures & kinds, kinds);
    for (rgraph_evidence kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (kinds >> kind & 1)
            assert_int_equal(find_strongest_row(result, kind), expected_row);
    assert_true(result->score[expected_row] > result->threshold);
    rgraph_result_free(result);
    free_matrix(matrix);
}

static rgraph_matrix make_subspaces(size_t cols, size_t subspaces, size_t outliers)
{
    return make_matrix((matrix_spec){ROW_COUNT, cols, subspaces, 3, outliers, .noise = 0.02});
}

static void test_row_off_the_subspaces_has_the_most_walk_fit_and_whitened(void **)
{
    assert_strongest_row(
        make_subspaces(VECTOR_COLUMNS, 4, 1),
        1 << RGRAPH_EVIDENCE_WALK | 1 << RGRAPH_EVIDENCE_FIT | 1 << RGRAPH_EVIDENCE_WHITENED, 0);
}

static void test_rescaled_vector_has_the_most_length(void **)
{
    const double factors[] = {0.01, 100};
    for (size_t i = 0; i < ARRAY_LENGTH(factors); i++) {
        rgraph_matrix matrix = make_subspaces(VECTOR_COLUMNS, 4, 0);
        for (size_t column = 0; column < matrix.cols; column++)
            get_row(matrix, 7)[column] *= factors[i];
        assert_strongest_row(matrix, 1 << RGRAPH_EVIDENCE_LENGTH, 7);
    }
}

static void test_remote_table_row_has_the_most_distance(void **)
{
    rgraph_matrix matrix = make_subspaces(TABLE_COLUMNS, 1, 0);
    for (size_t column = 0; column < matrix.cols; column++)
        get_row(matrix, 7)[column] *= 50;
    assert_strongest_row(matrix, 1 << RGRAPH_EVIDENCE_DISTANCE, 7);
}

static void test_broken_relation_has_the_most_cell(void **)
{
    rgraph_matrix matrix = make_subspaces(TABLE_COLUMNS, 1, 0);
    get_row(matrix, 7)[2] += 1;
    assert_strongest_row(matrix, 1 << RGRAPH_EVIDENCE_CELL, 7);
}

/* A tenth of the rows form a remote cluster, whose members are near each other. */
static void test_remote_group_supplies_no_landmark(void **)
{
    rgraph_matrix matrix = make_subspaces(VECTOR_COLUMNS, 1, 0);
    for (size_t i = 0; i < ROW_COUNT / 10 * matrix.cols; i++)
        get_row(matrix, 0)[i] += i % 2;
    rgraph_result *result = run_detection(matrix, rgraph_default_params());
    const rg_landmarks *landmarks = &rg_get_reference(result)->landmarks;
    size_t remote_count = 0;
    for (size_t i = 0; i < landmarks->shape.count; i++) {
        double sum = 0;
        for (size_t d = 1; d < matrix.cols; d += 2)
            sum += landmarks->points[d * landmarks->shape.stride + i];
        bool is_remote = sum > (double)matrix.cols / 2;
        assert_true(!is_remote || isinf(landmarks->squared_norms[i]));
        remote_count += is_remote;
    }
    assert_in_range(remote_count, 10, 45);
    rgraph_result_free(result);
    free_matrix(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_row_off_the_subspaces_has_the_most_walk_fit_and_whitened),
        cmocka_unit_test(test_rescaled_vector_has_the_most_length),
        cmocka_unit_test(test_remote_table_row_has_the_most_distance),
        cmocka_unit_test(test_broken_relation_has_the_most_cell),
        cmocka_unit_test(test_remote_group_supplies_no_landmark),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
