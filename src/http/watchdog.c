#include "http/watchdog.h"

#include "base/lock.h"
#include "base/periodic_timer.h"

#include <glib.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>

constexpr double CHECK_INTERVAL_SECONDS = 0.2;
constexpr int64_t EXCESS_CONNECTION_TIMEOUT = 2 * G_TIME_SPAN_SECOND;
constexpr int64_t NO_DEADLINE = INT64_MAX;

struct watchdog {
    int64_t timeout; /* in microseconds, as are all times here */
    unsigned max_connections;
    periodic_timer timer;

    pthread_mutex_t lock; /* guards the rest; a socket stays open while its watch is in `watches` */
    GQueue watches;
    unsigned admitted_count;
    bool cancels_all;
};

struct watch {
    GList link;
    watchdog *watchdog;
    int socket;
    bool is_excess;
    _Atomic int64_t deadline;
    void (*on_disconnect)(void *context); /* set while paused; guarded by the lock */
    void *context;
};

/* To the I/O thread, shutdown() on a socket looks like a client disconnect. */
static double check_clients(void *context)
{
    watchdog *self = context;
    int64_t now = g_get_monotonic_time();
    LOCK_GUARD(&self->lock);
    for (GList *link = self->watches.head; link; link = link->next) {
        watch *client = link->data;
        if (client->deadline < now)
            shutdown(client->socket, SHUT_RDWR);
        if (client->on_disconnect && (self->cancels_all || watch_is_disconnected(client))) {
            client->on_disconnect(client->context);
            client->on_disconnect = nullptr;
        }
    }
    return CHECK_INTERVAL_SECONDS;
}

watchdog *watchdog_start(unsigned timeout_seconds, unsigned max_connections)
{
    watchdog *self = g_new0(watchdog, 1);
    self->timeout = timeout_seconds * G_TIME_SPAN_SECOND;
    self->max_connections = max_connections;
    periodic_timer_start(&self->timer, check_clients, self);
    return self;
}

void watchdog_stop(watchdog *self)
{
    periodic_timer_stop(&self->timer);
    g_free(self);
}

void watchdog_cancel_all(watchdog *self)
{
    pthread_mutex_lock(&self->lock);
    self->cancels_all = true;
    pthread_mutex_unlock(&self->lock);
    periodic_timer_wake(&self->timer);
}

unsigned watchdog_count_connections(watchdog *self)
{
    LOCK_GUARD(&self->lock);
    return self->watches.length;
}

watch *watch_begin(watchdog *self, int socket)
{
    watch *client = g_new(watch, 1);
    *client = (watch){.link.data = client, .watchdog = self, .socket = socket};
    LOCK_GUARD(&self->lock);
    client->is_excess = self->admitted_count >= self->max_connections;
    self->admitted_count += !client->is_excess;
    watch_reset_deadline(client);
    g_queue_push_tail_link(&self->watches, &client->link);
    return client;
}

void watch_end(watch *client)
{
    watchdog *self = client->watchdog;
    LOCK_GUARD(&self->lock);
    self->admitted_count -= !client->is_excess;
    g_queue_unlink(&self->watches, &client->link);
    g_free(client);
}

bool watch_is_excess(const watch *client)
{
    return client->is_excess;
}

int watch_get_socket(const watch *client)
{
    return client->socket;
}

bool watch_is_disconnected(const watch *client)
{
    return poll(&(struct pollfd){.fd = client->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

static int64_t compute_max_deadline(const watch *client)
{
    return g_get_monotonic_time() +
           (client->is_excess ? EXCESS_CONNECTION_TIMEOUT : client->watchdog->timeout);
}

void watch_reset_deadline(watch *client)
{
    client->deadline = compute_max_deadline(client);
}

void watch_extend_deadline(watch *client, size_t bytes)
{
    int64_t extended_deadline =
        client->deadline + (int64_t)bytes * G_TIME_SPAN_SECOND / WATCHDOG_MIN_BYTES_PER_SECOND;
    int64_t max_deadline = compute_max_deadline(client);
    client->deadline = MIN(extended_deadline, max_deadline);
}

void watch_pause(watch *client, void (*on_disconnect)(void *context), void *context)
{
    LOCK_GUARD(&client->watchdog->lock);
    client->deadline = NO_DEADLINE;
    client->on_disconnect = on_disconnect;
    client->context = context;
}

void watch_resume(watch *client)
{
    LOCK_GUARD(&client->watchdog->lock);
    client->on_disconnect = nullptr;
    watch_reset_deadline(client);
}
