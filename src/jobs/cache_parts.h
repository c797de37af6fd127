/* A view consists of up to four parts, each an LRU item: a dataset's table (without values), a
 * job's result, the values (the dataset's, or the job's embeddings), and the job's model. */
#ifndef JOBS_CACHE_PARTS_H
#define JOBS_CACHE_PARTS_H

#include "jobs/cache_admin.h"

typedef enum cache_part {
    PART_TABLE,
    PART_RESULT,
    PART_VALUES,
    PART_MODEL,
    PART_OTHER, /* see cache_get_or_load() */
    PART_COUNT,
} cache_part;

struct cache {
    store *store;
    lru *items;
};

typedef struct composite_view {
    cache_view base; /* first member, so that a cache_view pointer can be cast */
    table table;     /* a shallow copy of PART_TABLE, with the values */
    cache *cache;
    cache_key key;            /* valid only during construction */
    const work_context *work; /* likewise */
    table *upload;            /* see cache_put_table() */
    lru_item *parts[PART_COUNT];
} composite_view;

/* Loads a part that `view` has acquired. The preceding parts must be attached. */
[[nodiscard]] bool part_load(composite_view *view, cache_part kind, problem *error);

/* Exposes a loaded part through view->base. */
void part_attach(composite_view *view, cache_part kind);

/* Fill acquired items with values that are already in memory, and take ownership of those. */
void part_fill_from_upload(composite_view *view);
void part_fill_result(lru_item *item, rgraph_result *result);

#endif
