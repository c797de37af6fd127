#include "store/embeddings.h"

#include "store/internal.h"

char *store_format_embeddings_id(const char *dataset, const char *network_checksum)
{
    return g_strjoin("@", dataset, network_checksum, nullptr);
}

bool store_has_embeddings(store *self, const char *id, bool *exists, problem *error)
{
    db_session *session = db_start(self->database, error);
    *exists = db_find(session, "SELECT 1 FROM embeddings WHERE id = $1", TEXT(id));
    return db_end(session);
}

bool store_add_embeddings(store *self, const char *dataset, const char *id, const float *values,
                          size_t size, problem *error)
{
    db_session *session = db_start(self->database, error);
    blob_writer writer = blob_start(self, session, size);
    blob_append(&writer, values, size);
    blob_flush(&writer);
    db_begin(session, DB_DURABLE);
    bool is_new = db_find(session,
                          "INSERT INTO embeddings SELECT $1, id FROM datasets WHERE id = $2"
                          " ON CONFLICT DO NOTHING RETURNING id",
                          TEXT(id), TEXT(dataset));
    if (is_new)
        blob_attach(&writer, BLOB_EMBEDDINGS, id);
    bool ok = db_end(session);
    if (!ok || !is_new)
        blob_abandon(&writer);
    return ok;
}

float *store_load_embeddings(store *self, const char *id, size_t size, problem *error)
{
    return blob_load(self, (blob_ref){.kind = BLOB_EMBEDDINGS, .parent_id = id}, size, error);
}
