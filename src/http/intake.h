/* The I/O thread's part of a request: validates the headers before any of the body is read, then
 * spools the body. */
#ifndef HTTP_INTAKE_H
#define HTTP_INTAKE_H

#include "http/request.h"

void intake_process_headers(request *req);
void intake_append_body(request *req, const char *bytes, size_t size);

/* Starts the handler, or sends the reply if it is ready. Returns false to close the connection. */
[[nodiscard]] bool intake_finish_request(request *req);

#endif
