/* Callbacks that wait for a job to end. They occupy no thread, and run on the pool's fast queue. */
#ifndef JOBS_WAITERS_H
#define JOBS_WAITERS_H

#include "runtime/pool.h"
#include "store/store.h"

typedef struct waiters waiters;

waiters *waiters_start(store *source, pool *thread_pool);

/* See jobs_wait(). */
void waiters_add(waiters *self, const char *job, double seconds, void (*wake)(void *context),
                 void *context);

/* Non-blocking. */
void waiters_wake(waiters *self, const char *job);
size_t waiters_count(waiters *self);

/* Wakes all waiters, and each later one immediately. */
void waiters_drain(waiters *self);
void waiters_free(waiters *self);

#endif
