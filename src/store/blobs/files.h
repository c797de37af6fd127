/* The directory `blobs` in the data directory, where an unshared store keeps each large blob as a
 * file named by its id. `directory_fd` is its descriptor. A call that fails sets errno.
 *
 * A file and its directory entry are synced before the transaction that attaches it, and it is
 * removed only after the durable transaction that detaches it. So a crash can leave an orphan file,
 * but never lose one. */
#ifndef STORE_BLOBS_FILES_H
#define STORE_BLOBS_FILES_H

#include <glib.h>

/* These four return a descriptor, or -1. */
[[nodiscard]] int files_open_directory(const char *data_dir);
[[nodiscard]] int files_create(int directory_fd, const char *id);
[[nodiscard]] int files_open(int directory_fd, const char *id);

/* Links `fd`, which was opened with O_TMPFILE on the same file system, under the name `id`. */
[[nodiscard]] int files_link(int directory_fd, const char *id, int fd);

[[nodiscard]] bool files_write(int fd, size_t offset, const void *bytes, size_t size);

/* Starts asynchronous writeback, so that a later fsync has little left to do. */
void files_start_writeback(int fd, size_t offset, size_t size);
[[nodiscard]] bool files_sync(int directory_fd, int fd);

/* Also returns true if the file does not exist. */
[[nodiscard]] bool files_remove(int directory_fd, const char *id);

/* Returns the ids of all files. */
GPtrArray *files_list(int directory_fd);

#endif
