/* Each dataset has a row with its summary, a blob with its values, and a blob with its metadata. */
#include "store/internal.h"
#include "table/describe.h"
#include "table/saved.h"

#define SELECT_DATASET                                                                             \
    "SELECT id, created_at, row_count, col_count, dtype, bytes, summary,"                          \
    " COALESCE(encoded_cols, col_count), has_labels FROM datasets"

void dataset_record_free(dataset_record *dataset)
{
    if (dataset)
        json_decref(dataset->description);
    g_free(dataset);
}

static void *read_dataset(db_session *session)
{
    dataset_record *dataset = g_new(dataset_record, 1);
    *dataset = (dataset_record){.created_at = db_get_int(session, 1),
                                .shape = row_read_shape(session, 2),
                                .bytes = (uint64_t)db_get_int(session, 5),
                                .encoded_cols = (size_t)db_get_int(session, 7),
                                .has_labels = db_get_int(session, 8)};
    row_copy_id(session, 0, dataset->id);
    dataset->description =
        row_decode_json_seeded(session, 6, row_compute_dataset_seed(dataset->id, &dataset->shape));
    if (!dataset->description)
        g_clear_pointer(&dataset, dataset_record_free);
    return dataset;
}

void dataset_report_not_found(db_session *session, const char *id)
{
    db_fail(session, PROBLEM_NOT_FOUND, "There is no dataset %.64s.", id);
}

static dataset_record *find_dataset(db_session *session, const char *owner, const char *id)
{
    if (!db_find(session, SELECT_DATASET " WHERE id = $1 AND owner = $2", row_bind_id(id),
                 TEXT(owner))) {
        dataset_report_not_found(session, id);
        return nullptr;
    }
    dataset_record *dataset = read_dataset(session);
    if (!dataset)
        row_report_corruption(session, "dataset", id);
    return dataset;
}

dataset_record *store_get_dataset(store *self, const char *owner, const char *id, problem *error)
{
    db_session *session = db_start(self->database, error);
    g_autoptr(dataset_record) dataset = find_dataset(session, owner, id);
    return db_end(session) ? g_steal_pointer(&dataset) : nullptr;
}

GPtrArray *store_list_datasets(store *self, const char *owner, store_page *page, problem *error)
{
    static const row_list list = {
        .sql = SELECT_DATASET ROW_PAGE(""),
        .read = read_dataset,
        .free = (GDestroyNotify)dataset_record_free,
    };
    return row_read_page(self, &list, owner, page, error);
}

dataset_writer dataset_write(store *self, db_session *session, const table *parsed)
{
    size_t size = table_get_values_size(parsed);
    json_auto_t *summary = table_build_summary(parsed);
    size_t total_bytes =
        size + table_get_saved_size(parsed, TABLE_WHOLE) + row_get_encoded_size(summary);
    dataset_writer writer; /* the first blob reserves the storage for all */
    writer.values = blob_start(self, session, total_bytes);
    writer.metadata = blob_start(self, session, 0);
    g_strlcpy(writer.values.sibling_id, writer.metadata.id, STORE_ID_SIZE);
    g_strlcpy(writer.metadata.sibling_id, writer.values.id, STORE_ID_SIZE);
    blob_write_from(&writer.values, &parsed->memory, parsed->matrix.values, size);
    blob_flush(&writer.values);
    if (db_is_ok(session) && !table_save(parsed, TABLE_WHOLE, blob_write, &writer.metadata))
        db_fail(session, PROBLEM_UNAVAILABLE,
                "Cannot allocate memory to serialize the dataset's metadata. Try again.");
    blob_flush(&writer.metadata);
    return writer;
}

void dataset_insert(dataset_writer *writer, const store_origin *origin, const char *id,
                    const table *parsed, bool delete_with_last_job)
{
    const rgraph_matrix *matrix = &parsed->matrix;
    json_auto_t *summary = table_build_summary(parsed);
    g_autofree char *encoded =
        row_encode_json_seeded(summary, row_compute_dataset_seed(id, matrix));
    db_run(writer->values.session,
           "INSERT INTO datasets (id, owner, created_at, request_key, fingerprint, lasts_with_jobs,"
           " row_count, col_count, dtype, bytes, name, summary, encoded_cols, has_labels)"
           " VALUES ($1, $2, now_us(), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
           TEXT(id), TEXT(origin->owner), TEXT(origin->key),
           TEXT(origin->key ? origin->fingerprint : nullptr), INT(delete_with_last_job),
           INT(matrix->rows), INT(matrix->cols), TEXT(rgraph_dtype_name(matrix->dtype)),
           INT(writer->values.size + writer->metadata.size + row_get_encoded_size(summary)),
           TEXT(json_string_value(json_object_get(summary, "name"))), TEXT(encoded),
           INT(rgraph_encoded_cols(parsed->core.columns, matrix->cols)),
           INT(parsed->core.labels.of_row != nullptr));
    blob_attach(&writer->values, BLOB_VALUES, id);
    blob_attach(&writer->metadata, BLOB_METADATA, id);
}

void dataset_abandon(dataset_writer *writer)
{
    blob_abandon(&writer->values);
    blob_abandon(&writer->metadata);
}

dataset_record *store_add_dataset(store *self, const store_origin *origin, const char *id,
                                  const table *parsed, problem *error)
{
    static const char select_by_key[] =
        "SELECT id, fingerprint FROM datasets WHERE owner = $1 AND request_key = $2";
    char earlier_id[STORE_ID_SIZE];
    dataset_writer writer = {};
    db_session *session = db_start(self->database, error);
    bool is_replay = row_find_replay(session, select_by_key, origin, earlier_id);
    if (!is_replay) {
        writer = dataset_write(self, session, parsed);
        db_begin(session, DB_DURABLE);
        /* A concurrent request may have committed. */
        is_replay = row_find_replay(session, select_by_key, origin, earlier_id);
    }
    if (!is_replay)
        dataset_insert(&writer, origin, id, parsed, false);
    g_autoptr(dataset_record) dataset =
        find_dataset(session, origin->owner, is_replay ? earlier_id : id);
    db_commit_resource(session, "dataset", is_replay ? earlier_id : id);
    bool ok = db_end(session);
    if (!ok || is_replay)
        dataset_abandon(&writer);
    return ok ? g_steal_pointer(&dataset) : nullptr;
}

bool store_delete_dataset(store *self, const char *owner, const char *id, problem *error)
{
    db_session *session = db_start(self->database, error);
    db_begin(session, DB_DURABLE);
    if (!db_find(session, "DELETE FROM datasets WHERE id = $1 AND owner = $2 RETURNING id",
                 row_bind_id(id), TEXT(owner)))
        dataset_report_not_found(session, id);
    /* A succeeded job still needs the rows, to explain them and to score new ones. */
    if (db_find(session,
                "SELECT id FROM jobs WHERE dataset = $1 AND status NOT IN ('failed', 'canceled')"
                " ORDER BY created_at LIMIT 1",
                TEXT(id)))
        db_fail(session, PROBLEM_CONFLICT, "Job %s needs this dataset. Delete the job first.",
                db_get_text(session, 0));
    return db_end(session);
}

bool store_read_rows(store *self, const dataset_record *dataset, const size_t *rows, size_t count,
                     void *values, problem *error)
{
    blob_ref ref = {.kind = BLOB_VALUES, .parent_id = dataset->id};
    size_t row_size = dataset->shape.cols * rgraph_dtype_size(dataset->shape.dtype);
    return blob_read_ranges(self, ref, 0, row_size, rows, count, values, error);
}

bool store_read_values(store *self, const dataset_record *dataset, size_t offset, size_t size,
                       void *bytes, problem *error)
{
    blob_ref ref = {.kind = BLOB_VALUES, .parent_id = dataset->id};
    return blob_read_ranges(self, ref, offset, size, &(size_t){0}, 1, bytes, error);
}
