/* A hash table from 64-bit hashes to counters, with a pool of texts.
 *
 * It uses ordered linear probing (Amble and Knuth, 1974), whose layout is independent of the order
 * of insertion. So a loop over the slots does not depend on the order of the table's rows. */
#ifndef CORE_CELLS_ERRORS_MAP_H
#define CORE_CELLS_ERRORS_MAP_H

#include "common/random.h"

typedef struct rg_slot {
    uint64_t key; /* 0 if the slot is empty */
    uint64_t value;
    uint32_t count, total;
} rg_slot;

/* Must be zero-initialised. A failed allocation sets `failed` and discards the insertion, so a
 * series of insertions needs only one check. */
typedef struct rg_map {
    rg_slot *slots;
    size_t capacity, count; /* `capacity` is 0 or a power of 2 */
    char *texts;
    size_t text_size, text_capacity;
    bool failed;
    rg_slot discarded;
} rg_map;

/* Hashes a pair. The result is never 0. */
static inline uint64_t rg_make_key(uint64_t first, uint64_t second)
{
    uint64_t state = first * 0xd6e8feb86659fd93 + (first >> 32) + second;
    return rg_next_random(&state) | 1;
}

/* Whether `key` belongs to the sample of about `fraction` of all keys. */
static inline bool rg_is_sampled(uint64_t key, double fraction)
{
    return (double)(uint32_t)key < fraction * 0x1p32;
}

/* Returns the index at which `key` is, or belongs. The map must have an empty slot. */
static inline size_t rg_map_probe(const rg_map *map, uint64_t key)
{
    size_t index = key >> 32 & (map->capacity - 1);
    while (map->slots[index].key > key)
        index = (index + 1) & (map->capacity - 1);
    return index;
}

/* Returns a slot of zeros if `key` is absent. */
static inline rg_slot rg_map_get(const rg_map *map, uint64_t key)
{
    const rg_slot *slot = map->capacity ? &map->slots[rg_map_probe(map, key)] : nullptr;
    return slot && slot->key == key ? *slot : (rg_slot){};
}

constexpr size_t RG_PREFETCH_ROWS = 16; /* how far a loop over rows prefetches */

/* Hides the cache miss of a later access to `key`. */
static inline void rg_map_prefetch(const rg_map *map, uint64_t key)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[key >> 32 & (map->capacity - 1)]);
}

/* Returns the slot of `key`, zeroed if it is new. The pointer is valid until the next insertion. */
rg_slot *rg_map_insert_new(rg_map *map, uint64_t key);
static inline rg_slot *rg_map_insert(rg_map *map, uint64_t key)
{
    rg_slot *slot = map->capacity ? &map->slots[rg_map_probe(map, key)] : nullptr;
    return slot && slot->key == key ? slot : rg_map_insert_new(map, key);
}

/* Copies `size` bytes of `text` to the pool, and returns their offset, which is never 0. */
uint32_t rg_map_add_text(rg_map *map, const char *text, size_t size);

/* Returns nullptr if `offset` is 0 or out of range. */
static inline const char *rg_map_get_text(const rg_map *map, uint64_t offset)
{
    return offset > 0 && offset < map->text_size ? map->texts + offset : nullptr;
}

void rg_map_clear(rg_map *map);

#define RG_AUTO_MAP [[gnu::cleanup(rg_map_clear)]] rg_map

/* Declares `slot`, and runs the next statement for each slot in use. */
#define RG_FOR_EACH_SLOT(slot, map)                                                                \
    for (rg_slot * (slot) = (map)->slots; (slot) && (slot) < (map)->slots + (map)->capacity;       \
         (slot)++)                                                                                 \
        if ((slot)->key)

#endif
