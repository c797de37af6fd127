/* Datasets, results and models in memory, loaded once and shared by requests and running jobs.
 *
 * Entries are immutable, so they never become stale. The cache does no access control: an id must
 * come from a record that the store has just returned for the caller. A view is read-only, and
 * stays valid until it is released, even after a delete. */
#ifndef JOBS_CACHE_H
#define JOBS_CACHE_H

#include "base/work.h"
#include "runtime/lru.h"
#include "store/store.h"

typedef struct cache cache;

/* Each level includes the previous ones. */
typedef enum cache_level {
    CACHE_IDS,
    CACHE_MATRIX,
    CACHE_MODEL,
} cache_level;

typedef struct cache_key {
    const char *dataset;
    const char *job;     /* one that has succeeded, or nullptr for the dataset alone */
    const char *network; /* the id of the network that embedded the job's images, or nullptr */
} cache_key;

typedef struct cache_view {
    const table *table;          /* as the job saw it; has its values from CACHE_MATRIX on */
    const rgraph_result *result; /* if `job` was given */
    const rgraph_model *model;   /* at CACHE_MODEL */
} cache_view;

/* May load from the store, so call it on the heavy queue. Fails with NO_MEMORY while the memory is
 * in use, and with TOO_LARGE if the view could never fit. The model of an earlier release's job is
 * refitted on `work`. */
[[nodiscard]] const cache_view *cache_get(cache *self, cache_key key, cache_level level,
                                          const work_context *work, problem *error);

/* Non-blocking. Returns nullptr unless every part is cached. */
const cache_view *cache_peek(cache *self, cache_key key, cache_level level);

/* Non-blocking and thread-safe. Accepts nullptr. */
void cache_release(const cache_view *base);

/* Caches any other immutable value, under a `key` of up to 200 bytes. On a miss, reserves `size`
 * bytes and calls load(context). Read the item with lru_get_value(), and release it with
 * lru_release(). */
typedef void *cache_loader(void *context, problem *error);
[[nodiscard]] lru_item *cache_get_or_load(cache *self, const char *key, size_t size,
                                          cache_loader *load, void *context, GDestroyNotify destroy,
                                          problem *error);

/* Like cache_get_or_load(), for the network of images/network.h. */
[[nodiscard]] lru_item *cache_get_network(cache *self, unsigned thread_count, problem *error);

/* Non-blocking. Returns nullptr on a miss. */
lru_item *cache_peek_item(cache *self, const char *key);

/* Evicts the entries of a dataset, job or key `id`, each when its last reference is released. */
void cache_evict(cache *self, const char *id);

#endif
