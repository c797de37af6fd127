#include "http/dispatch.h"

#include "base/budget.h"
#include "http/exchange.h"
#include "http/reply.h"

constexpr int MAX_WAIT_SECONDS = 50; /* below the read timeout of common gateways */
constexpr int WAIT_POLL_SECONDS = 5; /* interval between checks for a disconnect */
constexpr int MAX_NEGLIGIBLE_BODY_BYTES = 1 << 20;

static void run_handler(void *context);

static void submit_request(request *req)
{
    dispatch_state *dispatch = &get_exchange(req)->dispatch;
    pool_submit_task(req->options->pool, &(pool_task){.queue = dispatch->queue,
                                                      .run = run_handler,
                                                      .context = req,
                                                      .owner = req->owner,
                                                      .memory_use = dispatch->memory_use});
}

static bool has_large_body(const request *req)
{
    return req->route->flags & ROUTE_BULK &&
           (req->body.size > MAX_NEGLIGIBLE_BODY_BYTES || spool_is_compressed(&req->body));
}

static rgraph_status run_tiles(void *context, const tile_set *tiles)
{
    request *req = context;
    return executor_run(req->options->executor, req->owner, tiles, &req->work);
}

static void cancel_work(void *context)
{
    request *req = context;
    executor_cancel_work(req->options->executor, &req->work);
}

bool dispatch_start(request *req)
{
    exchange *self = get_exchange(req);
    if (!in_flight_suspend(&self->server->requests))
        return false;

    self->dispatch.started_at = g_get_monotonic_time();
    req->work = (work_context){
        .thread_count = req->options->threads, .run_tiles = run_tiles, .context = req};
    self->dispatch.next_handler = req->route->handle;
    self->dispatch.queue = req->route->flags & ROUTE_HEAVY ? POOL_HEAVY : POOL_FAST;
    self->dispatch.memory_use = has_large_body(req) ? POOL_SHARED : POOL_NEGLIGIBLE;
    watch_pause(self->watch, cancel_work, req);
    MHD_suspend_connection(self->connection);
    submit_request(req);
    return true;
}

void dispatch_continue_with(request *req, request_handler *next)
{
    get_exchange(req)->dispatch.next_handler = next;
    next(req);
}

/* If the handler fails with NO_MEMORY although no other memory was reserved before or after it, no
 * retry can succeed, so the error becomes TOO_LARGE. */
static void run_exclusive_retry(request *req)
{
    bool was_empty = budget_reclaim_all();
    dispatch_continue_with(req, req->route->handle);
    if (req->error.kind != PROBLEM_NO_MEMORY)
        return;
    request_release_all(req);
    if (was_empty && budget_reclaim_all())
        budget_reject(budget_get_max_reservation(), &req->error);
}

/* Bodies that are parsed concurrently can exhaust the budget. Resubmits a
 * request that failed with NO_MEMORY once, as POOL_EXCLUSIVE, and returns whether it did. */
static bool retry_exclusively(request *req)
{
    dispatch_state *dispatch = &get_exchange(req)->dispatch;
    if (req->error.kind != PROBLEM_NO_MEMORY || !(req->route->flags & ROUTE_BULK) ||
        dispatch->next_handler != req->route->handle || dispatch->memory_use == POOL_EXCLUSIVE)
        return false;
    request_release_all(req);
    req->error.kind = PROBLEM_NONE;
    dispatch->memory_use = POOL_EXCLUSIVE;
    dispatch->next_handler = run_exclusive_retry;
    submit_request(req);
    return true;
}

static void add_curl_advice(request *req)
{
    const char *agent = request_get_header(req, MHD_HTTP_HEADER_USER_AGENT);
    problem *error = &req->error;
    if (req->route->flags & ROUTE_BULK && agent && g_str_has_prefix(agent, "curl/") &&
        (error->kind == PROBLEM_BAD_DATA || error->kind == PROBLEM_TOO_LARGE) &&
        spool_is_single_line(&req->body))
        problem_set(error, error->kind,
                    "%s With curl, use --data-binary @file: -d joins the lines, and without @ only "
                    "the name is sent.",
                    error->detail);
}

static void run_handler(void *context)
{
    request *req = context;
    exchange *self = get_exchange(req);
    http_server *server = self->server;
    if (self->dispatch.queue == POOL_FAST || work_check_active(&req->work, &req->error))
        self->dispatch.next_handler(req);
    request_handler *schedule = g_steal_pointer(&self->dispatch.schedule);
    if (schedule) {
        request_release_all(req);
        schedule(req);
        return;
    }
    if (!self->reply.response && retry_exclusively(req))
        return;

    if (!self->reply.response) {
        add_curl_advice(req);
        reply_problem(req);
    }
    spool_close(&req->body);
    watch_resume(self->watch);
    MHD_resume_connection(self->connection); /* `req` may be freed from here on */
    in_flight_resume(&server->requests);
}

bool dispatch_defer_to_heavy_queue(request *req)
{
    dispatch_state *dispatch = &get_exchange(req)->dispatch;
    if (dispatch->queue == POOL_HEAVY)
        return false;
    dispatch->queue = POOL_HEAVY;
    dispatch->schedule = submit_request;
    return true;
}

/* Long polling ------------------------------------------------------------------------------- */

/* RFC 7240: a malformed preference is ignored. */
static bool read_preferred_wait(const request *req, unsigned *wait_seconds)
{
    g_autofree char *header = request_join_headers(req, "Prefer");
    g_auto(GStrv) preferences = g_strsplit(header, ",", -1);
    for (char **preference = preferences; *preference; preference++) {
        g_auto(GStrv) parts = g_strsplit_set(*preference, "=;", 3);
        if (!parts[0] || !parts[1] || g_ascii_strcasecmp(g_strstrip(parts[0]), "wait") != 0)
            continue;
        const char *seconds = g_strchug(g_strdelimit(parts[1], "\"", ' '));
        if (g_ascii_isdigit(*seconds)) {
            *wait_seconds = MIN(g_ascii_strtoull(seconds, nullptr, 10), MAX_WAIT_SECONDS);
            return true;
        }
    }
    return false;
}

static double get_remaining_wait_seconds(const request *req)
{
    dispatch_state *dispatch = &get_exchange(req)->dispatch;
    return dispatch->wait_seconds - (g_get_monotonic_time() - dispatch->started_at) / 1e6;
}

static void resume_after_wait(void *context)
{
    submit_request(context);
}

/* Only a route's first handler reads the body or has to start on the heavy queue. */
static void schedule_after_job(request *req)
{
    dispatch_state *dispatch = &get_exchange(req)->dispatch;
    double seconds = get_remaining_wait_seconds(req);
    if (dispatch->next_handler != req->route->handle) {
        spool_close(&req->body);
        dispatch->queue = POOL_FAST;
    }
    jobs_wait(req->options->jobs, req->target.id, CLAMP(seconds, 0, WAIT_POLL_SECONDS),
              resume_after_wait, req);
}

bool dispatch_defer_until_job_ends(request *req, unsigned default_seconds)
{
    exchange *self = get_exchange(req);
    self->dispatch.wait_seconds = default_seconds;
    self->dispatch.has_wait_preference = read_preferred_wait(req, &self->dispatch.wait_seconds);
    if (get_remaining_wait_seconds(req) <= 0 || request_is_draining(req) || req->work.canceled ||
        watch_is_disconnected(self->watch))
        return false;
    self->dispatch.schedule = schedule_after_job;
    return true;
}
