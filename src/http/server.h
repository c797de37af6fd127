/* The HTTP API, on libmicrohttpd.
 *
 * A few I/O threads admit requests and spool their bodies (intake.c). They never parse, compute or
 * call the store: the connection is suspended while the route's handler runs on the pool
 * (dispatch.c, resources/), and resumed to send the reply (reply.c). */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "analysis/read/read.h"
#include "jobs/jobs.h"
#include "jobs/models.h"

typedef enum http_auth {
    HTTP_AUTH_NONE,    /* one anonymous owner, on loopback only */
    HTTP_AUTH_KEYS,    /* a bearer key identifies the owner */
    HTTP_AUTH_GATEWAY, /* a header set by the gateway identifies the owner */
} http_auth;

/* Indexed by http_auth, and nullptr-terminated. */
extern const char *const http_auth_names[];

constexpr int HTTP_MAX_NAME_BYTES = 255; /* of a request id, an Idempotency-Key or an owner */

/* Whether `value` is 1 to HTTP_MAX_NAME_BYTES bytes of UTF-8 without control characters. */
bool http_is_valid_name(const char *value);

/* Everything that it points to must outlive the server. */
typedef struct http_options {
    store *store;
    pool *pool;
    executor *executor;
    jobs *jobs;
    models *models;
    int socket;                /* listening; the server takes ownership */
    bool can_link_spool_files; /* the store may link a spool file instead of copying it */
    bool serves_api;           /* else only the probes and the metrics */
    unsigned threads;          /* the pool's */
    const char *spool_dir;
    const char *path_prefix; /* "" or "/some/path" */
    http_auth auth;
    char **api_keys; /* "name:key" entries, nullptr-terminated */
    const char *auth_header;
    char **metrics_readers; /* nullptr-terminated */
    char **cors_origins;    /* nullptr-terminated */
    upload_limits limits;
    unsigned max_connections, client_timeout_seconds;
    const char *blas_kernel; /* for the metrics */
} http_options;

typedef struct http_server http_server;

[[nodiscard]] http_server *http_start(const http_options *options, problem *error);

/* Afterwards /readyz fails, new requests get 503, and no request starts to wait for a job. */
void http_drain(http_server *server);

/* Waits up to `grace_seconds` for active requests, cancels the rest, disconnects them once their
 * handlers have returned, and frees the server. */
void http_stop(http_server *server, unsigned grace_seconds);

#endif
