#include "runtime/lru.h"

#include "base/lock.h"
#include "base/periodic_timer.h"

/* Idle items expire after LONG_TTL_SECONDS in a cache of up to SMALL_CACHE_BYTES, and otherwise
 * after SHORT_TTL_SECONDS. */
constexpr uint64_t SMALL_CACHE_BYTES = (uint64_t)128 << 20;
constexpr double LONG_TTL_SECONDS = 600.0;
constexpr double SHORT_TTL_SECONDS = 30.0;
constexpr int MAX_IDLE_ITEMS = 256;

/* A reused item may stay in overcommitted memory for this long. Otherwise every request to a model
 * would reload it while a large job runs. */
constexpr double HOT_ITEM_SECONDS = 2.0;

struct lru {
    pthread_mutex_t
        lock; /* guards the cache and its items; never held while a value is destroyed */
    pthread_cond_t filled;
    GHashTable *by_key;
    GQueue idle; /* the items without references, least recently used first */
    uint64_t bytes;
};

struct lru_item {
    lru *cache;
    char *key;
    void *value;
    size_t size, reserved_bytes;
    GDestroyNotify destroy;
    unsigned reference_count;
    bool removed, reused, never_expires;
    GList link;
    double idle_since;
};

static bool evict_one(void *context, bool urgent);

lru *lru_create(void)
{
    lru *cache = g_new0(lru, 1);
    cache->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    budget_set_reclaimer(evict_one, cache);
    return cache;
}

void lru_free(lru *cache)
{
    budget_set_reclaimer(nullptr, nullptr);
    while (evict_one(cache, true))
        continue;
    g_hash_table_destroy(cache->by_key);
    g_free(cache);
}

static lru_item *add_reference(lru_item *item)
{
    if (item->reference_count++ == 0) {
        g_queue_unlink(&item->cache->idle, &item->link);
        item->reused = true;
    }
    return item;
}

static void remove_key(lru_item *item)
{
    if (!item->removed)
        g_hash_table_remove(item->cache->by_key, item->key);
    item->removed = true;
}

lru_item *lru_acquire(lru *cache, const char *key)
{
    LOCK_GUARD(&cache->lock);
    lru_item *item;
    while ((item = g_hash_table_lookup(cache->by_key, key)) && !item->value)
        pthread_cond_wait(&cache->filled, &cache->lock);
    if (item) {
        add_reference(item);
    } else {
        item = g_new(lru_item, 1);
        *item = (lru_item){
            .cache = cache, .key = g_strdup(key), .reference_count = 1, .link.data = item};
        g_hash_table_insert(cache->by_key, item->key, item);
    }
    return item;
}

static void set_size(lru_item *item, size_t size)
{
    LOCK_GUARD(&item->cache->lock);
    item->cache->bytes += size - item->size;
    item->size = size;
}

bool lru_reserve(lru_item *item, size_t size, problem *error)
{
    if (!budget_reserve(&item->reserved_bytes, size, error))
        return false;
    set_size(item, size);
    return true;
}

void lru_set_unreserved_size(lru_item *item, size_t size)
{
    budget_release(&item->reserved_bytes);
    set_size(item, size);
}

void lru_fill(lru_item *item, void *value, GDestroyNotify destroy)
{
    LOCK_GUARD(&item->cache->lock);
    item->value = value;
    item->destroy = destroy;
    pthread_cond_broadcast(&item->cache->filled);
}

lru_item *lru_peek(lru *cache, const char *key)
{
    LOCK_GUARD(&cache->lock);
    lru_item *item = g_hash_table_lookup(cache->by_key, key);
    return item && item->value ? add_reference(item) : nullptr;
}

lru_item *lru_retain(lru_item *item)
{
    LOCK_GUARD(&item->cache->lock);
    return add_reference(item);
}

void lru_disable_expiry(lru_item *item)
{
    LOCK_GUARD(&item->cache->lock);
    item->never_expires = true;
}

void *lru_get_value(const lru_item *item)
{
    return item ? item->value : nullptr;
}

size_t lru_get_size(const lru_item *item)
{
    return item ? item->size : 0;
}

static void release_reference(lru_item *item)
{
    lru *cache = item->cache;
    pthread_mutex_lock(&cache->lock);
    if (!item->value) {
        remove_key(item);
        pthread_cond_broadcast(&cache->filled);
    }
    bool should_destroy = --item->reference_count == 0 && item->removed;
    if (should_destroy) {
        cache->bytes -= item->size;
    } else if (item->reference_count == 0) {
        item->idle_since = get_monotonic_seconds();
        g_queue_push_tail_link(&cache->idle, &item->link);
    }
    pthread_mutex_unlock(&cache->lock);
    if (!should_destroy)
        return;
    if (item->value)
        item->destroy(item->value);
    budget_release(&item->reserved_bytes);
    g_free(item->key);
    g_free(item);
}

void lru_release(lru_item *item)
{
    if (!item)
        return;
    lru *cache = item->cache;
    release_reference(item);
    lru_trim(cache);
}

/* Evicts `item` now, or when its last reference is released. Accepts nullptr. Requires the lock,
 * and releases it. Returns whether the item was destroyed. */
static bool evict_and_unlock(lru *cache, lru_item *item)
{
    bool is_idle = item && item->reference_count == 0;
    if (item)
        remove_key(item);
    if (is_idle)
        add_reference(item);
    pthread_mutex_unlock(&cache->lock);
    if (is_idle)
        release_reference(item);
    return is_idle;
}

void lru_remove(lru *cache, const char *key)
{
    pthread_mutex_lock(&cache->lock);
    evict_and_unlock(cache, g_hash_table_lookup(cache->by_key, key));
}

static lru_item *find_reclaimable_item(lru *cache, bool urgent)
{
    for (GList *link = cache->idle.head; link; link = link->next) {
        lru_item *item = link->data;
        if (urgent || !item->reused ||
            get_monotonic_seconds() - item->idle_since > HOT_ITEM_SECONDS)
            return item;
    }
    return nullptr;
}

static bool evict_one(void *context, bool urgent)
{
    lru *cache = context;
    pthread_mutex_lock(&cache->lock);
    return evict_and_unlock(cache, find_reclaimable_item(cache, urgent));
}

static lru_item *find_item_to_evict(lru *cache)
{
    double ttl_seconds = cache->bytes > SMALL_CACHE_BYTES ? SHORT_TTL_SECONDS : LONG_TTL_SECONDS;
    GList *link = cache->idle.head;
    while (link && ((lru_item *)link->data)->never_expires)
        link = link->next;
    if (link && get_monotonic_seconds() - ((lru_item *)link->data)->idle_since > ttl_seconds)
        return link->data;
    if (cache->idle.length > MAX_IDLE_ITEMS)
        return link ? link->data : g_queue_peek_head(&cache->idle);
    return nullptr;
}

void lru_trim(lru *cache)
{
    do
        pthread_mutex_lock(&cache->lock);
    while (evict_and_unlock(cache, find_item_to_evict(cache)));
    budget_reclaim_excess();
}

uint64_t lru_get_bytes(lru *cache)
{
    LOCK_GUARD(&cache->lock);
    return cache->bytes;
}
