/* The part of the cache's interface that is private to src/jobs. See cache.h. */
#ifndef JOBS_CACHE_ADMIN_H
#define JOBS_CACHE_ADMIN_H

#include "jobs/cache.h"

cache *cache_create(store *source);
void cache_free(cache *self);

/* Write-through insertion, which takes ownership of `parsed` or `result`. The caller may use
 * `parsed` until it releases the returned view, which is empty; readers of `dataset` block until
 * then. */
const cache_view *cache_put_table(cache *self, const char *dataset, table *parsed);
void cache_put_result(cache *self, const char *job, rgraph_result *result);

/* Evicts expired idle entries. */
void cache_expire(cache *self);
uint64_t cache_get_bytes(cache *self);

#endif
