/* Every change of a job's status is published here: to the log, to this node's listener and to the
 * other nodes. Their notification payload is "node job status". */
#include "base/log.h"
#include "store/internal.h"

typedef struct status_event {
    char job[STORE_ID_SIZE];
    job_status status;
    char *request_id, *error;
} status_event;

static const char *const status_names[] = {
    [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",   [JOB_SUCCEEDED] = "succeeded",
    [JOB_FAILED] = "failed", [JOB_CANCELED] = "canceled", [JOB_DELETED] = "deleted",
};

const char *job_status_to_string(job_status status)
{
    return status_names[status];
}

job_status job_status_from_string(const char *name)
{
    job_status status = 0;
    while (status < JOB_STATUS_COUNT && g_strcmp0(status_names[status], name) != 0)
        status++;
    return status;
}

static void free_status_event(void *entry)
{
    status_event *event = entry;
    g_free(event->request_id);
    g_free(event->error);
    g_free(event);
}

job_changes job_changes_start(store *self, problem *error)
{
    return (job_changes){.store = self,
                         .session = db_start(self->database, error),
                         .events = g_ptr_array_new_with_free_func(free_status_event)};
}

bool job_changes_record(job_changes *changes)
{
    unsigned previous_count = changes->events->len;
    while (db_next_row(changes->session)) {
        status_event *event = g_new(status_event, 1);
        row_copy_id(changes->session, 0, event->job);
        event->status = job_status_from_string(db_get_text(changes->session, 1));
        event->request_id = g_strdup(db_get_text(changes->session, 2));
        event->error =
            event->status == JOB_FAILED ? g_strdup(db_get_text(changes->session, 3)) : nullptr;
        g_ptr_array_add(changes->events, event);
    }
    return changes->events->len > previous_count;
}

bool job_changes_end(job_changes *changes)
{
    store *self = changes->store;
    g_autoptr(GPtrArray) events = changes->events;
    for (unsigned i = 0; i < events->len; i++) {
        const status_event *event = events->pdata[i];
        if (event->status >= JOB_SUCCEEDED)
            db_run(changes->session, "DELETE FROM leases WHERE job = $1", TEXT(event->job));
        g_autofree char *payload =
            g_strjoin(" ", self->node_id, event->job, job_status_to_string(event->status), nullptr);
        db_notify(changes->session, payload);
    }
    if (changes->created_job)
        db_commit_resource(changes->session, "job", changes->created_job);
    if (!db_end(changes->session))
        return false;

    for (unsigned i = 0; i < events->len; i++) {
        const status_event *event = events->pdata[i];
        log_event(event->error ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "job",
                  "{s:s, s:s, s:s?, s:s*}", "job", event->job, "status",
                  job_status_to_string(event->status), "request_id", event->request_id, "error",
                  event->error);
        if (self->listener)
            self->listener(self->context, event->job, event->status, true);
    }
    return true;
}

static void handle_notification(void *context, const char *payload)
{
    store *self = context;
    g_auto(GStrv) tokens = g_strsplit(payload, " ", -1);
    if (g_strv_length(tokens) == 3 && !g_str_equal(tokens[0], self->node_id))
        self->listener(self->context, tokens[1], job_status_from_string(tokens[2]), false);
}

void store_listen(store *self, store_listener *listener, void *context)
{
    db_listen(self->database, nullptr, nullptr);
    self->listener = listener;
    self->context = context;
    if (listener)
        db_listen(self->database, handle_notification, self);
}
