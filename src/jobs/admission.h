/* The policy for which job a node starts next. It performs no I/O and starts no thread.
 *
 * The owner with the fewest runs goes first, and ties go to the lowest usage. An owner's jobs start
 * in arrival order. Later jobs may overtake one that waits for memory only if they leave its memory
 * free, and large jobs leave one slot for small ones. A job on its last attempt runs in isolation,
 * so that a crash is attributed correctly. A node with no large job of its own helps with another
 * node's. */
#ifndef JOBS_ADMISSION_H
#define JOBS_ADMISSION_H

#include "jobs/run.h"

/* Totals over a node's runs. */
typedef struct node_load {
    unsigned run_count, large_count;
    uint64_t reserved_bytes;
    bool has_isolated_run;
} node_load;

node_load compute_load(const GPtrArray *runs);

/* Returns the run of `job` in `runs`, or nullptr. */
job_run *find_run(const GPtrArray *runs, const char *job);

/* Chooses a job to start in addition to `runs`: sets `*index`, into `runnables`, and `*plan`.
 * Returns false if there is none. */
[[nodiscard]] bool admission_choose_job(const node_context *node, const GPtrArray *runs,
                                        const GArray *runnables, unsigned *index, job_plan *plan);

/* Returns a run to requeue, or nullptr. Its owner has at least two more runs than an owner whose
 * job could replace it, so no owner loses its only run. */
job_run *admission_choose_preemption(const node_context *node, const GPtrArray *runs,
                                     const GArray *runnables);

#endif
