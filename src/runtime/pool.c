/* In libuv only the loop's thread may queue work, which would cost each task a second wake-up. So
 * each of libuv's threads gets one long-running work item, which serves one queue. */
#include "runtime/pool.h"

#include "base/lock.h"

#include <errno.h>
#include <glib.h>
#include <uv.h>

constexpr int FAST_THREADS = 8;
constexpr int MIN_HEAVY_THREADS = 16; /* one owner gets half; most only wait for tiles */
constexpr int MAX_HEAVY_THREADS = 32;

typedef struct task_entry {
    pool_task task;
    account *owner_account; /* nullptr if the task has no owner */
    uint64_t timestamp;     /* the pool's logical clock at submission, then at the start */
    GList link;
} task_entry;

typedef struct task_queue {
    GQueue waiting, running; /* of task_entry */
    GQueue idle;             /* of workers; LIFO, to keep their caches warm */
} task_queue;

typedef struct worker {
    uv_work_t request;
    pool *pool;
    pool_queue queue;
    pthread_cond_t wake;
    task_entry *assigned;
    GList link;
} worker;

struct pool {
    uv_loop_t loop;
    accounts *accounts;
    worker *workers;
    unsigned worker_count;

    pthread_mutex_t lock; /* guards the rest, and each worker's assigned task */
    task_queue queues[POOL_QUEUE_COUNT];
    uint64_t clock; /* counts submissions and starts */
    unsigned unfinished_count;
    bool stopping;
};

/* Scheduling of the heavy queue -------------------------------------------------------------- */

static bool has_reached_thread_quota(const task_queue *heavy, const task_entry *entry)
{
    unsigned thread_count = 0;
    for (GList *link = heavy->running.head; link; link = link->next)
        thread_count += ((task_entry *)link->data)->owner_account == entry->owner_account;
    return thread_count >= heavy->idle.length;
}

static bool violates_exclusion(const task_queue *heavy, const task_entry *entry)
{
    bool is_exclusive = entry->task.memory_use == POOL_EXCLUSIVE;
    for (GList *link = heavy->running.head; link; link = link->next) {
        const task_entry *other = link->data;
        bool conflicts = other->owner_account == entry->owner_account
                             ? is_exclusive || other->task.memory_use == POOL_EXCLUSIVE
                             : is_exclusive && other->timestamp < entry->timestamp;
        if (conflicts && other->task.memory_use != POOL_NEGLIGIBLE)
            return true;
    }
    return false;
}

/* A large task that must wait blocks its owner's later large tasks, which could otherwise starve
 * it. */
static task_entry *select_heavy_task(pool *self)
{
    task_queue *heavy = &self->queues[POOL_HEAVY];
    g_autoptr(GSList) blocked_accounts = nullptr;
    task_entry *best = nullptr;
    double min_usage = 0;
    for (GList *link = heavy->waiting.head; link; link = link->next) {
        task_entry *entry = link->data;
        bool is_large = entry->task.memory_use != POOL_NEGLIGIBLE;
        if ((best && best->owner_account == entry->owner_account) ||
            has_reached_thread_quota(heavy, entry) ||
            (is_large && g_slist_find(blocked_accounts, entry->owner_account)))
            continue;
        if (is_large && violates_exclusion(heavy, entry)) {
            blocked_accounts = g_slist_prepend(blocked_accounts, entry->owner_account);
            continue;
        }
        double usage =
            entry->owner_account ? account_get_usage(entry->owner_account, USAGE_SHORT_TERM) : 0;
        if (!best || usage < min_usage) {
            best = entry;
            min_usage = usage;
        }
    }
    return best;
}

/* Workers ------------------------------------------------------------------------------------- */

static void assign_tasks(pool *self, pool_queue queue_id)
{
    task_queue *queue = &self->queues[queue_id];
    task_entry *entry;
    while (queue->idle.length &&
           (entry = queue_id == POOL_HEAVY ? select_heavy_task(self)
                                           : g_queue_peek_head(&queue->waiting))) {
        worker *assignee = g_queue_pop_head_link(&queue->idle)->data;
        g_queue_unlink(&queue->waiting, &entry->link);
        g_queue_push_tail_link(&queue->running, &entry->link);
        entry->timestamp = self->clock++;
        assignee->assigned = entry;
        pthread_cond_signal(&assignee->wake);
    }
}

static bool is_drained(const pool *self)
{
    return self->stopping && !self->unfinished_count;
}

static void wake_all_if_drained(pool *self)
{
    for (unsigned i = 0; is_drained(self) && i < self->worker_count; i++)
        pthread_cond_signal(&self->workers[i].wake);
}

/* Releases the lock while the task runs. */
static void run_assigned_task(worker *self)
{
    pool *thread_pool = self->pool;
    task_queue *queue = &thread_pool->queues[self->queue];
    task_entry *assigned = g_steal_pointer(&self->assigned);
    pthread_mutex_unlock(&thread_pool->lock);
    if (assigned->owner_account)
        account_add_thread(assigned->owner_account);
    assigned->task.run(assigned->task.context);
    pthread_mutex_lock(&thread_pool->lock);
    if (assigned->owner_account) {
        account_remove_thread(assigned->owner_account);
        account_close(assigned->owner_account);
    }
    g_queue_unlink(&queue->running, &assigned->link);
    g_free(assigned);
    thread_pool->unfinished_count--;
    g_queue_push_head_link(&queue->idle, &self->link);
    assign_tasks(thread_pool, self->queue);
    wake_all_if_drained(thread_pool);
}

static void run_worker(uv_work_t *request)
{
    worker *self = request->data;
    LOCK_GUARD(&self->pool->lock);
    while (!is_drained(self->pool))
        if (self->assigned)
            run_assigned_task(self);
        else
            pthread_cond_wait(&self->wake, &self->pool->lock);
}

static void add_worker(pool *self, pool_queue queue_id)
{
    worker *added = &self->workers[self->worker_count++];
    *added = (worker){.request.data = added, .pool = self, .queue = queue_id, .link.data = added};
    g_queue_push_tail_link(&self->queues[queue_id].idle, &added->link);
    uv_queue_work(&self->loop, &added->request, run_worker, nullptr);
}

/* Public interface --------------------------------------------------------------------------- */

pool *pool_start(unsigned threads)
{
    const unsigned thread_counts[] = {
        [POOL_FAST] = FAST_THREADS,
        [POOL_HEAVY] = CLAMP(2 * threads, MIN_HEAVY_THREADS, MAX_HEAVY_THREADS),
        [POOL_TILES] = threads + POOL_OVERFLOW_THREADS,
    };
    unsigned total_threads =
        thread_counts[POOL_FAST] + thread_counts[POOL_HEAVY] + thread_counts[POOL_TILES];
    g_autofree char *size = g_strdup_printf("%u", total_threads);
    g_setenv("UV_THREADPOOL_SIZE", size, true);

    pool *self = g_new0(pool, 1);
    int status = uv_loop_init(&self->loop);
    if (status) {
        g_free(self);
        errno = -status;
        return nullptr;
    }
    self->accounts = accounts_new();
    self->workers = g_new(worker, total_threads);
    for (pool_queue queue_id = 0; queue_id < POOL_QUEUE_COUNT; queue_id++)
        for (unsigned i = 0; i < thread_counts[queue_id]; i++)
            add_worker(self, queue_id);
    return self;
}

accounts *pool_get_accounts(pool *self)
{
    return self->accounts;
}

void pool_submit_task(pool *self, const pool_task *task)
{
    task_entry *added = g_new(task_entry, 1);
    *added = (task_entry){.task = *task,
                          .owner_account =
                              task->owner ? account_open(self->accounts, task->owner) : nullptr,
                          .link.data = added};
    LOCK_GUARD(&self->lock);
    g_queue_push_tail_link(&self->queues[added->task.queue].waiting, &added->link);
    added->timestamp = self->clock++;
    self->unfinished_count++;
    assign_tasks(self, added->task.queue);
}

void pool_submit(pool *self, pool_queue queue_id, void (*run)(void *context), void *context)
{
    pool_submit_task(self, &(pool_task){.queue = queue_id, .run = run, .context = context});
}

void pool_stop(pool *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    wake_all_if_drained(self);
    pthread_mutex_unlock(&self->lock);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
    accounts_free(self->accounts);
    g_free(self->workers);
    g_free(self);
}
