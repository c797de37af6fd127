/* Checks ranking and quantiles against their definitions. */
#include "samples.h"

#include "common/sort.h"
#include "common/statistics.h"

/* Scores of widely different magnitudes, with many ties if `levels` is small. */
static double *make_scores(size_t count, double levels)
{
    double *scores = calloc(count, sizeof *scores);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++)
        scores[i] = round(levels * draw_normal(&seed)) * (i % 7 ? 1 : 1e-200);
    return scores;
}

static void test_ranking_descends_with_ties_by_row_and_nan_last(void **)
{
    for (size_t count = 1; count < 50000; count = count * 3 + 1) {
        double *scores = make_scores(count, count % 2 ? 2 : 1e9);
        scores[count / 2] = scores[0] = NAN;
        uint32_t *ranking = calloc(count, sizeof *ranking);
        assert_true(rg_rank_scores(scores, count, ranking));
        for (size_t i = 1; i < count; i++) {
            double a = scores[ranking[i - 1]], b = scores[ranking[i]];
            bool tied = a == b || (isnan(a) && isnan(b));
            assert_true(tied ? ranking[i - 1] < ranking[i] : a > b || isnan(b));
            assert_true(rg_score_ranks_before(scores, ranking[i - 1], ranking[i]));
        }
        free(scores);
        free(ranking);
    }
}

static void test_quantile_has_expected_rank(void **)
{
    for (size_t count = 1; count < 200000; count = count * 3 + 1)
        for (int tenths = 0; tenths <= 10; tenths += 2) {
            double *values = make_scores(count, count % 2 ? 0.4 : 1e9);
            double fraction = tenths / 10.0,
                   quantile = rg_compute_quantile(values, count, fraction);
            size_t less_count = 0, less_equal_count = 0,
                   index = (size_t)(fraction * (double)(count - 1));
            for (size_t i = 0; i < count; i++) {
                less_count += values[i] < quantile;
                less_equal_count += values[i] <= quantile;
            }
            assert_in_range(index, less_count, less_equal_count - 1);
            free(values);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ranking_descends_with_ties_by_row_and_nan_last),
        cmocka_unit_test(test_quantile_has_expected_rank),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
