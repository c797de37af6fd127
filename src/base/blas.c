#include "base/blas.h"

#include <cblas.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNEL_VARIABLE "OPENBLAS_CORETYPE"

/* Returns a faster kernel than `kernel` that the CPU supports, or nullptr. OpenBLAS falls back to
 * one of the listed kernels on a CPU that it does not recognize. */
static const char *find_faster_kernel([[maybe_unused]] const char *kernel)
{
#ifdef __x86_64__
    bool lacks_avx2 = g_regex_match_simple("^(Prescott|Nehalem|Sandybridge|Opteron|Barcelona)",
                                           kernel, G_REGEX_CASELESS, 0);
    bool lacks_avx512 =
        lacks_avx2 || g_regex_match_simple("^(Haswell|Zen)", kernel, G_REGEX_CASELESS, 0);
    if (lacks_avx512 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    if (lacks_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return nullptr;
}

/* These two return whether they changed the environment, which each does at most once. */

static bool set_single_thread_variable(void)
{
    const char *name =
        openblas_get_parallel() == OPENBLAS_OPENMP ? "OMP_NUM_THREADS" : "OPENBLAS_NUM_THREADS";
    return openblas_get_num_threads() > 1 && g_strcmp0(getenv(name), "1") != 0 &&
           setenv(name, "1", true) == 0;
}

static bool set_kernel_variable(const char *kernel)
{
    const char *faster_kernel = find_faster_kernel(kernel);
    return faster_kernel && !getenv(KERNEL_VARIABLE) &&
           setenv(KERNEL_VARIABLE, faster_kernel, false) == 0;
}

/* Exported by the builds that select their kernel at run time. */
[[gnu::weak]] extern void gotoblas_dynamic_quit(void), gotoblas_dynamic_init(void);

/* Repeats OpenBLAS's selection, which is much faster than loading the program again. Returns
 * whether the kernel is then that of KERNEL_VARIABLE. */
static bool reselect_kernel(void)
{
    if (!gotoblas_dynamic_quit || !gotoblas_dynamic_init)
        return false;
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    return g_strcmp0(openblas_get_corename(), getenv(KERNEL_VARIABLE)) == 0;
}

const char *blas_configure(char **arguments, problem *error)
{
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL) {
        problem_set(error, PROBLEM_INTERNAL,
                    "This is the serial build of OpenBLAS, which gives wrong results when several "
                    "threads call it. Install the pthread build (libopenblas0-pthread).");
        return nullptr;
    }
    bool needs_restart = set_single_thread_variable();
    if (set_kernel_variable(openblas_get_corename()))
        needs_restart = needs_restart || !reselect_kernel();
    /* Resolves the link, so that the process keeps its name. */
    g_autofree char *program =
        needs_restart ? g_file_read_link("/proc/self/exe", nullptr) : nullptr;
    if (program)
        execv(program, arguments);
    openblas_set_num_threads(1);
    return openblas_get_corename();
}
