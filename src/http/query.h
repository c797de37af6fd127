/* Parses a request's query options. Failures are reported in req->error, and name the option. */
#ifndef HTTP_QUERY_H
#define HTTP_QUERY_H

#include "http/request.h"

/* Decodes every option, rejects unknown and repeated ones, and sets req->upload and req->params if
 * the route accepts them. */
[[nodiscard]] bool query_parse(request *req);

/* Reads `limit` and `cursor`. */
[[nodiscard]] bool query_get_page(request *req, store_page *page);

#endif
