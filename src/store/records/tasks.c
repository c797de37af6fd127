/* Claims and stores tasks, the tiles of a job's portable phase. These writes are frequent, so in a
 * shared store each is an autocommit statement, which waits for no other node's transaction. */
#include "store/blobs/checksum.h"
#include "store/internal.h"

#include <string.h>

static int64_t compute_task_checksum(const char *job, size_t tile, const void *bytes, size_t size)
{
    return (int64_t)compute_checksum(bytes, size, compute_checksum(job, strlen(job), tile));
}

bool store_create_tasks(store *self, const store_lease *lease, task_range range, problem *error)
{
    db_session *session = db_start(self->database, error);
    db_run(session,
           "WITH RECURSIVE numbers (tile) AS (SELECT CAST($3 AS BIGINT)"
           " UNION ALL SELECT tile + 1 FROM numbers WHERE tile + 1 < $2)"
           " INSERT INTO tasks (job, tile) SELECT job, tile FROM leases, numbers WHERE id = $1"
           " ORDER BY tile ON CONFLICT DO NOTHING",
           TEXT(lease->id), INT(range.first + range.count), INT(range.first));
    return db_end(session);
}

bool store_claim_tasks(store *self, const store_lease *lease, task_range range, size_t max_count,
                       GArray *tiles, problem *error)
{
    db_session *session = db_start(self->database, error);
    db_run(
        session,
        "WITH open AS MATERIALIZED (SELECT tile FROM tasks WHERE job = $2 AND lease IS NULL"
        " AND done = 0 AND tile >= $4 AND tile < $5 ORDER BY tile LIMIT $3 FOR UPDATE SKIP LOCKED)"
        " UPDATE tasks SET lease = $1 WHERE job = $2 AND tile IN (SELECT tile FROM open)"
        " AND EXISTS (SELECT 1 FROM leases WHERE id = $1) RETURNING tile",
        TEXT(lease->id), TEXT(lease->job), INT(max_count), INT(range.first),
        INT(range.first + range.count));
    while (db_next_row(session)) {
        size_t tile = (size_t)db_get_int(session, 0);
        g_array_append_val(tiles, tile);
    }
    return db_end(session);
}

static bool save_task(db_session *session, const store_lease *lease, const store_task *task)
{
    return db_find(session,
                   "INSERT INTO tasks (job, tile, done, bytes, checksum)"
                   " SELECT job, $2, 1, $3, $4 FROM leases WHERE id = $1 ON CONFLICT (job, tile)"
                   " DO UPDATE SET lease = NULL, done = 1, bytes = excluded.bytes,"
                   " checksum = excluded.checksum WHERE tasks.done = 0 RETURNING tile",
                   TEXT(lease->id), INT(task->tile), BYTES(task->bytes, task->size),
                   INT(compute_task_checksum(lease->job, task->tile, task->bytes, task->size)));
}

bool store_save_tasks(store *self, const store_lease *lease, const store_task *tasks, size_t count,
                      size_t *saved_count, problem *error)
{
    size_t bytes = 0, new_task_count = 0;
    for (size_t i = 0; i < count; i++)
        bytes += tasks[i].size;
    db_session *session = db_start(self->database, error);
    db_require_space(session, bytes);
    if (!store_is_shared(self)) /* SQLite would rewrite the index pages for each task */
        db_begin(session, DB_VOLATILE);
    for (size_t i = 0; i < count; i++)
        new_task_count += save_task(session, lease, &tasks[i]);
    if (new_task_count) /* a job that makes progress is not in a crash loop */
        db_run(session, "UPDATE jobs SET crashes = 0 WHERE id = $1 AND crashes > 0",
               TEXT(lease->job));
    bool ok = db_end(session);
    *saved_count = ok ? new_task_count : 0;
    return ok;
}

static void read_task(db_session *session, const char *job, size_t tile,
                      const store_task_reader *reader)
{
    if (!db_find(session, "SELECT bytes, checksum FROM tasks WHERE job = $1 AND tile = $2",
                 TEXT(job), INT(tile)))
        return;
    db_value output = db_get_column(session, 0);
    if (compute_task_checksum(job, tile, output.bytes, output.size) != db_get_int(session, 1)) {
        store_report_corruption(&(problem){}, "task %zu of job %s", tile, job);
        output = (db_value){};
    }
    reader->consume(reader->context, tile, output.bytes, output.size);
}

bool store_read_tasks(store *self, const char *job, const store_task_reader *reader, problem *error)
{
    g_autoptr(GArray) needed_tiles = g_array_new(false, false, sizeof(size_t));
    db_session *session = db_start(self->database, error);
    db_run(session, "SELECT tile FROM tasks WHERE job = $1 AND done = 1", TEXT(job));
    while (db_next_row(session)) {
        size_t tile = (size_t)db_get_int(session, 0);
        if (reader->is_needed(reader->context, tile))
            g_array_append_val(needed_tiles, tile);
    }
    for (unsigned i = 0; i < needed_tiles->len; i++)
        read_task(session, job, g_array_index(needed_tiles, size_t, i), reader);
    return db_end(session);
}
