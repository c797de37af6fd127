/* rgraphd: reads the settings, starts the store, the pool, the job engine and the HTTP server, and
 * shuts them down in order on SIGTERM or SIGINT. */
#include "base/blas.h"
#include "base/budget.h"
#include "base/log.h"
#include "base/machine.h"
#include "daemon/config.h"
#include "daemon/validation.h"
#include "http/server.h"
#include "images/network.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr int GRACE_SECONDS = 15;            /* for the requests in flight */
constexpr int SHUTDOWN_TIMEOUT_SECONDS = 24; /* container runtimes commonly kill after 30 */
constexpr int EXIT_USAGE = 2;

static sem_t stop_requested;

/* The store is crash-safe, so the process can exit immediately if shutdown times out or a second
 * signal is SIGINT. */
static void on_signal(int signal_number)
{
    static volatile sig_atomic_t stopping;
    if (signal_number == SIGALRM || (stopping && signal_number == SIGINT))
        _exit(EXIT_FAILURE);
    if (!stopping)
        alarm(SHUTDOWN_TIMEOUT_SECONDS);
    stopping = true;
    sem_post(&stop_requested);
}

static void prepare_process(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sem_init(&stop_requested, 0, 0);
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGALRM, &action, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* exceeding the file size limit then fails the write */

    machine_configure_libc();
    /* A connection can use two descriptors, and the typical soft limit is 1024. */
    struct rlimit file_limit;
    if (getrlimit(RLIMIT_NOFILE, &file_limit) == 0) {
        file_limit.rlim_cur = file_limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &file_limit);
    }
}

static store *open_store(const settings *config, problem *error)
{
    store_options options = {
        .data_dir = config->data_dir,
        .database = config->database,
        .max_stored_bytes = config->max_stored_bytes,
        .max_queued_jobs = config->max_queued_jobs,
        .retention_seconds = config->retention_seconds,
        .lease_seconds = config->lease_seconds,
    };
    return store_open(&options, error);
}

static pool *start_pool(const settings *config, problem *error)
{
    pool *thread_pool = pool_start(config->threads);
    if (!thread_pool)
        problem_from_errno(error, errno, "start the thread pool");
    return thread_pool;
}

static jobs *start_jobs(const settings *config, const http_options *components)
{
    jobs_options options = {
        .runs_jobs = config->role != ROLE_API,
        .threads = config->threads,
        .max_running_jobs = config->max_running_jobs,
        .max_job_seconds = config->max_job_seconds,
        .checkpoint_seconds = config->checkpoint_seconds,
    };
    return jobs_start(components->store, components->pool, components->executor, &options);
}

static http_options build_http_options(const settings *config)
{
    return (http_options){
        .serves_api = config->role != ROLE_WORKER,
        .can_link_spool_files = !config->database,
        .threads = config->threads,
        .spool_dir = config->data_dir,
        .path_prefix = config->path_prefix,
        .auth = config->auth,
        .api_keys = config->api_keys,
        .auth_header = config->auth_header,
        .metrics_readers = config->metrics_readers,
        .cors_origins = config->cors_origins,
        .limits = {.bytes = config->max_body_bytes,
                   .rows = config->max_rows,
                   .cols = config->max_columns,
                   .matrix_bytes = config->memory_bytes},
        .max_connections = config->max_connections,
        .client_timeout_seconds = config->client_timeout_seconds,
    };
}

static void log_listening(const settings *config, const address *endpoint, const char *blas_kernel)
{
    g_autofree char *url = address_format_url(endpoint);
    /* clang-format off */
    log_event(LOG_LEVEL_INFO, "listening", "{s:s++, s:i, s:s, s:s, s:s, s:s, s:i, s:I, s:s, s:s}",
        "url", url, config->path_prefix, "/",
        "port", address_get_port(endpoint),
        "version", RGRAPHD_VERSION,
        "role", node_role_names[config->role],
        "auth", http_auth_names[config->auth],
        "store", config->database ? "postgresql" : "sqlite",
        "threads", (int)config->threads,
        "memory_bytes", (json_int_t)config->memory_bytes,
        "blas_kernel", blas_kernel,
        "kernels", rgraph_kernels_name());
    /* clang-format on */
}

static bool run_server(const settings *config, address *endpoint, char **arguments, problem *error)
{
    http_options components = build_http_options(config);
    components.blas_kernel = blas_configure(arguments, error);
    if (!components.blas_kernel)
        return false;
    log_set_level(config->log_level);
    budget_set_limit(config->memory_bytes);
    prepare_process();

    components.socket = address_listen(endpoint, error);
    components.store = components.socket >= 0 ? open_store(config, error) : nullptr;
    components.pool = components.store ? start_pool(config, error) : nullptr;
    components.executor =
        components.pool ? executor_start(components.pool, config->threads) : nullptr;
    components.jobs = components.pool ? start_jobs(config, &components) : nullptr;
    components.models = components.jobs ? models_new(components.store, components.jobs) : nullptr;
    http_server *server = components.jobs ? http_start(&components, error) : nullptr;
    bool started = server != nullptr;

    if (started) {
        log_listening(config, endpoint, components.blas_kernel);
        while (sem_wait(&stop_requested) != 0) /* the signal itself may interrupt it */
            ;
        http_drain(server);
        log_event(LOG_LEVEL_INFO, "stopping", "{}");
    }
    if (components.jobs)
        jobs_drain(components.jobs);
    if (started)
        http_stop(server, GRACE_SECONDS);
    if (components.executor)
        executor_stop(components.executor);
    g_clear_pointer(&components.pool, pool_stop);
    g_clear_pointer(&components.models, models_free);
    g_clear_pointer(&components.jobs, jobs_free);
    g_clear_pointer(&components.executor, executor_free);
    g_clear_pointer(&components.store, store_close);
    return started;
}

static bool assign_unowned_data(const settings *config, const char *name, problem *error)
{
    store *database = open_store(config, error);
    store_transfer_counts counts;
    bool assigned = database && store_assign_unowned(database, name, &counts, error);
    if (assigned)
        printf("Given to %s: datasets %" PRIu64 ", jobs %" PRIu64 ", models %" PRIu64 "\n", name,
               counts.datasets, counts.jobs, counts.models);
    g_clear_pointer(&database, store_close);
    return assigned;
}

static int run_command(char **arguments, settings *config, problem *error)
{
    command parsed_command;
    address endpoint;
    if (!config_read(arguments, &parsed_command, config, error) ||
        !address_parse(config->listen, &endpoint, error))
        return EXIT_USAGE;

    switch (parsed_command.kind) {
    case COMMAND_HELP:
        config_print_help();
        return EXIT_SUCCESS;
    case COMMAND_VERSION:
        puts("rgraphd " RGRAPHD_VERSION);
        return EXIT_SUCCESS;
    case COMMAND_HEALTHCHECK:
        return address_is_ready(&endpoint, error) ? EXIT_SUCCESS : EXIT_FAILURE;
    case COMMAND_ASSIGN_UNOWNED:
        if (!validate_owner_name(config, parsed_command.name, error))
            return EXIT_USAGE;
        return assign_unowned_data(config, parsed_command.name, error) ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
    case COMMAND_SERVE:
        break;
    }
    if (!resolve_and_validate_settings(config, &endpoint, error) ||
        !network_select(config->embedding_model, error))
        return EXIT_USAGE;
    return run_server(config, &endpoint, arguments, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int, char **arguments)
{
    [[gnu::cleanup(settings_clear)]] settings config;
    problem error = {};
    settings_init(&config);
    int status = run_command(arguments, &config, &error);
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "rgraphd: %s\n", error.detail);
    return status;
}
