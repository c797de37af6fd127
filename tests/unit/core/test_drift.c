/* Drift tests: the false alarm rate on clean batches, and the classification of real changes. */
#include "samples.h"

#include "common/random.h"
#include "core/drift/fisher.h"

#include <rgraph/drift.h>
#include <string.h>

enum {
    SKEWED,
    NORMAL,
    RARE_ZERO,
    CATEGORY,
    WITH_MISSING,
    DATE,
    YEAR,
    COLUMN_COUNT
};
constexpr int LEVEL_COUNT = 40;

static const rgraph_column columns[COLUMN_COUNT] = {
    [CATEGORY] = {.type = RGRAPH_COLUMN_CATEGORY, .level_count = LEVEL_COUNT},
    [DATE] = {.type = RGRAPH_COLUMN_DATE},
};

static rgraph_table make_mixed_table(size_t rows, uint64_t seed)
{
    double *values = malloc(rows * COLUMN_COUNT * sizeof *values);
    for (size_t row = 0; row < rows; row++) {
        double *cells = values + row * COLUMN_COUNT, common_factor = draw_normal(&seed);
        cells[SKEWED] = exp(0.3 * (common_factor + draw_normal(&seed)));
        cells[NORMAL] = common_factor;
        cells[RARE_ZERO] = draw_normal(&seed) < 1.9;
        cells[CATEGORY] = fmin(floor(12 * fabs(draw_normal(&seed))), LEVEL_COUNT - 1);
        cells[WITH_MISSING] = draw_normal(&seed) > 1.3 ? NAN : round(3 * draw_normal(&seed));
        cells[DATE] = 20000 + 100 * draw_normal(&seed);
        cells[YEAR] = round(2010 + 3 * draw_normal(&seed));
    }
    return (rgraph_table){.matrix = {RGRAPH_FLOAT64, rows, COLUMN_COUNT, values},
                          .columns = columns,
                          .keeps_gaps = true};
}

static rgraph_profile *create_profile(rgraph_table reference)
{
    rgraph_profile *profile;
    assert_int_equal(rgraph_profile_create(&reference, &profile), RGRAPH_OK);
    free_matrix(reference.matrix);
    return profile;
}

static rgraph_drift find_drift(const rgraph_profile *profile, rgraph_table batch)
{
    rgraph_drift drift;
    assert_int_equal(rgraph_find_drift(profile, &batch, nullptr, 0, &drift), RGRAPH_OK);
    free_matrix(batch.matrix);
    return drift;
}

static void test_fisher_tail_is_exact(void **)
{
    double p_extreme =
        exp(rg_compute_fisher_log_tail((rg_proportion){4, 4}, (rg_proportion){0, 4}));
    double p_moderate =
        exp(rg_compute_fisher_log_tail((rg_proportion){3, 4}, (rg_proportion){1, 4}));
    assert_less_equal(fabs(p_extreme - 1.0 / 70), 1e-9);
    assert_less_equal(fabs(p_moderate - 17.0 / 70), 1e-7);
}

/* If the p-values are valid, at most a twentieth of them are 0.05 or less. */
static void test_false_alarm_rate_holds_for_all_batch_sizes(void **)
{
    const size_t sizes[] = {1, 2, 5, 30, 300, 3000};
    size_t batches = 0, drifted = 0, significant = 0;
    for (uint64_t seed = 0; seed < 600; seed += 20) {
        rgraph_profile *profile = create_profile(make_mixed_table(sizes[3 + seed / 20 % 3], seed));
        for (size_t i = 0; i < 18; i++, batches++) {
            rgraph_drift drift =
                find_drift(profile, make_mixed_table(sizes[i % ARRAY_LENGTH(sizes)], seed + i + 1));
            drifted += drift.drifted;
            significant += drift.p_value <= 0.05;
        }
        rgraph_profile_free(profile);
    }
    assert_less_equal(drifted, 1);
    assert_less_equal(significant, 0.05 * batches);
}

static void test_wide_table_drifts_only_when_shifted(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){
        .rows = 1500, .cols = 600, .subspaces = 5, .dimension = 8, .noise = 0.3, .seed = 1});
    rgraph_table reference = {.matrix = matrix}, batch = {.matrix = matrix};
    reference.matrix.rows = 1000;
    batch.matrix.rows = 500;
    batch.matrix.values = get_row(matrix, 1000);
    rgraph_profile *profile;
    rgraph_drift drift;
    assert_int_equal(rgraph_profile_create(&reference, &profile), RGRAPH_OK);
    assert_int_equal(rgraph_find_drift(profile, &batch, nullptr, 0, &drift), RGRAPH_OK);
    assert_false(drift.drifted);

    for (size_t row = 1000; row < 1500; row++)
        for (size_t column = 100; column < 130; column++)
            get_row(matrix, row)[column] += column == 117 ? 1 : 0.08;
    assert_int_equal(rgraph_find_drift(profile, &batch, nullptr, 0, &drift), RGRAPH_OK);
    assert_int_equal(drift.moved_total, 30);
    assert_int_equal(drift.moved_count, RGRAPH_MOVED_MOST);
    assert_int_equal(drift.moved[0].column, 117);
    rgraph_profile_free(profile);
    free_matrix(matrix);
}

static void test_each_change_is_classified(void **)
{
    /* In every `step`th row, a cell becomes scale * cell + shift. */
    const struct {
        size_t column, rows, step;
        double scale, shift;
        rgraph_change change;
    } cases[] = {
        {SKEWED, 500, 1, 1.3, 0, RGRAPH_CHANGE_HIGHER},
        {NORMAL, 500, 1, 1, -0.5, RGRAPH_CHANGE_LOWER},
        {NORMAL, 500, 1, 2, 0, RGRAPH_CHANGE_WIDER},
        {NORMAL, 500, 1, 0.5, 0, RGRAPH_CHANGE_NARROWER},
        {NORMAL, 500, 5, 0, 0.3, RGRAPH_CHANGE_SHAPE},
        {NORMAL, 10, 1, 0, 0, RGRAPH_CHANGE_STUCK},
        {SKEWED, 100, 2, 0, -999, RGRAPH_CHANGE_STUCK},
        {RARE_ZERO, 500, 8, 0, 0, RGRAPH_CHANGE_LOWER},
        {CATEGORY, 10, 1, 0, 20, RGRAPH_CHANGE_STUCK},
        {CATEGORY, 500, 20, 0, LEVEL_COUNT, RGRAPH_CHANGE_LEVELS},
        {WITH_MISSING, 500, 4, 0, NAN, RGRAPH_CHANGE_GAPS},
        {DATE, 100, 4, 0, NAN, RGRAPH_CHANGE_GAPS},
        {SKEWED, 500, 1, 100, 0, RGRAPH_CHANGE_HIGHER},
        {SKEWED, 500, 10, 0, INFINITY, RGRAPH_CHANGE_INVALID},
        {DATE, 100, 4, 0, INFINITY, RGRAPH_CHANGE_INVALID},
        {YEAR, 100, 1, 1, -3, RGRAPH_CHANGE_LOWER},
    };
    rgraph_profile *profile = create_profile(make_mixed_table(4000, 1));
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        rgraph_table batch = make_mixed_table(cases[i].rows, 100 + i);
        for (size_t row = 0; row < cases[i].rows; row += cases[i].step) {
            double *cell = &get_row(batch.matrix, row)[cases[i].column];
            *cell = cases[i].scale * *cell + cases[i].shift;
        }
        rgraph_drift drift = find_drift(profile, batch);
        if (!drift.drifted || drift.moved_total != 1 || drift.moved[0].column != cases[i].column ||
            drift.moved[0].change != cases[i].change)
            fail_msg("case %zu: %zu moved, the first %s", i, drift.moved_total,
                     rgraph_change_name(drift.moved[0].change));
    }
    rgraph_profile_free(profile);
}

static void test_later_dates_and_ignored_columns_do_not_drift(void **)
{
    rgraph_table reference = make_mixed_table(1000, 1), batch = make_mixed_table(1000, 2);
    reference.ignored_columns = (bool[COLUMN_COUNT]){[NORMAL] = true};
    for (size_t row = 0; row < batch.matrix.rows; row++) {
        get_row(batch.matrix, row)[DATE] = 21000;
        get_row(batch.matrix, row)[YEAR] = 2027;
        get_row(batch.matrix, row)[NORMAL] = NAN;
    }
    rgraph_profile *profile = create_profile(reference);
    assert_false(find_drift(profile, batch).drifted);
    rgraph_profile_free(profile);
}

/* Each of `level_count` values is equally likely. */
static rgraph_table make_category(size_t rows, size_t level_count, const rgraph_column *column,
                                  uint64_t seed)
{
    double *values = malloc(rows * sizeof *values);
    for (size_t row = 0; row < rows; row++)
        values[row] = rg_next_random(&seed) % level_count;
    return (rgraph_table){
        .matrix = {RGRAPH_FLOAT64, rows, 1, values}, .columns = column, .keeps_gaps = true};
}

static void test_rare_levels_drift_only_when_many_vanish(void **)
{
    constexpr int RARE_LEVEL_COUNT = 400;
    const rgraph_column column = {.type = RGRAPH_COLUMN_CATEGORY, .level_count = RARE_LEVEL_COUNT};
    for (uint64_t seed = 0; seed < 40; seed += 2) {
        rgraph_table reference = make_category(300, RARE_LEVEL_COUNT, &column, seed);
        rgraph_table batch = make_category(50 * (seed + 1), RARE_LEVEL_COUNT, &column, seed + 1);
        bool is_known[RARE_LEVEL_COUNT] = {};
        for (size_t row = 0; row < reference.matrix.rows; row++)
            is_known[(size_t)*get_row(reference.matrix, row)] = true;
        for (size_t row = 0; row < batch.matrix.rows; row++)
            if (!is_known[(size_t)*get_row(batch.matrix, row)])
                *get_row(batch.matrix, row) = RARE_LEVEL_COUNT;
        rgraph_profile *profile = create_profile(reference);
        assert_false(find_drift(profile, batch).drifted);
        rgraph_profile_free(profile);
    }
    rgraph_profile *profile = create_profile(make_category(4000, RARE_LEVEL_COUNT, &column, 1));
    rgraph_drift drift = find_drift(profile, make_category(1000, RARE_LEVEL_COUNT / 2, &column, 2));
    assert_int_equal(drift.moved_total, 1);
    assert_int_equal(drift.moved[0].change, RGRAPH_CHANGE_VANISHED);
    rgraph_profile_free(profile);
}

static size_t count_defects(const rgraph_profile *profile, rgraph_table batch)
{
    rgraph_defects defects;
    assert_int_equal(rgraph_find_defects(profile, &batch, nullptr, false, &defects), RGRAPH_OK);
    free_matrix(batch.matrix);
    return defects.total;
}

/* Rows repeat by chance, and more often in a larger batch. */
static void test_only_excess_repeated_rows_are_a_defect(void **)
{
    for (size_t value_count = 1; value_count < 1e7; value_count *= 5) {
        rgraph_profile *profile = create_profile(make_category(500, value_count, nullptr, 0));
        for (size_t rows = 1; rows < 20000; rows *= 5)
            assert_int_equal(
                count_defects(profile, make_category(rows, value_count, nullptr, rows)), 0);
        rgraph_table doubled = make_category(400, value_count, nullptr, 1);
        memcpy(get_row(doubled.matrix, 200), doubled.matrix.values, 200 * sizeof(double));
        size_t defect_count = count_defects(profile, doubled);
        if (value_count > 1000)
            assert_int_equal(defect_count, 1);
        rgraph_profile_free(profile);
    }
}

static void test_excess_outliers_drift_without_moved_columns(void **)
{
    rgraph_profile *profile = create_profile(make_mixed_table(2000, 1));
    rgraph_table batch = make_mixed_table(400, 2);
    double p_values[400];
    for (size_t outliers = 8; outliers <= 80; outliers += 72) {
        for (size_t row = 0; row < ARRAY_LENGTH(p_values); row++)
            p_values[row] = row < outliers ? 0.001 : 0.5;
        rgraph_drift drift;
        assert_int_equal(rgraph_find_drift(profile, &batch, p_values, 2000, &drift), RGRAPH_OK);
        assert_int_equal(drift.drifted, outliers == 80);
        assert_int_equal(drift.moved_total, 0);
    }
    free_matrix(batch.matrix);
    rgraph_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fisher_tail_is_exact),
        cmocka_unit_test(test_false_alarm_rate_holds_for_all_batch_sizes),
        cmocka_unit_test(test_wide_table_drifts_only_when_shifted),
        cmocka_unit_test(test_each_change_is_classified),
        cmocka_unit_test(test_later_dates_and_ignored_columns_do_not_drift),
        cmocka_unit_test(test_rare_levels_drift_only_when_many_vanish),
        cmocka_unit_test(test_only_excess_repeated_rows_are_a_defect),
        cmocka_unit_test(test_excess_outliers_drift_without_moved_columns),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
