/* A request, as its handler sees it. exchange.h has the state that serving it requires.
 *
 * One thread owns it at a time, so it needs no lock: a pool thread from dispatch_start() until the
 * connection is resumed, and otherwise its I/O thread. */
#ifndef HTTP_REQUEST_H
#define HTTP_REQUEST_H

#include "analysis/options.h"
#include "base/work.h"
#include "http/routes.h"
#include "http/server.h"
#include "http/spool.h"

#include <microhttpd.h>

struct request {
    const http_options *options;
    char id[HTTP_MAX_NAME_BYTES + 1];
    char *owner;       /* nullptr if the caller is not authenticated */
    work_context work; /* for parsers and tiles; charged to `owner` */

    char *path; /* as sent, converted to valid UTF-8 */
    const route *route;
    route_target target;
    option_set query; /* decoded; reports to `error` */
    upload_options upload;
    job_params params;
    spool body;

    job_record *created_job; /* owned; the job that this request submitted, or nullptr */
    problem error;
    const char *error_job_id; /* the problem's `job` member, or nullptr */
};

/* Takes ownership of `object` and returns it, so that a reply can stream from it. It is destroyed
 * when the request ends or is deferred. */
void *request_retain(request *req, void *object, GDestroyNotify destroy);

/* Retains and returns a zero-initialized object, which is passed to `clear` before it is freed. */
void *request_allocate(request *req, size_t size, GDestroyNotify clear);

/* Destroys the retained objects, in reverse order. */
void request_release_all(request *req);

const char *request_get_header(const request *req, const char *name);

/* Returns the authority of an absolute target, else the Host header, else nullptr. */
const char *request_get_host(const request *req);

/* Returns all values of the header `name`, joined by commas. Free the result with g_free(). */
char *request_join_headers(const request *req, const char *name);

upload_body request_get_body(const request *req);

/* Whether http_drain() has been called. */
bool request_is_draining(const request *req);

#endif
