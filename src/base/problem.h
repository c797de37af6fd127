/* The error of a request or a job, as RFC 9457 problem details. Every layer of the service reports
 * failure the same way: it fills the caller's `error` and returns false or nullptr. */
#ifndef BASE_PROBLEM_H
#define BASE_PROBLEM_H

#include <glib.h>

/* Kind, HTTP status, stable type, title. */
#define PROBLEM_KINDS(X)                                                                           \
    X(BAD_REQUEST, 400, "bad-request", "The request is malformed")                                 \
    X(BAD_PARAMETER, 400, "bad-parameter", "A parameter is not valid")                             \
    X(BAD_DATA, 400, "bad-data", "The data cannot be read")                                        \
    X(UNAUTHORIZED, 401, "unauthorized", "The caller is not known")                                \
    X(FORBIDDEN, 403, "forbidden", "The request is not allowed")                                   \
    X(NOT_FOUND, 404, "not-found", "There is no such resource")                                    \
    X(BAD_METHOD, 405, "method-not-allowed", "The resource does not take this method")             \
    X(CONFLICT, 409, "conflict", "The resource's state does not allow this")                       \
    X(PRECONDITION_FAILED, 412, "precondition-failed", "The resource already exists")              \
    X(TOO_LARGE, 413, "too-large", "The input is past a limit")                                    \
    X(BAD_FORMAT, 415, "unsupported-format", "The format is not supported")                        \
    X(KEY_REUSED, 422, "idempotency-key-reused", "The key was used for another request")           \
    X(JOB_FAILED, 422, "job-failed", "The job failed")                                             \
    X(QUEUE_FULL, 429, "queue-full", "Too many jobs are waiting")                                  \
    X(INTERNAL, 500, "internal", "The service failed")                                             \
    X(DAMAGED, 500, "damaged-data", "The stored data is damaged")                                  \
    X(UNAVAILABLE, 503, "unavailable", "The service is not available")                             \
    X(NO_MEMORY, 503, "unavailable", "The service is not available")                               \
    X(STORAGE_FULL, 507, "storage-full", "There is no room to store this")

typedef enum problem_kind {
    PROBLEM_NONE,
#define X(kind, status, type, title) PROBLEM_##kind,
    PROBLEM_KINDS(X)
#undef X
} problem_kind;

typedef struct problem {
    problem_kind kind;
    char detail[512]; /* valid UTF-8: the cause, its location if any, and how to fix it */
} problem;

/* Returns false, so that a failing function can end with `return problem_set(...)`. */
bool problem_set(problem *error, problem_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The two arguments of a format such as "%zu row%s". */
#define COUNT_AND_PLURAL(count) (count), (count) == 1 ? "" : "s"

/* Reports a failed system call: PROBLEM_STORAGE_FULL for a full disk, else PROBLEM_INTERNAL.
 * Returns false. */
bool problem_from_errno(problem *error, int error_number, const char *action);

unsigned problem_get_http_status(problem_kind kind);
const char *problem_get_type(problem_kind kind);
const char *problem_get_title(problem_kind kind);

#endif
