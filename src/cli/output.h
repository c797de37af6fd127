/* Writes to standard output, or to a file that is replaced only once it is complete. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "analysis/write/stream.h"
#include "base/problem.h"

/* In these functions, a `path` of nullptr, "-" or the like of /dev/stdout is standard output. */

bool output_is_standard(const char *path);

/* Rejects a `path` that cannot be written, so that no work is wasted on it, or whose extension is
 * that of a format other than `format`. */
[[nodiscard]] bool output_check_path(const char *path, const char *format, problem *error);

/* Returns whether two outputs would replace the same file, which need not exist. */
bool output_is_same_path(const char *path, const char *other_path);

/* Takes ownership of `source`. On a terminal, escapes all control characters but the newline. */
[[nodiscard]] bool output_write_stream(const char *path, stream *source, problem *error);

[[nodiscard]] bool output_write_bytes(const char *path, const char *bytes, size_t size,
                                      problem *error);

/* Deletes an unfinished file. Async-signal-safe. */
void output_discard(void);

#endif
