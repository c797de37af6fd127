/* Memory whose size depends on user input: a checked allocation, or a private file mapping. It
 * counts against the budget (budget.h) until it is cleared, even if its owner changes. */
#ifndef BASE_REGION_H
#define BASE_REGION_H

#include "base/problem.h"

/* A zero-initialized region is empty. */
typedef struct region {
    char *bytes;
    size_t size;
    bool is_mapped;
    int fd;                /* the mapped file, open for the lifetime of the mapping */
    size_t reserved_bytes; /* in the budget */
    size_t released_bytes; /* the offset that region_release_pages() has reached */
} region;

/* Loads the file `fd` into an empty region. Writes to the region do not change the file. A mapping
 * is not yet charged to the budget, since a single pass with region_release_pages() keeps few pages
 * resident. */
[[nodiscard]] bool region_load(region *memory, int fd, problem *error);

/* Charges a whole mapping to the budget. Call it before writing to the mapping or retaining it, for
 * example as a table's values. */
[[nodiscard]] bool region_charge_budget(region *memory, problem *error);

/* Both preserve the contents, and neither accepts a mapping. region_reserve() adds headroom. */
[[nodiscard]] bool region_resize(region *memory, size_t size, problem *error);
[[nodiscard]] bool region_reserve(region *memory, size_t size, problem *error);

/* Resizes the region, and fills it with zeros. Returns its bytes, or nullptr. */
[[nodiscard]] void *region_allocate_zeros(region *memory, size_t size, problem *error);

/* Requests huge pages, which avoid most page faults, for a region that will be written entirely. */
void region_use_huge_pages(const region *memory);

/* Like region_reserve(), with headroom for huge pages: for a region that grows in large steps. */
[[nodiscard]] bool region_reserve_huge(region *memory, size_t size, problem *error);

/* Takes the page faults of up to `size` bytes from `offset` at once, and changes no byte. */
void region_prefault(const region *memory, size_t offset, size_t size);

/* Copies `size` bytes to the offset `*used_bytes`, and advances that. */
[[nodiscard]] bool region_append(region *memory, size_t *used_bytes, const void *bytes, size_t size,
                                 problem *error);

/* Drops the mapped pages before `position` from resident memory. They can be read again, but must
 * not have been written to. */
void region_release_pages(region *memory, const char *position);

/* Transfers ownership to the caller, and leaves `memory` empty. */
region region_steal(region *memory);

void region_clear(region *memory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(region, region_clear)

#endif
