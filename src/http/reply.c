#include "http/reply.h"

#include "analysis/messages.h"
#include "base/budget.h"
#include "base/log.h"
#include "http/exchange.h"

#include <sys/socket.h>
#include <time.h>

#define PROBLEM_MEDIA_TYPE "application/problem+json"
constexpr int RETRY_AFTER_SECONDS = 2;
/* An I/O thread writes this many bytes of a stream before it serves its other connections. */
constexpr int STREAM_CHUNK_BYTES = 64 * 1024;

/* Building a reply --------------------------------------------------------------------------- */

void reply_add_header(request *req, const char *name, const char *format, ...)
{
    reply_state *reply = &get_exchange(req)->reply;
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(reply->headers, g_strdup(name));
    g_ptr_array_add(reply->headers, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void set_response(request *req, unsigned status, const char *media_type,
                         struct MHD_Response *response)
{
    reply_state *reply = &get_exchange(req)->reply;
    reply->status = status;
    reply->response = response;
    if (media_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
}

void reply_text(request *req, unsigned status, const char *media_type, GString *text)
{
    reply_state *reply = &get_exchange(req)->reply;
    reply->bytes_out = text->len;
    /* A slow client keeps the text in memory. */
    budget_force_reserve(&reply->reserved_bytes, text->len);
    set_response(req, status, media_type,
                 MHD_create_response_from_buffer_with_free_callback(
                     reply->bytes_out, g_string_free(text, FALSE), g_free));
}

void reply_json(request *req, unsigned status, json_t *document)
{
    reply_text(req, status, "application/json", serialize_document(document));
}

void reply_empty(request *req, unsigned status)
{
    reply_text(req, status, nullptr, g_string_new(nullptr));
}

void reply_page(request *req, const char *name, GPtrArray *records, record_converter *to_json,
                const store_page *page)
{
    if (!records)
        return;
    json_t *entries = json_array();
    for (unsigned i = 0; i < records->len; i++)
        json_array_append_new(entries, to_json(records->pdata[i]));
    g_ptr_array_unref(records);
    reply_json(req, MHD_HTTP_OK,
               json_pack("{s:o, s:s?}", name, entries, "next_cursor",
                         *page->next_cursor ? page->next_cursor : nullptr));
}

json_t *problem_to_json(const problem *error)
{
    return json_pack("{s:s+, s:s, s:i, s:s, s:o*}", "type",
                     "urn:rgraph:problem:", problem_get_type(error->kind), "title",
                     problem_get_title(error->kind), "status", problem_get_http_status(error->kind),
                     "detail", error->detail, "parameters", message_find_parameters(error->detail));
}

json_t *time_to_json(int64_t microseconds)
{
    char text[LOG_TIME_SIZE];
    return microseconds ? json_string(log_format_time(microseconds, text)) : json_null();
}

static GString *serialize_problem(const request *req)
{
    json_t *document = problem_to_json(&req->error);
    json_object_set_new(document, "request_id", json_string(req->id));
    if (req->error_job_id)
        json_object_set_new(document, "job", json_string(req->error_job_id));
    return serialize_document(document);
}

void reply_problem(request *req)
{
    unsigned status = problem_get_http_status(req->error.kind);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_add_header(req, MHD_HTTP_HEADER_RETRY_AFTER, "%d", RETRY_AFTER_SECONDS);
    reply_text(req, status, PROBLEM_MEDIA_TYPE, serialize_problem(req));
}

static ssize_t read_stream(void *context, uint64_t, char *buffer, size_t capacity)
{
    request *req = context;
    exchange *self = get_exchange(req);
    size_t size = stream_read(self->reply.stream, buffer, MIN(capacity, STREAM_CHUNK_BYTES));
    self->reply.bytes_out += size;
    watch_extend_deadline(self->watch, size);
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

void reply_stream(request *req, unsigned status, stream *body)
{
    exchange *self = get_exchange(req);
    self->reply.stream = body;
    set_response(req, status, stream_get_content_type(body),
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_CHUNK_BYTES,
                                                   read_stream, req, nullptr));
    /* libmicrohttpd 0.9.75 sends the final chunk even for HEAD, and the client would parse it as
     * the start of the next reply. HTTP/1.0 mode disables chunking and closes the connection. */
    if (g_str_equal(self->method, "HEAD"))
        MHD_set_response_options(self->reply.response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
}

void reply_file(request *req, const web_file *file)
{
    const char *cached_etags = request_get_header(req, MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool is_cached = cached_etags && strstr(cached_etags, file->etag);
    reply_add_header(req, MHD_HTTP_HEADER_ETAG, "%s", file->etag);
    reply_add_header(req, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    get_exchange(req)->reply.bytes_out = is_cached ? 0 : file->size;
    set_response(
        req, is_cached ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, file->media_type,
        MHD_create_response_from_buffer(file->size, (void *)file->bytes, MHD_RESPMEM_PERSISTENT));
}

/* Sending a reply ---------------------------------------------------------------------------- */

/* libmicrohttpd omits a header whose value is empty or contains a line break. */
static void add_headers(request *req)
{
    exchange *self = get_exchange(req);
    reply_add_header(req, "X-Request-Id", "%s", req->id);
    reply_add_header(req, "X-Content-Type-Options", "nosniff");
    reply_add_header(req, "Content-Security-Policy", "%s", WEB_SECURITY_POLICY);
    if (self->dispatch.has_wait_preference)
        reply_add_header(req, "Preference-Applied", "wait=%u", self->dispatch.wait_seconds);
    if (self->stage == REQUEST_DISCARDING_BODY || request_is_draining(req) ||
        watch_is_excess(self->watch))
        reply_add_header(req, MHD_HTTP_HEADER_CONNECTION, "close");
    for (unsigned i = 0; i < self->reply.headers->len; i += 2)
        MHD_add_response_header(self->reply.response, self->reply.headers->pdata[i],
                                self->reply.headers->pdata[i + 1]);
    if (!MHD_get_response_header(self->reply.response, MHD_HTTP_HEADER_CACHE_CONTROL))
        MHD_add_response_header(self->reply.response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

bool reply_send(request *req)
{
    exchange *self = get_exchange(req);
    add_headers(req);
    return MHD_queue_response(self->connection, self->reply.status, self->reply.response) ==
           MHD_YES;
}

static enum MHD_Result append_header(void *out, enum MHD_ValueKind, const char *name,
                                     const char *value)
{
    g_string_append_printf(out, "%s: %s\r\n", name, value);
    return MHD_YES;
}

/* The process stays in the C locale, whose day and month names HTTP requires. */
static void add_date(request *req)
{
    char text[64];
    struct tm parts;
    strftime(text, sizeof text, "%a, %d %b %Y %T GMT", gmtime_r(&(time_t){time(nullptr)}, &parts));
    reply_add_header(req, MHD_HTTP_HEADER_DATE, "%s", text);
}

/* The send buffer is empty and far larger than the response, so one send() suffices. */
void reply_send_early(request *req)
{
    exchange *self = get_exchange(req);
    g_autoptr(GString) body = serialize_problem(req);
    g_autoptr(GString) out = g_string_new(nullptr);
    add_date(req);
    add_headers(req);
    g_string_printf(out, "HTTP/1.1 %u %s\r\n", self->reply.status,
                    MHD_get_reason_phrase_for(self->reply.status));
    MHD_get_response_headers(self->reply.response, append_header, out);
    g_string_append_printf(out, "Content-Length: %zu\r\n\r\n%s", body->len,
                           g_str_equal(self->method, "HEAD") ? "" : body->str);
    send(watch_get_socket(self->watch), out->str, out->len, MSG_NOSIGNAL);
    shutdown(watch_get_socket(self->watch), SHUT_WR);
}

void reply_clear(request *req)
{
    reply_state *reply = &get_exchange(req)->reply;
    g_clear_pointer(&reply->response, MHD_destroy_response);
    stream_free(reply->stream);
    budget_release(&reply->reserved_bytes);
    g_ptr_array_unref(reply->headers);
}
