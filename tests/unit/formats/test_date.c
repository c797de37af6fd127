/* date_read() inverts strftime(), and rejects text that only resembles a date. */
#include "formats/cells/date.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

constexpr int TRIAL_COUNT = 20000;
constexpr int SECONDS_PER_DAY = 86400;
constexpr int FIRST_DAY = -354000; /* in the year 1000 */
constexpr int LAST_DAY = 2900000;  /* in the year 9909 */

static cell make_cell(const char *text)
{
    return (cell){.text = text, .size = strlen(text)};
}

static void test_random_timestamps_round_trip(void **)
{
    static const char *const formats[] = {"%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M:%S %p",
                                          "%a, %d %b %Y %H:%M:%S GMT", "%B %-d, %Y %T",
                                          "%F %T utc"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        time_t seconds = (time_t)g_rand_int_range(random, FIRST_DAY, LAST_DAY) * SECONDS_PER_DAY +
                         g_rand_int_range(random, 0, SECONDS_PER_DAY);
        struct tm parts;
        char text[64];
        (void)strftime(text, sizeof text, formats[trial % G_N_ELEMENTS(formats)],
                       gmtime_r(&seconds, &parts));
        cell field = make_cell(text);
        if (!date_read(&field, (date_rules){.month_first = true}) ||
            llround(field.value * SECONDS_PER_DAY) != seconds)
            fail_msg("%s gave %f days", text, field.value);
    }
}

static void test_invalid_dates_are_rejected(void **)
{
    static const char *const texts[] = {
        "1900-02-29",
        "2024-13-01",
        "2024-04-31",
        "13/13/2024",
        "2024.01",
        "1.2.10",
        "10.0.0.1",
        "1-2-3",
        "12 34 5678",
        "2024-01/31",
        "555-12-345",
        "Marx 2024",
        "May",
        "May 5",
        "25:00",
        "1:02.5",
        "13:05 PM",
        "2024-01-31 noon",
        "1,12,2024",
        "2024-01-31T",
        "0000-01-01",
        "1/2",
        "Mon 12",
        "7",
        "12 amps",
        "13 pm",
        "7:23 p.x.",
        "10:00-11",
        "10:00 TBD",
        "2024-01-31 10",
        "2024-01-31 10:00 Paris",
        "2024-01-31 10:00 Europe/Nowhere",
        "2024-01-31 10:00 Europe/../UTC",
        "2024-01-31 10:00 /etc/localtime",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        cell field = make_cell(texts[i]);
        if (date_read(&field, (date_rules){}))
            fail_msg("%s was read as a date", texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_timestamps_round_trip),
        cmocka_unit_test(test_invalid_dates_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
