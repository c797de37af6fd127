#include "http/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int MAX_IN_MEMORY_BYTES = 128 * 1024;
constexpr size_t BLOCK_BYTES = (size_t)128 << 10;
constexpr size_t WRITEBACK_INTERVAL_BYTES = 16 * BLOCK_BYTES;

bool spool_open(spool *body, const char *directory, uint64_t max_bytes, problem *error)
{
    body->fd = max_bytes <= MAX_IN_MEMORY_BYTES
                   ? memfd_create("body", MFD_CLOEXEC)
                   : open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (body->fd < 0 && errno == EOPNOTSUPP) { /* as on NFS */
        g_autofree char *path = g_build_filename(directory, "body-XXXXXX", nullptr);
        body->fd = mkostemp(path, O_CLOEXEC);
        if (body->fd >= 0)
            unlink(path);
    }
    return body->fd >= 0 || problem_from_errno(error, errno, "spool the request's body");
}

static bool has_magic(const spool *body, const char *magic)
{
    char first_bytes[8] = "";
    return pread(body->fd, first_bytes, sizeof first_bytes - 1, 0) > 0 &&
           g_str_has_prefix(first_bytes, magic);
}

/* Writes the body's last `size` bytes. */
static bool write_block(spool *body, size_t size, problem *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(body->fd, body->block + done, size - done, (off_t)(body->size - size + done));
        if (written < 0)
            return problem_from_errno(error, errno, "spool the request's body");
        done += written;
    }
    if (size && body->size % WRITEBACK_INTERVAL_BYTES == 0 && body->may_be_linked &&
        has_magic(body, "\x93NUMPY"))
        sync_file_range(body->fd, (off_t)(body->size - WRITEBACK_INTERVAL_BYTES),
                        WRITEBACK_INTERVAL_BYTES, SYNC_FILE_RANGE_WRITE);
    return true;
}

/* Buffers the input: whole, aligned blocks are written a third faster than the received chunks. */
bool spool_append(spool *body, const char *bytes, size_t size, problem *error)
{
    if (!body->block)
        body->block = g_malloc(BLOCK_BYTES);
    while (size > 0) {
        size_t filled = body->size % BLOCK_BYTES, chunk_size = MIN(size, BLOCK_BYTES - filled);
        memcpy(body->block + filled, bytes, chunk_size);
        body->size += chunk_size;
        if (filled + chunk_size == BLOCK_BYTES && !write_block(body, BLOCK_BYTES, error))
            return false;
        bytes += chunk_size;
        size -= chunk_size;
    }
    return true;
}

bool spool_finish(spool *body, problem *error)
{
    bool written = write_block(body, body->size % BLOCK_BYTES, error);
    g_clear_pointer(&body->block, g_free);
    return written;
}

bool spool_is_compressed(const spool *body)
{
    return has_magic(body, "\x1f\x8b") || has_magic(body, "PK\3\4");
}

bool spool_is_single_line(const spool *body)
{
    char start[64 << 10] = "";
    ssize_t size = pread(body->fd, start, sizeof start, 0);
    return size >= 0 && *start != '[' && *start != '{' && !memchr(start, '\n', size);
}

void spool_close(spool *body)
{
    if (body->fd >= 0)
        close(body->fd);
    body->fd = -1;
    g_clear_pointer(&body->block, g_free);
}
