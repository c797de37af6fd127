/* The thread time that each owner has used on this node, for fair scheduling.
 *
 * Usage includes work in progress, and weights each second by exp(-age / horizon), so an owner can
 * neither reset it by pausing nor accumulate credit while idle. All functions are non-blocking and
 * thread-safe. */
#ifndef RUNTIME_ACCOUNTS_H
#define RUNTIME_ACCOUNTS_H

typedef struct accounts accounts;
typedef struct account account;

typedef enum usage_horizon {
    USAGE_SHORT_TERM, /* for scheduling short work, such as a tile */
    USAGE_LONG_TERM,  /* for scheduling long work, such as a job */
    USAGE_HORIZON_COUNT,
} usage_horizon;

accounts *accounts_new(void);
void accounts_free(accounts *registry);

/* Reference-counted: returns the same account for the same `name` while it is open. */
account *account_open(accounts *registry, const char *name);
void account_close(account *self);

/* Increment and decrement the number of threads that are charged to the account. */
void account_add_thread(account *self);
void account_remove_thread(account *self);

double account_get_usage(account *self, usage_horizon horizon);

#endif
