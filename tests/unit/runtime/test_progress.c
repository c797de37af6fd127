/* eta_seconds depends on the library's phase weights, so those must reflect the parameters. */
#include <glib.h>
#include <rgraph/rgraph.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr int ROWS = 300;
constexpr int COLS = 10;

/* Returns the fraction of the detection that remains when the walk begins. */
static double measure_fraction_remaining_at_walk(uint32_t steps)
{
    static double values[ROWS * COLS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = g_rand_double_range(random, -1, 1);
    rgraph_matrix matrix = {RGRAPH_FLOAT64, ROWS, COLS, values};
    rgraph_params params = rgraph_default_params();
    params.steps = steps;
    rgraph_detection *detection = nullptr;
    assert_int_equal(rgraph_detection_create(&matrix, &params, &detection), RGRAPH_OK);

    double previous_end = 0, remaining_fraction = 0;
    for (rgraph_phase phase; (phase = rgraph_next_phase(detection)).tiles;) {
        assert_true(phase.from == previous_end && phase.to >= phase.from && phase.to <= 1);
        previous_end = phase.to;
        if (g_str_equal(phase.name, "walk"))
            remaining_fraction = MAX(remaining_fraction, 1 - phase.from);
        for (size_t tile = 0; tile < phase.tiles; tile++)
            assert_int_equal(rgraph_run_tile(detection, tile), RGRAPH_OK);
    }
    rgraph_detection_free(detection);
    return remaining_fraction;
}

static void test_long_walk_has_large_phase_weight(void **)
{
    double short_walk_fraction = measure_fraction_remaining_at_walk(10),
           long_walk_fraction = measure_fraction_remaining_at_walk(1000000);
    assert_true(long_walk_fraction > 0.5 && long_walk_fraction > short_walk_fraction);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_long_walk_has_large_phase_weight)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
