/* Builds a request's reply on any thread, and sends it on the request's I/O thread. */
#ifndef HTTP_REPLY_H
#define HTTP_REPLY_H

#include "analysis/write/json.h"
#include "analysis/write/stream.h"
#include "base/json.h"
#include "http/request.h"
#include "web/web.h"

/* Adds a header to the reply, whether that is a success or a problem. */
void reply_add_header(request *req, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These take ownership of `document`, `text` or `body`. */
void reply_json(request *req, unsigned status, json_t *document);
void reply_text(request *req, unsigned status, const char *media_type, GString *text);
void reply_stream(request *req, unsigned status, stream *body);

void reply_file(request *req, const web_file *file);
void reply_empty(request *req, unsigned status);

/* Replies with {<name>: [...], next_cursor}, and takes ownership of `records`. Does nothing if that
 * is nullptr, the result of a failed query. */
typedef json_t *record_converter(const void *record);
void reply_page(request *req, const char *name, GPtrArray *records, record_converter *to_json,
                const store_page *page);

json_t *problem_to_json(const problem *error);

/* RFC 3339, or null for 0. */
json_t *time_to_json(int64_t microseconds);

/* Replies with req->error. */
void reply_problem(request *req);

[[nodiscard]] bool reply_send(request *req);

/* Writes req->error directly to the socket, and shuts down its write side. */
void reply_send_early(request *req);

void reply_clear(request *req);

#endif
