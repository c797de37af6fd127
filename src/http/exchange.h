/* A request with the state that serving it requires, from its headers to the last byte of its
 * reply. Handlers do not include this header. */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "analysis/write/stream.h"
#include "http/in_flight.h"
#include "http/request.h"
#include "http/watchdog.h"

struct http_server {
    http_options options;
    struct MHD_Daemon *daemon;
    watchdog *watchdog;
    struct metrics *metrics;
    in_flight requests;
    atomic_bool draining;
};

typedef enum request_stage {
    REQUEST_RECEIVING,
    REQUEST_HANDLED,        /* the reply is ready, or the pool is building it */
    REQUEST_DISCARDING_BODY /* rejected before the end of its body, which is discarded */
} request_stage;

/* Written by dispatch.c only. */
typedef struct dispatch_state {
    int64_t started_at; /* monotonic microseconds */
    request_handler *next_handler;
    request_handler *schedule; /* if the handler has deferred, submits `next_handler` */
    pool_queue queue;
    pool_memory_use memory_use;
    unsigned wait_seconds;
    bool has_wait_preference;
} dispatch_state;

/* Written by reply.c only. */
typedef struct reply_state {
    unsigned status;
    struct MHD_Response *response; /* nullptr until the reply is built */
    GPtrArray *headers;            /* name, value, name, ... */
    stream *stream;
    uint64_t bytes_out;
    size_t reserved_bytes; /* in the memory budget */
} reply_state;

typedef struct exchange {
    request request; /* the first member: see get_exchange() */
    http_server *server;
    struct MHD_Connection *connection;
    watch *watch;
    const char *method;
    char *authority; /* of an absolute request target, else nullptr */
    request_stage stage;
    int64_t started_at; /* monotonic microseconds */
    GSList *retained;   /* see request_retain(); the newest first */
    dispatch_state dispatch;
    reply_state reply;
} exchange;

static inline exchange *get_exchange(const request *req)
{
    return (exchange *)req;
}

request *exchange_begin(http_server *server, struct MHD_Connection *connection, const char *method,
                        const char *target);

/* Logs the request, updates the metrics, and frees it. */
void exchange_end(request *req, bool delivered);

#endif
