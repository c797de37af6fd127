/* The cell model, on a table in which total = quantity * price. */
#include "samples.h"

#include "common/random.h"
#include "core/cells/wrong_numbers.h"
#include "core/score/result.h"

constexpr size_t ROW_COUNT = 1000;

enum {
    QUANTITY,
    PRICE,
    TOTAL,
    WEIGHT,
    COLUMN_COUNT
};

typedef struct fixture {
    rgraph_result *result;
    rg_cell_evaluator evaluator;
} fixture;

static void draw_row(uint64_t *seed, double *row)
{
    row[QUANTITY] = 1 + rg_next_random(seed) % 8;
    row[PRICE] = round(100 * exp(3.5 + draw_normal(seed))) / 100;
    row[TOTAL] = round(100 * row[QUANTITY] * row[PRICE]) / 100;
    row[WEIGHT] = round(10 * (50 + 5 * draw_normal(seed))) / 10;
}

static int fit_model(void **state)
{
    static double rows[ROW_COUNT][COLUMN_COUNT];
    static fixture f;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROW_COUNT; i++)
        draw_row(&seed, rows[i]);
    f.result = run_detection((rgraph_matrix){RGRAPH_FLOAT64, ROW_COUNT, COLUMN_COUNT, rows},
                             rgraph_default_params());
    *state = &f;
    return rg_cell_evaluator_init(&f.evaluator, rg_get_cell_model(rg_get_reference(f.result)));
}

static int free_model(void **state)
{
    fixture *f = *state;
    rg_cell_evaluator_clear(&f->evaluator);
    rgraph_result_free(f->result);
    return 0;
}

/* Returns the number of cells of a new row that are more likely wrong than right. */
static size_t find_wrong(void **state, const double *row, rg_wrong_number *wrong)
{
    fixture *f = *state;
    size_t count = rg_find_wrong_numbers(&f->evaluator, row, SIZE_MAX, true, wrong), kept = 0;
    for (size_t i = 0; i < count; i++)
        if (wrong[i].probability > 0.5)
            wrong[kept++] = wrong[i];
    return kept;
}

static void test_clean_rows_have_few_wrong_cells(void **state)
{
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    double row[COLUMN_COUNT];
    uint64_t seed = 2;
    size_t count = 0;
    for (size_t i = 0; i < 2000; i++) {
        draw_row(&seed, row);
        count += find_wrong(state, row, wrong);
    }
    assert_less_equal(count, 2);
}

static void test_wrong_count_is_attributed_and_restored_exactly(void **state)
{
    const double quantities[] = {0, 4, 300};
    for (size_t i = 0; i < ARRAY_LENGTH(quantities); i++) {
        rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
        assert_int_equal(find_wrong(state, (double[]){quantities[i], 17.26, 51.78, 50}, wrong), 1);
        assert_int_equal(wrong->column, QUANTITY);
        assert_int_equal(wrong->kind, quantities[i] > 8 ? RGRAPH_CELL_RANGE : RGRAPH_CELL_RELATION);
        assert_true(wrong->is_determined && wrong->expected == 3);
        assert_int_equal(wrong->predictor_count, 2);
        assert_int_equal(1 << wrong->predictors[0] | 1 << wrong->predictors[1],
                         1 << PRICE | 1 << TOTAL);
    }
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    find_wrong(state, (double[]){0, 17.26, 51.78, 50}, wrong);
    assert_int_equal(wrong->alternative_count, 0);
}

static void test_indistinguishable_cells_are_both_named(void **state)
{
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    assert_int_equal(find_wrong(state, (double[]){1, 20, 50, 50}, wrong), 1);
    assert_int_equal(wrong->alternative_count, 1);
    assert_int_equal(1 << wrong->column | 1 << wrong->alternatives[0], 1 << PRICE | 1 << TOTAL);
}

static void test_each_wrong_cell_is_predicted_without_the_others(void **state)
{
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    assert_int_equal(find_wrong(state, (double[]){2, 1e300, 65.28, INFINITY}, wrong), 2);
    assert_int_equal(wrong[0].column, WEIGHT);
    assert_int_equal(wrong[0].kind, RGRAPH_CELL_INVALID);
    assert_false(wrong[0].is_determined);
    assert_less_equal(fabs(wrong[0].expected - 50), 5);
    assert_int_equal(wrong[0].predictor_count, 0);
    assert_int_equal(wrong[1].column, PRICE);
    assert_true(wrong[1].is_determined && wrong[1].expected == 32.64);
}

static void test_missing_cell_is_listed_only_if_determined(void **state)
{
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    assert_int_equal(find_wrong(state, (double[]){2, NAN, NAN, 50}, wrong), 0);
    assert_int_equal(find_wrong(state, (double[]){2, 10.5, NAN, NAN}, wrong), 1);
    assert_int_equal(wrong->column, TOTAL);
    assert_int_equal(wrong->kind, RGRAPH_CELL_MISSING);
    assert_true(wrong->is_determined && wrong->expected == 21);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_clean_rows_have_few_wrong_cells),
        cmocka_unit_test(test_wrong_count_is_attributed_and_restored_exactly),
        cmocka_unit_test(test_indistinguishable_cells_are_both_named),
        cmocka_unit_test(test_each_wrong_cell_is_predicted_without_the_others),
        cmocka_unit_test(test_missing_cell_is_listed_only_if_determined),
    };
    return cmocka_run_group_tests(tests, fit_model, free_model);
}
