/* Saving and loading the score's parameters by name. */
#include "core/parameters.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static bool load_parameters(const rg_named_parameter *saved, size_t count, rg_parameters *loaded)
{
    return rg_parameters_load((rg_section){"parameters", saved, count * sizeof *saved}, loaded);
}

static void test_saved_values_replace_the_defaults_in_any_order(void **)
{
    rg_parameters original = rg_default_parameters, loaded;
    original.duplicate_weight += 0.125;
    original.explained_fraction /= 2;
    rg_named_parameter saved[RG_PARAMETER_COUNT], reversed[RG_PARAMETER_COUNT];
    rg_parameters_save(&original, saved);
    for (size_t i = 0; i < RG_PARAMETER_COUNT; i++)
        reversed[i] = saved[RG_PARAMETER_COUNT - 1 - i];
    assert_true(load_parameters(reversed, RG_PARAMETER_COUNT, &loaded));
    assert_memory_equal(&loaded, &original, sizeof loaded);
}

static void test_absent_names_get_their_fallback_and_unknown_names_are_skipped(void **)
{
    rg_parameters loaded, expected = {
#define X(name, default_value, fallback, ...) .name = (fallback),
                              RG_PARAMETERS(X)
#undef X
                          };
    expected.duplicate_weight = 0.75;
    const rg_named_parameter saved[] = {{"duplicate", 1}, {"duplicate_weight", 0.75}};
    assert_true(load_parameters(saved, 2, &loaded));
    assert_memory_equal(&loaded, &expected, sizeof loaded);
}

static void test_invalid_values_and_sizes_are_rejected(void **)
{
    const rg_named_parameter invalid[] = {
        {"duplicate_weight", NAN}, {"duplicate_weight", -INFINITY}, {"typical_quantile", 2}};
    rg_parameters loaded;
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        assert_false(load_parameters(&invalid[i], 1, &loaded));
    assert_false(rg_parameters_load((rg_section){"parameters", invalid, 8}, &loaded));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_saved_values_replace_the_defaults_in_any_order),
        cmocka_unit_test(test_absent_names_get_their_fallback_and_unknown_names_are_skipped),
        cmocka_unit_test(test_invalid_values_and_sizes_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
