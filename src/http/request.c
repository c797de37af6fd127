#include "http/exchange.h"

typedef struct retained_object {
    void *object;
    GDestroyNotify destroy;
} retained_object;

void *request_retain(request *req, void *object, GDestroyNotify destroy)
{
    exchange *self = get_exchange(req);
    retained_object entry = {object, destroy};
    self->retained = g_slist_prepend(self->retained, g_memdup2(&entry, sizeof entry));
    return object;
}

void *request_allocate(request *req, size_t size, GDestroyNotify clear)
{
    return request_retain(req, request_retain(req, g_malloc0(size), g_free), clear);
}

static void release_object(void *context)
{
    g_autofree retained_object *entry = context;
    entry->destroy(entry->object);
}

void request_release_all(request *req)
{
    g_clear_slist(&get_exchange(req)->retained, release_object);
}

const char *request_get_header(const request *req, const char *name)
{
    return MHD_lookup_connection_value(get_exchange(req)->connection, MHD_HEADER_KIND, name);
}

const char *request_get_host(const request *req)
{
    exchange *self = get_exchange(req);
    return self->authority ? self->authority : request_get_header(req, MHD_HTTP_HEADER_HOST);
}

typedef struct header_list {
    const char *name;
    GString *values;
} header_list;

static enum MHD_Result append_value(void *context, enum MHD_ValueKind, const char *name,
                                    const char *value)
{
    header_list *list = context;
    if (g_ascii_strcasecmp(name, list->name) == 0)
        g_string_append_printf(list->values, "%s%s", list->values->len ? "," : "", value);
    return MHD_YES;
}

char *request_join_headers(const request *req, const char *name)
{
    header_list list = {name, g_string_new(nullptr)};
    MHD_get_connection_values(get_exchange(req)->connection, MHD_HEADER_KIND, append_value, &list);
    return g_string_free(list.values, FALSE);
}

upload_body request_get_body(const request *req)
{
    return (upload_body){
        .fd = req->body.fd,
        .content_type = request_get_header(req, MHD_HTTP_HEADER_CONTENT_TYPE),
        .content_encoding = request_get_header(req, MHD_HTTP_HEADER_CONTENT_ENCODING),
        .scratch_dir = req->options->spool_dir,
        .work = &req->work,
    };
}

bool request_is_draining(const request *req)
{
    return get_exchange(req)->server->draining;
}
