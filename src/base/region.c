#include "base/region.h"

#include "base/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int MIN_MAPPING_BYTES = 256 << 10; /* below it a copy is cheaper, and ASan checks it */
constexpr int RELEASE_STEP_BYTES = 4 << 20;  /* a multiple of every page size */
constexpr int HUGE_PAGE_BYTES = 2 << 20;
constexpr int MIN_HUGE_REGION_BYTES = 4 * HUGE_PAGE_BYTES;
constexpr int MIN_GROWTH_BYTES = 256;

bool region_load(region *memory, int fd, problem *error)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return problem_from_errno(error, errno, "read the spooled body");
    size_t size = file.st_size;

    if (size < MIN_MAPPING_BYTES) {
        if (!region_resize(memory, size, error))
            return false;
        ssize_t read_bytes = pread(fd, memory->bytes, size, 0);
        return read_bytes == file.st_size ||
               problem_from_errno(error, read_bytes < 0 ? errno : EIO, "read the spooled body");
    }
    void *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes == MAP_FAILED)
        return problem_from_errno(error, errno, "map the spooled body");
    *memory = (region){
        .bytes = bytes, .size = size, .is_mapped = true, .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    return memory->fd >= 0 || problem_from_errno(error, errno, "keep the spooled body open");
}

bool region_charge_budget(region *memory, problem *error)
{
    return budget_reserve(&memory->reserved_bytes, memory->size, error);
}

bool region_resize(region *memory, size_t size, problem *error)
{
    if (!budget_reserve(&memory->reserved_bytes, size, error))
        return false;
    char *bytes = g_try_realloc(memory->bytes, MAX(size, 1));
    if (!bytes)
        return problem_set(error, PROBLEM_TOO_LARGE,
                           "Cannot allocate %zu bytes of memory for this upload. Send fewer "
                           "rows or columns, or give the service more memory.",
                           size);
    memory->bytes = bytes;
    memory->size = size;
    return true;
}

bool region_reserve(region *memory, size_t size, problem *error)
{
    /* Untouched pages use no physical memory but count against the budget, so grow by only 1/8. */
    problem ignored;
    return size <= memory->size ||
           region_resize(memory, size + size / 8 + MIN_GROWTH_BYTES, &ignored) ||
           region_resize(memory, size, error);
}

void *region_allocate_zeros(region *memory, size_t size, problem *error)
{
    return region_resize(memory, size, error) ? memset(memory->bytes, 0, size) : nullptr;
}

/* Covers malloc's whole mapping, since mremap() cannot resize one that madvise() has split. */
void region_use_huge_pages(const region *memory)
{
    size_t offset = (uintptr_t)memory->bytes % getpagesize();
    if (memory->size >= MIN_HUGE_REGION_BYTES)
        madvise(memory->bytes - offset, offset + malloc_usable_size(memory->bytes), MADV_HUGEPAGE);
}

/* A fault gets a huge page only if all of that page is within the mapping. */
bool region_reserve_huge(region *memory, size_t size, problem *error)
{
    if (size > memory->size && size >= HUGE_PAGE_BYTES &&
        region_resize(memory, size + MIN_HUGE_REGION_BYTES, &(problem){}))
        region_use_huge_pages(memory);
    return region_reserve(memory, size, error);
}

void region_prefault(const region *memory, size_t offset, size_t size)
{
    if (memory->size < MIN_MAPPING_BYTES || offset >= memory->size)
        return;
    size_t page_offset = (uintptr_t)(memory->bytes + offset) % getpagesize();
    madvise(memory->bytes + offset - page_offset, page_offset + MIN(size, memory->size - offset),
            MADV_POPULATE_WRITE);
}

void region_release_pages(region *memory, const char *position)
{
    size_t end_offset =
        (size_t)(position - memory->bytes) / RELEASE_STEP_BYTES * RELEASE_STEP_BYTES;
    if (memory->is_mapped && end_offset > memory->released_bytes)
        madvise(memory->bytes + memory->released_bytes, end_offset - memory->released_bytes,
                MADV_DONTNEED);
    memory->released_bytes = end_offset;
}

region region_steal(region *memory)
{
    region stolen = *memory;
    *memory = (region){};
    return stolen;
}

void region_clear(region *memory)
{
    if (memory->is_mapped) {
        munmap(memory->bytes, memory->size);
        close(memory->fd);
    } else {
        g_free(memory->bytes);
    }
    budget_release(&memory->reserved_bytes);
    *memory = (region){};
}

bool region_append(region *memory, size_t *used_bytes, const void *bytes, size_t size,
                   problem *error)
{
    if (size == 0)
        return true;
    if (!region_reserve(memory, *used_bytes + size, error))
        return false;
    memcpy(memory->bytes + *used_bytes, bytes, size);
    *used_bytes += size;
    return true;
}
