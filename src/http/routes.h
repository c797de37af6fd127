/* The route table: each path's handler, accepted input and access rules. */
#ifndef HTTP_ROUTES_H
#define HTTP_ROUTES_H

#include "store/models.h"

constexpr int MAX_DOCUMENT_BYTES = 65536; /* of a small JSON body */

typedef struct request request;
typedef void request_handler(request *req);

typedef enum route_flag {
    ROUTE_PUBLIC = 1 << 0,   /* requires no authentication */
    ROUTE_MONITOR = 1 << 1,  /* also served on a worker, while draining, and over the limit */
    ROUTE_INLINE = 1 << 2,   /* never blocks, so it runs on the I/O thread */
    ROUTE_HEAVY = 1 << 3,    /* starts on the pool's heavy queue */
    ROUTE_DOCUMENT = 1 << 4, /* takes a small JSON body */
    ROUTE_BULK = 1 << 5,     /* takes a body of up to max_body_bytes */
    ROUTE_UPLOAD = 1 << 6,   /* takes the upload options in its query */
    ROUTE_PARAMS = 1 << 7,   /* takes the job parameters in its query */
} route_flag;

typedef struct route {
    const char *method, *pattern;
    request_handler *handle;
    unsigned flags;
    const char *options; /* its own query options, separated by ", "; "*" accepts any */
} route;

/* Ends with an entry whose method is nullptr. */
extern const route routes[];

/* The values of a pattern's {id}, {name} and {row}. */
typedef struct route_target {
    char id[STORE_ID_SIZE];
    char name[MODEL_NAME_SIZE];
    uint64_t row;
} route_target;

/* Returns a static copy of `method`, or "OTHER" for an unknown method. */
const char *routes_intern_method(const char *method);

/* Returns `path` without `prefix`, or unchanged if it does not start with `prefix`. */
const char *routes_strip_prefix(const char *prefix, const char *path);

/* Returns nullptr if no route matches. HEAD matches the route for GET. */
const route *routes_find(const char *method, const char *path, route_target *target);

/* Returns the pattern that `path` would match if its id, name and row were valid, or nullptr. */
const char *routes_find_partial_match(const char *path);

/* Returns the value of an Allow header, empty if no route matches `path`. Free it with g_free(). */
char *routes_list_allowed_methods(const char *path);

#endif
