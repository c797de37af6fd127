/* A response body that is generated as the client reads it, in constant memory. */
#ifndef ANALYSIS_WRITE_STREAM_H
#define ANALYSIS_WRITE_STREAM_H

#include <glib.h>

typedef struct stream stream;

/* Writes up to `capacity` bytes to `buffer`. Returns their count, 0 only at the end. Cannot
 * fail. */
size_t stream_read(stream *self, char *buffer, size_t capacity);

const char *stream_get_content_type(const stream *self);

/* Accepts nullptr. */
void stream_free(stream *self);

constexpr size_t STREAM_STEP_BYTES = 16384; /* a step stops soon after it has appended as many */

/* For writers. `step` appends the next small chunk to `out`, and returns false after the last. The
 * stream frees `state` with g_free(). */
typedef bool stream_step(void *state, GString *out);
stream *stream_new(const char *content_type, stream_step *step, void *state);

/* `bytes` must outlive the stream. */
stream *stream_from_bytes(const char *content_type, const void *bytes, size_t size);

/* Before the first read: returns the text that precedes the steps' output, to append to. */
GString *stream_get_prefix(stream *self);

#endif
