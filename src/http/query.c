#include "http/query.h"

#include "http/exchange.h"

constexpr int DEFAULT_PAGE_SIZE = 100;
constexpr int MAX_PAGE_SIZE = 1000;

static bool route_has_option(const route *entry, const char *name)
{
    g_auto(GStrv) names = g_strsplit(entry->options, ", ", -1);
    return g_strv_contains((const char *const *)names, name);
}

static bool reject_unknown_option(request *req, const char *name)
{
    const route *entry = req->route;
    const char *hint = "/openapi.json lists them.";
    if (entry->flags & ROUTE_DOCUMENT)
        hint = "The parameters go in the JSON body.";
    else if (job_params_is_known(name) && entry->flags & ROUTE_UPLOAD)
        hint = "It is a parameter of /v1/jobs and /v1/detect.";
    else if (!(entry->flags & ROUTE_UPLOAD))
        return problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                           "'%.100s' is not an option of this route, which accepts %s.", name,
                           *entry->options ? entry->options : "none");
    return problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                       "'%.100s' is not a query option of this route. %s", name, hint);
}

static bool apply_option(request *req, const char *name, const char *value)
{
    const route *entry = req->route;
    if (route_has_option(entry, name))
        return true;
    if (entry->flags & ROUTE_UPLOAD && upload_is_option(name))
        return upload_options_set(&req->upload, name, value, &req->error);
    if (entry->flags & ROUTE_PARAMS && job_params_is_known(name))
        return job_params_set_text(&req->params, name, value, &req->error);
    return reject_unknown_option(req, name);
}

static char *decode_component(const char *escaped)
{
    g_autofree char *text = g_uri_unescape_string(escaped ? escaped : "", nullptr);
    return text && g_utf8_validate(text, -1, nullptr) ? g_steal_pointer(&text) : nullptr;
}

static bool parse_option(request *req, const char *escaped_name, const char *escaped_value)
{
    g_autofree char *name = decode_component(escaped_name);
    g_autofree char *value = decode_component(escaped_value);
    if (!name || !value)
        return problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                           "The option '%.100s' is not percent-encoded UTF-8 text.", escaped_name);
    if (!*name && !*value) /* a redundant & */
        return true;
    if (g_hash_table_contains(req->query.values, name))
        return problem_set(
            &req->error, PROBLEM_BAD_PARAMETER,
            "The option '%s' is given twice. Separate the items of a list with commas.", name);
    if (!apply_option(req, name, value))
        return false;
    g_hash_table_insert(req->query.values, g_steal_pointer(&name), g_steal_pointer(&value));
    return true;
}

static enum MHD_Result visit_option(void *context, enum MHD_ValueKind, const char *name,
                                    const char *value)
{
    return parse_option(context, name, value) ? MHD_YES : MHD_NO;
}

bool query_parse(request *req)
{
    if (!g_str_equal(req->route->options, "*"))
        MHD_get_connection_values(get_exchange(req)->connection, MHD_GET_ARGUMENT_KIND,
                                  visit_option, req);
    return req->error.kind == PROBLEM_NONE;
}

bool query_get_page(request *req, store_page *page)
{
    size_t limit = DEFAULT_PAGE_SIZE;
    if (!option_get_count(&req->query, "limit", 1, MAX_PAGE_SIZE, &limit))
        return false;
    const char *cursor = option_get_text(&req->query, "cursor");
    *page = (store_page){.cursor = cursor && *cursor ? cursor : nullptr, .limit = limit};
    return true;
}
