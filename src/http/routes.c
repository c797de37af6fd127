#include "http/routes.h"

#include "http/resources/resources.h"

constexpr int MATRIX_ROUTE_FLAGS = ROUTE_BULK | ROUTE_UPLOAD | ROUTE_HEAVY;
constexpr int STATIC_ROUTE_FLAGS = ROUTE_PUBLIC | ROUTE_INLINE;
#define SELECTION_OPTIONS "sort, limit, offset, outliers_only, format, explain, values"
#define FILTER_OPTIONS                                                                             \
    "id, to_fix, copies_only, cluster, issue, label, suggested_label, label_issue, "               \
    "wrong_labels_only, unlabelled_only, leaked_only, split, unreviewed_only"

const route routes[] = {
    {"POST", "/v1/detect", post_detect, MATRIX_ROUTE_FLAGS | ROUTE_PARAMS, ""},

    {"POST", "/v1/datasets", post_dataset, MATRIX_ROUTE_FLAGS, ""},
    {"GET", "/v1/datasets", get_datasets, 0, "limit, cursor"},
    {"GET", "/v1/datasets/{id}", get_dataset, 0, ""},
    {"DELETE", "/v1/datasets/{id}", delete_dataset, 0, ""},
    {"GET", "/v1/datasets/{id}/rows", get_rows, 0, "rows"},
    {"GET", "/v1/datasets/{id}/rows/{row}", get_row, 0, ""},
    {"GET", "/v1/datasets/{id}/rows/{row}/picture", get_picture, 0, ""},

    {"POST", "/v1/jobs", post_job, ROUTE_DOCUMENT, ""},
    {"GET", "/v1/jobs", get_jobs, 0, "status, dataset, limit, cursor"},
    {"GET", "/v1/jobs/{id}", get_job, 0, ""},
    {"DELETE", "/v1/jobs/{id}", delete_job, 0, ""},
    {"POST", "/v1/jobs/{id}/cancel", post_cancel, 0, ""},

    {"GET", "/v1/jobs/{id}/scores", get_scores, 0,
     SELECTION_OPTIONS ", contamination, threshold, " FILTER_OPTIONS},
    {"GET", "/v1/jobs/{id}/cells", get_cells, 0,
     "limit, offset, column, value, expected, like_row, kind, unreviewed_only, min_probability, "
     "counts, format"},
    {"GET", "/v1/jobs/{id}/corrected", get_corrected, 0, "min_probability"},
    {"GET", "/v1/jobs/{id}/reviews", get_reviews, ROUTE_HEAVY, ""},
    {"PATCH", "/v1/jobs/{id}/reviews", patch_reviews, ROUTE_BULK | ROUTE_HEAVY, ""},
    {"GET", "/v1/jobs/{id}/histogram", get_histogram, 0, "bins, min, max"},
    {"GET", "/v1/jobs/{id}/rows/{row}", get_explanation, ROUTE_HEAVY, ""},
    {"GET", "/v1/jobs/{id}/graph", get_graph, 0, ""},
    {"GET", "/v1/jobs/{id}/embeddings", get_embeddings, 0, ""},
    {"POST", "/v1/jobs/{id}/score", post_job_score, MATRIX_ROUTE_FLAGS,
     SELECTION_OPTIONS ", false_alarm_rate, pictures"},
    {"POST", "/v1/jobs/{id}/evaluate", post_evaluate, ROUTE_BULK | ROUTE_HEAVY, ""},

    {"GET", "/v1/models", get_models, 0, "limit, cursor"},
    {"PUT", "/v1/models/{name}", put_model, ROUTE_BULK | ROUTE_HEAVY, ""},
    {"GET", "/v1/models/{name}", get_model, ROUTE_HEAVY, ""},
    {"DELETE", "/v1/models/{name}", delete_model, 0, "version"},
    {"POST", "/v1/models/{name}/score", post_model_score, MATRIX_ROUTE_FLAGS,
     SELECTION_OPTIONS ", false_alarm_rate, pictures, version"},
    {"GET", "/v1/models/{name}/export", get_model_export, ROUTE_HEAVY, "version"},

    {"GET", "/v1/service", get_service, STATIC_ROUTE_FLAGS, ""},
    {"GET", "/livez", get_livez, STATIC_ROUTE_FLAGS | ROUTE_MONITOR, ""},
    {"GET", "/readyz", get_readyz, ROUTE_PUBLIC | ROUTE_MONITOR, ""},
    {"GET", "/metrics", get_metrics, ROUTE_MONITOR, ""},
    {"GET", "/openapi.json", get_openapi, STATIC_ROUTE_FLAGS, "*"},
    {"GET", "/", get_dashboard_file, STATIC_ROUTE_FLAGS, "*"},
    {"GET", "/assets/{file}", get_dashboard_file, STATIC_ROUTE_FLAGS, "*"},
    {"GET", "/assets/{directory}/{file}", get_dashboard_file, STATIC_ROUTE_FLAGS, "*"},
    {},
};

const char *routes_intern_method(const char *method)
{
    static const char *const known_methods[] = {"GET",     "POST", "DELETE", "HEAD",
                                                "OPTIONS", "PUT",  "PATCH"};
    for (size_t i = 0; i < G_N_ELEMENTS(known_methods); i++)
        if (g_str_equal(method, known_methods[i]))
            return known_methods[i];
    return "OTHER";
}

const char *routes_strip_prefix(const char *prefix, const char *path)
{
    size_t length = strlen(prefix);
    return g_str_has_prefix(path, prefix) && path[length] == '/' ? path + length : path;
}

/* A valid name needs no escaping in a path, a header or a metric label. */
static bool is_model_name(const char *text)
{
    return g_ascii_isalnum(*text) &&
           !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-")];
}

/* Validates one path segment against the placeholder at the start of `pattern`, and stores it. */
static bool capture_segment(const char *pattern, const char *start, size_t length,
                            route_target *target)
{
    g_autofree char *segment = g_strndup(start, length);
    if (g_str_has_prefix(pattern, "{id}"))
        return length > 0 && g_strlcpy(target->id, segment, sizeof target->id) < sizeof target->id;
    if (g_str_has_prefix(pattern, "{name}"))
        return is_model_name(segment) &&
               g_strlcpy(target->name, segment, sizeof target->name) < sizeof target->name;
    if (g_str_has_prefix(pattern, "{row}"))
        return g_ascii_string_to_unsigned(segment, 10, 0, UINT64_MAX, &target->row, nullptr);
    return length > 0;
}

/* If `target` is nullptr, a placeholder matches any segment. */
static bool match_pattern(const char *pattern, const char *path, route_target *target)
{
    while (*pattern) {
        if (*pattern == '{') {
            size_t length = strcspn(path, "/");
            if (target && !capture_segment(pattern, path, length, target))
                return false;
            path += length;
            pattern += strcspn(pattern, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0';
}

const route *routes_find(const char *method, const char *path, route_target *target)
{
    if (g_str_equal(method, "HEAD"))
        method = "GET";
    for (const route *entry = routes; entry->method; entry++)
        if (g_str_equal(entry->method, method) && match_pattern(entry->pattern, path, target))
            return entry;
    return nullptr;
}

const char *routes_find_partial_match(const char *path)
{
    for (const route *entry = routes; entry->method; entry++)
        if ((strstr(entry->pattern, "{id}") || strstr(entry->pattern, "{name}")) &&
            match_pattern(entry->pattern, path, nullptr))
            return entry->pattern;
    return nullptr;
}

char *routes_list_allowed_methods(const char *path)
{
    GString *methods = g_string_new(nullptr);
    route_target unused;
    for (const route *entry = routes; entry->method; entry++)
        if (match_pattern(entry->pattern, path, &unused))
            g_string_append_printf(methods, "%s%s%s", methods->len ? ", " : "", entry->method,
                                   g_str_equal(entry->method, "GET") ? ", HEAD" : "");
    return g_string_free(methods, FALSE);
}
