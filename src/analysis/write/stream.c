#include "analysis/write/stream.h"

#include <string.h>

struct stream {
    const char *content_type;
    stream_step *step;
    void *state;
    GString *pending; /* written, and not yet read */
    bool ended;
};

stream *stream_new(const char *content_type, stream_step *step, void *state)
{
    stream *self = g_new(stream, 1);
    *self = (stream){content_type, step, state, g_string_new(nullptr), false};
    return self;
}

typedef struct byte_range {
    const char *position, *end;
} byte_range;

static bool write_next_bytes(void *state, GString *out)
{
    byte_range *range = state;
    size_t size = MIN(STREAM_STEP_BYTES, (size_t)(range->end - range->position));
    g_string_append_len(out, range->position, (gssize)size);
    range->position += size;
    return range->position < range->end;
}

stream *stream_from_bytes(const char *content_type, const void *bytes, size_t size)
{
    byte_range range = {bytes, (const char *)bytes + size};
    return stream_new(content_type, write_next_bytes, g_memdup2(&range, sizeof range));
}

GString *stream_get_prefix(stream *self)
{
    return self->pending;
}

size_t stream_read(stream *self, char *buffer, size_t capacity)
{
    while (!self->ended && self->pending->len < capacity)
        self->ended = !self->step(self->state, self->pending);

    size_t size = MIN(capacity, self->pending->len);
    memcpy(buffer, self->pending->str, size);
    g_string_erase(self->pending, 0, size);
    return size;
}

const char *stream_get_content_type(const stream *self)
{
    return self->content_type;
}

void stream_free(stream *self)
{
    if (!self)
        return;
    g_string_free(self->pending, TRUE);
    g_free(self->state);
    g_free(self);
}
