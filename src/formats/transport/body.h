/* A request body as one span of bytes. Each decoding step narrows the span or replaces it with a
 * mapped scratch file, so the readers see plain bytes and none are copied to the heap. */
#ifndef FORMATS_TRANSPORT_BODY_H
#define FORMATS_TRANSPORT_BODY_H

#include "base/region.h"
#include "formats/upload.h"

typedef struct body {
    region memory;
    const char *start, *end;
    const char *scratch_dir;
    uint64_t limit;
    const work_context *work;
} body;

/* Loads `source->fd` and decodes its Content-Encoding. Call body_close() even after a failure. */
[[nodiscard]] bool body_open(body *content, const upload_body *source, uint64_t limit,
                             problem *error);
void body_close(body *content);

size_t body_get_size(const body *content);
bool body_starts_with(const body *content, const char *prefix);
bool body_prefix_contains(const body *content, const char *bytes, size_t size);

/* Fails if `size` bytes, to which the body expands, exceed its limit. */
[[nodiscard]] bool body_check_size(const body *content, uint64_t size, problem *error);

/* Returns the descriptor of an empty, unlinked file, which the caller must close, or -1. */
[[nodiscard]] int body_create_scratch_file(const body *content, problem *error);

bool body_is_gzip(const body *content);
[[nodiscard]] bool body_gunzip(body *content, problem *error);

/* Transcodes the span from `charset` (nullptr means UTF-8), and skips a byte-order mark. */
[[nodiscard]] bool body_decode(body *content, const char *charset, problem *error);

#endif
