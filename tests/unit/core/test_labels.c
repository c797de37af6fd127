/* The parts of the label review: its features, its noise estimate, its warnings and its predictor.
 */
#include "samples.h"

#include "common/memory.h"
#include "common/random.h"
#include "core/labels/classes.h"
#include "core/labels/predictor.h"
#include "core/labels/review.h"
#include "core/labels/votes.h"

constexpr int ROWS = 600;
constexpr int COLS = 24;

/* ROWS distinct rows, each of which is an item and a node. */
static rg_items make_items(const int32_t *given, uint32_t classes)
{
    int32_t duplicate_of[ROWS];
    uint32_t order[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        duplicate_of[row] = RGRAPH_NONE;
        order[row] = row;
    }
    rg_items items;
    assert_int_equal(rg_items_init(&items, &rg_default_parameters,
                                   &(rgraph_labels){given, classes, nullptr}, ROWS, duplicate_of,
                                   (rg_rows){order, ROWS}),
                     RGRAPH_OK);
    return items;
}

static rg_candidates compute_votes(const rgraph_result *result, const int32_t *given,
                                   uint32_t classes, size_t row)
{
    [[gnu::cleanup(rg_items_clear)]] rg_items items = make_items(given, classes);
    [[gnu::cleanup(rg_votes_clear)]] rg_votes votes;
    assert_int_equal(rg_votes_init(&votes, &items, ROWS, result->node, result->graph), RGRAPH_OK);
    rg_span vertices = {0, votes.vertices.count};
    assert_int_equal(rg_votes_compute_one_hop(&votes, vertices), RGRAPH_OK);
    assert_int_equal(rg_votes_compute_two_hop(&votes, vertices), RGRAPH_OK);
    rg_votes_choose_candidates(&votes, (rg_span){0, ROWS});
    return items.candidates[row];
}

/* With 40 classes, the lists of the neighbours' classes are truncated. */
static void test_votes_do_not_depend_on_own_label(void **)
{
    constexpr int CLASSES = 40;
    rgraph_matrix matrix = make_matrix((matrix_spec){ROWS, COLS, 1, COLS, .seed = 1});
    rgraph_result *result = run_detection(matrix, rgraph_default_params());
    int32_t given[ROWS];
    uint64_t seed = 2;
    for (size_t row = 0; row < ROWS; row++)
        given[row] = (int32_t)(rg_next_random(&seed) % CLASSES);
    for (size_t row = 0; row < 10; row++) {
        given[row] = RGRAPH_NONE;
        rg_candidates expected = compute_votes(result, given, CLASSES, row);
        assert_int_equal(expected.count, RG_MAX_CANDIDATES);
        given[row] = expected.list[row % RG_MAX_CANDIDATES].label;
        rg_candidates actual = compute_votes(result, given, CLASSES, row);
        for (size_t k = 0; k < RG_MAX_CANDIDATES; k++) {
            assert_int_equal(actual.list[k].label, expected.list[k].label);
            assert_less_equal(fabsf(actual.list[k].vote - expected.list[k].vote), 1e-5);
        }
    }
    rgraph_result_free(result);
    free_matrix(matrix);
}

/* Estimates the noise of two classes. The estimates' confidence falls with the row. Every
 * `error_period`th row from `first_error` on has the other label. */
static rg_noise estimate_noise(size_t first_error, size_t error_period)
{
    int32_t given[ROWS];
    rg_class_estimate estimates[ROWS][RG_ESTIMATES_PER_ITEM];
    for (size_t row = 0; row < ROWS; row++) {
        int32_t label = row % 2;
        float probability = 0.98f - 0.4f * row / ROWS;
        given[row] = row >= first_error && row % error_period == 0 ? 1 - label : label;
        estimates[row][0] = (rg_class_estimate){label, probability};
        estimates[row][1] = (rg_class_estimate){1 - label, 1 - probability};
    }
    [[gnu::cleanup(rg_items_clear)]] rg_items items = make_items(given, 2);
    rg_noise noise;
    assert_int_equal(rg_noise_estimate(&noise, &items, (rg_class_estimate *)estimates, ROWS),
                     RGRAPH_OK);
    return noise;
}

static void test_uniform_errors_give_their_rate(void **)
{
    [[gnu::cleanup(rg_noise_clear)]] rg_noise noise = estimate_noise(0, 5);
    assert_less_equal(fabs(noise.rate - 0.2), 0.01);
    assert_less_equal(fabs(noise.min_rate - 0.12), 0.02); /* two standard errors lower */
    assert_less_equal(fabs(rg_get_label_probability(&noise, 0, 1) - 0.2), 0.01);
}

static void test_errors_at_low_confidence_are_overlap(void **)
{
    [[gnu::cleanup(rg_noise_clear)]] rg_noise noise = estimate_noise(ROWS / 2, 3);
    assert_less_equal(noise.rate, 0.01);
    assert_less_equal(noise.min_rate, 0);
}

/* The warnings for ROWS rows in equal classes, of which the first `correct_count` are predicted. */
static uint32_t find_warnings(rgraph_labels labels, size_t correct_count, double noise_rate)
{
    [[gnu::cleanup(rg_class_summary_clear)]] rg_class_summary summary;
    assert_true(rg_class_summary_init(&summary, &rg_default_parameters, labels.count));
    for (size_t row = 0; row < ROWS; row++)
        rg_class_summary_add(&summary, row % labels.count,
                             (row + (row >= correct_count)) % labels.count, 0);
    assert_less_equal(fabs(rg_compute_agreement(&summary) - (double)correct_count / ROWS), 1e-12);
    return rg_find_label_warnings(&summary, &labels, noise_rate, false);
}

static void test_predictability_is_relative_to_chance_and_noise(void **)
{
    constexpr uint32_t UNPREDICTABLE = 1u << RGRAPH_WARNING_LABELS_UNPREDICTABLE;
    assert_int_equal(find_warnings((rgraph_labels){.count = 10}, 420, 0), 0);
    assert_int_equal(find_warnings((rgraph_labels){.count = 2}, 420, 0), UNPREDICTABLE);
    assert_int_equal(find_warnings((rgraph_labels){.count = 2}, 420, 0.25), 0);
    assert_int_equal(find_warnings((rgraph_labels){.count = 10}, 180, 0.7), UNPREDICTABLE);
}

static void test_only_decimal_numbers_are_continuous(void **)
{
    const struct {
        const char *name;
        bool is_continuous;
    } cases[] = {{"2.5", true},  {"-1.05e3", true}, {"25", false},
                 {"2.0", false}, {"2.5.1", false},  {"v2.5", false}};
    const char *names[30];
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (size_t label = 0; label < ARRAY_LENGTH(names); label++)
            names[label] = label ? "7" : cases[i].name;
        assert_int_equal(
            find_warnings((rgraph_labels){nullptr, ARRAY_LENGTH(names), names}, 400, 0),
            cases[i].is_continuous << RGRAPH_WARNING_LABELS_CONTINUOUS);
    }
}

static void test_class_range_ends_at_three_standard_deviations(void **)
{
    [[gnu::cleanup(rg_class_summary_clear)]] rg_class_summary summary;
    assert_true(rg_class_summary_init(&summary, &rg_default_parameters, 2));
    for (size_t row = 0; row < ROWS; row++)
        rg_class_summary_add(&summary, 0, 0, row % 2 ? 4 : 6);
    rg_class_summary_add(&summary, 1, 0, 100); /* not predicted, so it is in no range */
    assert_false(rg_lies_apart(&summary, 0, 7.9));
    assert_true(rg_lies_apart(&summary, 0, 8.1));
    assert_true(rg_is_tiny_class(&summary, 1, 0));
    assert_false(rg_is_tiny_class(&summary, 0, 1));
}

typedef struct buffer {
    char *bytes;
    size_t size;
} buffer;

static bool append_bytes(void *context, const void *bytes, size_t size)
{
    buffer *b = context;
    void *grown = realloc(b->bytes, b->size + size + 1);
    assert_non_null(grown);
    b->bytes = grown;
    memcpy(b->bytes + b->size, bytes, size);
    b->size += size;
    return true;
}

static rgraph_status reload_result(const rgraph_result *result, rgraph_result **loaded)
{
    buffer file = {};
    assert_int_equal(rgraph_result_save(result, append_bytes, &file), RGRAPH_OK);
    RG_AUTO_FREE char *bytes = file.bytes;
    return rgraph_result_load(bytes, file.size, loaded);
}

static void test_predictor_is_saved_and_validated(void **)
{
    constexpr int CLASSES = 3;
    rgraph_matrix matrix =
        make_matrix((matrix_spec){ROWS, COLS, CLASSES, 3, .noise = 0.05, .seed = 3});
    int32_t given[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        given[row] = row % CLASSES;
    rgraph_table table = {.matrix = matrix, .labels = {given, CLASSES, nullptr}};
    rgraph_params params = rgraph_default_params();
    rgraph_result *result, *loaded;
    assert_int_equal(rgraph_detect_table(&table, &params, &result), RGRAPH_OK);
    assert_int_equal(reload_result(result, &loaded), RGRAPH_OK);

    rg_section expected[RG_REVIEW_SECTIONS], actual[RG_REVIEW_SECTIONS];
    assert_int_equal(rg_list_review_sections(result->labels, ROWS, expected), RG_REVIEW_SECTIONS);
    assert_int_equal(rg_list_review_sections(loaded->labels, ROWS, actual), RG_REVIEW_SECTIONS);
    for (size_t i = 0; i < RG_REVIEW_SECTIONS; i++)
        assert_memory_equal(actual[i].bytes, expected[i].bytes, expected[i].size);
    assert_int_equal(loaded->labels->predictor->sizes.total, ROWS);
    rgraph_result_free(loaded);

    result->labels->predictor->ridge.labels[0] = CLASSES;
    assert_int_equal(reload_result(result, &loaded), RGRAPH_BAD_BYTES);
    rgraph_result_free(result);
    free_matrix(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_votes_do_not_depend_on_own_label),
        cmocka_unit_test(test_uniform_errors_give_their_rate),
        cmocka_unit_test(test_errors_at_low_confidence_are_overlap),
        cmocka_unit_test(test_predictability_is_relative_to_chance_and_noise),
        cmocka_unit_test(test_only_decimal_numbers_are_continuous),
        cmocka_unit_test(test_class_range_ends_at_three_standard_deviations),
        cmocka_unit_test(test_predictor_is_saved_and_validated),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
