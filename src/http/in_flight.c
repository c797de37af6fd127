#include "http/in_flight.h"

#include "base/lock.h"
#include "base/periodic_timer.h"

static void update_counts(in_flight *requests, int active_delta, int suspended_delta)
{
    LOCK_GUARD(&requests->lock);
    requests->active_count += active_delta;
    requests->suspended_count += suspended_delta;
    pthread_cond_signal(&requests->count_changed);
}

void in_flight_add(in_flight *requests)
{
    update_counts(requests, 1, 0);
}

void in_flight_remove(in_flight *requests)
{
    update_counts(requests, -1, 0);
}

bool in_flight_suspend(in_flight *requests)
{
    LOCK_GUARD(&requests->lock);
    bool allowed = !requests->closed;
    requests->suspended_count += allowed;
    return allowed;
}

void in_flight_resume(in_flight *requests)
{
    update_counts(requests, 0, -1);
}

void in_flight_close(in_flight *requests, unsigned grace_seconds)
{
    double deadline = get_monotonic_seconds() + grace_seconds;
    LOCK_GUARD(&requests->lock);
    while (requests->active_count &&
           wait_for_signal_until(&requests->count_changed, &requests->lock, deadline))
        continue;
    requests->closed = true;
}

void in_flight_await_resumed(in_flight *requests)
{
    LOCK_GUARD(&requests->lock);
    while (requests->suspended_count)
        pthread_cond_wait(&requests->count_changed, &requests->lock);
}
