/* The cgroup layouts of containers and systemd, recreated in a temporary directory. */
#include "base/machine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

/* `files` alternates paths below /sys/fs/cgroup and their contents. */
static machine_limits read_fixture_limits(const char *groups, const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp(nullptr, nullptr);
    for (int i = -2; i < 0 || files[i]; i += 2) {
        g_autofree char *path = i < 0 ? g_build_filename(root, "proc/self/cgroup", nullptr)
                                      : g_build_filename(root, "sys/fs/cgroup", files[i], nullptr);
        g_autofree char *directory = g_path_get_dirname(path);
        g_mkdir_with_parents(directory, 0700);
        assert_true(g_file_set_contents(path, i < 0 ? groups : files[i + 1], -1, nullptr));
    }
    machine_limits limits = machine_read_limits(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return limits;
}

#define READ_LIMITS(groups, ...) read_fixture_limits(groups, (const char *[]){__VA_ARGS__, nullptr})

static void test_cgroup_v2_limits(void **)
{
    machine_limits limits =
        READ_LIMITS("0::/\n", "cpu.max", "50000 100000\n", "memory.max", "4096\n");
    assert_int_equal(limits.cores, 1);
    assert_int_equal(limits.memory, 4096);
}

static void test_cgroup_v1_limits(void **)
{
    machine_limits limits = READ_LIMITS(
        "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n", "cpu,cpuacct/cpu.cfs_quota_us", "100000\n",
        "cpu,cpuacct/cpu.cfs_period_us", "100000\n", "memory/memory.limit_in_bytes", "8192\n");
    assert_int_equal(limits.cores, 1);
    assert_int_equal(limits.memory, 8192);
}

static void test_lowest_ancestor_limit_applies(void **)
{
    machine_limits limits =
        READ_LIMITS("0::/a/b/c\n", "a/memory.max", "9000\n", "a/b/memory.max", "7000\n",
                    "a/b/c/memory.max", "max\n", "z/memory.max", "10\n");
    assert_int_equal(limits.memory, 7000);
}

static void test_unlimited_cgroup_uses_host_limits(void **)
{
    machine_limits host = machine_read_limits("/nonexistent");
    machine_limits limits = READ_LIMITS(
        "1:cpu:/\n2:memory:/\n0::/\n", "cpu.max", "max 100000\n", "cpu/cpu.cfs_quota_us", "-1\n",
        "cpu/cpu.cfs_period_us", "100\n", "memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_true(host.cores >= 1);
    assert_int_equal(limits.cores, host.cores);
    assert_int_equal(limits.memory, host.memory);
    assert_int_equal(READ_LIMITS("0::/\n", "cpu.max", "150000 100000\n").cores, MIN(host.cores, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cgroup_v2_limits),
        cmocka_unit_test(test_cgroup_v1_limits),
        cmocka_unit_test(test_lowest_ancestor_limit_applies),
        cmocka_unit_test(test_unlimited_cgroup_uses_host_limits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
