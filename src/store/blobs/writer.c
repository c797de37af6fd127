/* Writes blobs. blobs.h describes the design. */
#include "store/blobs/checksum.h"
#include "store/blobs/files.h"
#include "store/internal.h"

#include <string.h>
#include <unistd.h>

constexpr int UNSHARED_LEASE_SECONDS = 600;
constexpr int MAX_OVERHEAD_BYTES = 4096; /* of a linked spool file: a header or form boundaries */

/* Longer than a job's lease: no other node waits for it, and losing it fails a request. In an
 * unshared store it must outlast an fsync, and expires only if blob_abandon() has failed. */
static int64_t get_lease_us(const store *self)
{
    int64_t seconds = 4 * (int64_t)self->options.lease_seconds;
    return (store_is_shared(self) ? seconds : MAX(seconds, UNSHARED_LEASE_SECONDS)) *
           G_USEC_PER_SEC;
}

static bool belongs_in_file(const store *self, size_t size)
{
    return !store_is_shared(self) && size >= BLOB_CHUNK_BYTES;
}

blob_writer blob_start(store *self, db_session *session, uint64_t known_size)
{
    blob_writer writer = {.store = self, .session = session, .renewed_at = g_get_monotonic_time()};
    store_generate_id(writer.id);
    db_require_space(session, 0);
    db_begin(session, DB_VOLATILE);
    if (known_size)
        usage_check_limit(self, session, known_size);
    db_run(session,
           "INSERT INTO blobs (id, bytes, node, lease_until) VALUES ($1, $2, $3, now_us() + $4)",
           TEXT(writer.id), INT(known_size), TEXT(self->node_id), INT(get_lease_us(self)));
    db_commit(session);
    return writer;
}

/* The seed depends on `id` and the block's offset, so a misplaced block fails verification too. */
void blob_add_checksums(GByteArray *checksums, const char *id, size_t offset, const void *bytes,
                        size_t size)
{
    uint64_t seed = compute_checksum(id, strlen(id), 0) + offset;
    for (size_t at = 0; at < size; at += BLOB_BLOCK_BYTES) {
        uint64_t sum = GUINT64_TO_LE(compute_checksum((const char *)bytes + at,
                                                      MIN(BLOB_BLOCK_BYTES, size - at), seed + at));
        g_byte_array_append(checksums, (const guint8 *)&sum, sizeof sum);
    }
}

static void report_lease_expired(db_session *session)
{
    db_fail(session, PROBLEM_UNAVAILABLE, "The write stalled until its lease expired. Try again.");
}

static void renew_lease(blob_writer *writer)
{
    int64_t now = g_get_monotonic_time(), lease = get_lease_us(writer->store);
    if (now - writer->renewed_at <= lease / 4)
        return;
    if (!db_find(writer->session,
                 "UPDATE blobs SET lease_until = now_us() + $2"
                 " WHERE id IN ($1, $3) AND lease_until IS NOT NULL RETURNING id",
                 TEXT(writer->id), INT(lease), TEXT(writer->sibling_id)))
        report_lease_expired(writer->session);
    writer->renewed_at = now;
}

static void write_chunk(blob_writer *writer, const void *bytes, size_t size)
{
    db_session *session = writer->session;
    size_t index = writer->chunk_count++, offset = index * BLOB_CHUNK_BYTES;
    if (index == 0) {
        writer->checksums = g_byte_array_new();
        writer->in_file = belongs_in_file(writer->store, size);
        writer->fd = writer->in_file ? files_create(writer->store->blobs_fd, writer->id) : -1;
        if (writer->in_file && writer->fd < 0)
            db_fail_errno(session, "create a file in the data directory");
    }
    blob_add_checksums(writer->checksums, writer->id, offset, bytes, size);
    renew_lease(writer);
    db_require_space(session, size);
    if (!writer->in_file)
        db_run(session, "INSERT INTO pieces VALUES ($1, $2, $3)", TEXT(writer->id), INT(index),
               BYTES(bytes, size));
    else if (db_is_ok(session) && !files_write(writer->fd, offset, bytes, size))
        db_fail_errno(session, "write to the data directory");
    db_commit(session);
}

void blob_append(blob_writer *writer, const void *bytes, size_t size)
{
    for (const char *remaining = bytes; size > 0 && db_is_ok(writer->session);) {
        size_t buffered_bytes = writer->size % BLOB_CHUNK_BYTES,
               consumed_bytes = MIN(size, BLOB_CHUNK_BYTES - buffered_bytes);
        const char *chunk = remaining;
        if (consumed_bytes < BLOB_CHUNK_BYTES) {
            if (!writer->chunk)
                writer->chunk = g_malloc(BLOB_CHUNK_BYTES);
            memcpy(writer->chunk + buffered_bytes, remaining, consumed_bytes);
            chunk = writer->chunk;
        }
        if (buffered_bytes + consumed_bytes == BLOB_CHUNK_BYTES)
            write_chunk(writer, chunk, BLOB_CHUNK_BYTES);
        writer->size += consumed_bytes;
        remaining += consumed_bytes;
        size -= consumed_bytes;
    }
}

bool blob_write(void *context, const void *bytes, size_t size)
{
    blob_writer *writer = context;
    blob_append(writer, bytes, size);
    return db_is_ok(writer->session);
}

/* A reader may have written to its private mapping, so each block of `view` is compared with the
 * file while it is still in the CPU cache. Returns nullptr if they differ. */
static GByteArray *compute_checksums_if_unchanged(const blob_writer *writer, const region *view,
                                                  size_t offset, size_t size)
{
    g_autoptr(GByteArray) checksums = g_byte_array_new();
    g_auto(region) file = {};
    problem ignored;
    bool is_same = region_load(&file, view->fd, &ignored);
    for (size_t at = 0; is_same && at < size; at += BLOB_BLOCK_BYTES) {
        const char *mapped = view->bytes + offset + at, *stored = file.bytes + offset + at;
        size_t block = MIN(BLOB_BLOCK_BYTES, size - at);
        blob_add_checksums(checksums, writer->id, at, mapped, block);
        is_same = memcmp(mapped, stored, block) == 0;
        region_release_pages(&file, stored);
    }
    return is_same ? g_steal_pointer(&checksums) : nullptr;
}

static bool link_spool_file(blob_writer *writer, const region *view, const char *bytes, size_t size)
{
    int directory_fd = writer->store->blobs_fd;
    size_t offset = (uintptr_t)bytes - (uintptr_t)view->bytes;
    if (!view->is_mapped || !belongs_in_file(writer->store, size) || size > view->size ||
        offset > view->size - size || view->size - size > MAX_OVERHEAD_BYTES ||
        (writer->fd = files_link(directory_fd, writer->id, view->fd)) < 0)
        return false;
    files_start_writeback(writer->fd, 0, view->size);
    writer->checksums = compute_checksums_if_unchanged(writer, view, offset, size);
    if (!writer->checksums) {
        close(writer->fd);
        if (!files_remove(directory_fd, writer->id))
            db_fail_errno(writer->session, "remove a file in the data directory");
        return false;
    }
    writer->in_file = true;
    writer->file_offset = offset;
    writer->size = size;
    return true;
}

void blob_write_from(blob_writer *writer, const region *memory, const void *bytes, size_t size)
{
    if (db_is_ok(writer->session) && !link_spool_file(writer, memory, bytes, size))
        blob_append(writer, bytes, size);
}

void blob_flush(blob_writer *writer)
{
    if (writer->chunk && writer->size % BLOB_CHUNK_BYTES)
        write_chunk(writer, writer->chunk, writer->size % BLOB_CHUNK_BYTES);
    g_clear_pointer(&writer->chunk, g_free);
    if (!writer->in_file || writer->fd < 0)
        return;
    if (db_is_ok(writer->session) && !files_sync(writer->store->blobs_fd, writer->fd))
        db_fail_errno(writer->session, "write to the data directory");
    close(writer->fd);
    /* Frees the space now, since on a full disk the sweep might be unable to start. If this fails,
     * the sweep tries again. */
    if (!db_is_ok(writer->session))
        (void)files_remove(writer->store->blobs_fd, writer->id);
}

void blob_attach(blob_writer *writer, blob_kind kind, const char *parent_id)
{
    const char *parent_ids[BLOB_EMBEDDINGS + 1] = {};
    parent_ids[kind] = parent_id;
    g_autoptr(GByteArray) checksums = g_steal_pointer(&writer->checksums);
    if (!db_find(writer->session,
                 "UPDATE blobs SET lease_until = NULL, bytes = $2, checksums = $3,"
                 " file_offset = NULLIF($4, -1), matrix = $5, metadata = $6, result = $7,"
                 " model_version = $8, embeddings = $9"
                 " WHERE id = $1 AND lease_until IS NOT NULL RETURNING id",
                 TEXT(writer->id), INT(writer->size),
                 BYTES(checksums ? checksums->data : nullptr, checksums ? checksums->len : 0),
                 INT(writer->in_file ? (int64_t)writer->file_offset : -1),
                 TEXT(parent_ids[BLOB_VALUES]), TEXT(parent_ids[BLOB_METADATA]),
                 TEXT(parent_ids[BLOB_RESULT]), TEXT(parent_ids[BLOB_MODEL]),
                 TEXT(parent_ids[BLOB_EMBEDDINGS])))
        report_lease_expired(writer->session);
    if (kind == BLOB_MODEL) /* its size is not known at the start */
        usage_check_limit(writer->store, writer->session, 0);
}

void blob_abandon(blob_writer *writer)
{
    if (!writer->store)
        return;
    g_clear_pointer(&writer->checksums, g_byte_array_unref);
    problem ignored; /* the lease expires in any case */
    db_session *session = db_start(writer->store->database, &ignored);
    db_run(session, "UPDATE blobs SET lease_until = NULL WHERE id = $1", TEXT(writer->id));
    (void)db_end(session);
}
