/* The internal interface of the PostgreSQL driver. */
#ifndef STORE_DRIVERS_POSTGRES_H
#define STORE_DRIVERS_POSTGRES_H

#include "store/drivers/driver.h"

#include <libpq-fe.h>
#include <pthread.h>
#include <stdatomic.h>

#define NOTIFY_CHANNEL "rgraph"

typedef struct postgres_server {
    char *url, *settings;
    atomic_bool is_down;
    atomic_bool is_saturated;    /* the last connect failed while others were open */
    atomic_int connecting_count; /* threads that are connecting */
    atomic_int connection_count; /* including those being opened */
    db_listener *listener;
    void *context;
    pthread_t listener_thread;
    int stop_fd; /* an eventfd */
} postgres_server;

typedef struct postgres_connection {
    postgres_server *server;
    PGconn *handle;
    GHashTable *prepared; /* a set of SQL string addresses */
    PGresult *result;
    int row;
} postgres_connection;

void postgres_listen(void *state, db_listener *listener, void *context);

#endif
