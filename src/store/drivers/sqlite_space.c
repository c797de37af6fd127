/* SQLite's disk space. Commits never checkpoint the WAL. sqlite_run_maintenance() does that, off
 * the request path, and returns the space of deleted data to the file system.
 *
 * A delete is a write too. So that it still works after another program has filled the disk, blocks
 * are preallocated beyond the ends of the WAL and of the main file. */
#include "store/blobs/files.h"
#include "store/drivers/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

constexpr int READER_TIMEOUT_MS = 100; /* for WAL readers, such as an operator's backup */
constexpr int PAGES_PER_MIB = 1024 * 1024 / PAGE_BYTES;
constexpr int CHECKPOINT_PAGES = 16 * PAGES_PER_MIB;          /* checkpoint from this length */
constexpr int URGENT_CHECKPOINT_PAGES = 1024 * PAGES_PER_MIB; /* from here, even if writers block */
constexpr int MAX_BLOCKING_PAGES = 4 * PAGES_PER_MIB; /* writers may always block for so few */
constexpr int MAX_FREE_PAGES = 16 * PAGES_PER_MIB;
constexpr int RESERVE_BYTES = 4 << 20;        /* disk space for deletes */
constexpr int DELETE_BYTES = 32 * PAGE_BYTES; /* what one delete may append to the WAL */
constexpr int WAL_FRAME_BYTES = PAGE_BYTES + 24;

bool sqlite_report_disk_full(sqlite_file *file, problem *error)
{
    file->disk_full = true;
    return problem_set(error, PROBLEM_STORAGE_FULL,
                       "The service's disk is full. Free some space on it, for example by deleting "
                       "jobs and datasets, and try again.");
}

/* Allocates the first `size` bytes of the file without changing its length. Returns false if the
 * disk has no space for them. Where fallocate() is not supported, only checks the free space. */
static bool preallocate_file(int fd, int64_t size)
{
    struct stat status;
    struct statvfs disk;
    if (fstat(fd, &status) != 0 || MAX(status.st_size, status.st_blocks * S_BLKSIZE) >= size ||
        fallocate(fd, FALLOC_FL_KEEP_SIZE, status.st_size, size - status.st_size) == 0)
        return true;
    return errno != ENOSPC && errno != EDQUOT && fstatvfs(fd, &disk) == 0 &&
           (int64_t)(disk.f_bavail * disk.f_frsize) >= size - status.st_size;
}

static bool preallocate_wal(const sqlite_file *file, int64_t extra_bytes)
{
    int wal_fd = open(file->wal_path, O_WRONLY | O_CLOEXEC); /* SQLite keeps no lock on this file */
    if (wal_fd < 0)
        return true;
    bool has_space =
        preallocate_file(wal_fd, (int64_t)file->wal_pages * WAL_FRAME_BYTES + extra_bytes);
    close(wal_fd);
    return has_space;
}

static int read_count(void *count, int, char **values, char **)
{
    *(int64_t *)count = g_ascii_strtoll(values[0], nullptr, 10);
    return SQLITE_OK;
}

/* The main file must have space for a checkpoint of the whole WAL, which makes the WAL reusable. */
static void preallocate_reserve(sqlite_file *file, sqlite3 *handle)
{
    int64_t page_count = 0; /* stays 0 on failure, which the next statement reports */
    sqlite3_exec(handle, "PRAGMA page_count", read_count, &page_count, nullptr);
    if (!preallocate_wal(file, RESERVE_BYTES) ||
        !preallocate_file(file->fd, page_count * PAGE_BYTES + RESERVE_BYTES))
        file->disk_full = true;
}

bool sqlite_check_delete_space(sqlite_file *file, problem *error)
{
    return preallocate_wal(file, DELETE_BYTES) || sqlite_report_disk_full(file, error);
}

/* Starts writeback of a bulk write now, so that its final fsync has little left to do. */
static void start_writeback(const sqlite_file *file)
{
    int wal_fd = open(file->wal_path, O_RDONLY | O_CLOEXEC);
    if (wal_fd >= 0) {
        files_start_writeback(wal_fd, 0, 0);
        close(wal_fd);
    }
}

int sqlite_record_wal_length(void *state, sqlite3 *handle, const char *, int pages)
{
    sqlite_file *file = state;
    int previous_pages = atomic_exchange(&file->wal_pages, pages);
    if (pages - previous_pages >= PAGES_PER_MIB)
        start_writeback(file);
    if (previous_pages == 0 || pages / PAGES_PER_MIB != previous_pages / PAGES_PER_MIB)
        preallocate_reserve(file, handle);
    return SQLITE_OK;
}

/* Leaves the reserve and a checkpoint's space free, in case they could not be preallocated. */
bool sqlite_check_disk_space(void *context, size_t bytes, problem *error)
{
    sqlite_file *file = ((sqlite_connection *)context)->file;
    struct statvfs disk;
    if (statvfs(file->path, &disk) != 0)
        return problem_from_errno(error, errno, "read the free disk space");
    uint64_t required_bytes = (uint64_t)file->wal_pages * PAGE_BYTES + 2 * bytes + RESERVE_BYTES;
    return required_bytes <= (uint64_t)disk.f_bavail * disk.f_frsize ||
           sqlite_report_disk_full(file, error);
}

/* Checkpoints concurrently with writers, and blocks them only for the pages added meanwhile. */
static bool checkpoint_wal(sqlite_connection *connection, bool urgent, problem *error)
{
    sqlite_file *file = connection->file;
    int copied_pages = 0;
    int code = sqlite3_wal_checkpoint_v2(connection->handle, "main", SQLITE_CHECKPOINT_PASSIVE,
                                         nullptr, &copied_pages);
    if (code == SQLITE_OK && (urgent || file->wal_pages - copied_pages <= MAX_BLOCKING_PAGES)) {
        /* Overwriting the old WAL is faster than growing a new one, so truncate only to free
         * more space than the reserve takes back. */
        struct stat wal;
        bool should_truncate = (file->disk_full || file->vacuumed) &&
                               stat(file->wal_path, &wal) == 0 && wal.st_size > RESERVE_BYTES;
        int mode = should_truncate ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_RESTART;
        sqlite_acquire_write_lock(connection);
        sqlite3_busy_timeout(connection->handle, READER_TIMEOUT_MS);
        code = sqlite3_wal_checkpoint_v2(connection->handle, "main", mode, nullptr, nullptr);
        if (code == SQLITE_OK)
            file->wal_pages = 0;
        preallocate_reserve(file, connection->handle);
        sqlite_release_write_lock(connection);
    }
    return code == SQLITE_BUSY || sqlite_check_result(connection, code, error);
}

bool sqlite_run_maintenance(void *context, bool *has_more, problem *error)
{
    sqlite_connection *connection = context;
    sqlite_file *file = connection->file;
    preallocate_reserve(file, connection->handle);
    bool disk_full = file->disk_full;
    if ((disk_full || file->wal_pages >= CHECKPOINT_PAGES) &&
        !checkpoint_wal(connection, disk_full || file->wal_pages >= URGENT_CHECKPOINT_PAGES, error))
        return false;

    int64_t free_pages = 0;
    bool ok = sqlite_check_result(
        connection,
        sqlite3_exec(connection->handle, "PRAGMA freelist_count", read_count, &free_pages, nullptr),
        error);
    *has_more = free_pages > (disk_full ? 0 : MAX_FREE_PAGES);
    if (*has_more) {
        sqlite_acquire_write_lock(connection);
        ok = sqlite_driver.run_script(connection, "PRAGMA incremental_vacuum(64)", error);
        sqlite_release_write_lock(connection);
        file->vacuumed = true;
    } else if (ok && file->vacuumed) { /* only a checkpoint truncates the file */
        ok = checkpoint_wal(connection, false, error);
        file->vacuumed = false;
    }
    if (ok && disk_full && !*has_more)
        file->disk_full = false;
    return ok;
}
