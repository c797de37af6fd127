/* Tests the heavy queue's scheduling, which the API exposes only through timing. A process has one
 * pool, so the tests share it. */
#include "runtime/pool.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <uv.h>

#include <cmocka.h>

constexpr int OWNER_THREAD_QUOTA = 8;
constexpr int START_TIMEOUT_MILLISECONDS = 20;

/* A task that blocks until finish_task() is called. */
typedef struct blocking_task {
    uv_sem_t started, may_end, ended;
} blocking_task;

static void run_blocking_task(void *context)
{
    blocking_task *self = context;
    uv_sem_post(&self->started);
    uv_sem_wait(&self->may_end);
    uv_sem_post(&self->ended);
}

static blocking_task *submit_task(pool *thread_pool, const char *owner, pool_memory_use memory_use)
{
    blocking_task *self = g_new(blocking_task, 1);
    uv_sem_init(&self->started, 0);
    uv_sem_init(&self->may_end, 0);
    uv_sem_init(&self->ended, 0);
    pool_submit_task(thread_pool,
                     &(pool_task){POOL_HEAVY, run_blocking_task, self, owner, memory_use});
    return self;
}

static blocking_task *wait_until_started(blocking_task *self)
{
    uv_sem_wait(&self->started);
    return self;
}

static blocking_task *assert_not_started(blocking_task *self)
{
    uv_sleep(START_TIMEOUT_MILLISECONDS);
    assert_int_equal(uv_sem_trywait(&self->started), UV_EAGAIN);
    return self;
}

static void finish_task(blocking_task *self)
{
    uv_sem_post(&self->may_end);
    uv_sem_wait(&self->ended);
    g_free(self);
}

static void test_one_owner_gets_half_of_heavy_threads(void **state)
{
    blocking_task *first[OWNER_THREAD_QUOTA];
    for (size_t i = 0; i < OWNER_THREAD_QUOTA; i++)
        first[i] = wait_until_started(submit_task(*state, "ann", POOL_NEGLIGIBLE));
    blocking_task *next = assert_not_started(submit_task(*state, "ann", POOL_NEGLIGIBLE));
    finish_task(wait_until_started(submit_task(*state, "bo", POOL_NEGLIGIBLE)));
    finish_task(first[0]);
    finish_task(wait_until_started(next));
    for (size_t i = 1; i < OWNER_THREAD_QUOTA; i++)
        finish_task(first[i]);
}

static void test_exclusive_task_blocks_only_large_tasks_of_its_owner(void **state)
{
    blocking_task *first = wait_until_started(submit_task(*state, "ann", POOL_SHARED));
    blocking_task *exclusive = assert_not_started(submit_task(*state, "ann", POOL_EXCLUSIVE));
    blocking_task *last = assert_not_started(submit_task(*state, "ann", POOL_SHARED));
    finish_task(wait_until_started(submit_task(*state, "ann", POOL_NEGLIGIBLE)));
    finish_task(first);
    wait_until_started(exclusive);
    finish_task(wait_until_started(submit_task(*state, "bo", POOL_SHARED)));
    assert_not_started(last);
    finish_task(exclusive);
    finish_task(wait_until_started(last));
}

static void test_exclusive_task_waits_for_all_owners(void **state)
{
    blocking_task *other = wait_until_started(submit_task(*state, "bo", POOL_SHARED));
    blocking_task *exclusive = assert_not_started(submit_task(*state, "ann", POOL_EXCLUSIVE));
    finish_task(other);
    finish_task(wait_until_started(exclusive));
}

static int start_pool(void **state)
{
    *state = pool_start(1);
    return *state == nullptr;
}

static int stop_pool(void **state)
{
    pool_stop(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_owner_gets_half_of_heavy_threads),
        cmocka_unit_test(test_exclusive_task_blocks_only_large_tasks_of_its_owner),
        cmocka_unit_test(test_exclusive_task_waits_for_all_owners),
    };
    return cmocka_run_group_tests(tests, start_pool, stop_pool);
}
