#include "store/blobs/files.h"

#include "store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

int files_open_directory(const char *data_dir)
{
    int parent = open(data_dir, DIRECTORY_FLAGS);
    if (parent < 0)
        return -1;
    bool exists = mkdirat(parent, "blobs", 0700) == 0 ? fsync(parent) == 0 : errno == EEXIST;
    int directory_fd = exists ? openat(parent, "blobs", DIRECTORY_FLAGS) : -1;
    close(parent);
    return directory_fd;
}

int files_create(int directory_fd, const char *id)
{
    return openat(directory_fd, id, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int files_open(int directory_fd, const char *id)
{
    return openat(directory_fd, id, O_RDONLY | O_CLOEXEC);
}

int files_link(int directory_fd, const char *id, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, path, directory_fd, id, AT_SYMLINK_FOLLOW) == 0
               ? files_open(directory_fd, id)
               : -1;
}

void files_start_writeback(int fd, size_t offset, size_t size)
{
    sync_file_range(fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

bool files_write(int fd, size_t offset, const void *bytes, size_t size)
{
    for (size_t total_written = 0; total_written < size;) {
        ssize_t written_bytes = pwrite(fd, (const char *)bytes + total_written,
                                       size - total_written, (off_t)(offset + total_written));
        if (written_bytes < 0)
            return false;
        total_written += (size_t)written_bytes;
    }
    files_start_writeback(fd, offset, size);
    return true;
}

bool files_sync(int directory_fd, int fd)
{
    return fsync(fd) == 0 && fsync(directory_fd) == 0;
}

bool files_remove(int directory_fd, const char *id)
{
    return unlinkat(directory_fd, id, 0) == 0 || errno == ENOENT;
}

GPtrArray *files_list(int directory_fd)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    struct dirent **entries = nullptr;
    int count = scandirat(directory_fd, ".", &entries, nullptr, nullptr);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strlen(name) == STORE_ID_SIZE - 1 && !name[strspn(name, "0123456789abcdef")])
            g_ptr_array_add(ids, g_strdup(name));
        free(entries[i]);
    }
    free(entries);
    return ids;
}
