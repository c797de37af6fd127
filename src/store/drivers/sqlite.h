/* The internal interface of the SQLite driver. */
#ifndef STORE_DRIVERS_SQLITE_H
#define STORE_DRIVERS_SQLITE_H

#include "store/drivers/driver.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

#define PAGE_BYTES 16384

typedef struct sqlite_file {
    char *path, *wal_path;
    int fd; /* of `path`. Closing it would drop the POSIX locks of SQLite's connections */
    pthread_mutex_t lock; /* guards the ticket lock's counters */
    pthread_cond_t lock_released;
    uint64_t next_ticket, current_ticket;
    atomic_int wal_pages;
    atomic_bool externally_locked; /* the last write timed out on another program's lock */
    atomic_bool disk_full;         /* a write has failed for lack of disk space */
    bool vacuumed;                 /* a vacuum has freed pages at the end of the file */
} sqlite_file;

typedef struct sqlite_connection {
    sqlite_file *file;
    sqlite3 *handle;
    GHashTable *prepared; /* keyed by the address of the SQL */
    sqlite3_stmt *statement;
    bool has_row, at_start, in_transaction, has_write_lock;
} sqlite_connection;

/* The FIFO write lock. Releasing it does nothing while a transaction is open. */
void sqlite_acquire_write_lock(sqlite_connection *connection);
void sqlite_release_write_lock(sqlite_connection *connection);

/* Returns whether the SQLite result `code` means success, and otherwise sets `error`. */
[[nodiscard]] bool sqlite_check_result(sqlite_connection *connection, int code, problem *error);

/* Disk space (sqlite_space.c) ----------------------------------------------------------------- */

bool sqlite_report_disk_full(sqlite_file *file, problem *error);
[[nodiscard]] bool sqlite_check_disk_space(void *context, size_t bytes, problem *error);

/* Fails with PROBLEM_STORAGE_FULL if not even a delete could be written. */
[[nodiscard]] bool sqlite_check_delete_space(sqlite_file *file, problem *error);
[[nodiscard]] bool sqlite_run_maintenance(void *context, bool *has_more, problem *error);

/* For sqlite3_wal_hook(), which also turns the automatic checkpoint off. */
int sqlite_record_wal_length(void *state, sqlite3 *handle, const char *name, int pages);

#endif
