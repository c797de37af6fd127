#include "runtime/accounts.h"

#include "base/lock.h"
#include "base/periodic_timer.h"

#include <glib.h>
#include <math.h>

/* Bounds the closed accounts that are retained, because a gateway may send any number of names. */
constexpr int MAX_CLOSED_ACCOUNTS = 1000;

static const double horizon_seconds[] = {[USAGE_SHORT_TERM] = 2, [USAGE_LONG_TERM] = 300};

struct accounts {
    pthread_mutex_t lock; /* guards every account; no other lock is taken under it */
    GHashTable *by_name;
    GQueue closed; /* in order of closing, oldest first */
};

struct account {
    accounts *registry;
    GList link;
    unsigned reference_count, thread_count;
    double usage[USAGE_HORIZON_COUNT], updated_at;
    char name[];
};

accounts *accounts_new(void)
{
    accounts *registry = g_new0(accounts, 1);
    registry->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
    return registry;
}

void accounts_free(accounts *registry)
{
    g_hash_table_destroy(registry->by_name);
    g_free(registry);
}

account *account_open(accounts *registry, const char *name)
{
    LOCK_GUARD(&registry->lock);
    account *self = g_hash_table_lookup(registry->by_name, name);
    if (!self) {
        size_t size = strlen(name) + 1;
        self = g_malloc0(sizeof *self + size);
        self->registry = registry;
        self->link.data = self;
        g_hash_table_insert(registry->by_name, memcpy(self->name, name, size), self);
    } else if (self->reference_count == 0) {
        g_queue_unlink(&registry->closed, &self->link);
    }
    self->reference_count++;
    return self;
}

void account_close(account *self)
{
    accounts *registry = self->registry;
    LOCK_GUARD(&registry->lock);
    if (--self->reference_count == 0)
        g_queue_push_tail_link(&registry->closed, &self->link);
    if (registry->closed.length > MAX_CLOSED_ACCOUNTS) {
        account *oldest = g_queue_pop_head_link(&registry->closed)->data;
        g_hash_table_remove(registry->by_name, oldest->name);
    }
}

/* Integrates d usage / dt = thread_count - usage / horizon up to now, then adds `thread_delta` to
 * thread_count. Returns the usage for `horizon`. */
static double update_usage(account *self, int thread_delta, usage_horizon horizon)
{
    LOCK_GUARD(&self->registry->lock);
    double now = get_monotonic_seconds();
    for (usage_horizon h = 0; h < USAGE_HORIZON_COUNT; h++)
        self->usage[h] += (self->usage[h] - self->thread_count * horizon_seconds[h]) *
                          expm1((self->updated_at - now) / horizon_seconds[h]);
    self->updated_at = now;
    self->thread_count += thread_delta;
    return self->usage[horizon];
}

void account_add_thread(account *self)
{
    update_usage(self, 1, USAGE_SHORT_TERM);
}

void account_remove_thread(account *self)
{
    update_usage(self, -1, USAGE_SHORT_TERM);
}

double account_get_usage(account *self, usage_horizon horizon)
{
    return update_usage(self, 0, horizon);
}
