#include "daemon/validation.h"

#include "base/budget.h"
#include "base/machine.h"
#include "http/server.h"

constexpr int MIN_DEFAULT_RUNNING_JOBS = 4;

static bool matches_pattern(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0);
}

static void strip_trailing_slash(char *text)
{
    if (g_str_has_suffix(text, "/"))
        text[strlen(text) - 1] = '\0';
}

static void compute_defaults(settings *values)
{
    machine_limits machine = machine_read_limits("/");
    if (!values->threads)
        values->threads = MIN(machine.cores, POOL_MAX_THREADS);
    if (!values->memory_bytes)
        values->memory_bytes = budget_compute_default_limit(machine.memory, values->threads);
    if (!values->max_running_jobs)
        values->max_running_jobs = MAX(values->threads, MIN_DEFAULT_RUNNING_JOBS);
    if (values->auth < 0)
        values->auth = *values->api_keys ? HTTP_AUTH_KEYS : HTTP_AUTH_NONE;
}

static bool check_store(const settings *values, problem *error)
{
    if (!*values->data_dir)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "data_dir must name a directory.");
    if (values->database && !matches_pattern(values->database, "^postgres(ql)?://"))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "database must be a URL that starts with postgresql://.");
    if (values->role != ROLE_ALL && !values->database)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "The role %s needs a PostgreSQL database, which the nodes share.",
                           node_role_names[values->role]);
    return true;
}

bool validate_owner_name(const settings *values, const char *name, problem *error)
{
    g_autofree char *prefix = g_strconcat(name, ":", nullptr);
    bool has_key = false;
    for (char **entry = values->api_keys; *entry; entry++)
        has_key |= g_str_has_prefix(*entry, prefix);
    if (*values->api_keys && !has_key)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "api_keys has no key for the name '%s'.",
                           name);
    return http_is_valid_name(name) ||
           problem_set(error, PROBLEM_BAD_PARAMETER, "The name must be text of 1 to %d bytes.",
                       HTTP_MAX_NAME_BYTES);
}

static bool check_keys(char **entries, problem *error)
{
    for (char **entry = entries; *entry; entry++) {
        if (!g_utf8_validate(*entry, -1, nullptr) ||
            !matches_pattern(*entry, "^[^:\\s]{1,60}:[!-~]+$"))
            return problem_set(error, PROBLEM_BAD_PARAMETER,
                               "Entry %td of api_keys must be name:key, with no spaces, a name of "
                               "at most 60 characters, and a key in ASCII.",
                               entry - entries + 1);
        for (char **earlier = entries; earlier < entry; earlier++)
            if (g_str_equal(strchr(*earlier, ':'), strchr(*entry, ':')))
                return problem_set(error, PROBLEM_BAD_PARAMETER,
                                   "Entries %td and %td of api_keys have the same key.",
                                   earlier - entries + 1, entry - entries + 1);
    }
    return true;
}

static bool check_auth(const settings *values, const address *listen, problem *error)
{
    bool has_keys = *values->api_keys != nullptr;
    if (has_keys != (values->auth == HTTP_AUTH_KEYS))
        return problem_set(error, PROBLEM_BAD_PARAMETER, "auth is %s, so api_keys must be %s.",
                           http_auth_names[values->auth], has_keys ? "empty" : "set");
    if (values->auth == HTTP_AUTH_NONE && !address_is_loopback(listen))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "listen is %s, beyond loopback, where anyone could read and delete the "
                           "data. Set api_keys (RGRAPH_API_KEYS=name:key) or, behind a gateway "
                           "that authenticates, set auth to gateway.",
                           values->listen);
    if (!matches_pattern(values->auth_header, "^[A-Za-z0-9_-]+$"))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "auth_header must be a header name, not '%s'.", values->auth_header);
    return check_keys(values->api_keys, error);
}

static bool check_origins(settings *values, problem *error)
{
    for (char **origin = values->cors_origins; *origin; origin++) {
        strip_trailing_slash(*origin);
        bool is_wildcard = g_str_equal(*origin, "*");
        if (is_wildcard && values->auth != HTTP_AUTH_KEYS)
            return problem_set(
                error, PROBLEM_BAD_PARAMETER,
                "cors_origins may contain * only with api_keys. Without them any web "
                "page could read the data.");
        if (!is_wildcard && !matches_pattern(*origin, "^[a-z][a-z0-9+.-]*://[][A-Za-z0-9_.:-]+$"))
            return problem_set(
                error, PROBLEM_BAD_PARAMETER,
                "cors_origins must contain origins such as https://example.com:8443, "
                "not '%s'.",
                *origin);
    }
    return true;
}

static bool check_prefix(settings *values, problem *error)
{
    strip_trailing_slash(values->path_prefix);
    return matches_pattern(values->path_prefix,
                           "^(?!/(v1|assets)$)(?=.{0,100}$)(/[A-Za-z0-9._~-]+)*$") ||
           problem_set(error, PROBLEM_BAD_PARAMETER,
                       "path_prefix must be a short path such as /rgraph, other than /v1 and "
                       "/assets, not '%s'.",
                       values->path_prefix);
}

bool resolve_and_validate_settings(settings *values, const address *listen, problem *error)
{
    compute_defaults(values);
    return check_store(values, error) && check_auth(values, listen, error) &&
           check_origins(values, error) && check_prefix(values, error);
}
