/* Blobs are the long byte strings: a dataset's values and its metadata, a result, a model.
 *
 * A blob is stored in the database, in chunks (the table `pieces`). In an unshared store a large
 * blob is a file instead (see files.h), since SQLite would write its bytes twice. Each block has a
 * checksum, which every read verifies.
 *
 * A blob is written outside any transaction, so other writers can interleave. It becomes visible in
 * the durable transaction that attaches it to its parent row. Until then its writer has a lease on
 * it. The sweep deletes a blob that has neither a lease nor a parent. */
#ifndef STORE_BLOBS_BLOBS_H
#define STORE_BLOBS_BLOBS_H

#include "base/region.h"
#include "store/drivers/db.h"
#include "store/store.h"

constexpr size_t BLOB_CHUNK_BYTES = (size_t)1 << 20;
constexpr size_t BLOB_BLOCK_BYTES = (size_t)32 << 10;

#define BLOB_UNATTACHED                                                                            \
    "matrix IS NULL AND metadata IS NULL AND result IS NULL AND model_version IS NULL"             \
    " AND embeddings IS NULL"

typedef enum blob_kind {
    BLOB_VALUES,     /* the parent is a dataset */
    BLOB_METADATA,   /* likewise: see table/saved.h */
    BLOB_RESULT,     /* the parent is a job */
    BLOB_MODEL,      /* the parent is a model version */
    BLOB_EMBEDDINGS, /* see store/embeddings.h */
} blob_kind;

/* Writing (writer.c) -------------------------------------------------------------------------- */

typedef struct blob_writer {
    store *store;
    db_session *session;
    char id[STORE_ID_SIZE];
    char sibling_id[STORE_ID_SIZE]; /* if not empty, a blob whose lease is renewed too */
    size_t size, chunk_count;
    char *chunk; /* buffers an incomplete chunk */
    GByteArray *checksums;
    bool in_file;
    int fd;
    size_t file_offset; /* of the blob's first byte */
    int64_t renewed_at;
} blob_writer;

/* Start, append and flush outside a transaction; attach inside the one that inserts the parent. A
 * nonzero `known_size` is checked against max_stored_bytes immediately. */
blob_writer blob_start(store *self, db_session *session, uint64_t known_size);
void blob_append(blob_writer *writer, const void *bytes, size_t size);
void blob_flush(blob_writer *writer);
void blob_attach(blob_writer *writer, blob_kind kind, const char *parent_id);

/* blob_append() as an rgraph_writer. Returns false once the session has failed. */
[[nodiscard]] bool blob_write(void *context, const void *bytes, size_t size);

/* Writes a whole blob whose `bytes` are within `memory`. If that maps a spool file which contains
 * little else, the file itself is linked into the store, and nothing is copied. */
void blob_write_from(blob_writer *writer, const region *memory, const void *bytes, size_t size);

/* Releases an unattached blob, after its session has ended. Accepts a zero-initialized `writer`. */
void blob_abandon(blob_writer *writer);

/* Appends the little-endian checksum of each block of `bytes`. `offset` must be block-aligned. */
void blob_add_checksums(GByteArray *checksums, const char *id, size_t offset, const void *bytes,
                        size_t size);

/* Reading (reader.c) -------------------------------------------------------------------------- */

typedef struct blob_ref {
    blob_kind kind;
    const char *parent_id;
    const char *label; /* for errors, such as "model fraud"; nullptr for a dataset or a job */
} blob_ref;

[[nodiscard]] bool blob_get_size(store *self, blob_ref ref, size_t *size, problem *error);

/* Returns the whole blob, which must have `size` bytes, SIMD-aligned. Release it with free(). */
[[nodiscard]] void *blob_load(store *self, blob_ref ref, size_t size, problem *error);

/* For each of `count` `indices`, copies the `size` bytes at `offset + index * size` to `values`,
 * contiguously. */
[[nodiscard]] bool blob_read_ranges(store *self, blob_ref ref, size_t offset, size_t size,
                                    const size_t *indices, size_t count, void *values,
                                    problem *error);

#endif
