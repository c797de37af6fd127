/* A thread that calls a callback repeatedly: when its delay expires, or immediately when woken. */
#ifndef BASE_PERIODIC_TIMER_H
#define BASE_PERIODIC_TIMER_H

#include <pthread.h>

/* Returns the delay until the next call, in seconds. */
typedef double periodic_timer_callback(void *context);

typedef struct periodic_timer {
    periodic_timer_callback *callback;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the flags */
    pthread_cond_t condition;
    bool wake_requested, stopping;
} periodic_timer;

double get_monotonic_seconds(void);

/* Waits on `condition`, at most until `deadline` on the clock of get_monotonic_seconds(). Returns
 * false if `deadline` had already passed. */
bool wait_for_signal_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

/* Aborts if the thread cannot be created, as g_malloc() does without memory. */
void spawn_thread(pthread_t *thread, void *(*entry)(void *context), void *context);

/* `self` must be zero-initialized. */
void periodic_timer_start(periodic_timer *self, periodic_timer_callback *callback, void *context);

/* Requests an immediate call. Does not block, and is safe before the start and after the stop. */
void periodic_timer_wake(periodic_timer *self);

/* Waits for a running callback to return. */
void periodic_timer_stop(periodic_timer *self);

#endif
