/* OpenBLAS's properties depend on the CPU and the installed build, so its getters and execv() are
 * mocked at link time. */
#include "base/blas.h"

#include <cblas.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct openblas_config {
    const char *kernel;
    int build, threads;
} openblas_config;

static openblas_config mock_config;
static char *arguments[] = {"rgraphd", "--threads", "3", nullptr};
static char **execv_arguments;

const char *__wrap_openblas_get_corename(void);
int __wrap_openblas_get_parallel(void);
int __wrap_openblas_get_num_threads(void);
int __wrap_execv(const char *program, char **argv);

const char *__wrap_openblas_get_corename(void)
{
    return mock_config.kernel;
}

int __wrap_openblas_get_parallel(void)
{
    return mock_config.build;
}

int __wrap_openblas_get_num_threads(void)
{
    return mock_config.threads;
}

int __wrap_execv(const char *program, char **argv)
{
    assert_non_null(strstr(program, "/test_blas"));
    execv_arguments = argv;
    return -1;
}

static int clear_variables(void **)
{
    return unsetenv("OPENBLAS_CORETYPE") || unsetenv("OPENBLAS_NUM_THREADS") ||
           unsetenv("OMP_NUM_THREADS");
}

static bool is_reexecuted(const char *kernel, int build, int threads)
{
    problem error;
    mock_config = (openblas_config){kernel, build, threads};
    execv_arguments = nullptr;
    assert_string_equal(blas_configure(arguments, &error), kernel);
    return execv_arguments == arguments;
}

static void test_fallback_kernel_is_replaced_once(void **)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        assert_true(is_reexecuted("Prescott", OPENBLAS_THREAD, 1));
        assert_string_equal(g_getenv("OPENBLAS_CORETYPE"),
                            __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell");
    }
#endif
    assert_false(is_reexecuted("Prescott", OPENBLAS_THREAD, 1));
}

static void test_avx512_kernel_replaces_avx2(void **)
{
    bool has_avx512 = false;
#ifdef __x86_64__
    has_avx512 = __builtin_cpu_supports("avx512vl");
#endif
    assert_int_equal(is_reexecuted("Zen", OPENBLAS_THREAD, 1), has_avx512);
}

static void test_detected_or_configured_kernel_is_kept(void **)
{
    assert_false(is_reexecuted("Cooperlake", OPENBLAS_THREAD, 1));
    g_setenv("OPENBLAS_CORETYPE", "Prescott", true);
    assert_false(is_reexecuted("Prescott", OPENBLAS_THREAD, 1));
}

static void test_threaded_builds_restart_with_one_thread(void **)
{
    g_setenv("OPENBLAS_NUM_THREADS", "64", true);
    assert_true(is_reexecuted("Cooperlake", OPENBLAS_THREAD, 64));
    assert_string_equal(g_getenv("OPENBLAS_NUM_THREADS"), "1");
    assert_false(is_reexecuted("Cooperlake", OPENBLAS_THREAD, 64));
    assert_true(is_reexecuted("Cooperlake", OPENBLAS_OPENMP, 64));
    assert_string_equal(g_getenv("OMP_NUM_THREADS"), "1");
}

static void test_serial_build_is_rejected(void **)
{
    problem error;
    mock_config = (openblas_config){"Cooperlake", OPENBLAS_SEQUENTIAL, 1};
    assert_null(blas_configure(arguments, &error));
    assert_non_null(strstr(error.detail, "libopenblas0-pthread"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_fallback_kernel_is_replaced_once, clear_variables),
        cmocka_unit_test_setup(test_avx512_kernel_replaces_avx2, clear_variables),
        cmocka_unit_test_setup(test_detected_or_configured_kernel_is_kept, clear_variables),
        cmocka_unit_test_setup(test_threaded_builds_restart_with_one_thread, clear_variables),
        cmocka_unit_test(test_serial_build_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
