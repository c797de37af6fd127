#include "analysis/options.h"

#include <math.h>
#include <stdint.h>

const char *option_get_text(const option_set *options, const char *name)
{
    return g_hash_table_lookup(options->values, name);
}

static bool reject_value(const option_set *options, const char *name, const char *expected)
{
    return problem_set(options->error, PROBLEM_BAD_PARAMETER, "%s must be %s, not '%.100s'.", name,
                       expected, option_get_text(options, name));
}

bool option_get_count(const option_set *options, const char *name, size_t min, size_t max,
                      size_t *value)
{
    const char *text = option_get_text(options, name);
    guint64 number = *value;
    if (text && !g_ascii_string_to_unsigned(text, 10, min, max, &number, nullptr)) {
        g_autofree char *range = max == SIZE_MAX
                                     ? g_strdup_printf("an integer of at least %zu", min)
                                     : g_strdup_printf("an integer from %zu to %zu", min, max);
        return reject_value(options, name, range);
    }
    *value = number;
    return true;
}

bool option_get_real(const option_set *options, const char *name, double min, double max,
                     double *value)
{
    const char *text = option_get_text(options, name);
    if (!text)
        return true;
    char *end = nullptr;
    *value = g_ascii_strtod(text, &end);
    if (*text && !*end && isfinite(*value) && *value >= min && *value <= max)
        return true;
    g_autofree char *range = g_strdup_printf("a number from %g to %g", min, max);
    return reject_value(options, name, isfinite(max) ? range : "a number");
}

/* Case-insensitive, because Python's requests sends "True". An option without a value is true. */
bool option_get_flag(const option_set *options, const char *name, bool *value)
{
    const char *text = option_get_text(options, name);
    if (!text)
        return true;
    *value = !*text || g_str_equal(text, "1") || g_ascii_strcasecmp(text, "true") == 0;
    return *value || g_str_equal(text, "0") || g_ascii_strcasecmp(text, "false") == 0 ||
           reject_value(options, name, "true or false");
}

bool option_get_choice(const option_set *options, const char *name, const char *const *choices,
                       unsigned *value)
{
    const char *text = option_get_text(options, name);
    if (!text)
        return true;
    for (*value = 0; choices[*value]; ++*value)
        if (g_str_equal(text, choices[*value]))
            return true;
    g_autofree char *expected = g_strjoinv(" or ", (char **)choices);
    return reject_value(options, name, expected);
}

bool parse_byte_size(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    char *unit = nullptr;
    double amount = g_ascii_strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : nullptr;
    if (prefix) {
        bool binary = *++unit == 'i';
        unit += binary;
        for (const char *step = prefixes; step <= prefix; step++)
            amount *= binary ? 1024 : 1000;
    }
    unit += *unit == 'B';
    if (!g_ascii_isdigit(*text) || *unit || amount >= 0x1p62)
        return false;
    *bytes = (uint64_t)amount;
    return true;
}
