#include "http/metrics.h"

#include "base/budget.h"
#include "http/exchange.h"
#include "jobs/model_counters.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr int STATUS_CODE_LIMIT = 600;

static const double bucket_upper_bounds[] = {0.001, 0.005, 0.01, 0.05, 0.1,     0.5,
                                             1,     5,     15,   60,   INFINITY};
constexpr size_t BUCKET_COUNT = G_N_ELEMENTS(bucket_upper_bounds);

typedef struct route_counts {
    _Atomic uint64_t by_status[STATUS_CODE_LIMIT];
    _Atomic uint64_t by_duration[BUCKET_COUNT];
    _Atomic uint64_t microseconds;
} route_counts;

struct metrics {
    double started_at;
    _Atomic uint64_t bytes_in, bytes_out;
    size_t route_count;
    route_counts by_route[]; /* route_count + 1: the last counts unmatched requests */
};

metrics *metrics_new(void)
{
    size_t route_count = 0;
    while (routes[route_count].method)
        route_count++;
    metrics *counts = g_malloc0(sizeof *counts + (route_count + 1) * sizeof(route_counts));
    counts->route_count = route_count;
    counts->started_at = g_get_real_time() / 1e6;
    return counts;
}

void metrics_count_request(metrics *counts, const route *matched_route, unsigned status,
                           double seconds, uint64_t bytes_in, uint64_t bytes_out)
{
    route_counts *route_stats =
        &counts->by_route[matched_route ? (size_t)(matched_route - routes) : counts->route_count];
    size_t bucket = 0;
    while (seconds > bucket_upper_bounds[bucket])
        bucket++;
    route_stats->by_status[status]++;
    route_stats->by_duration[bucket]++;
    route_stats->microseconds += (uint64_t)(seconds * 1e6);
    counts->bytes_in += bytes_in;
    counts->bytes_out += bytes_out;
}

/* Writing ------------------------------------------------------------------------------------- */

static void write_family_header(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static const char *get_metric_type(const char *name)
{
    return g_str_has_suffix(name, "_total") ? "counter" : "gauge";
}

static void write_metric(GString *out, const char *name, double value, const char *help)
{
    write_family_header(out, name, get_metric_type(name), help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

static void write_by_job_status(GString *out, const char *name, const uint64_t *values,
                                job_status first, const char *help)
{
    write_family_header(out, name, get_metric_type(name), help);
    for (job_status status = first; status < JOB_STATUS_COUNT; status++)
        g_string_append_printf(out, "%s{status=\"%s\"} %" PRIu64 "\n", name,
                               job_status_to_string(status), values[status]);
}

static char *format_route_labels(const route *entry)
{
    return g_strdup_printf("method=\"%s\",route=\"%s\"", entry->method ? entry->method : "other",
                           entry->method ? entry->pattern : "other");
}

static void write_statuses(GString *out, metrics *counts)
{
    const char *name = "rgraph_http_requests_total";
    write_family_header(out, name, "counter",
                        "Requests that have ended. 499: the client disconnected.");
    for (size_t i = 0; i <= counts->route_count; i++) {
        g_autofree char *labels = format_route_labels(&routes[i]);
        for (unsigned status = 0; status < STATUS_CODE_LIMIT; status++) {
            uint64_t count = counts->by_route[i].by_status[status];
            if (count)
                g_string_append_printf(out, "%s{%s,status=\"%u\"} %" PRIu64 "\n", name, labels,
                                       status, count);
        }
    }
}

static void write_durations(GString *out, metrics *counts)
{
    const char *name = "rgraph_http_request_duration_seconds";
    write_family_header(out, name, "histogram",
                        "From a request's headers to the end of its reply.");
    for (size_t i = 0; i <= counts->route_count; i++) {
        route_counts *route_stats = &counts->by_route[i];
        if (!route_stats->microseconds)
            continue;
        g_autofree char *labels = format_route_labels(&routes[i]);
        uint64_t count = 0;
        for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
            char upper_bound[16] = "+Inf";
            if (isfinite(bucket_upper_bounds[bucket]))
                g_snprintf(upper_bound, sizeof upper_bound, "%g", bucket_upper_bounds[bucket]);
            count += route_stats->by_duration[bucket];
            g_string_append_printf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
                                   upper_bound, count);
        }
        g_string_append_printf(out, "%s_sum{%s} %.6f\n%s_count{%s} %" PRIu64 "\n", name, labels,
                               route_stats->microseconds / 1e6, name, labels, count);
    }
}

static void write_http_metrics(GString *out, http_server *server)
{
    write_statuses(out, server->metrics);
    write_durations(out, server->metrics);
    write_metric(out, "rgraph_http_requests_in_flight", server->requests.active_count,
                 "Requests that have not ended.");
    write_metric(out, "rgraph_http_connections", watchdog_count_connections(server->watchdog),
                 "Open connections.");
    write_metric(out, "rgraph_http_received_bytes_total", server->metrics->bytes_in,
                 "Request bodies.");
    write_metric(out, "rgraph_http_sent_bytes_total", server->metrics->bytes_out, "Reply bodies.");
}

static void write_engine_metrics(GString *out, const http_options *options)
{
    jobs_metrics snapshot = jobs_read_metrics(options->jobs);
    executor_totals totals = executor_get_totals(options->executor);
    write_by_job_status(out, "rgraph_jobs_ended_total", snapshot.ended, JOB_SUCCEEDED,
                        "Jobs that this node ended.");
    write_metric(out, "rgraph_jobs_running", snapshot.running, "Jobs that this node works on.");
    write_metric(out, "rgraph_job_waiters", snapshot.waiters, "Requests that wait for a job.");
    write_metric(out, "rgraph_job_seconds_total", snapshot.job_seconds,
                 "Time that jobs ran on this node.");
    write_metric(out, "rgraph_tiles_total", totals.tiles, "Tiles that were computed.");
    write_metric(out, "rgraph_tile_seconds_total", totals.seconds, "Thread time spent on tiles.");
    write_metric(out, "rgraph_task_seconds_total", totals.portable_seconds,
                 "Thread time spent on portable tiles.");
    write_metric(out, "rgraph_tasks_stored_total", snapshot.tasks_stored,
                 "Tiles written to the store.");
    write_metric(out, "rgraph_tasks_imported_total", snapshot.tasks_imported,
                 "Tiles read from the store.");
    write_metric(out, "rgraph_leases_lost_total", snapshot.leases_lost,
                 "Leases lost to another node.");
    write_metric(out, "rgraph_reserved_bytes", snapshot.reserved_bytes,
                 "Memory reserved for running jobs.");
    write_metric(out, "rgraph_counted_bytes", budget_get_used_bytes(),
                 "All memory that counts in memory_bytes.");
    write_metric(out, "rgraph_cache_bytes", snapshot.cache_bytes,
                 "Datasets, results and models in memory.");
}

static void write_store_metrics(GString *out, store *database)
{
    store_totals totals;
    problem ignored;
    bool is_up = store_get_totals(database, &totals, &ignored);
    write_metric(out, "rgraph_store_up", is_up, "Whether the database is reachable.");
    if (!is_up)
        return;
    write_by_job_status(out, "rgraph_jobs", totals.jobs, JOB_QUEUED, "Jobs in the store.");
    write_metric(out, "rgraph_datasets", totals.datasets, "Datasets in the store.");
    write_metric(out, "rgraph_stored_bytes", totals.bytes, "The size of all datasets and results.");
}

static unsigned count_open_descriptors(void)
{
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, nullptr);
    unsigned count = 0;
    while (directory && g_dir_read_name(directory))
        count++;
    return count;
}

/* Not uv_resident_set_memory(): libuv closes descriptors with a raw system call, which
 * ThreadSanitizer does not intercept, so it reports the next use of that number as a race. */
static size_t read_resident_bytes(void)
{
    g_autofree char *text = nullptr;
    if (!g_file_get_contents("/proc/self/statm", &text, nullptr, nullptr))
        return 0;
    const char *second_field = text + strcspn(text, " ");
    return g_ascii_strtoull(second_field, nullptr, 10) * sysconf(_SC_PAGESIZE);
}

static void write_process_metrics(GString *out, const http_server *server)
{
    double cpu_seconds = (double)clock() / CLOCKS_PER_SEC;

    write_family_header(out, "rgraph_build_info", "gauge", "The version and the kernels in use.");
    g_string_append_printf(out, "rgraph_build_info{version=\"%s\",kernels=\"%s\",blas=\"%s\"} 1\n",
                           RGRAPHD_VERSION, rgraph_kernels_name(), server->options.blas_kernel);
    write_metric(out, "rgraph_threads", server->options.threads, "Threads that compute.");
    write_metric(out, "process_cpu_seconds_total", cpu_seconds, "User and system time.");
    write_metric(out, "process_resident_memory_bytes", read_resident_bytes(), "Resident memory.");
    write_metric(out, "process_open_fds", count_open_descriptors(), "Open file descriptors.");
    write_metric(out, "process_start_time_seconds", server->metrics->started_at,
                 "Start time, as Unix time.");
}

GString *metrics_format_text(const request *req)
{
    http_server *server = get_exchange(req)->server;
    GString *out = g_string_new(nullptr);
    write_http_metrics(out, server);
    write_engine_metrics(out, &server->options);
    bool sees_all_owners =
        g_strv_contains((const char *const *)server->options.metrics_readers, req->owner);
    model_counters_append(models_get_counters(server->options.models),
                          sees_all_owners ? nullptr : req->owner, out);
    write_store_metrics(out, server->options.store);
    write_process_metrics(out, server);
    return out;
}
