/* The data conversion of the migration to version 2.
 *
 * Version 1 had no checksums, stored a dataset's ids after its values in one blob, and described
 * its columns in its row. Values and results are not moved, only read. Data that is already corrupt
 * gets no checksum, so it reads as corrupt and does not block the migration. */
#include "store/internal.h"
#include "table/describe.h"
#include "table/saved.h"

#include <string.h>

/* Advances `id`, initially empty, to the next id that `sql` returns. */
#define SELECT_NEXT(columns, rows)                                                                 \
    "SELECT id, " columns " FROM " rows " id > $1 ORDER BY id LIMIT 1"
static bool find_next_id(db_session *session, const char *sql, char id[STORE_ID_SIZE])
{
    char last[STORE_ID_SIZE];
    g_strlcpy(last, id, sizeof last);
    if (!db_find(session, sql, TEXT(last)))
        return false;
    row_copy_id(session, 0, id);
    return true;
}

static json_t *read_plain_json(db_session *session, int column)
{
    const char *text = db_get_text(session, column);
    return text ? json_loads(text, JSON_ALLOW_NUL, nullptr) : nullptr;
}

static db_value find_chunk(db_session *session, const char *blob, size_t offset)
{
    bool found = db_find(session, "SELECT bytes FROM pieces WHERE blob = $1 AND place = $2",
                         TEXT(blob), INT(offset / BLOB_CHUNK_BYTES));
    return found ? db_get_column(session, 0) : (db_value){};
}

static bool read_tail(db_session *session, const char *blob, size_t offset, size_t end, char *bytes)
{
    for (size_t size; offset < end; offset += size, bytes += size) {
        size_t skipped = offset % BLOB_CHUNK_BYTES;
        size = MIN(end - offset, BLOB_CHUNK_BYTES - skipped);
        db_value chunk = find_chunk(session, blob, offset);
        if (!chunk.bytes || chunk.size < skipped + size)
            return false;
        memcpy(bytes, (const char *)chunk.bytes + skipped, size);
    }
    return true;
}

static void truncate_blob(db_session *session, const char *blob, size_t size)
{
    db_value last = INT((size - 1) / BLOB_CHUNK_BYTES);
    db_run(session, "DELETE FROM pieces WHERE blob = $1 AND place > $2", TEXT(blob), last);
    db_run(session,
           "UPDATE pieces SET bytes = substr(bytes, 1, CAST($3 AS INTEGER))"
           " WHERE blob = $1 AND place = $2",
           TEXT(blob), last, INT((size - 1) % BLOB_CHUNK_BYTES + 1));
    db_run(session, "UPDATE blobs SET bytes = $2 WHERE id = $1", TEXT(blob), INT(size));
}

static bool append_bytes(void *array, const void *bytes, size_t size)
{
    return g_byte_array_append(array, bytes, (unsigned)size) != nullptr;
}

static void insert_metadata(db_session *session, const char *dataset, const table *data)
{
    char blob[STORE_ID_SIZE];
    store_generate_id(blob);
    g_autoptr(GByteArray) saved = g_byte_array_new();
    if (!table_save(data, TABLE_WHOLE, append_bytes, saved))
        db_fail(session, PROBLEM_UNAVAILABLE,
                "Cannot upgrade dataset %s: cannot allocate memory to serialize its metadata.",
                dataset);
    db_run(session, "INSERT INTO blobs (id, bytes, node, metadata) VALUES ($1, $2, '', $3)",
           TEXT(blob), INT(saved->len), TEXT(dataset));
    for (size_t at = 0; at < saved->len; at += BLOB_CHUNK_BYTES)
        db_run(session, "INSERT INTO pieces VALUES ($1, $2, $3)", TEXT(blob),
               INT(at / BLOB_CHUNK_BYTES),
               BYTES(saved->data + at, MIN(BLOB_CHUNK_BYTES, saved->len - at)));

    json_auto_t *summary = table_build_summary(data);
    g_autofree char *encoded =
        row_encode_json_seeded(summary, row_compute_dataset_seed(dataset, &data->matrix));
    db_run(session, "UPDATE datasets SET summary = $2 WHERE id = $1", TEXT(dataset), TEXT(encoded));
}

/* The current row has the dataset's shape and description. */
static void split_dataset(db_session *session, const char *dataset)
{
    rgraph_matrix shape = row_read_shape(session, 1);
    json_auto_t *description = read_plain_json(session, 4);
    if (!description ||
        !db_find(session, "SELECT id, bytes FROM blobs WHERE matrix = $1", TEXT(dataset)))
        return;
    char blob[STORE_ID_SIZE];
    row_copy_id(session, 0, blob);
    size_t start = matrix_get_size(&shape), end = (size_t)db_get_int(session, 1);
    if (start == 0 || start > end || end - start > G_MAXINT32)
        return;
    g_autofree char *ids = g_malloc(end - start);
    if (!read_tail(session, blob, start, end, ids))
        return;

    problem error;
    g_autoptr(table) data =
        table_load_v1(&shape, description, (row_ids){.bytes = ids, .size = end - start}, &error);
    if (!data && error.kind != PROBLEM_BAD_DATA)
        db_fail(session, error.kind, "Cannot upgrade dataset %s. %s", dataset, error.detail);
    if (data)
        insert_metadata(session, dataset, data);
    if (data && end > start)
        truncate_blob(session, blob, start);
}

static void add_blob_checksums(db_session *session, const char *blob, size_t size)
{
    g_autoptr(GByteArray) checksums = g_byte_array_new();
    for (size_t at = 0; at < size; at += BLOB_CHUNK_BYTES) {
        db_value chunk = find_chunk(session, blob, at);
        if (chunk.size != MIN(BLOB_CHUNK_BYTES, size - at))
            return;
        blob_add_checksums(checksums, blob, at, chunk.bytes, chunk.size);
    }
    db_run(session, "UPDATE blobs SET checksums = $2 WHERE id = $1", TEXT(blob),
           BYTES(checksums->data, checksums->len));
}

/* The current row has the job's parameters, summary and dataset. */
static void add_job_checksums(db_session *session, const char *job)
{
    char dataset[STORE_ID_SIZE];
    row_copy_id(session, 3, dataset);
    json_auto_t *params = read_plain_json(session, 1);
    json_auto_t *summary = read_plain_json(session, 2);
    g_autofree char *encoded_params =
        params ? row_encode_json_seeded(params, row_compute_job_seed(job, dataset)) : nullptr;
    g_autofree char *encoded_summary = summary ? row_encode_json(summary) : nullptr;
    db_run(session,
           "UPDATE jobs SET params = COALESCE($2, params), summary = COALESCE($3, summary),"
           " bytes = COALESCE(LENGTH($2), 0) + COALESCE(LENGTH($3), 0) WHERE id = $1",
           TEXT(job), TEXT(encoded_params), TEXT(encoded_summary));
}

void migrate_data_to_v2(db_session *session)
{
    char dataset[STORE_ID_SIZE] = "", blob[STORE_ID_SIZE] = "", job[STORE_ID_SIZE] = "";
    while (find_next_id(
        session, SELECT_NEXT("row_count, col_count, dtype, summary", "datasets WHERE"), dataset))
        split_dataset(session, dataset);
    while (find_next_id(
        session,
        SELECT_NEXT("bytes", "blobs WHERE COALESCE(matrix, metadata, job) IS NOT NULL AND"), blob))
        add_blob_checksums(session, blob, (size_t)db_get_int(session, 1));
    while (find_next_id(session, SELECT_NEXT("params, summary, dataset", "jobs WHERE"), job))
        add_job_checksums(session, job);
}
