/* The store's internal interface. migrations.c defines the tables. */
#ifndef STORE_INTERNAL_H
#define STORE_INTERNAL_H

#include "store/blobs/blobs.h"
#include "store/work.h"
#include "store/write.h"

struct store {
    db *database;
    store_options options; /* without its strings */
    char node_id[STORE_ID_SIZE];
    int lock_fd;
    int blobs_fd; /* see files.h; -1 for a shared store */
    store_listener *listener;
    void *context;
};

[[nodiscard]] bool migrations_apply(db *database, problem *error);
void migrate_data_to_v2(db_session *session);

/* Fails `session` if `extra_bytes` more would exceed max_stored_bytes. */
void usage_check_limit(const store *self, db_session *session, uint64_t extra_bytes);

/* Removes the files that no blob refers to, which a power failure can leave. Must be called before
 * any write. */
[[nodiscard]] bool sweep_orphan_files(store *self, problem *error);

/* Copies the reviews of `source_job`, which `owner` must own, to the new `job`. */
void reviews_copy(db_session *session, const char *owner, const char *source_job, const char *job);

/* Rows (rows.c) ------------------------------------------------------------------------------- */

/* Binds a client-supplied `id`. A non-ASCII id becomes SQL NULL, which matches nothing. */
db_value row_bind_id(const char *id);
void row_copy_id(db_session *session, int column, char id[STORE_ID_SIZE]);

/* JSON is stored as text with a checksum prefix. Decoding returns nullptr on a mismatch. The
 * checksum also covers `seed`, a hash of the row's other immutable columns. */
char *row_encode_json_seeded(const json_t *document, uint64_t seed);
json_t *row_decode_json_seeded(db_session *session, int column, uint64_t seed);
size_t row_get_encoded_size(const json_t *document);
#define row_encode_json(document) row_encode_json_seeded(document, 0)
#define row_decode_json(session, column) row_decode_json_seeded(session, column, 0)

uint64_t row_compute_dataset_seed(const char *id, const rgraph_matrix *shape);
uint64_t row_compute_job_seed(const char *id, const char *dataset);

/* See store_report_corruption(). */
void row_report_corruption(db_session *session, const char *resource_type, const char *id);

/* Reads row_count, col_count and dtype, starting at `column`. */
rgraph_matrix row_read_shape(db_session *session, int column);

/* Runs `sql`, which selects a resource's id and fingerprint by owner and idempotency key. Returns
 * true and sets `id` if `origin` replays an earlier request. */
bool row_find_replay(db_session *session, const char *sql, const store_origin *origin,
                     char id[STORE_ID_SIZE]);

/* A list query selects id and created_at first, and ends with this clause. `conditions` take the
 * filters as $5 and $6. */
#define ROW_PAGE(conditions)                                                                       \
    " WHERE owner = $1 AND (created_at, id) < ($2, $3)" conditions                                 \
    " ORDER BY created_at DESC, id DESC LIMIT $4"

typedef struct row_list {
    const char *sql;
    db_value filters[2];
    void *(*read)(db_session *session); /* returns nullptr to omit a corrupt entry */
    GDestroyNotify free;
} row_list;

[[nodiscard]] GPtrArray *row_read_page(store *self, const row_list *list, const char *owner,
                                       store_page *page, problem *error);

/* Whether the node that holds a lease or a blob is considered dead, with NODE_VALUES as the first
 * two parameters. An unshared store has one node: it is alive regardless of the clock, and all
 * others are dead. */
#define NODE_IS_DEAD "CASE WHEN $1 = 1 THEN lease_until < now_us() ELSE node <> $2 END"
#define NODE_VALUES(self) INT(store_is_shared(self)), TEXT((self)->node_id)

/* Status changes (job_changes.c) --------------------------------------------------------------- */

/* A session that records the jobs that it changes, and notifies the log and all nodes at its
 * end. */
typedef struct job_changes {
    store *store;
    db_session *session;
    GPtrArray *events;
    const char *created_job; /* see db_commit_resource() */
} job_changes;

job_changes job_changes_start(store *self, problem *error);

/* Records the jobs that the last statement returned, and returns whether there were any. The
 * statement must end with one of these two clauses. */
#define RETURNING_CHANGED " RETURNING id, status, request_id, error_detail"
#define RETURNING_DELETED " RETURNING id, 'deleted', request_id, error_detail"
bool job_changes_record(job_changes *changes);

/* Deletes the leases of the jobs that have ended, ends the session, and publishes the changes. */
[[nodiscard]] bool job_changes_end(job_changes *changes);

/* Datasets (datasets.c) ----------------------------------------------------------------------- */

/* Write outside a transaction, then insert in a durable one. If that fails, abandon. */
typedef struct dataset_writer {
    blob_writer values, metadata;
} dataset_writer;

dataset_writer dataset_write(store *self, db_session *session, const table *parsed);
void dataset_insert(dataset_writer *writer, const store_origin *origin, const char *id,
                    const table *parsed, bool delete_with_last_job);
void dataset_abandon(dataset_writer *writer);
void dataset_report_not_found(db_session *session, const char *id);

#endif
