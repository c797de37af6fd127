/* The number parser's fast paths give exactly the result of strtod(). */
#include "formats/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int TRIAL_COUNT = 100000;

static void assert_matches_strtod(const char *text)
{
    const char *end = text + strlen(text);
    double value = 0, expected = g_ascii_strtod(text, nullptr);
    if (number_scan(text, end, '.', &value, &(uint8_t){}) != end || value != expected ||
        !signbit(value) != !signbit(expected))
        fail_msg("%s gave %a, not %a", text, value, expected);
}

static void test_random_digits_round_correctly(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        int digits = g_rand_int_range(random, 1, 24);
        int zeros = g_rand_int_range(random, -8, 6), point = g_rand_int_range(random, 0, 30);
        g_string_assign(text, trial % 2 ? "-" : "");
        for (int i = 0; i < digits; i++)
            g_string_append_printf(text, "%s%d", i == point ? "." : "",
                                   i < zeros ? 0 : g_rand_int_range(random, 0, 10));
        if (trial % 3 == 0)
            g_string_append_printf(text, "e%d", g_rand_int_range(random, -35, 35));
        assert_matches_strtod(text->str);
    }
}

/* Double rounding fails on these numbers. */
static void test_near_midpoints_round_correctly(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        double low = ldexp(g_rand_double_range(random, 1, 2), g_rand_int_range(random, -25, 120));
        if (trial % 100 == 0)
            low = nextafter(ldexp(1, ilogb(low)), 0);
        long double midpoint = ((long double)low + nextafter(low, INFINITY)) / 2;
        g_autofree char *text = g_strdup_printf("%.18Le", midpoint);
        assert_matches_strtod(text);
    }
}

static void test_extreme_values_match_strtod(void **)
{
    const char *texts[] = {"-0",
                           "0e999999999999999999999",
                           "5e-324",
                           "1e-400",
                           "1e999",
                           "+.5",
                           "5.",
                           "1.7976931348623157e308",
                           "18446744073709551616",
                           "9007199254740993"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_matches_strtod(texts[i]);
}

static void test_digit_grouping_is_validated(void **)
{
    const struct {
        const char *text;
        char decimal_mark;
        double value;
    } cases[] = {
        {"1,234,567.5", '.', 1234567.5},
        {"-1.234,5", ',', -1234.5},
        {"1\u202f234,5", ',', 1234.5},
        {"12'345", 0, 12345},
        {"\u22121.5", '.', -1.5},
        {"1,5e3", ',', 1500},
        {"1,23", '.', NAN},
        {"1,2345", '.', NAN},
        {"0,123", '.', NAN},
        {"1234,567", '.', NAN},
        {"1.5", 0, NAN},
        {"5,", ',', NAN},
        {"1e", '.', NAN},
        {"0x10", '.', NAN},
        {"-", '.', NAN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double value = 0;
        bool valid =
            number_read(cases[i].text, strlen(cases[i].text), cases[i].decimal_mark, &value);
        if (valid ? value != cases[i].value : !isnan(cases[i].value))
            fail_msg("%s was misread", cases[i].text);
    }
}

static void test_formatted_numbers_round_trip(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int trial = 0; trial < TRIAL_COUNT / 10; trial++) {
        double value = ldexp(g_rand_double(random), g_rand_int_range(random, -1074, 1024));
        (trial % 2 ? number_append : number_append_short)(g_string_truncate(text, 0), value);
        assert_true(g_ascii_strtod(text->str, nullptr) == value);
    }
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        double power = pow(10, trial % 35 - 17);
        double value = trial < 35   ? power
                       : trial < 70 ? nextafter(power, 0)
                                    : power * g_rand_double_range(random, -1, 1);
        char expected[G_ASCII_DTOSTR_BUF_SIZE];
        value = trial >= 70 && trial % 2 ? (float)value : value; /* floats often end in a tie */
        number_append(g_string_truncate(text, 0), value);
        assert_string_equal(text->str, g_ascii_dtostr(expected, sizeof expected, value));
    }
    number_append_short(g_string_truncate(text, 0), 0.1);
    assert_string_equal(text->str, "0.1");
}

static void test_floats_widen_to_their_shortest_text(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int trial = 0; trial < TRIAL_COUNT / 10; trial++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        snprintf(text, sizeof text, "%de%d", g_rand_int_range(random, -999'999, 999'999),
                 trial % 20 - 18);
        double value = 0;
        number_widen_floats(&(float){strtof(text, nullptr)}, 1, &value);
        if (value != strtod(text, nullptr))
            fail_msg("%s gave %.17g", text, value);
    }
    const float extremes[] = {0, -0.0F, FLT_MIN, FLT_MAX, INFINITY};
    double values[G_N_ELEMENTS(extremes)];
    number_widen_floats(extremes, G_N_ELEMENTS(extremes), values);
    for (size_t i = 0; i < G_N_ELEMENTS(extremes); i++)
        assert_true(values[i] == extremes[i] && !signbit(values[i]) == !signbit(extremes[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_digits_round_correctly),
        cmocka_unit_test(test_near_midpoints_round_correctly),
        cmocka_unit_test(test_extreme_values_match_strtod),
        cmocka_unit_test(test_digit_grouping_is_validated),
        cmocka_unit_test(test_formatted_numbers_round_trip),
        cmocka_unit_test(test_floats_widen_to_their_shortest_text),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
