#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H

#include <stdlib.h>

/* Returns an uninitialised array aligned for any SIMD type, on huge pages if it is large. Returns
 * nullptr only if out of memory, not for a `count` of 0. Release it with free(). */
[[nodiscard]] void *rg_allocate(size_t count, size_t size);

/* The same, filled with zeros. */
[[nodiscard]] void *rg_allocate_zeros(size_t count, size_t size);

/* Grows the array whose pointer is at `address` geometrically, until `*capacity` is at least
 * `count`. Returns false, and leaves the array as it is, if out of memory. */
[[nodiscard]] bool rg_reserve(void *address, size_t *capacity, size_t count, size_t size);
#define RG_RESERVE(pointer, capacity, count)                                                       \
    rg_reserve(&(pointer), &(capacity), count, sizeof *(pointer))

static inline void rg_free_pointer(void *address)
{
    free(*(void **)address);
}

/* Frees a pointer variable when it goes out of scope. The variable needs an initialiser. */
#define RG_AUTO_FREE [[gnu::cleanup(rg_free_pointer)]]

#endif
