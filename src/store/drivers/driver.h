/* The interface that db.c requires of a database. `state` is the driver's data for the whole
 * database, and `connection` its data for one connection. */
#ifndef STORE_DRIVERS_DRIVER_H
#define STORE_DRIVERS_DRIVER_H

#include "store/drivers/db.h"

constexpr int DB_MAX_VALUES = 16;

typedef struct db_driver {
    void *(*open)(const char *location, unsigned stall_seconds, problem *error);
    void (*close)(void *state);
    void *(*connect)(void *state, problem *error);
    void (*disconnect)(void *connection);

    bool (*begin_transaction)(void *connection, db_durability durability, problem *error);
    bool (*end_transaction)(void *connection, bool commit, problem *error);
    bool (*run_script)(void *connection, const char *sql, problem *error);
    bool (*is_writable)(void *connection, problem *error);

    /* A statement is run, read row by row, and finished, also after a failure. */
    bool (*run_statement)(void *connection, const char *sql, const db_value *values, int count,
                          problem *error);
    bool (*fetch_row)(void *connection, bool *has_row, problem *error);
    db_value (*get_column)(void *connection, int column);
    bool (*finish_statement)(void *connection, problem *error);

    /* The members below are optional, and may be nullptr. */
    const char *notify_sql;
    void (*listen)(void *state, db_listener *listener, void *context);
    bool (*is_alive)(void *connection);
    bool (*is_down)(void *state); /* as opposed to at its connection limit */
    bool (*check_disk_space)(void *connection, size_t bytes, problem *error);
    bool (*run_maintenance)(void *connection, bool *has_more, problem *error);
} db_driver;

extern const db_driver sqlite_driver, postgres_driver;

#endif
