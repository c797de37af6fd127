/* The resources available to this process: the host's cores and memory, restricted by its CPU
 * affinity and by its cgroup limits (v1 and v2), which containers use. */
#ifndef BASE_MACHINE_H
#define BASE_MACHINE_H

#include <stdint.h>

typedef struct machine_limits {
    unsigned cores; /* a fractional CPU quota is rounded up */
    uint64_t memory;
} machine_limits;

/* Reads /proc and /sys below `root`, which is "/" except in tests. */
machine_limits machine_read_limits(const char *root);

/* Tunes the C library for large allocations and archives. Call it before any thread starts. */
void machine_configure_libc(void);

#endif
