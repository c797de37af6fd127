/* A job's memory plan.
 *
 * The size of the graph is unknown until it is built, so a plan reserves headroom beyond the
 * typical requirement, and limits the graph to that. A job that exceeds the limit is requeued with
 * more headroom, and resumes from its stored tasks. It fails only when it exceeds the whole budget,
 * so the outcome does not depend on concurrent jobs. */
#ifndef ANALYSIS_PLAN_H
#define ANALYSIS_PLAN_H

#include "analysis/params.h"

/* The properties of a dataset that determine the plan. */
typedef struct job_size {
    size_t rows, encoded_cols;
    uint64_t bytes; /* of its table: values, ids and names */
    bool has_labels;
} job_size;

job_size job_size_from_table(const table *data);

typedef struct job_plan {
    rgraph_params params;        /* with the graph's memory limit */
    uint64_t table_bytes;        /* reserved by the cache */
    uint64_t required_bytes;     /* for a typical graph, including the table */
    uint64_t reserved_bytes;     /* required_bytes plus headroom, at most memory_bytes */
    unsigned memory_retry_count; /* earlier plans for this job that were too small */
    size_t embedding_size;       /* that it assumes; 0 if the job does not embed */
    unsigned max_node_count;     /* with more, another helper only repeats the early phases */
    bool is_large;               /* worth distributing over nodes; must not block small jobs */
} job_plan;

job_plan plan_job(const job_size *dataset, const job_params *job, unsigned memory_retry_count,
                  unsigned thread_count, unsigned max_running_jobs);

/* Fails with TOO_LARGE if plan->required_bytes exceeds memory_bytes. */
[[nodiscard]] bool plan_check_memory(const job_plan *plan, problem *error);

#endif
