/* A request's body, in an unnamed temporary file: it uses little heap, and is deleted when it is
 * closed or the process exits. Where the file system allows, linkat() can still name it. */
#ifndef HTTP_SPOOL_H
#define HTTP_SPOOL_H

#include "base/problem.h"

#include <stdint.h>

typedef struct spool {
    int fd;
    uint64_t size;
    char *block;        /* buffers the bytes after the last whole block */
    bool may_be_linked; /* into the store; if so, an npy body is flushed to disk as it arrives */
} spool;

#define SPOOL_CLOSED ((spool){.fd = -1})

/* Uses a memfd instead of `directory` if `max_bytes` is small, so it needs no disk space. */
[[nodiscard]] bool spool_open(spool *body, const char *directory, uint64_t max_bytes,
                              problem *error);
[[nodiscard]] bool spool_append(spool *body, const char *bytes, size_t size, problem *error);

/* Flushes the buffer. Call it after the last spool_append(), before the file is read. */
[[nodiscard]] bool spool_finish(spool *body, problem *error);

/* Whether the body starts with the gzip or zip magic number. */
bool spool_is_compressed(const spool *body);

/* Whether the body is not JSON, and has no line break in its first 64 KiB. */
bool spool_is_single_line(const spool *body);

/* Idempotent. Preserves body->size. */
void spool_close(spool *body);

#endif
