/* Open addressing with linear probing, in a table that is at most half full. A slot holds a
 * string's index below a tag of its hash's high bits, which saves nearly all comparisons with other
 * strings. A set has no table while string_set_add_all() has added its strings in ascending order,
 * as it does for most ids. */
#include "base/string_set.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr int MIN_SLOTS = 16;
constexpr int MAX_SPARSE_SLOTS = 1 << 12; /* a smaller table is 1/8 full: probes are mispredicted */
constexpr int PREFETCH_COUNT = 32;        /* strings whose cache misses overlap */
constexpr uint32_t INDEX_MASK = (1 << 27) - 1; /* a text_builder holds fewer strings */

static uint64_t seed;

__attribute__((constructor)) static void init_seed(void)
{
    seed = (uint64_t)g_random_int() << 32 | g_random_int();
}

uint64_t hash_string(const void *text, size_t size)
{
    return XXH3_64bits_withSeed(text, size, seed);
}

const char *string_set_get(const string_set *set, size_t index)
{
    return set->texts.memory.bytes + ((const uint32_t *)set->offsets.bytes)[index];
}

static size_t get_string_length(const string_set *set, size_t index)
{
    return string_set_get(set, index + 1) - string_set_get(set, index) - 1;
}

static uint32_t get_tag(uint64_t hash)
{
    return hash >> 32 & ~INDEX_MASK;
}

/* Returns the slot that contains `text`, or else the empty slot where it would be inserted. */
static inline uint32_t *find_slot(const string_set *set, const char *text, size_t size,
                                  uint64_t hash)
{
    uint32_t *slots = (uint32_t *)set->slots.bytes;
    size_t mask = set->slots.size / sizeof *slots - 1, position = hash & mask;
    for (; slots[position] != NO_STRING; position = (position + 1) & mask) {
        uint32_t index = slots[position] ^ get_tag(hash);
        if (index <= INDEX_MASK && get_string_length(set, index) == size &&
            memcmp(string_set_get(set, index), text, size) == 0)
            break;
    }
    return &slots[position];
}

/* Orders by length first, so that unpadded integers are in numeric order. */
static int compare_to_string(const string_set *set, const char *text, size_t size, size_t index)
{
    size_t length = get_string_length(set, index);
    return size != length ? (size > length) - (size < length)
                          : memcmp(text, string_set_get(set, index), size);
}

uint32_t string_set_find(const string_set *set, const char *text, size_t size)
{
    if (set->slots.size) {
        uint32_t slot = *find_slot(set, text, size, hash_string(text, size));
        return slot == NO_STRING ? NO_STRING : slot & INDEX_MASK;
    }
    for (size_t low = 0, high = set->texts.count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = compare_to_string(set, text, size, middle);
        if (order == 0)
            return middle;
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return NO_STRING;
}

static uint64_t prefetch_slot(const string_set *set, const char *text, size_t size)
{
    uint64_t hash = hash_string(text, size);
    if (set->slots.size)
        __builtin_prefetch(set->slots.bytes + (hash * sizeof(uint32_t) & (set->slots.size - 1)));
    return hash;
}

static bool ensure_capacity(string_set *set, problem *error)
{
    size_t count = set->texts.count, slot_count = set->slots.size / sizeof(uint32_t);
    if ((slot_count < MAX_SPARSE_SLOTS ? 8 : 2) * (count + 1) <= slot_count)
        return true;
    slot_count = MAX(MAX(2 * slot_count, MIN_SLOTS), (size_t)2 << g_bit_storage(count));
    if (!region_resize(&set->slots, slot_count * sizeof(uint32_t), error))
        return false;
    memset(set->slots.bytes, 0xff, set->slots.size);
    for (size_t first = 0; first < count; first += PREFETCH_COUNT) {
        uint64_t hashes[PREFETCH_COUNT];
        size_t end = MIN(first + PREFETCH_COUNT, count);
        for (size_t i = first; i < end; i++)
            hashes[i - first] =
                prefetch_slot(set, string_set_get(set, i), get_string_length(set, i));
        for (size_t i = first; i < end; i++)
            *find_slot(set, string_set_get(set, i), get_string_length(set, i), hashes[i - first]) =
                get_tag(hashes[i - first]) | i;
    }
    return true;
}

bool string_set_append(string_set *set, const char *text, size_t size, problem *error)
{
    size_t count = set->texts.count, start = set->texts.size;
    if (!region_reserve(&set->offsets, (count + 2) * sizeof(uint32_t), error) ||
        !text_builder_add(&set->texts, text, size, error))
        return false;
    memcpy((uint32_t *)set->offsets.bytes + count, (uint32_t[]){start, set->texts.size},
           2 * sizeof(uint32_t));
    return true;
}

static bool insert_string(string_set *set, const char *text, size_t size, uint64_t hash,
                          uint32_t *index, problem *error)
{
    if (!ensure_capacity(set, error))
        return false;
    uint32_t *slot = find_slot(set, text, size, hash);
    if (*slot == NO_STRING) {
        if (!string_set_append(set, text, size, error))
            return false;
        *slot = get_tag(hash) | (set->texts.count - 1);
    }
    *index = *slot & INDEX_MASK;
    return true;
}

bool string_set_add(string_set *set, const char *text, size_t size, uint32_t *index, problem *error)
{
    return insert_string(set, text, size, hash_string(text, size), index, error);
}

/* Returns the index in the first slot for `hash` if that has its tag, or else NO_STRING. */
static uint32_t find_candidate(const string_set *set, uint64_t hash)
{
    const uint32_t *slots = (const uint32_t *)set->slots.bytes;
    uint32_t index = slots[hash & (set->slots.size / sizeof *slots - 1)] ^ get_tag(hash);
    return index < set->texts.count ? index : NO_STRING;
}

/* Loads the offsets, and then the strings, that `hashes` probably refer to. */
static void prefetch_strings(const string_set *set, const uint64_t *hashes, size_t count)
{
    uint32_t indices[PREFETCH_COUNT];
    for (size_t i = 0; i < count; i++)
        if ((indices[i] = find_candidate(set, hashes[i])) != NO_STRING)
            __builtin_prefetch((const uint32_t *)set->offsets.bytes + indices[i]);
    for (size_t i = 0; i < count; i++)
        if (indices[i] != NO_STRING)
            __builtin_prefetch(string_set_get(set, indices[i]));
}

bool string_set_add_all(string_set *set, const char *const *texts, size_t count, uint32_t *indices,
                        problem *error)
{
    size_t first = 0;
    for (; first < count && !set->slots.size; first++) {
        size_t size = strlen(texts[first]), index = indices[first] = set->texts.count;
        if (index > 0 && compare_to_string(set, texts[first], size, index - 1) <= 0)
            break;
        if (!string_set_append(set, texts[first], size, error))
            return false;
    }
    for (; first < count; first += PREFETCH_COUNT) {
        uint64_t hashes[PREFETCH_COUNT];
        size_t sizes[PREFETCH_COUNT], group_count = MIN(count - first, PREFETCH_COUNT);
        for (size_t i = 0; i < group_count; i++) {
            sizes[i] = strlen(texts[first + i]);
            hashes[i] = prefetch_slot(set, texts[first + i], sizes[i]);
        }
        if (set->slots.size)
            prefetch_strings(set, hashes, group_count);
        for (size_t i = 0; i < group_count; i++)
            if (!insert_string(set, texts[first + i], sizes[i], hashes[i], &indices[first + i],
                               error))
                return false;
    }
    return true;
}

static int compare_strings(const void *a, const void *b, void *set)
{
    return strcmp(string_set_get(set, *(const uint32_t *)a),
                  string_set_get(set, *(const uint32_t *)b));
}

bool string_set_sort(const string_set *set, text_builder *sorted, region *ranks, problem *error)
{
    size_t count = set->texts.count;
    if (!region_resize(ranks, 2 * count * sizeof(uint32_t), error))
        return false;
    uint32_t *rank = (uint32_t *)ranks->bytes, *order = rank + count;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_strings, (void *)set);
    for (size_t i = 0; i < count; i++) {
        rank[order[i]] = i;
        if (!text_builder_add(sorted, string_set_get(set, order[i]),
                              get_string_length(set, order[i]), error))
            return false;
    }
    return true;
}

void string_set_clear(string_set *set)
{
    text_builder_clear(&set->texts);
    region_clear(&set->offsets);
    region_clear(&set->slots);
}
