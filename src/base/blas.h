/* Sets up OpenBLAS for a process that does its own threading. */
#ifndef BASE_BLAS_H
#define BASE_BLAS_H

#include "base/problem.h"

/* Makes each BLAS call run on its caller's thread, and returns the name of the kernel in use.
 * Rejects the serial build, which gives wrong results under concurrent calls.
 *
 * OpenBLAS reads two choices from the environment when it loads. By default it starts a thread for
 * each core, each of which occupies one of the 128 buffers that our threads need; and on an
 * unrecognized CPU it falls back to kernels that are up to four times slower. In either case this
 * sets the variables, and re-executes the program with `arguments` if only that can apply them.
 * Call it before starting anything else. */
[[nodiscard]] const char *blas_configure(char **arguments, problem *error);

#endif
