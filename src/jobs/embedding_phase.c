/* The first phase of a job with features=embedding. Its tiles are tasks, like those of the
 * detection's portable phase. The coordinator stores the complete embeddings with the dataset, and
 * every later run with the same network loads them. */
#include "base/budget.h"
#include "images/embedding.h"
#include "jobs/run.h"
#include "store/embeddings.h"

#include <stdlib.h>

constexpr size_t FIRST_TASK = (size_t)1 << 32; /* above the detection's */
constexpr double PROGRESS_FRACTION = 0.95;     /* of the job */

/* A task is the network's checksum, followed by the embeddings of the tile's rows. */
typedef struct task_layout {
    const char *checksum;
    float *values;
    size_t checksum_size, values_size;
} task_layout;

static task_layout get_task_layout(const embedding_work *work, size_t tile)
{
    size_t first_row = tile * EMBEDDING_TILE_ROWS, cols = work->network->output_size;
    size_t row_count = MIN(EMBEDDING_TILE_ROWS, work->images->matrix.rows - first_row);
    const char *checksum = network_get_checksum(work->network->id);
    return (task_layout){checksum, work->values + first_row * cols, strlen(checksum),
                         row_count * cols * sizeof(float)};
}

static rgraph_status export_tile(void *work, size_t tile, void **bytes, size_t *size)
{
    task_layout task = get_task_layout(work, tile);
    *size = task.checksum_size + task.values_size;
    if (!(*bytes = malloc(*size)))
        return RGRAPH_OUT_OF_MEMORY;
    memcpy(mempcpy(*bytes, task.checksum, task.checksum_size), task.values, task.values_size);
    return RGRAPH_OK;
}

static rgraph_status import_tile(void *work, size_t tile, const void *bytes, size_t size)
{
    task_layout task = get_task_layout(work, tile);
    if (size != task.checksum_size + task.values_size ||
        memcmp(bytes, task.checksum, task.checksum_size) != 0)
        return RGRAPH_BAD_BYTES;
    memcpy(task.values, (const char *)bytes + task.checksum_size, task.values_size);
    return RGRAPH_OK;
}

/* Returns false without setting `error` if the run was halted, or is a helper's. */
static bool compute_embeddings(job_run *self, embedding_work *work, problem *error)
{
    const cache_view *images = run_load_dataset(self, CACHE_MATRIX, error);
    if (!images)
        return false;
    work->images = images->table;
    tile_set tiles = embedding_get_tiles(work);
    executor_begin_phase(self->executor_job, &tiles, "embed", PROGRESS_FRACTION);
    portable_tiles tasks = {{FIRST_TASK, tiles.count}, work, export_tile, import_tile};
    bool is_complete = run_portable_phase(self, &tasks) == RGRAPH_OK;
    if (!is_complete) {
        executor_cancel_and_wait(self->executor_job);
        *error = work->error;
    }
    cache_release(images);
    return is_complete;
}

static bool store_new_embeddings(job_run *self, const network *loaded, const char *id, size_t size,
                                 problem *error)
{
    g_auto(region) values = {};
    if (!region_resize(&values, size, error))
        return false;
    embedding_work work = {.network = loaded, .values = (float *)values.bytes};
    if (!compute_embeddings(self, &work, error))
        return false;
    while (!store_add_embeddings(self->node->store, self->dataset, id, work.values, size, error))
        if (!run_wait_before_retry(self, error))
            return false;
    error->kind = PROBLEM_NONE;
    return true;
}

/* Loads even the embeddings that it has just stored, since a concurrent job may have stored its own
 * first, and those of another CPU differ in their last digits. */
static float *load_embeddings(job_run *self, const network *loaded, table *view,
                              size_t *reserved_bytes, problem *error)
{
    if (loaded->output_size > self->plan.embedding_size)
        return nullptr; /* requeues the job, to be planned for the size that is now known */
    size_t size = view->matrix.rows * loaded->output_size * sizeof(float);
    g_autofree char *id =
        store_format_embeddings_id(self->dataset, network_get_checksum(loaded->id));
    bool exists = false;
    if (!store_has_embeddings(self->node->store, id, &exists, error) ||
        (!exists && !store_new_embeddings(self, loaded, id, size, error)))
        return nullptr;
    budget_force_reserve(reserved_bytes, size);
    float *values = store_load_embeddings(self->node->store, id, size, error);
    table_set_embedding(view, loaded->id, loaded->output_size, values);
    return values;
}

float *run_embedding_phase(job_run *self, table *view, size_t *reserved_bytes, problem *error)
{
    lru_item *item = cache_get_network(self->node->cache, self->node->options.threads, error);
    float *values =
        item ? load_embeddings(self, lru_get_value(item), view, reserved_bytes, error) : nullptr;
    lru_release(item);
    if (error->kind == PROBLEM_CONFLICT) /* no network. A run would retry a conflict */
        error->kind = PROBLEM_JOB_FAILED;
    return values;
}
