#include "analysis/plan.h"

#include "base/budget.h"
#include "images/network.h"
#include "table/saved.h"

#include <math.h>

constexpr int LARGE_JOB_ROWS = 2048;
constexpr int MIN_ROWS_PER_NODE = 512;
constexpr int MIN_IMAGES_PER_NODE = 32; /* to embed */
constexpr double LARGE_JOB_PRODUCTS = 1e10;
constexpr double GRAPH_FRACTION = 0.25;    /* of required_bytes: always available to the graph */
constexpr double HEADROOM_FRACTION = 0.25; /* of memory_bytes: initial headroom of all runs */
constexpr int HEADROOM_BYTES_PER_PAIR = 8; /* per pair of rows: enough for a dense matrix */
constexpr int HEADROOM_GROWTH_FACTOR = 4;

job_size job_size_from_table(const table *data)
{
    return (job_size){data->matrix.rows, rgraph_encoded_cols(data->core.columns, data->matrix.cols),
                      table_get_values_size(data) + table_get_saved_size(data, TABLE_WHOLE),
                      data->core.labels.of_row != nullptr};
}

static bool is_large(const job_size *size)
{
    double rows = (double)size->rows;
    return rows >= LARGE_JOB_ROWS || rows * rows * (double)size->encoded_cols >= LARGE_JOB_PRODUCTS;
}

static double compute_initial_headroom(const job_size *size, unsigned thread_count,
                                       unsigned max_running_jobs)
{
    double max_bytes = HEADROOM_FRACTION * (double)budget_get_limit() / max_running_jobs;
    double matrix_count = 1 + 2 * thread_count; /* the graph, and two in each thread's solver */
    return fmin(max_bytes,
                matrix_count * HEADROOM_BYTES_PER_PAIR * (double)size->rows * (double)size->rows);
}

/* The embeddings replace the dataset's columns. They and the network add to its memory. */
static job_size get_embedded_size(job_size size, unsigned thread_count)
{
    size.encoded_cols = network_get_output_size();
    size.bytes +=
        size.rows * size.encoded_cols * sizeof(float) + network_estimate_bytes(thread_count);
    return size;
}

job_plan plan_job(const job_size *dataset, const job_params *job, unsigned memory_retry_count,
                  unsigned thread_count, unsigned max_running_jobs)
{
    const rgraph_params *params = &job->detection;
    bool embeds = job->features == FEATURES_EMBEDDING;
    job_size planned = embeds ? get_embedded_size(*dataset, thread_count) : *dataset,
             *size = &planned;
    unsigned node_count = size->rows / (embeds ? MIN_IMAGES_PER_NODE : MIN_ROWS_PER_NODE);
    job_plan plan = {.params = *params,
                     .table_bytes = size->bytes,
                     .memory_retry_count = memory_retry_count,
                     .embedding_size = embeds ? size->encoded_cols : 0,
                     .max_node_count = node_count,
                     .is_large = is_large(size) || (embeds && node_count > 1)};
    plan.required_bytes =
        size->bytes + rgraph_memory_need(size->rows, size->encoded_cols, params, thread_count);
    if (size->has_labels)
        plan.required_bytes += rgraph_labels_memory_need(size->rows, size->encoded_cols);
    if (plan.required_bytes > budget_get_limit())
        return plan; /* reserves nothing: the run starts only to fail the job */

    double requested_bytes = compute_initial_headroom(size, thread_count, max_running_jobs) *
                             pow(HEADROOM_GROWTH_FACTOR, memory_retry_count);
    uint64_t available_bytes = budget_get_limit() - plan.required_bytes;
    uint64_t headroom =
        requested_bytes < (double)available_bytes ? (uint64_t)requested_bytes : available_bytes;
    plan.reserved_bytes = plan.required_bytes + headroom;
    plan.params.memory_limit = headroom + (size_t)(GRAPH_FRACTION * (double)plan.required_bytes);
    return plan;
}

bool plan_check_memory(const job_plan *plan, problem *error)
{
    return plan->required_bytes <= budget_get_limit() ||
           problem_set(error, PROBLEM_TOO_LARGE,
                       "The job needs about %.0f MiB of memory, and the limit is %.0f MiB. Send "
                       "fewer rows or columns, or raise memory_bytes.",
                       ceil((double)plan->required_bytes / (1 << 20)),
                       floor((double)budget_get_limit() / (1 << 20)));
}
