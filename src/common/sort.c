/* MSD radix sort. Each pass distributes the entries by the highest bits of their keys' range, and
 * each bucket is sorted recursively. After the first pass a bucket usually fits in the cache. */
#include "common/sort.h"

#include "common/memory.h"
#include "common/select.h"
#include "common/span.h"

#include <math.h>

constexpr int MAX_DIGIT_BITS = 10;
constexpr int MAX_INSERTION_SORT_COUNT = 24;

typedef struct __attribute__((packed, aligned(4))) entry {
    uint64_t key;
    uint32_t item;
} entry;

static void sort_by_insertion(entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        entry current = entries[i];
        size_t index = i;
        for (; index > 0 && entries[index - 1].key > current.key; index--)
            entries[index] = entries[index - 1];
        entries[index] = current;
    }
}

static size_t get_bit_width(uint64_t value)
{
    return value ? 64 - (size_t)__builtin_clzll(value) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes at least 5 of a key's 64 bits. */
static void sort_entries(entry *entries, entry *buffer, size_t count)
{
    if (count <= MAX_INSERTION_SORT_COUNT) {
        sort_by_insertion(entries, count);
        return;
    }
    uint64_t min_key = UINT64_MAX, max_key = 0;
    for (size_t i = 0; i < count; i++) {
        min_key = entries[i].key < min_key ? entries[i].key : min_key;
        max_key = entries[i].key > max_key ? entries[i].key : max_key;
    }
    if (min_key == max_key)
        return;
    size_t range_bits = get_bit_width(max_key - min_key);
    size_t shift = range_bits - rg_min(rg_min(get_bit_width(count), MAX_DIGIT_BITS), range_bits);
    size_t bucket_count = ((max_key - min_key) >> shift) + 1;
    uint32_t next[(1 << MAX_DIGIT_BITS) + 1];
    memset(next, 0, (bucket_count + 1) * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[((entries[i].key - min_key) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < bucket_count; bucket++)
        next[bucket] += next[bucket - 1];
    for (size_t i = 0; i < count; i++)
        buffer[next[(entries[i].key - min_key) >> shift]++] = entries[i];
    memcpy(entries, buffer, count * sizeof *entries);
    for (size_t bucket = 0, first = 0; bucket < bucket_count; first = next[bucket++])
        if (next[bucket] - first > 1)
            sort_entries(entries + first, buffer, next[bucket] - first);
}

/* `entries` has a capacity of 2 * count. Returns false if it is nullptr. */
static bool sort_into(entry *entries, size_t count, uint32_t *items)
{
    if (!entries)
        return false;
    sort_entries(entries, entries + count, count);
    for (size_t i = 0; i < count; i++)
        items[i] = entries[i].item;
    return true;
}

bool rg_sort_by_key(uint32_t *items, size_t count, const uint64_t *keys)
{
    RG_AUTO_FREE entry *entries = rg_allocate(count, 2 * sizeof *entries);
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = (entry){keys[items[i]], items[i]};
    return sort_into(entries, count, items);
}

bool rg_sort_descending(uint32_t *items, size_t count, const float *values)
{
    RG_AUTO_FREE entry *entries = rg_allocate(count, 2 * sizeof *entries);
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = (entry){~rg_double_to_key(values[items[i]]), items[i]};
    return sort_into(entries, count, items);
}

static uint64_t score_to_key(double score)
{
    return isnan(score) ? UINT64_MAX : ~rg_double_to_key(score + 0.0); /* -0 becomes 0 */
}

bool rg_rank_scores(const double *scores, size_t count, uint32_t *ranking)
{
    RG_AUTO_FREE entry *entries = rg_allocate(count, 2 * sizeof *entries);
    for (size_t row = 0; entries && row < count; row++)
        entries[row] = (entry){score_to_key(scores[row]), (uint32_t)row};
    return sort_into(entries, count, ranking);
}

bool rg_score_ranks_before(const double *scores, size_t a, size_t b)
{
    uint64_t first = score_to_key(scores[a]), second = score_to_key(scores[b]);
    return first != second ? first < second : a < b;
}

size_t rg_find_rank(const double *scores, const uint32_t *ranking, size_t count, size_t row)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (rg_score_ranks_before(scores, ranking[middle], row))
            low = middle + 1;
        else
            count = middle;
    }
    return low + 1;
}
