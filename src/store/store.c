/* Opening and closing the store. */
#include "store/blobs/files.h"
#include "store/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

constexpr int MAX_STALL_SECONDS = 5;

void store_generate_id(char id[STORE_ID_SIZE])
{
    uint64_t bits[2];
    int error = uv_random(nullptr, nullptr, bits, sizeof bits, 0, nullptr);
    if (error)
        g_error("no random bytes: %s", uv_strerror(error));
    g_snprintf(id, STORE_ID_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

/* The kernel releases the lock when the process exits, so a crash leaves nothing to clean up. */
static bool lock_directory(store *self, const char *directory, problem *error)
{
    g_autofree char *path = g_build_filename(directory, "lock", nullptr);
    if (g_mkdir_with_parents(directory, 0700) == 0 &&
        (self->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) >= 0 &&
        flock(self->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return problem_set(error, PROBLEM_CONFLICT,
                           "The data directory %s is in use by another process. Give each process "
                           "its own data_dir.",
                           directory);
    return problem_set(error, PROBLEM_INTERNAL, "Cannot use the data directory %s: %s.", directory,
                       g_strerror(errno));
}

/* Fails if blob files exist without the database: a new, empty one would hide the data loss, and
 * its sweep would remove the files too. */
static bool open_blob_directory(store *self, const char *data_dir, problem *error)
{
    self->blobs_fd = files_open_directory(data_dir);
    if (self->blobs_fd < 0)
        return problem_from_errno(error, errno, "open blobs in the data directory");
    g_autofree char *database = g_build_filename(data_dir, DB_FILE_NAME, nullptr);
    if (g_file_test(database, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GPtrArray) ids = files_list(self->blobs_fd);
    return ids->len == 0 ||
           problem_set(
               error, PROBLEM_INTERNAL,
               "%s is missing, but the blobs directory contains data. Restore the "
               "data directory from a backup, or remove blobs to start with an empty store.",
               database);
}

store *store_open(const store_options *options, problem *error)
{
    store *self = g_new(store, 1);
    *self = (store){.options = *options, .lock_fd = -1, .blobs_fd = -1};
    self->options.data_dir = self->options.database = nullptr;
    store_generate_id(self->node_id);
    unsigned stall_seconds = MIN(options->lease_seconds, MAX_STALL_SECONDS);
    bool has_files = !options->database;
    if (!lock_directory(self, options->data_dir, error) ||
        (has_files && !open_blob_directory(self, options->data_dir, error)) ||
        !(self->database = db_open(options->data_dir, options->database, stall_seconds, error)) ||
        !migrations_apply(self->database, error) || (has_files && !sweep_orphan_files(self, error)))
        g_clear_pointer(&self, store_close);
    return self;
}

void store_close(store *self)
{
    if (!self)
        return;
    db_close(self->database);
    if (self->blobs_fd >= 0)
        close(self->blobs_fd);
    if (self->lock_fd >= 0)
        close(self->lock_fd);
    g_free(self);
}

bool store_is_shared(const store *self)
{
    return db_is_shared(self->database);
}

unsigned store_get_lease_seconds(const store *self)
{
    return self->options.lease_seconds;
}

bool store_ping(store *self, problem *error)
{
    db_session *session = db_start(self->database, error);
    db_require_writable(session);
    return db_end(session);
}
