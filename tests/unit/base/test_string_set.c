/* A set of strings, with and without its hash table. */
#include "base/string_set.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

constexpr uint32_t COUNT = 3000;

static uint32_t add_number(string_set *set, uint32_t number)
{
    char text[16];
    uint32_t index = NO_STRING;
    snprintf(text, sizeof text, "%u", number);
    assert_true(string_set_add_all(set, (const char *[]){text}, 1, &index, &(problem){}));
    return index;
}

static void assert_has_even_numbers(const string_set *set)
{
    for (uint32_t number = 0; number <= 2 * COUNT; number++) {
        char text[16];
        size_t size = snprintf(text, sizeof text, "%u", number);
        assert_int_equal(string_set_find(set, text, size),
                         number % 2 || number == 2 * COUNT ? NO_STRING : number / 2);
    }
}

static void test_ascending_strings_are_found_before_and_after_a_duplicate(void **)
{
    g_auto(string_set) set = {};
    for (uint32_t i = 0; i < COUNT; i++)
        assert_int_equal(add_number(&set, 2 * i), i);
    assert_has_even_numbers(&set);
    assert_int_equal(add_number(&set, 2 * COUNT - 2), COUNT - 1);
    assert_int_equal(add_number(&set, 14), 7);
    assert_int_equal(add_number(&set, 3 * COUNT), COUNT);
    assert_has_even_numbers(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ascending_strings_are_found_before_and_after_a_duplicate),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
