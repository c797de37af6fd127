#include "core/cells/errors/map.h"

#include "common/memory.h"
#include "common/span.h"

#include <string.h>

/* Stores `slot` at `index`, and moves each displaced slot further along its probe sequence. */
static void displace_slots(rg_map *map, size_t index, rg_slot slot)
{
    for (; slot.key; index = (index + 1) & (map->capacity - 1)) {
        rg_slot resident = map->slots[index];
        if (resident.key < slot.key) {
            map->slots[index] = slot;
            slot = resident;
        }
    }
}

static void grow_map(rg_map *map)
{
    size_t capacity = rg_max(2 * map->capacity, 16);
    rg_map grown = {.slots = rg_allocate_zeros(capacity, sizeof(rg_slot)), .capacity = capacity};
    map->failed = !grown.slots;
    if (map->failed)
        return;
    RG_FOR_EACH_SLOT(slot, map)
    displace_slots(&grown, rg_map_probe(&grown, slot->key), *slot);
    free(map->slots);
    map->slots = grown.slots;
    map->capacity = capacity;
}

rg_slot *rg_map_insert_new(rg_map *map, uint64_t key)
{
    if (!map->failed && 3 * (map->count + 1) > 2 * map->capacity)
        grow_map(map);
    if (map->failed)
        return &map->discarded;
    size_t index = rg_map_probe(map, key);
    displace_slots(map, index, (rg_slot){.key = key});
    map->count++;
    return &map->slots[index];
}

uint32_t rg_map_add_text(rg_map *map, const char *text, size_t size)
{
    size_t start = rg_max(map->text_size, 1), end = start + size + 1;
    map->failed |= end > UINT32_MAX || !RG_RESERVE(map->texts, map->text_capacity, end);
    if (map->failed)
        return 0;
    memcpy(map->texts + start, text, size);
    map->texts[0] = map->texts[end - 1] = '\0';
    map->text_size = end;
    return start;
}

void rg_map_clear(rg_map *map)
{
    free(map->slots);
    free(map->texts);
    *map = (rg_map){};
}
