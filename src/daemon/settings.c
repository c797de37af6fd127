#include "daemon/settings.h"

#include "analysis/options.h"
#include "http/server.h"

#include <inttypes.h>

constexpr double MIN_SECONDS = 0.01; /* a shorter period would keep a thread spinning */

const char *const node_role_names[] = {"all", "api", "worker", nullptr};
static const char *const log_level_names[] = {"info", "warning", "error", nullptr};

/* clang-format off */
#define SETTING(name, type, ...)                                                                   \
    {.key = #name, .offset = offsetof(settings, name), .kind = SETTING_##type, __VA_ARGS__}

const setting setting_table[] = {
    SETTING(listen, TEXT, .default_value = "127.0.0.1:8080",
            .help = "HOST:PORT to serve on; port 0 picks a free one"),
    SETTING(data_dir, TEXT, .default_value = "rgraph-data",
            .help = "the directory for the store and for uploads in transit"),
    SETTING(database, TEXT,
            .help = "a postgresql:// URL; without one, SQLite in data_dir"),
    SETTING(role, CHOICE, .default_value = "all", .choices = node_role_names,
            .help = "whether this node serves the API, runs jobs, or both"),
    SETTING(threads, COUNT, .default_value = "0", .max = POOL_MAX_THREADS,
            .help = "threads that compute; 0 for the cores that the container has"),
    SETTING(memory_bytes, BYTES, .default_value = "0",
            .help = "memory for data, jobs and models; 0 to fit the container"),
    SETTING(embedding_model, TEXT,
            .help = "an ONNX file that embeds photographs, or none; by default the bundled one"),
    SETTING(log_level, CHOICE, .default_value = "info", .choices = log_level_names,
            .help = "the minimum level that is logged"),

    SETTING(auth, CHOICE, .choices = http_auth_names,
            .help = "how callers are authenticated; keys if there are api_keys, else none"),
    SETTING(api_keys, LIST, .default_value = "",
            .help = "name:key pairs; each name sees only its own data"),
    SETTING(auth_header, TEXT, .default_value = "X-Forwarded-User",
            .help = "the header in which the gateway names the caller"),
    SETTING(metrics_readers, LIST, .default_value = "",
            .help = "names that see every owner's models in /metrics"),
    SETTING(cors_origins, LIST, .default_value = "",
            .help = "origins whose pages may call the API, as https://host[:port]"),
    SETTING(path_prefix, TEXT, .default_value = "",
            .help = "the path under which a gateway exposes the service"),

    SETTING(max_body_bytes, BYTES, .default_value = "8GiB", .min = 1,
            .help = "the largest upload, after unzipping"),
    SETTING(max_rows, COUNT, .default_value = "20000000", .min = RGRAPH_MIN_ROWS, .max = RGRAPH_MAX_ROWS,
            .help = "the maximum number of rows in an upload"),
    SETTING(max_columns, COUNT, .default_value = "1000000", .min = 1, .max = INT32_MAX,
            .help = "the maximum number of columns in an upload"),
    SETTING(max_stored_bytes, BYTES, .default_value = "0",
            .help = "the maximum size of all datasets, results and models; 0 for no limit"),
    SETTING(max_queued_jobs, COUNT, .default_value = "1000", .min = 1, .max = INT32_MAX,
            .help = "the maximum number of queued jobs, shared between names"),
    SETTING(max_running_jobs, COUNT, .default_value = "0", .max = 1000,
            .help = "concurrent jobs on this node; 0 for threads, at least 4"),
    SETTING(max_job_seconds, COUNT, .default_value = "86400", .max = INT32_MAX,
            .help = "a job fails after running this long; 0 for no limit"),
    SETTING(max_connections, COUNT, .default_value = "1000", .min = 1, .max = 100000,
            .help = "the maximum number of open connections"),
    SETTING(client_timeout_seconds, COUNT, .default_value = "65", .min = 1, .max = 86400,
            .help = "an idle or stalled client is disconnected after this long"),
    SETTING(retention_seconds, COUNT, .default_value = "0", .max = INT32_MAX,
            .help = "ended jobs and unused datasets expire after this long; 0 for never"),

    SETTING(checkpoint_seconds, SECONDS, .default_value = "3", .max = 86400,
            .help = "how often a running job stores its progress"),
    SETTING(lease_seconds, COUNT, .default_value = "15", .min = 1, .max = 86400,
            .help = "an unresponsive node's leases expire after this long"),
    {},
};
/* clang-format on */

/* Each parser returns nullptr on success, or else a description of the expected value, to be freed
 * with g_free(). */

static char *parse_list(const char *text, char ***list)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ",\n", -1);
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_strv_builder_add(entries, *part);
    g_strfreev(*list);
    *list = g_strv_builder_end(entries);
    return nullptr;
}

static char *parse_choice(const setting *entry, const char *text, int *index)
{
    for (*index = 0; entry->choices[*index]; ++*index)
        if (g_str_equal(text, entry->choices[*index]))
            return nullptr;
    return g_strjoinv(" or ", (char **)entry->choices);
}

static char *parse_count(const setting *entry, const char *text, uint64_t *count)
{
    if (g_ascii_string_to_unsigned(text, 10, entry->min, entry->max, count, nullptr))
        return nullptr;
    return g_strdup_printf("an integer from %" PRIu64 " to %" PRIu64, entry->min, entry->max);
}

static char *parse_bytes(const setting *entry, const char *text, uint64_t *bytes)
{
    if (parse_byte_size(text, bytes) && *bytes >= entry->min)
        return nullptr;
    return g_strdup_printf("a size of at least %" PRIu64 ", such as 500MB or 8GiB", entry->min);
}

static char *parse_seconds(const setting *entry, const char *text, double *seconds)
{
    char *end = nullptr;
    *seconds = g_ascii_strtod(text, &end);
    if (g_ascii_isdigit(*text) && !*end && *seconds >= MIN_SECONDS && *seconds <= entry->max)
        return nullptr;
    return g_strdup_printf("a number from %g to %" PRIu64, MIN_SECONDS, entry->max);
}

static char *parse_setting(settings *values, const setting *entry, const char *text)
{
    void *member = G_STRUCT_MEMBER_P(values, entry->offset);
    switch (entry->kind) {
    case SETTING_TEXT:
        g_free(*(char **)member);
        *(char **)member = g_strdup(text);
        return nullptr;
    case SETTING_LIST:
        return parse_list(text, member);
    case SETTING_CHOICE:
        return parse_choice(entry, text, member);
    case SETTING_COUNT:
        return parse_count(entry, text, member);
    case SETTING_BYTES:
        return parse_bytes(entry, text, member);
    case SETTING_SECONDS:
        return parse_seconds(entry, text, member);
    }
    g_assert_not_reached();
}

const setting *settings_find(const char *key, const char *source, problem *error)
{
    for (const setting *entry = setting_table; entry->key; entry++)
        if (g_str_equal(entry->key, key))
            return entry;
    problem_set(error, PROBLEM_BAD_PARAMETER, "%s is not a setting. rgraphd --help lists them.",
                source);
    return nullptr;
}

/* Text and list settings, which may be secret, cannot fail here, so no message contains one. */
bool settings_set(settings *values, const setting *entry, const char *text, const char *source,
                  problem *error)
{
    g_autofree char *expected = parse_setting(values, entry, text);
    return !expected || problem_set(error, PROBLEM_BAD_PARAMETER, "%s must be %s, not '%s'.",
                                    source, expected, text);
}

void settings_init(settings *values)
{
    *values = (settings){.auth = -1};
    for (const setting *entry = setting_table; entry->key; entry++)
        if (entry->default_value)
            g_free(parse_setting(values, entry, entry->default_value));
}

void settings_clear(settings *values)
{
    for (const setting *entry = setting_table; entry->key; entry++) {
        if (entry->kind == SETTING_TEXT)
            g_free(G_STRUCT_MEMBER(char *, values, entry->offset));
        else if (entry->kind == SETTING_LIST)
            g_strfreev(G_STRUCT_MEMBER(char **, values, entry->offset));
    }
}
