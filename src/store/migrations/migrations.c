/* The schema, as numbered migrations that are the same in both databases. A new store applies them
 * all. A released migration never changes. Times are microseconds since the Unix epoch.
 *
 * All pending migrations run in one durable transaction, so a crash leaves the store consistent and
 * at its old version. */
#include "base/log.h"
#include "store/internal.h"

/* Written by 0.1.0. */
static const char version_1[] =
    "CREATE TABLE datasets ("
    "  id TEXT PRIMARY KEY, owner TEXT NOT NULL, created_at BIGINT NOT NULL,"
    "  request_key TEXT, fingerprint TEXT," /* of an idempotent request */
    "  lasts_with_jobs INTEGER NOT NULL,"   /* deleted with its last job */
    "  row_count BIGINT NOT NULL, col_count BIGINT NOT NULL, dtype TEXT NOT NULL,"
    "  bytes BIGINT NOT NULL, name TEXT, description TEXT NOT NULL);"
    "CREATE INDEX datasets_by_owner ON datasets (owner, created_at, id);"
    "CREATE UNIQUE INDEX datasets_by_key ON datasets (owner, request_key)"
    "  WHERE request_key IS NOT NULL;"

    /* A job that failed or was canceled may outlive its dataset. */
    "CREATE TABLE jobs ("
    "  id TEXT PRIMARY KEY, owner TEXT NOT NULL, created_at BIGINT NOT NULL,"
    "  request_key TEXT, fingerprint TEXT, request_id TEXT,"
    "  dataset TEXT NOT NULL, dataset_name TEXT, params TEXT NOT NULL,"
    "  status TEXT NOT NULL, started_at BIGINT, finished_at BIGINT,"
    "  phase TEXT, fraction DOUBLE PRECISION NOT NULL DEFAULT 0,"
    "  eta_seconds DOUBLE PRECISION NOT NULL DEFAULT -1,"
    "  run_seconds DOUBLE PRECISION NOT NULL DEFAULT 0, crashes INTEGER NOT NULL DEFAULT 0,"
    "  outgrown INTEGER NOT NULL DEFAULT 0," /* retries with more memory for its graph */
    "  error_type TEXT, error_detail TEXT, result TEXT);"
    "CREATE INDEX jobs_by_owner ON jobs (owner, created_at, id);"
    "CREATE INDEX jobs_by_dataset ON jobs (dataset);"
    "CREATE INDEX jobs_by_end ON jobs (finished_at, created_at);"
    "CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, request_key) WHERE request_key IS NOT NULL;"

    "CREATE TABLE shifts ("
    "  id TEXT PRIMARY KEY, job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  finishes INTEGER NOT NULL, node TEXT NOT NULL, lease_until BIGINT NOT NULL);"
    "CREATE INDEX shifts_by_job ON shifts (job);"
    "CREATE TABLE tasks ("
    "  job TEXT NOT NULL, tile BIGINT NOT NULL, shift TEXT REFERENCES shifts ON DELETE SET NULL,"
    "  done INTEGER NOT NULL DEFAULT 0, bytes BYTEA, PRIMARY KEY (job, tile));"
    "CREATE INDEX tasks_by_shift ON tasks (shift) WHERE shift IS NOT NULL;"

    "CREATE TABLE blobs ("
    "  id TEXT PRIMARY KEY, bytes BIGINT NOT NULL, node TEXT NOT NULL, lease_until BIGINT,"
    "  dataset TEXT UNIQUE REFERENCES datasets ON DELETE SET NULL,"
    "  job TEXT UNIQUE REFERENCES jobs ON DELETE SET NULL);"
    "CREATE INDEX blobs_unheld ON blobs (dataset, job, lease_until)"
    "  WHERE dataset IS NULL AND job IS NULL;"
    "CREATE TABLE pieces ("
    "  blob TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE, place BIGINT NOT NULL,"
    "  bytes BYTEA NOT NULL, PRIMARY KEY (blob, place));";

/* Uncompressed values are faster to write, and support partial reads. */
static const char version_1_postgres[] =
    "ALTER TABLE pieces ALTER bytes SET STORAGE EXTERNAL;"
    "ALTER TABLE tasks ALTER bytes SET STORAGE EXTERNAL;"
    "CREATE FUNCTION now_us() RETURNS BIGINT LANGUAGE SQL STABLE AS"
    " 'SELECT CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)'";

/* Written by 0.2.0. The renames also stop a 0.1.0 node that is still running: it would store data
 * without checksums, and sweep the blobs whose parent types it does not know. */
static const char version_2[] =
    "ALTER TABLE rgraph_schema ADD written_by TEXT;" /* the release that migrated it */
    "ALTER TABLE datasets RENAME description TO summary;"
    "ALTER TABLE datasets ADD encoded_cols BIGINT;" /* NULL if equal to col_count */
    "ALTER TABLE datasets ADD has_labels INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs RENAME result TO summary;"
    "ALTER TABLE jobs ADD bytes BIGINT NOT NULL DEFAULT 0;" /* of params and summary */
    "CREATE INDEX jobs_by_bytes ON jobs (bytes);"           /* for an index-only sum */

    /* See work.h. A task is open while it has no lease and is not done. The sweep deletes those of
     * ended jobs. Unfinished jobs restart, since the task format has changed. */
    "DROP TABLE tasks; DROP TABLE shifts;"
    "UPDATE jobs SET status = 'queued', phase = NULL, fraction = 0, run_seconds = 0, crashes = 0"
    "  WHERE finished_at IS NULL;"
    "CREATE TABLE leases ("
    "  id TEXT PRIMARY KEY, job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  coordinates INTEGER NOT NULL, node TEXT NOT NULL, lease_until BIGINT NOT NULL);"
    "CREATE INDEX leases_by_job ON leases (job);"
    "CREATE TABLE tasks ("
    "  job TEXT NOT NULL, tile BIGINT NOT NULL, lease TEXT REFERENCES leases ON DELETE SET NULL,"
    "  done INTEGER NOT NULL DEFAULT 0, checksum BIGINT, bytes BYTEA, PRIMARY KEY (job, tile));"
    "CREATE INDEX tasks_by_lease ON tasks (lease) WHERE lease IS NOT NULL;"

    "CREATE TABLE models ("
    "  id TEXT PRIMARY KEY, owner TEXT NOT NULL, created_at BIGINT NOT NULL, name TEXT NOT NULL,"
    "  current_version BIGINT NOT NULL, last_version BIGINT NOT NULL);"
    "CREATE UNIQUE INDEX models_by_name ON models (owner, name);"
    "CREATE INDEX models_by_owner ON models (owner, created_at, id);"
    "CREATE TABLE model_versions ("
    "  id TEXT PRIMARY KEY, model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,"
    "  version BIGINT NOT NULL, created_at BIGINT NOT NULL, request_key TEXT, fingerprint TEXT,"
    "  bytes BIGINT NOT NULL, description TEXT NOT NULL);"
    "CREATE UNIQUE INDEX model_versions_by_number ON model_versions (model, version);"

    /* See blobs.h. A blob has at most one of four parents, and no file_offset if it is chunked. */
    "ALTER TABLE blobs RENAME dataset TO matrix;"
    "ALTER TABLE blobs ADD metadata TEXT REFERENCES datasets ON DELETE SET NULL;"
    "ALTER TABLE blobs ADD model_version TEXT REFERENCES model_versions ON DELETE SET NULL;"
    "ALTER TABLE blobs ADD file_offset BIGINT;"
    "ALTER TABLE blobs ADD checksums BYTEA;"
    "CREATE UNIQUE INDEX blobs_by_metadata ON blobs (metadata) WHERE metadata IS NOT NULL;"
    "CREATE UNIQUE INDEX blobs_by_model ON blobs (model_version) WHERE model_version IS NOT NULL;"
    "DROP INDEX blobs_unheld;"
    "CREATE INDEX blobs_unheld ON blobs (matrix, job, lease_until)"
    "  WHERE matrix IS NULL AND metadata IS NULL AND job IS NULL AND model_version IS NULL;";

static const char version_2_postgres[] = "ALTER TABLE tasks ALTER bytes SET STORAGE EXTERNAL;"
                                         "ALTER TABLE blobs ALTER checksums SET STORAGE EXTERNAL";

/* Written by 0.3.0. The rename stops a 0.2.0 node that is still running, whose sweep would delete
 * the blobs of embeddings. */
static const char version_3[] =
    "CREATE TABLE embeddings ("
    "  id TEXT PRIMARY KEY, dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE);"
    "CREATE INDEX embeddings_by_dataset ON embeddings (dataset);"
    "CREATE TABLE reviews ("
    "  job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, revision BIGINT NOT NULL,"
    "  bytes BIGINT NOT NULL, entries TEXT NOT NULL);"
    "ALTER TABLE blobs RENAME job TO result;"
    "ALTER TABLE blobs ADD embeddings TEXT REFERENCES embeddings ON DELETE SET NULL;"
    "CREATE UNIQUE INDEX blobs_by_embeddings ON blobs (embeddings) WHERE embeddings IS NOT NULL;"
    "DROP INDEX blobs_unheld;"
    "CREATE INDEX blobs_unheld ON blobs (matrix, result, lease_until) WHERE " BLOB_UNATTACHED;

/* Entry i migrates to version i + 1. */
static const struct migration {
    const char *script, *postgres_script;
    void (*convert)(db_session *session); /* converts the data; may be nullptr */
} migrations[] = {
    {version_1, version_1_postgres, nullptr},
    {version_2, version_2_postgres, migrate_data_to_v2},
    {version_3, nullptr, nullptr},
};

constexpr int LATEST_VERSION = (int)G_N_ELEMENTS(migrations);

static void apply_pending_migrations(const db *database, db_session *session, int version)
{
    if (version > 0)
        log_event(LOG_LEVEL_INFO, "store_upgrading", "{s:i, s:i}", "from", version, "to",
                  LATEST_VERSION);
    for (; version < LATEST_VERSION; version++) {
        const struct migration *step = &migrations[version];
        db_run_script(session, step->script);
        if (step->postgres_script && db_is_shared(database))
            db_run_script(session, step->postgres_script);
        if (step->convert)
            step->convert(session);
    }
    db_run(session, "DELETE FROM rgraph_schema");
    db_run(session, "INSERT INTO rgraph_schema VALUES ($1, $2)", INT(LATEST_VERSION),
           TEXT(RGRAPHD_VERSION));
}

static void reject_newer_schema(db_session *session, int version)
{
    const char *release = db_find(session, "SELECT written_by FROM rgraph_schema")
                              ? db_get_text(session, 0)
                              : nullptr;
    bool is_known = release && !g_str_equal(release, RGRAPHD_VERSION);
    db_fail(session, PROBLEM_INTERNAL,
            "The store was written by a later release%s%.40s. It has schema version %d, and "
            "rgraphd " RGRAPHD_VERSION " knows versions up to %d. Run that release or a later "
            "one, or restore a backup from before the upgrade.",
            is_known ? ", rgraphd " : "", is_known ? release : "", version, LATEST_VERSION);
}

bool migrations_apply(db *database, problem *error)
{
    db_session *session = db_start(database, error);
    db_begin(session, DB_DURABLE);
    db_run_script(session, "CREATE TABLE IF NOT EXISTS rgraph_schema (version INTEGER NOT NULL)");
    bool exists = db_find(session, "SELECT version FROM rgraph_schema");
    int version = exists ? (int)db_get_int(session, 0) : 0;
    if (version > LATEST_VERSION)
        reject_newer_schema(session, version);
    else if (version < LATEST_VERSION)
        apply_pending_migrations(database, session, MAX(version, 0));
    return db_end(session);
}
