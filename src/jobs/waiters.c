/* A job's waiters are woken as soon as it ends. With a shared store a notification can be lost, so
 * their jobs are also polled. Polling runs on the pool, so an unresponsive database delays no
 * deadline. */
#include "jobs/waiters.h"

#include "base/lock.h"
#include "base/periodic_timer.h"
#include "store/write.h"

#include <stdatomic.h>

constexpr double POLL_SECONDS = 2.0;

typedef struct waiter {
    char job[STORE_ID_SIZE];
    double deadline;
    void (*wake)(void *context);
    void *context;
} waiter;

struct waiters {
    store *store;
    pool *thread_pool;
    periodic_timer timer;
    double poll_at;
    atomic_bool polling;
    pthread_mutex_t lock; /* guards the rest */
    GArray *entries;
    bool draining;
};

/* Wakes the waiters of `job` and those whose deadline has passed. Returns the next deadline. */
static double wake_due_waiters(waiters *self, const char *job, double now)
{
    double next_deadline = G_MAXDOUBLE;
    LOCK_GUARD(&self->lock);
    for (unsigned i = self->entries->len; i-- > 0;) {
        const waiter *entry = &g_array_index(self->entries, waiter, i);
        if (self->draining || entry->deadline <= now || g_strcmp0(entry->job, job) == 0) {
            pool_submit(self->thread_pool, POOL_FAST, entry->wake, entry->context);
            g_array_remove_index_fast(self->entries, i);
        } else {
            next_deadline = MIN(next_deadline, entry->deadline);
        }
    }
    return next_deadline;
}

void waiters_wake(waiters *self, const char *job)
{
    wake_due_waiters(self, job, get_monotonic_seconds());
}

static bool wake_if_ended(waiters *self, const char *job)
{
    bool unfinished = true;
    problem ignored;
    bool queried = store_job_is_unfinished(self->store, job, &unfinished, &ignored);
    if (queried && !unfinished)
        waiters_wake(self, job);
    return queried;
}

static void poll_jobs(void *context)
{
    waiters *self = context;
    g_autoptr(GHashTable) awaited_jobs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    pthread_mutex_lock(&self->lock);
    for (unsigned i = 0; i < self->entries->len; i++)
        g_hash_table_add(awaited_jobs, g_strdup(g_array_index(self->entries, waiter, i).job));
    pthread_mutex_unlock(&self->lock);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, awaited_jobs);
    for (void *job; g_hash_table_iter_next(&iterator, &job, nullptr) && wake_if_ended(self, job);)
        continue;
    self->polling = false;
}

static double on_timer(void *context)
{
    waiters *self = context;
    double now = get_monotonic_seconds();
    if (now >= self->poll_at) {
        self->poll_at = now + POLL_SECONDS;
        if (store_is_shared(self->store) && !atomic_exchange(&self->polling, true))
            pool_submit(self->thread_pool, POOL_FAST, poll_jobs, self);
    }
    double next_deadline = wake_due_waiters(self, nullptr, now);
    return MIN(next_deadline, self->poll_at) - now;
}

waiters *waiters_start(store *source, pool *thread_pool)
{
    waiters *self = g_new(waiters, 1);
    *self = (waiters){.store = source,
                      .thread_pool = thread_pool,
                      .entries = g_array_new(false, false, sizeof(waiter))};
    periodic_timer_start(&self->timer, on_timer, self);
    return self;
}

void waiters_add(waiters *self, const char *job, double seconds, void (*wake)(void *context),
                 void *context)
{
    /* Copies `job`: wake() may free it as soon as the waiter is in the list. */
    waiter entry = {
        .deadline = get_monotonic_seconds() + seconds, .wake = wake, .context = context};
    g_strlcpy(entry.job, job, sizeof entry.job);
    pthread_mutex_lock(&self->lock);
    bool draining = self->draining;
    g_array_append_val(self->entries, entry);
    pthread_mutex_unlock(&self->lock);
    if (draining)
        waiters_wake(self, entry.job);
    else
        wake_if_ended(self, entry.job); /* it may have ended since the caller checked */
    periodic_timer_wake(&self->timer);
}

size_t waiters_count(waiters *self)
{
    LOCK_GUARD(&self->lock);
    return self->entries->len;
}

void waiters_drain(waiters *self)
{
    pthread_mutex_lock(&self->lock);
    self->draining = true;
    pthread_mutex_unlock(&self->lock);
    waiters_wake(self, nullptr);
    periodic_timer_stop(&self->timer);
}

void waiters_free(waiters *self)
{
    g_array_unref(self->entries);
    g_free(self);
}
