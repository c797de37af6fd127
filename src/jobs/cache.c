#include "jobs/cache_parts.h"

#include "images/network.h"

constexpr int KEY_SIZE = 256;

cache *cache_create(store *source)
{
    cache *self = g_new(cache, 1);
    *self = (cache){.store = source, .items = lru_create()};
    return self;
}

void cache_free(cache *self)
{
    lru_free(self->items);
    g_free(self);
}

static const char *format_key(cache_part kind, const char *id, char key[KEY_SIZE])
{
    g_snprintf(key, KEY_SIZE, "%d%s", kind, id);
    return key;
}

static lru_item *acquire_item(cache *self, cache_part kind, const char *id)
{
    char key[KEY_SIZE];
    return lru_acquire(self->items, format_key(kind, id, key));
}

static lru_item *peek_item(cache *self, cache_part kind, const char *id)
{
    char key[KEY_SIZE];
    return lru_peek(self->items, format_key(kind, id, key));
}

/* If `error` is nullptr, uses only a part that is already cached. */
static bool add_part(composite_view *view, cache_part kind, problem *error)
{
    bool is_of_dataset = kind == PART_TABLE || (kind == PART_VALUES && !view->key.network);
    const char *id = is_of_dataset ? view->key.dataset : view->key.job;
    view->parts[kind] =
        error ? acquire_item(view->cache, kind, id) : peek_item(view->cache, kind, id);
    if (!lru_get_value(view->parts[kind]) && !(error && part_load(view, kind, error)))
        return false;
    part_attach(view, kind);
    return true;
}

const cache_view *cache_get(cache *self, cache_key key, cache_level level, const work_context *work,
                            problem *error)
{
    composite_view *view = g_new(composite_view, 1);
    *view = (composite_view){.cache = self, .key = key, .work = work};
    if (add_part(view, PART_TABLE, error) && (!key.job || add_part(view, PART_RESULT, error)) &&
        (level < CACHE_MATRIX || add_part(view, PART_VALUES, error)) &&
        (level < CACHE_MODEL || add_part(view, PART_MODEL, error)))
        return &view->base;
    cache_release(&view->base);
    return nullptr;
}

const cache_view *cache_peek(cache *self, cache_key key, cache_level level)
{
    return cache_get(self, key, level, nullptr, nullptr);
}

void cache_release(const cache_view *base)
{
    composite_view *view = (composite_view *)base;
    if (view && view->upload)
        part_fill_from_upload(view);
    for (cache_part kind = 0; view && kind < PART_COUNT; kind++)
        lru_release(view->parts[kind]);
    g_free(view);
}

const cache_view *cache_put_table(cache *self, const char *dataset, table *parsed)
{
    composite_view *view = g_new(composite_view, 1);
    *view = (composite_view){.cache = self, .upload = parsed};
    view->parts[PART_TABLE] = acquire_item(self, PART_TABLE, dataset);
    view->parts[PART_VALUES] = acquire_item(self, PART_VALUES, dataset);
    return &view->base;
}

void cache_put_result(cache *self, const char *job, rgraph_result *result)
{
    lru_item *item = acquire_item(self, PART_RESULT, job);
    part_fill_result(item, result);
    lru_release(item);
}

lru_item *cache_get_or_load(cache *self, const char *key, size_t size, cache_loader *load,
                            void *context, GDestroyNotify destroy, problem *error)
{
    lru_item *item = acquire_item(self, PART_OTHER, key);
    if (lru_get_value(item))
        return item;
    void *value = lru_reserve(item, size, error) ? load(context, error) : nullptr;
    if (value)
        lru_fill(item, value, destroy);
    else
        g_clear_pointer(&item, lru_release);
    return item;
}

static void *load_network(void *, problem *error)
{
    return network_load(error);
}

lru_item *cache_get_network(cache *self, unsigned thread_count, problem *error)
{
    return cache_get_or_load(self, "network",
                             network_get_name() ? network_estimate_bytes(thread_count) : 0,
                             load_network, nullptr, (GDestroyNotify)network_free, error);
}

lru_item *cache_peek_item(cache *self, const char *key)
{
    return peek_item(self, PART_OTHER, key);
}

void cache_evict(cache *self, const char *id)
{
    char key[KEY_SIZE];
    for (cache_part kind = 0; kind < PART_COUNT; kind++)
        lru_remove(self->items, format_key(kind, id, key));
}

void cache_expire(cache *self)
{
    lru_trim(self->items);
}

uint64_t cache_get_bytes(cache *self)
{
    return lru_get_bytes(self->items);
}
