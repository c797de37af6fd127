#include "base/machine.h"

#include <glib.h>
#include <malloc.h>
#include <math.h>
#include <string.h>
#include <uv.h>

/* Reads the space-separated field `index` of `file` as a number. Returns INFINITY if it is absent,
 * or is "max" or -1, the kernel's notations for no limit. */
static double read_limit(const char *directory, const char *file, unsigned index)
{
    g_autofree char *path = g_build_filename(directory, file, nullptr);
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr))
        return INFINITY;
    g_auto(GStrv) fields = g_strsplit(text, " ", -1);
    double value = index < g_strv_length(fields) ? g_ascii_strtod(fields[index], nullptr) : 0;
    return value > 0 ? value : INFINITY;
}

static void apply_cgroup_limits(const char *directory, machine_limits *limits)
{
    double quota =
        fmin(read_limit(directory, "cpu.max", 0), read_limit(directory, "cpu.cfs_quota_us", 0));
    double period =
        fmin(read_limit(directory, "cpu.max", 1), read_limit(directory, "cpu.cfs_period_us", 0));
    if (isfinite(quota) && isfinite(period))
        limits->cores = (unsigned)fmin(limits->cores, ceil(quota / period));

    double memory = fmin(read_limit(directory, "memory.max", 0),
                         read_limit(directory, "memory.limit_in_bytes", 0));
    if (memory < (double)limits->memory)
        limits->memory = (uint64_t)memory;
}

/* Applies the limits of `group` and all its ancestors. In a container, the mount may start at any
 * of them. */
static void apply_cgroup_hierarchy(const char *root, const char *controllers, char *group,
                                   machine_limits *limits)
{
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *directory =
            g_build_filename(root, "sys/fs/cgroup", controllers, group, nullptr);
        apply_cgroup_limits(directory, limits);
    }
}

machine_limits machine_read_limits(const char *root)
{
    machine_limits limits = {.cores = uv_available_parallelism(), .memory = uv_get_total_memory()};
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", nullptr);
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr))
        return limits;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* hierarchy:controllers:group */
        if (g_strv_length(fields) == 3)
            apply_cgroup_hierarchy(root, fields[1], fields[2], &limits);
    }
    return limits;
}

void machine_configure_libc(void)
{
    constexpr int mmap_threshold_bytes = 4 << 20;
    /* Without TZ, glibc checks /etc/localtime for the date of each archive entry. */
    g_setenv("TZ", "UTC0", false);
    /* With dynamic thresholds, glibc lets each thread retain up to 64 MiB of freed matrices. */
    mallopt(M_MMAP_THRESHOLD, mmap_threshold_bytes);
    mallopt(M_TRIM_THRESHOLD, 2 * mmap_threshold_bytes);
}
