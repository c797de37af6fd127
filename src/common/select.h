/* Quickselect on order-preserving integer keys. */
#ifndef COMMON_SELECT_H
#define COMMON_SELECT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* May alias a double, so that arrays can be converted in place. */
typedef uint64_t __attribute__((may_alias)) rg_ranked;

static inline rg_ranked rg_double_to_key(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static inline double rg_key_to_double(rg_ranked key)
{
    uint64_t bits = key >> 63 ? key ^ UINT64_C(1) << 63 : ~key;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Packs `item` and `magnitude` into one key. The larger magnitude ranks higher, and among equal
 * ones the smaller item, so keys are unique and a selection never depends on the input order. */
static inline rg_ranked rg_make_ranked(float magnitude, uint32_t item)
{
    uint32_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    return (uint64_t)bits << 32 | (uint32_t)~item;
}

static inline uint32_t rg_ranked_get_item(rg_ranked ranked)
{
    return ~(uint32_t)ranked;
}

static inline float rg_ranked_get_magnitude(rg_ranked ranked)
{
    uint32_t bits = ranked >> 32;
    float magnitude = 0;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return magnitude;
}

/* Moves the entry of the given rank, 0 being the highest, to entries[rank], and all higher ones
 * before it. rank < count. */
void rg_ranked_select(rg_ranked *entries, size_t count, size_t rank);

/* Moves the entries above `pivot` to the front, and returns their count. */
size_t rg_ranked_partition(rg_ranked *entries, size_t count, rg_ranked pivot);

#endif
