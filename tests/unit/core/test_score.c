/* The rule that turns measures into scores, and the automatic threshold. */
#include "samples.h"

#include "core/score/rule.h"
#include "core/score/threshold.h"

constexpr size_t ROW_COUNT = 2000;
static const rg_parameters *const defaults = &rg_default_parameters;

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* Inliers have an exponential tail. The first `outlier_count` rows lie around `outlier_z`. */
static void fill_weighted_z(double z[ROW_COUNT], double tail_scale, size_t outlier_count,
                            double outlier_z, uint64_t seed)
{
    for (size_t i = 0; i < ROW_COUNT; i++) {
        double a = draw_normal(&seed), b = draw_normal(&seed);
        z[i] = i < outlier_count ? outlier_z + a : tail_scale * ((a * a + b * b) / 2 - M_LN2);
    }
}

static double find_threshold(double *z, size_t count)
{
    qsort(z, count, sizeof *z, compare_descending);
    return rg_find_threshold(defaults, z, count);
}

static double count_flags(double *z, size_t count)
{
    double threshold = find_threshold(z, count), flag_count = 0;
    for (size_t i = 0; i < count; i++)
        flag_count += z[i] > threshold;
    return flag_count;
}

static void test_light_tail_keeps_the_minimum_threshold(void **)
{
    double z[ROW_COUNT];
    fill_weighted_z(z, 0.5, 0, 0, 1);
    assert_true(find_threshold(z, ROW_COUNT) == RGRAPH_FLAGGING_POINTS);
    assert_true(find_threshold((double[]){-1}, 1) == RGRAPH_FLAGGING_POINTS);
}

static void test_heavy_tail_gets_only_the_allowance(void **)
{
    const rg_parameters *p = &rg_default_parameters;
    double z[ROW_COUNT], allowance = p->allowance_rows + p->allowance_fraction * ROW_COUNT;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        fill_weighted_z(z, 2.5, 0, 0, seed); /* 7% are above RGRAPH_FLAGGING_POINTS */
        assert_less_equal(count_flags(z, ROW_COUNT), allowance + 2 * sqrt(allowance));
    }
}

static void test_separated_group_is_flagged_at_any_size(void **)
{
    double z[ROW_COUNT];
    for (size_t outlier_count = 1; outlier_count < ROW_COUNT / 2; outlier_count *= 3) {
        fill_weighted_z(z, 1, outlier_count, 12, outlier_count);
        double flag_count = count_flags(z, ROW_COUNT);
        assert_less_equal(outlier_count, flag_count);
        assert_less_equal(flag_count, outlier_count + 0.01 * ROW_COUNT);
    }
}

/* The group moves from inside the inliers' tail to far beyond it, in steps of 0.01. */
static void test_threshold_is_continuous_in_the_scores(void **)
{
    double z[ROW_COUNT], previous = NAN;
    for (int step = 300; step < 1500; step++) {
        fill_weighted_z(z, 2.5, 200, step / 100.0, 1);
        double threshold = find_threshold(z, ROW_COUNT);
        assert_false(fabs(threshold - previous) > 0.15);
        assert_less_equal(threshold, 15);
        previous = threshold;
    }
}

static void test_removing_one_row_changes_few_flags(void **)
{
    double z[ROW_COUNT], subset[ROW_COUNT];
    fill_weighted_z(z, 2.5, 200, 8, 1);
    double expected = count_flags(z, ROW_COUNT);
    for (size_t removed = 0; removed < ROW_COUNT; removed += 7) {
        memcpy(subset, z, sizeof z);
        subset[removed] = z[ROW_COUNT - 1];
        assert_less_equal(fabs(count_flags(subset, ROW_COUNT - 1) - expected), 4);
    }
}

static void test_weighted_z_is_linear_above_the_centre_and_damped_below(void **)
{
    rg_normalization plain = {.centre = 1, .scale = 2, .weight = 3};
    assert_true(rg_compute_weighted_z(defaults, &plain, 9) == 12);
    assert_true(rg_compute_weighted_z(defaults, &plain, -16) == -3);
    assert_true(rg_compute_weighted_z(defaults, &plain, NAN) == 0);
    assert_true(isfinite(rg_compute_weighted_z(defaults, &plain, INFINITY)));

    rg_normalization two_sided = {.scale = 1, .weight = 2, .low_dead_zone = 3, .high_dead_zone = 3};
    assert_true(rg_compute_weighted_z(defaults, &two_sided, 2.5F) == 0);
    assert_true(rg_compute_weighted_z(defaults, &two_sided, -5) == 4);
}

static void test_score_increases_strictly_within_the_unit_interval(void **)
{
    assert_true(rg_compute_score(defaults, RGRAPH_FLAGGING_POINTS) == 0.5);
    double previous = 0;
    for (int exponent = 0; exponent < 30; exponent++) {
        double score = rg_compute_score(defaults, ldexp(1, exponent) - 10);
        assert_true(previous < score && score < 1);
        previous = score;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_light_tail_keeps_the_minimum_threshold),
        cmocka_unit_test(test_heavy_tail_gets_only_the_allowance),
        cmocka_unit_test(test_separated_group_is_flagged_at_any_size),
        cmocka_unit_test(test_threshold_is_continuous_in_the_scores),
        cmocka_unit_test(test_removing_one_row_changes_few_flags),
        cmocka_unit_test(test_weighted_z_is_linear_above_the_centre_and_damped_below),
        cmocka_unit_test(test_score_increases_strictly_within_the_unit_interval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
