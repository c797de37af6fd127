/* The k items with the highest keys, in descending order. Ties keep their insertion order. */
#ifndef CORE_UTIL_TOP_K_H
#define CORE_UTIL_TOP_K_H

#include <stddef.h>
#include <stdint.h>

constexpr int RG_MAX_TOP_K = 64;

typedef struct rg_top_k {
    size_t count, capacity; /* 1 <= capacity <= RG_MAX_TOP_K */
    double keys[RG_MAX_TOP_K];
    uint32_t items[RG_MAX_TOP_K];
} rg_top_k;

static inline bool rg_top_k_rejects(const rg_top_k *list, double key)
{
    return list->count == list->capacity && key <= list->keys[list->capacity - 1];
}

static inline void rg_top_k_insert(rg_top_k *list, uint32_t item, double key)
{
    if (rg_top_k_rejects(list, key))
        return;
    list->count += list->count < list->capacity;
    size_t index = list->count - 1;
    for (; index > 0 && list->keys[index - 1] < key; index--) {
        list->keys[index] = list->keys[index - 1];
        list->items[index] = list->items[index - 1];
    }
    list->keys[index] = key;
    list->items[index] = item;
}

#endif
