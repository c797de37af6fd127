#include "common/memory.h"

#include <stdckdint.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr int CACHE_LINE = 64;
constexpr int HUGE_PAGE = 2 << 20;

void *rg_allocate(size_t count, size_t size)
{
    ptrdiff_t bytes = 0;
    if (ckd_mul(&bytes, count, size))
        return nullptr;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    void *memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes ? bytes : 1) != 0)
        return nullptr;
    /* Rows are accessed at random, which causes TLB misses with small pages. */
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *rg_allocate_zeros(size_t count, size_t size)
{
    void *memory = rg_allocate(count, size);
    return memory ? memset(memory, 0, count * size) : nullptr;
}

bool rg_reserve(void *address, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity)
        return true;
    ptrdiff_t bytes = 0;
    size_t new_capacity = count + count / 2;
    void *memory =
        ckd_mul(&bytes, new_capacity, size) ? nullptr : realloc(*(void **)address, bytes);
    if (!memory)
        return false;
    *(void **)address = memory;
    *capacity = new_capacity;
    return true;
}
