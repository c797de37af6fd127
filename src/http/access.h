/* Authentication and CORS. Failures are reported in req->error. */
#ifndef HTTP_ACCESS_H
#define HTTP_ACCESS_H

#include "http/request.h"

/* Adds the CORS headers for an origin in cors_origins. Without API keys, rejects any other
 * cross-origin request, because the browser would send it with the user's access. */
[[nodiscard]] bool access_check_origin(request *req);

/* Sets req->owner. Rejects an unauthenticated caller unless the route is ROUTE_PUBLIC. */
[[nodiscard]] bool access_authenticate(request *req);

void access_reply_preflight(request *req, const char *methods);

#endif
