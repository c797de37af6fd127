#include "cli/progress.h"

#include "base/periodic_timer.h"
#include "cli/terminal.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr double REDRAW_SECONDS = 0.1;
constexpr double MIN_TILES_SECONDS = 0.5; /* a shorter set of tiles says little about its step */
constexpr int BAR_WIDTH = 30;
#define ERASE_LINE "\r\033[K"

static struct {
    periodic_timer timer;
    bool is_running;
    double started_at;
    atomic_bool is_visible;
    _Atomic(const char *) label;
    _Atomic(executor_job *) detection;
    atomic_size_t tile_count, finished_count;
    _Atomic double tiles_started_at;
} state;

/* The fraction is negative if it is unknown. */
static executor_progress read_progress(double now)
{
    executor_job *detection = state.detection;
    if (detection)
        return executor_read_progress(detection);
    double seconds = now - state.tiles_started_at;
    double finished = (double)state.finished_count, total = (double)state.tile_count;
    if (seconds < MIN_TILES_SECONDS || finished == 0 || finished >= total)
        return (executor_progress){.fraction = -1, .eta_seconds = -1};
    return (executor_progress){nullptr, finished / total, seconds * (total - finished) / finished};
}

static void append_duration(GString *line, const char *prefix, double seconds, const char *suffix)
{
    g_string_append_printf(line, "%s%d:%02d%s", prefix, (int)seconds / 60, (int)seconds % 60,
                           suffix);
}

static double draw_line(void *)
{
    double now = get_monotonic_seconds();
    if (now - state.started_at < REDRAW_SECONDS)
        return REDRAW_SECONDS;
    executor_progress progress = read_progress(now);
    g_autoptr(GString) line = g_string_new(state.label);
    if (progress.fraction >= 0) {
        g_string_append(line, " [");
        for (int i = 1; i <= BAR_WIDTH; i++)
            g_string_append_c(line, i <= progress.fraction * BAR_WIDTH ? '=' : ' ');
        g_string_append_printf(line, "] %2d%%", (int)(100 * progress.fraction));
    }
    append_duration(line, "  ", now - state.started_at, "");
    if (progress.eta_seconds >= 1)
        append_duration(line, ", ", progress.eta_seconds, " left");
    state.is_visible = true;
    fprintf(stderr, ERASE_LINE "%.*s", (int)terminal_get_width(STDERR_FILENO) - 1, line->str);
    return REDRAW_SECONDS;
}

void progress_start(void)
{
    /* The reader of a pipe, such as a pager, may be using the terminal. */
    struct stat output;
    state.is_running = terminal_get_width(STDERR_FILENO) > 0 &&
                       fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode);
    if (!state.is_running)
        return;
    state.started_at = get_monotonic_seconds();
    periodic_timer_start(&state.timer, draw_line, nullptr);
}

void progress_stop(void)
{
    if (!state.is_running)
        return;
    state.is_running = false;
    periodic_timer_stop(&state.timer);
    progress_erase();
}

void progress_erase(void)
{
    if (atomic_exchange(&state.is_visible, false)) {
        [[maybe_unused]] ssize_t size = write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    }
}

void progress_set_step(const char *label, executor_job *detection)
{
    state.label = label;
    state.detection = detection;
}

void progress_begin_tiles(size_t count)
{
    state.tiles_started_at = get_monotonic_seconds();
    state.finished_count = 0;
    state.tile_count = count;
}

void progress_count_tile(void)
{
    state.finished_count++;
}
