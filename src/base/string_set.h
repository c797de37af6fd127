/* Distinct strings, indexed in insertion order: levels, labels and names. The memory counts against
 * the budget, and the hash is randomly seeded because the strings are untrusted. */
#ifndef BASE_STRING_SET_H
#define BASE_STRING_SET_H

#include "base/text_list.h"

#include <stdint.h>

constexpr uint32_t NO_STRING = UINT32_MAX;

/* A zero-initialized set is empty. */
typedef struct string_set {
    text_builder texts; /* texts.count is the size of the set */
    region offsets;     /* the offset of each string, then the end of the last */
    region slots;
} string_set;

/* Inserts `text` if it is new, and sets `*index` to its index in either case. */
[[nodiscard]] bool string_set_add(string_set *set, const char *text, size_t size, uint32_t *index,
                                  problem *error);

/* The same for `count` NUL-terminated `texts`, and faster in a set that exceeds the CPU cache. */
[[nodiscard]] bool string_set_add_all(string_set *set, const char *const *texts, size_t count,
                                      uint32_t *indices, problem *error);

/* Adds `text` even if it is present. string_set_find() may then miss any string. */
[[nodiscard]] bool string_set_append(string_set *set, const char *text, size_t size,
                                     problem *error);

/* Returns the index of `text`, or NO_STRING. */
uint32_t string_set_find(const string_set *set, const char *text, size_t size);

const char *string_set_get(const string_set *set, size_t index);

/* Appends the strings to `sorted` in order, and stores each one's rank in `ranks` as a uint32_t. */
[[nodiscard]] bool string_set_sort(const string_set *set, text_builder *sorted, region *ranks,
                                   problem *error);

void string_set_clear(string_set *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(string_set, string_set_clear)

/* Returns a 64-bit hash whose seed differs in each process. */
uint64_t hash_string(const void *text, size_t size);

#endif
