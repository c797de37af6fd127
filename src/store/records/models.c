#include "store/models.h"

#include "store/internal.h"

#include <inttypes.h>

/* ROW_PAGE needs the model's own columns unqualified, so the join is a subquery. */
#define SELECT_VERSIONS                                                                            \
    "SELECT id, created_at, name, current_version, version_id, version, published_at, bytes,"      \
    " description FROM models JOIN (SELECT id AS version_id, model, version,"                      \
    " created_at AS published_at, bytes, description FROM model_versions) AS v ON v.model = id"

static void clear_version(void *version)
{
    json_decref(((model_version *)version)->description);
}

void model_record_free(model_record *model)
{
    if (model)
        g_array_unref(model->versions);
    g_free(model);
}

const model_version *model_find_version(const model_record *model, uint64_t number)
{
    for (unsigned i = 0; i < model->versions->len; i++) {
        const model_version *version = &g_array_index(model->versions, model_version, i);
        if (version->number == (number == MODEL_CURRENT ? model->current : number))
            return version;
    }
    return nullptr;
}

/* Reading ------------------------------------------------------------------------------------- */

/* A corrupt description becomes nullptr, so that the version can still be replaced or deleted. */
static void read_version(db_session *session, model_record *model)
{
    model_version version = {.number = (uint64_t)db_get_int(session, 5),
                             .published_at = db_get_int(session, 6),
                             .bytes = (uint64_t)db_get_int(session, 7),
                             .description = row_decode_json(session, 8)};
    row_copy_id(session, 4, version.id);
    g_array_append_val(model->versions, version);
}

static model_record *read_model(db_session *session)
{
    model_record *model = g_new(model_record, 1);
    *model = (model_record){.created_at = db_get_int(session, 1),
                            .current = (uint64_t)db_get_int(session, 3),
                            .versions = g_array_new(FALSE, FALSE, sizeof(model_version))};
    g_strlcpy(model->name, db_get_text(session, 2), sizeof model->name);
    g_array_set_clear_func(model->versions, clear_version);
    read_version(session, model);
    return model;
}

static void *read_listed_model(db_session *session)
{
    g_autoptr(model_record) model = read_model(session);
    return model_find_version(model, MODEL_CURRENT)->description ? g_steal_pointer(&model)
                                                                 : nullptr;
}

static model_record *find_model(db_session *session, const char *owner, const char *name)
{
    if (!db_find(session, SELECT_VERSIONS " WHERE owner = $1 AND name = $2 ORDER BY version DESC",
                 TEXT(owner), TEXT(name))) {
        db_fail(session, PROBLEM_NOT_FOUND, "There is no model %s.", name);
        return nullptr;
    }
    model_record *model = read_model(session);
    while (db_next_row(session))
        read_version(session, model);
    return model;
}

static model_record *end_session_with_model(db_session *session, model_record *model)
{
    if (!db_end(session))
        g_clear_pointer(&model, model_record_free);
    return model;
}

model_record *store_get_model(store *self, const char *owner, const char *name, problem *error)
{
    db_session *session = db_start(self->database, error);
    return end_session_with_model(session, find_model(session, owner, name));
}

GPtrArray *store_list_models(store *self, const char *owner, store_page *page, problem *error)
{
    static const row_list list = {
        .sql = SELECT_VERSIONS ROW_PAGE(" AND version = current_version"),
        .read = read_listed_model,
        .free = (GDestroyNotify)model_record_free,
    };
    return row_read_page(self, &list, owner, page, error);
}

bool model_report_missing_version(const model_record *model, uint64_t number, problem *error)
{
    return problem_set(error, PROBLEM_NOT_FOUND,
                       "Model %s has no version %" PRIu64 ". Its current version is %" PRIu64 ".",
                       model->name, number, model->current);
}

bool model_report_exists(const char *name, problem *error)
{
    return problem_set(error, PROBLEM_PRECONDITION_FAILED,
                       "Model %s exists, and the request has If-None-Match: *.", name);
}

void *store_load_model(store *self, const char *name, const model_version *version, problem *error)
{
    g_autofree char *label = g_strdup_printf("model %s, version %" PRIu64, name, version->number);
    if (version->description)
        return blob_load(self, (blob_ref){BLOB_MODEL, version->id, label}, version->bytes, error);
    store_report_corruption(error, "%s", label);
    return nullptr;
}

/* Writing ------------------------------------------------------------------------------------- */

static bool is_replayed_request(db_session *session, const store_origin *origin)
{
    char earlier_id[STORE_ID_SIZE];
    return row_find_replay(session,
                           "SELECT v.id, fingerprint FROM models JOIN model_versions AS v"
                           " ON v.model = models.id WHERE owner = $1 AND request_key = $2",
                           origin, earlier_id);
}

static void check_precondition(db_session *session, const store_origin *origin, const char *name)
{
    problem exists;
    if (origin->is_create_only &&
        db_find(session, "SELECT 1 FROM models WHERE owner = $1 AND name = $2", TEXT(origin->owner),
                TEXT(name))) {
        model_report_exists(name, &exists);
        db_fail(session, exists.kind, "%s", exists.detail);
    }
}

static void insert_version(blob_writer *writer, const store_origin *origin, const char *name,
                           const char *id, const json_t *description)
{
    db_session *session = writer->session;
    g_autofree char *encoded = row_encode_json(description);
    check_precondition(session, origin, name);
    db_run(session,
           "INSERT INTO models (id, owner, created_at, name, current_version, last_version)"
           " VALUES ($1, $2, now_us(), $3, 1, 1) ON CONFLICT (owner, name) DO UPDATE SET"
           " current_version = models.last_version + 1, last_version = models.last_version + 1",
           TEXT(id), TEXT(origin->owner), TEXT(name));
    db_run(session,
           "INSERT INTO model_versions"
           " (id, model, version, created_at, request_key, fingerprint, bytes, description)"
           " SELECT $1, id, last_version, now_us(), $4, $5, $6, $7 FROM models"
           " WHERE owner = $2 AND name = $3",
           TEXT(id), TEXT(origin->owner), TEXT(name), TEXT(origin->key),
           TEXT(origin->key ? origin->fingerprint : nullptr), INT(writer->size), TEXT(encoded));
    blob_attach(writer, BLOB_MODEL, id);
}

model_record *store_publish_model(store *self, const store_origin *origin, const char *name,
                                  const char *id, const region *file, const json_t *description,
                                  problem *error)
{
    blob_writer writer = {};
    db_session *session = db_start(self->database, error);
    bool is_replay = is_replayed_request(session, origin);
    if (!is_replay) {
        writer = blob_start(self, session, file->size);
        blob_append(&writer, file->bytes, file->size);
        blob_flush(&writer);
        db_begin(session, DB_DURABLE);
        is_replay = is_replayed_request(session, origin); /* by a concurrent request */
    }
    if (!is_replay)
        insert_version(&writer, origin, name, id, description);
    model_record *model = find_model(session, origin->owner, name);
    if (model && model->versions->len > MODEL_MAX_VERSIONS)
        db_fail(session, PROBLEM_CONFLICT,
                "Model %s has %d versions, which is the maximum. Delete an old one with DELETE and "
                "?version=N.",
                name, MODEL_MAX_VERSIONS);
    model = end_session_with_model(session, model);
    if (!model || is_replay)
        blob_abandon(&writer);
    return model;
}

bool store_update_model_description(store *self, const model_version *version, problem *error)
{
    g_autofree char *encoded = row_encode_json(version->description);
    db_session *session = db_start(self->database, error);
    db_begin(session, DB_DURABLE);
    db_run(session, "UPDATE model_versions SET description = $2 WHERE id = $1", TEXT(version->id),
           TEXT(encoded));
    return db_end(session);
}

/* Opens a durable transaction, and fails it unless the model has version `number`. */
static model_record *begin_model_update(db_session *session, const char *owner, const char *name,
                                        uint64_t number)
{
    problem not_found;
    db_begin(session, DB_DURABLE);
    model_record *model = find_model(session, owner, name);
    if (model && !model_find_version(model, number) &&
        !model_report_missing_version(model, number, &not_found))
        db_fail(session, not_found.kind, "%s", not_found.detail);
    return model;
}

model_record *store_roll_back_model(store *self, const char *owner, const char *name,
                                    uint64_t number, problem *error)
{
    db_session *session = db_start(self->database, error);
    model_record *model = begin_model_update(session, owner, name, number);
    db_run(session, "UPDATE models SET current_version = $3 WHERE owner = $1 AND name = $2",
           TEXT(owner), TEXT(name), INT(number));
    if (model)
        model->current = number;
    return end_session_with_model(session, model);
}

model_record *store_delete_model(store *self, const char *owner, const char *name, uint64_t number,
                                 problem *error)
{
    db_session *session = db_start(self->database, error);
    model_record *model = begin_model_update(session, owner, name, number);
    if (number == MODEL_CURRENT)
        db_run(session, "DELETE FROM models WHERE owner = $1 AND name = $2", TEXT(owner),
               TEXT(name));
    else if (model && number == model->current)
        db_fail(session, PROBLEM_CONFLICT,
                "Version %" PRIu64 " is current. Make another one current first, or delete the "
                "whole model.",
                number);
    else if (db_is_ok(session))
        db_run(session, "DELETE FROM model_versions WHERE id = $1",
               TEXT(model_find_version(model, number)->id));
    return end_session_with_model(session, model);
}
