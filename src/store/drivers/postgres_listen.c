/* Receives notifications from other nodes, on a dedicated connection and thread. */
#include "base/periodic_timer.h"
#include "store/drivers/postgres.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

constexpr int RECONNECT_DELAY_MS = 500;

static bool dispatch_notifications(postgres_connection *connection)
{
    bool alive = PQconsumeInput(connection->handle);
    for (PGnotify *notification; (notification = PQnotifies(connection->handle));
         PQfreemem(notification))
        connection->server->listener(connection->server->context, notification->extra);
    return alive;
}

static void *run_listener(void *state)
{
    postgres_server *server = state;
    postgres_connection *connection = nullptr;
    struct pollfd poll_fds[2] = {{.fd = server->stop_fd, .events = POLLIN}, {.events = POLLIN}};
    while (!poll_fds[0].revents) {
        problem ignored;
        bool subscribed =
            connection ||
            ((connection = postgres_driver.connect(server, &ignored)) &&
             postgres_driver.run_script(connection, "LISTEN " NOTIFY_CHANNEL, &ignored));
        if (!subscribed || !dispatch_notifications(connection))
            g_clear_pointer(&connection, postgres_driver.disconnect);
        poll_fds[1].fd = connection ? PQsocket(connection->handle) : -1;
        poll(poll_fds, 2, connection ? -1 : RECONNECT_DELAY_MS);
    }
    g_clear_pointer(&connection, postgres_driver.disconnect);
    return nullptr;
}

void postgres_listen(void *state, db_listener *listener, void *context)
{
    postgres_server *server = state;
    if (server->listener) {
        eventfd_write(server->stop_fd, 1);
        pthread_join(server->listener_thread, nullptr);
        close(server->stop_fd);
    }
    server->listener = listener;
    server->context = context;
    if (!listener)
        return;
    server->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (server->stop_fd < 0)
        g_error("cannot listen to the database: %s", g_strerror(errno));
    spawn_thread(&server->listener_thread, run_listener, server);
}
