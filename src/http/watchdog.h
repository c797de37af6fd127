/* Disconnects slow clients. libmicrohttpd's own timeout restarts with every byte, so a slow sender
 * could keep a connection indefinitely. Here each connection has a deadline, which is extended in
 * proportion to the bytes transferred, and one thread enforces all deadlines. It also detects
 * clients that disconnect while suspended, which libmicrohttpd does not. */
#ifndef HTTP_WATCHDOG_H
#define HTTP_WATCHDOG_H

#include <stddef.h>

constexpr int WATCHDOG_MIN_BYTES_PER_SECOND = 1024;

typedef struct watchdog watchdog;
typedef struct watch watch;

watchdog *watchdog_start(unsigned timeout_seconds, unsigned max_connections);

/* Every watch must have ended. */
void watchdog_stop(watchdog *self);

/* Treats every paused client, current or future, as disconnected. */
void watchdog_cancel_all(watchdog *self);

unsigned watchdog_count_connections(watchdog *self);

/* Call watch_end() before closing `socket`. */
watch *watch_begin(watchdog *self, int socket);
void watch_end(watch *client);

/* Whether the connection exceeds max_connections. It gets a short timeout, enough for a 503. */
bool watch_is_excess(const watch *client);

int watch_get_socket(const watch *client);
bool watch_is_disconnected(const watch *client);

/* Sets the deadline to the full timeout from now. */
void watch_reset_deadline(watch *client);

/* Extends the deadline by bytes / WATCHDOG_MIN_BYTES_PER_SECOND, up to the full timeout from
 * now. */
void watch_extend_deadline(watch *client, size_t bytes);

/* Suspends the deadline while the server works. If the client disconnects, on_disconnect(context)
 * is called once, on the watchdog's thread and under its lock; never after watch_resume(). */
void watch_pause(watch *client, void (*on_disconnect)(void *context), void *context);
void watch_resume(watch *client);

#endif
