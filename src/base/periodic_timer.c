#include "base/periodic_timer.h"

#include "base/lock.h"

#include <glib.h>
#include <math.h>
#include <time.h>

constexpr double MAX_WAIT_SECONDS = 3600.0;

double get_monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool wait_for_signal_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline)
{
    double now = get_monotonic_seconds(), end = MIN(deadline, now + MAX_WAIT_SECONDS);
    if (deadline <= now)
        return false;
    struct timespec time = {(time_t)end, (long)((end - floor(end)) * 1e9)};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time);
    return true;
}

static void *run_timer_loop(void *context)
{
    periodic_timer *self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        self->wake_requested = false;
        pthread_mutex_unlock(&self->lock);
        double delay = self->callback(self->context), deadline = get_monotonic_seconds() + delay;
        pthread_mutex_lock(&self->lock);
        while (!self->wake_requested && !self->stopping &&
               wait_for_signal_until(&self->condition, &self->lock, deadline))
            continue;
    }
    pthread_mutex_unlock(&self->lock);
    return nullptr;
}

void spawn_thread(pthread_t *thread, void *(*entry)(void *context), void *context)
{
    int error = pthread_create(thread, nullptr, entry, context);
    if (error)
        g_error("cannot start a thread: %s", g_strerror(error));
}

void periodic_timer_start(periodic_timer *self, periodic_timer_callback *callback, void *context)
{
    self->callback = callback;
    self->context = context;
    spawn_thread(&self->thread, run_timer_loop, self);
}

static void set_flag_and_signal(periodic_timer *self, bool *flag)
{
    LOCK_GUARD(&self->lock);
    *flag = true;
    pthread_cond_signal(&self->condition);
}

void periodic_timer_wake(periodic_timer *self)
{
    set_flag_and_signal(self, &self->wake_requested);
}

void periodic_timer_stop(periodic_timer *self)
{
    set_flag_and_signal(self, &self->stopping);
    pthread_join(self->thread, nullptr);
}
