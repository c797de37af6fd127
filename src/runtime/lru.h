/* A generic LRU cache of reference-counted values. Concurrent lookups load a value only once, and
 * idle values are evicted when they expire or memory is short. Every value counts in the budget
 * (base/budget.h), but a referenced value is never evicted. */
#ifndef RUNTIME_LRU_H
#define RUNTIME_LRU_H

#include "base/budget.h"

typedef struct lru lru;
typedef struct lru_item lru_item;

/* The cache is the budget's reclaimer, so there is one at a time: see budget_set_reclaimer(). */
lru *lru_create(void);
void lru_free(lru *cache);

/* Returns a reference to the item for `key`. If it has no value, the caller must set its size and
 * fill it, or abandon it with lru_release(); other callers block until then. */
lru_item *lru_acquire(lru *cache, const char *key);

/* Two ways to set the size: as budget_reserve(), or without a reservation for a value whose regions
 * reserve their own memory. Each call replaces the previous size. */
[[nodiscard]] bool lru_reserve(lru_item *item, size_t size, problem *error);
void lru_set_unreserved_size(lru_item *item, size_t size);

void lru_fill(lru_item *item, void *value, GDestroyNotify destroy);

/* Non-blocking. Returns a reference, or nullptr unless the item has a value. */
lru_item *lru_peek(lru *cache, const char *key);

/* Adds a reference. */
lru_item *lru_retain(lru_item *item);

/* These return nullptr and 0 if `item` is nullptr. */
void *lru_get_value(const lru_item *item);
size_t lru_get_size(const lru_item *item);

/* Accepts nullptr. The value may be evicted immediately if memory is short. */
void lru_release(lru_item *item);

/* The item is then evicted only for capacity, however long it is idle. */
void lru_disable_expiry(lru_item *item);

/* A later lru_acquire() of `key` creates a new item. */
void lru_remove(lru *cache, const char *key);

/* Evicts idle items that have expired or exceed the capacity. */
void lru_trim(lru *cache);
uint64_t lru_get_bytes(lru *cache);

#endif
