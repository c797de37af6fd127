/* rgraph: runs the service's readers, engine and writers on one input, with no server or store. */
#include "base/blas.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/terminal.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>

constexpr int EXIT_USAGE = 2;
constexpr int EXIT_BATCH_FAILED = 3;

/* When OpenBLAS loads, it starts a thread for each CPU that the process may use. Those spin for
 * longer than a small job takes. So the process has one CPU from before the libraries' constructors
 * until its own. If this fails, blas_configure() removes the threads. */
static cpu_set_t allowed_cpus;

static void restrict_affinity(void)
{
    cpu_set_t current_cpu = {};
    CPU_SET(sched_getcpu(), &current_cpu);
    if (sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0)
        sched_setaffinity(0, sizeof current_cpu, &current_cpu);
}

[[gnu::section(".preinit_array"),
  gnu::used]] static void (*const preinit)(void) = restrict_affinity;

[[gnu::constructor]] static void restore_affinity(void)
{
    sched_setaffinity(0, sizeof allowed_cpus, &allowed_cpus);
}

/* The process then dies of the signal, so that a shell script which runs it stops too. */
static void on_signal(int signal_number)
{
    output_discard();
    progress_erase();
    raise(signal_number);
}

static void install_signal_handlers(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, inherited;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        if (sigaction(signals[i], nullptr, &inherited) == 0 &&
            inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, nullptr);
    signal(SIGXFSZ, SIG_IGN); /* exceeding the file size limit then fails the write */
}

static int report_failure(const problem *error)
{
    g_autofree char *message = command_line_translate(error->detail);
    terminal_print_message("error", message);
    bool is_usage = error->kind != PROBLEM_TOO_LARGE && problem_get_http_status(error->kind) < 500;
    return is_usage ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int, char **arguments)
{
    problem error = {};
    g_auto(command_line) line;
    if (!command_line_parse(&line, arguments, &error))
        return report_failure(&error);
    if (option_get_text(&line.options, "help")) {
        command_line_print_help(line.command);
        return EXIT_SUCCESS;
    }
    if (option_get_text(&line.options, "version")) {
        puts("rgraph " RGRAPH_VERSION);
        return EXIT_SUCCESS;
    }

    bool has_passed = true;
    install_signal_handlers();
    if (!blas_configure(arguments, &error) || !command_run(&line, &has_passed, &error))
        return report_failure(&error);
    return has_passed ? EXIT_SUCCESS : EXIT_BATCH_FAILED;
}
