/* Reads blobs. No byte is returned before its block's checksum has been verified. */
#include "common/memory.h"
#include "store/blobs/files.h"
#include "store/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr size_t FILE_READ_BYTES = 8 * BLOB_BLOCK_BYTES; /* still in the CPU cache when verified */

#define SELECT_BLOB(parent)                                                                        \
    "SELECT id, bytes, COALESCE(file_offset, -1), checksums FROM blobs WHERE " parent " = $1"

static const struct {
    const char *resource_type, *find_blob, *find_parent;
} kinds[] = {
    [BLOB_VALUES] = {"dataset", SELECT_BLOB("matrix"), "SELECT 1 FROM datasets WHERE id = $1"},
    [BLOB_METADATA] = {"dataset", SELECT_BLOB("metadata"), "SELECT 1 FROM datasets WHERE id = $1"},
    [BLOB_RESULT] = {"job", SELECT_BLOB("result"), "SELECT 1 FROM jobs WHERE id = $1"},
    [BLOB_MODEL] = {"model", SELECT_BLOB("model_version"),
                    "SELECT 1 FROM model_versions WHERE id = $1"},
    [BLOB_EMBEDDINGS] = {"embeddings", SELECT_BLOB("embeddings"),
                         "SELECT 1 FROM embeddings WHERE id = $1"},
};

typedef struct blob_reader {
    db_session *session;
    blob_ref ref;
    char id[STORE_ID_SIZE];
    size_t size;
    int64_t file_offset; /* negative for a blob that is stored in chunks */
    int fd;
    char *checksums;
    bool is_intact; /* no corruption found so far */
} blob_reader;

static size_t get_checksums_size(size_t bytes)
{
    return (bytes + BLOB_BLOCK_BYTES - 1) / BLOB_BLOCK_BYTES * sizeof(uint64_t);
}

static blob_reader open_reader(store *self, blob_ref ref, problem *error)
{
    db_session *session = db_start(self->database, error);
    blob_reader reader = {.session = session, .ref = ref, .fd = -1};
    if (!db_find(session, kinds[ref.kind].find_blob, TEXT(ref.parent_id)))
        return reader;
    row_copy_id(session, 0, reader.id);
    reader.size = (size_t)db_get_int(session, 1);
    reader.file_offset = db_get_int(session, 2);
    db_value checksums = db_get_column(session, 3);
    reader.checksums = g_memdup2(checksums.bytes, checksums.size);
    reader.is_intact = checksums.size == get_checksums_size(reader.size);
    if (reader.file_offset >= 0 && (reader.fd = files_open(self->blobs_fd, reader.id)) < 0) {
        reader.is_intact = false;
        if (errno != ENOENT)
            db_fail(session, PROBLEM_UNAVAILABLE, "Cannot open a file in the data directory: %s.",
                    g_strerror(errno));
    }
    return reader;
}

/* Missing or wrong data is corruption, unless the blob's parent has been deleted concurrently.
 * Corruption that the database detects in its own pages is reported with the parent's name too. */
static bool close_reader(blob_reader *reader, problem *error)
{
    blob_ref ref = reader->ref;
    if (!reader->is_intact &&
        !db_find(reader->session, kinds[ref.kind].find_parent, TEXT(ref.parent_id)))
        db_fail(reader->session, PROBLEM_NOT_FOUND, "The data has just been deleted.");
    if (reader->fd >= 0)
        close(reader->fd);
    g_free(reader->checksums);
    bool ok = db_end(reader->session);
    if (ok ? reader->is_intact : error->kind != PROBLEM_DAMAGED)
        return ok;
    g_autofree char *label = g_strjoin(" ", kinds[ref.kind].resource_type, ref.parent_id, nullptr);
    return store_report_corruption(error, "%s", ref.label ? ref.label : label);
}

static bool query_range(blob_reader *reader, size_t offset, size_t size)
{
    db_value index = INT(offset / BLOB_CHUNK_BYTES);
    if (size == BLOB_CHUNK_BYTES) /* avoids a copy */
        return db_find(reader->session, "SELECT bytes FROM pieces WHERE blob = $1 AND place = $2",
                       TEXT(reader->id), index);
    return db_find(reader->session,
                   "SELECT substr(bytes, CAST($3 AS INTEGER), CAST($4 AS INTEGER)) FROM pieces"
                   " WHERE blob = $1 AND place = $2",
                   TEXT(reader->id), index, INT(offset % BLOB_CHUNK_BYTES + 1), INT(size));
}

static bool fetch_range(blob_reader *reader, size_t offset, size_t size, char *bytes)
{
    if (reader->fd >= 0)
        return pread(reader->fd, bytes, size, reader->file_offset + (off_t)offset) == (ssize_t)size;
    if (!query_range(reader, offset, size))
        return false;
    db_value slice = db_get_column(reader->session, 0);
    if (slice.size == size)
        memcpy(bytes, slice.bytes, size);
    return slice.size == size;
}

static bool verify_checksums(const blob_reader *reader, size_t offset, size_t size,
                             const char *bytes)
{
    g_autoptr(GByteArray) actual = g_byte_array_new();
    blob_add_checksums(actual, reader->id, offset, bytes, size);
    return memcmp(actual->data, reader->checksums + get_checksums_size(offset), actual->len) == 0;
}

/* `offset` must be block-aligned, and `end` block-aligned or the end of the blob. */
static void read_blocks(blob_reader *reader, size_t offset, size_t end, char *bytes)
{
    size_t step = reader->fd >= 0 ? FILE_READ_BYTES : BLOB_CHUNK_BYTES;
    for (size_t size; reader->is_intact && offset < end; offset += size, bytes += size) {
        size = MIN(end - offset, step - offset % step);
        reader->is_intact = fetch_range(reader, offset, size, bytes) &&
                            verify_checksums(reader, offset, size, bytes);
    }
}

static void *allocate_buffer(blob_reader *reader, size_t size)
{
    void *bytes = reader->is_intact ? rg_allocate(size, 1) : nullptr;
    if (reader->is_intact && !bytes)
        db_fail(reader->session, PROBLEM_UNAVAILABLE,
                "Cannot allocate %zu bytes of memory to read stored data. Try again.", size);
    reader->is_intact = bytes != nullptr;
    return bytes;
}

bool blob_get_size(store *self, blob_ref ref, size_t *size, problem *error)
{
    blob_reader reader = open_reader(self, ref, error);
    *size = reader.size;
    return close_reader(&reader, error);
}

void *blob_load(store *self, blob_ref ref, size_t size, problem *error)
{
    blob_reader reader = open_reader(self, ref, error);
    reader.is_intact &= reader.size == size;
    void *bytes = allocate_buffer(&reader, size);
    read_blocks(&reader, 0, size, bytes);
    if (!close_reader(&reader, error))
        g_clear_pointer(&bytes, free);
    return bytes;
}

bool blob_read_ranges(store *self, blob_ref ref, size_t offset, size_t size, const size_t *indices,
                      size_t count, void *values, problem *error)
{
    blob_reader reader = open_reader(self, ref, error);
    for (size_t i = 0; i < count; i++)
        reader.is_intact &= offset + (indices[i] + 1) * size <= reader.size;
    g_autofree char *blocks = allocate_buffer(&reader, size + 2 * BLOB_BLOCK_BYTES);
    size_t from = 0, to = 0; /* the range in `blocks`, which often includes the next row */
    for (size_t i = 0; reader.is_intact && i < count; i++) {
        size_t start = offset + indices[i] * size, end = start + size;
        if (start < from || end > to) {
            from = start - start % BLOB_BLOCK_BYTES;
            to = MIN(end + -end % BLOB_BLOCK_BYTES, reader.size);
            read_blocks(&reader, from, to, blocks);
        }
        if (reader.is_intact)
            memcpy((char *)values + i * size, blocks + (start - from), size);
    }
    return close_reader(&reader, error);
}
