/* Runs a request's handler on the pool while its connection is suspended.
 *
 * A handler either sets a reply, sets req->error, or defers, and is then run again. It never blocks
 * on a job, so waiting requests occupy no thread. A handler that reads a bulk body must have no
 * side effects when it fails with NO_MEMORY, because it is then retried once. */
#ifndef HTTP_DISPATCH_H
#define HTTP_DISPATCH_H

#include "http/request.h"

/* Suspends the connection and submits the route's handler. Returns false if the server is
 * closed. */
[[nodiscard]] bool dispatch_start(request *req);

/* Runs `next` now, and in place of the current handler after each later deferral. */
void dispatch_continue_with(request *req, request_handler *next);

/* Defers to the heavy queue and returns true, unless the request is already on it. */
[[nodiscard]] bool dispatch_defer_to_heavy_queue(request *req);

/* Defers until the target job may have ended, and then reruns the current handler. Returns false
 * instead once the timeout has elapsed: that of `Prefer: wait`, or else `default_seconds`. */
[[nodiscard]] bool dispatch_defer_until_job_ends(request *req, unsigned default_seconds);

#endif
