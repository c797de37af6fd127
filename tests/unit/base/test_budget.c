/* The memory budget, and the regions that are charged to it. */
#include "base/budget.h"
#include "base/region.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

constexpr int LIMIT = 3000;
constexpr int LARGE_OVERCOMMIT = 750;

static void test_region_stays_charged_until_cleared(void **)
{
    region first = {};
    problem error;
    assert_true(region_resize(&first, 2000, &error) && region_resize(&first, 500, &error));
    region second = region_steal(&first);
    region_clear(&first);
    assert_int_equal(budget_get_used_bytes(), 500);
    region_clear(&second);
    assert_int_equal(budget_get_used_bytes(), 0);
}

static void test_rejection_is_permanent_or_transient_and_keeps_usage(void **)
{
    size_t job = 0, small = 0;
    region upload = {};
    problem error;
    assert_false(region_resize(&upload, LIMIT + LARGE_OVERCOMMIT + 1, &error));
    assert_int_equal(error.kind, PROBLEM_TOO_LARGE);
    budget_force_reserve(&job, LIMIT);
    assert_true(region_reserve(&upload, LARGE_OVERCOMMIT, &error)); /* with no headroom */
    assert_false(region_reserve(&upload, LARGE_OVERCOMMIT + 1, &error));
    assert_int_equal(error.kind, PROBLEM_NO_MEMORY);
    assert_int_equal(budget_get_used_bytes(), LIMIT + LARGE_OVERCOMMIT);
    assert_true(budget_reserve(&small, 10, &error));
    budget_release(&small);
    region_clear(&upload);
    budget_release(&job);
}

static bool release_idle(void *reserved_bytes, bool)
{
    bool was_reserved = *(size_t *)reserved_bytes > 0;
    budget_release(reserved_bytes);
    return was_reserved;
}

static void test_idle_memory_is_reclaimed_before_overcommit(void **)
{
    size_t idle = 0, requested = 0;
    problem error;
    budget_set_reclaimer(release_idle, &idle);
    budget_force_reserve(&idle, LIMIT - 100);
    assert_true(budget_reserve(&requested, 100, &error) && idle > 0);
    assert_true(budget_reserve(&requested, 101, &error) && idle == 0);
    budget_set_reclaimer(nullptr, nullptr);
    budget_release(&requested);
}

int main(void)
{
    budget_set_limit(LIMIT);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_region_stays_charged_until_cleared),
        cmocka_unit_test(test_rejection_is_permanent_or_transient_and_keeps_usage),
        cmocka_unit_test(test_idle_memory_is_reclaimed_before_overcommit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
