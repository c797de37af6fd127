/* Presents a file, a pipe or a directory as the one regular file that the readers take. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "base/problem.h"

/* Returns a descriptor that the caller must close, or -1. "-" is standard input. A pipe is copied
 * to an unlinked file in TMPDIR. So is a directory, as a tar archive with relative paths. */
[[nodiscard]] int input_open(const char *path, problem *error);

/* Returns the last component of `path` as valid UTF-8. Free the result with g_free(). */
char *input_get_name(const char *path);

/* Returns whether `path` is the input `input_path`, or an image in it. The input may be nullptr. */
bool input_reads_file(const char *input_path, const char *path);

#endif
