/* Counts the active requests, for graceful shutdown. */
#ifndef HTTP_IN_FLIGHT_H
#define HTTP_IN_FLIGHT_H

#include <pthread.h>
#include <stdatomic.h>

/* Must be zero-initialized. */
typedef struct in_flight {
    pthread_mutex_t lock; /* guards all writes; `active_count` may be read without it */
    pthread_cond_t count_changed;
    atomic_uint active_count;
    unsigned suspended_count;
    bool closed;
} in_flight;

void in_flight_add(in_flight *requests);
void in_flight_remove(in_flight *requests);

/* Counts a request whose connection is about to be suspended. Returns false after
 * in_flight_close(). */
[[nodiscard]] bool in_flight_suspend(in_flight *requests);
void in_flight_resume(in_flight *requests);

/* Waits up to `grace_seconds` for the active requests to end, then forbids further suspensions. */
void in_flight_close(in_flight *requests, unsigned grace_seconds);

/* Waits until no request is suspended. */
void in_flight_await_resumed(in_flight *requests);

#endif
