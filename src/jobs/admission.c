#include "jobs/admission.h"

#include "base/budget.h"
#include "images/network.h"

constexpr double MIN_RUN_SECONDS = 0.2; /* a younger run is never preempted: it may end first */

/* A job that is not running on this node. */
typedef struct job_candidate {
    const runnable_job *runnable;
    unsigned run_count; /* of its owner */
    double usage;       /* of its owner */
} job_candidate;

node_load compute_load(const GPtrArray *runs)
{
    node_load load = {.run_count = runs->len};
    for (unsigned i = 0; i < runs->len; i++) {
        const job_run *active = runs->pdata[i];
        load.large_count += active->plan.is_large;
        load.reserved_bytes += active->plan.reserved_bytes;
        load.has_isolated_run |= active->is_isolated;
    }
    return load;
}

job_run *find_run(const GPtrArray *runs, const char *job)
{
    for (unsigned i = 0; i < runs->len; i++)
        if (g_str_equal(((job_run *)runs->pdata[i])->lease.job, job))
            return runs->pdata[i];
    return nullptr;
}

/* Fair ordering ------------------------------------------------------------------------------ */

static unsigned count_runs(const GPtrArray *runs, const char *owner)
{
    unsigned count = 0;
    for (unsigned i = 0; i < runs->len; i++)
        count += g_str_equal(((job_run *)runs->pdata[i])->owner, owner);
    return count;
}

static job_candidate measure_owner(const node_context *node, const GPtrArray *runs,
                                   const char *owner)
{
    account *owner_account = account_open(node->accounts, owner);
    job_candidate measured = {.run_count = count_runs(runs, owner),
                              .usage = account_get_usage(owner_account, USAGE_LONG_TERM)};
    account_close(owner_account);
    return measured;
}

static int compare_priority(const void *left, const void *right)
{
    const job_candidate *a = left, *b = right;
    if (a->run_count != b->run_count)
        return a->run_count < b->run_count ? -1 : 1;
    return (a->usage > b->usage) - (a->usage < b->usage);
}

/* Each owner's usage is read once and the sort is stable, so its jobs stay in arrival order. */
static GArray *list_candidates(const node_context *node, const GPtrArray *runs,
                               const GArray *runnables)
{
    GArray *candidates = g_array_sized_new(false, false, sizeof(job_candidate), runnables->len);
    g_autoptr(GHashTable) by_owner =
        g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
    for (unsigned i = 0; i < runnables->len; i++) {
        const runnable_job *runnable = &g_array_index(runnables, runnable_job, i);
        if (find_run(runs, runnable->job))
            continue;
        job_candidate *candidate = g_hash_table_lookup(by_owner, runnable->owner);
        if (!candidate) {
            candidate = g_new(job_candidate, 1);
            *candidate = measure_owner(node, runs, runnable->owner);
            g_hash_table_insert(by_owner, runnable->owner, candidate);
        }
        candidate->runnable = runnable;
        g_array_append_vals(candidates, candidate, 1);
    }
    g_array_sort(candidates, compare_priority);
    return candidates;
}

/* Capacity ----------------------------------------------------------------------------------- */

static job_plan make_plan(const runnable_job *runnable, const jobs_options *options)
{
    g_auto(job_params) params = job_params_default();
    problem ignored; /* validated when the job was submitted */
    (void)job_params_from_json(&params, runnable->params, &ignored);
    job_size size = {runnable->shape.rows, runnable->encoded_cols, runnable->bytes,
                     runnable->has_labels};
    return plan_job(&size, &params, runnable->memory_retry_count, options->threads,
                    options->max_running_jobs);
}

static bool has_free_slot(const node_load *load, const job_plan *plan, const jobs_options *options)
{
    return load->run_count < options->max_running_jobs &&
           (!plan->is_large || load->large_count < MAX(options->max_running_jobs - 1, 1));
}

/* One job may use the whole limit, so an owner's only small job may overcommit, as requests do. */
static uint64_t get_memory_limit(const job_candidate *candidate, const job_plan *plan)
{
    return budget_get_limit() +
           (candidate->run_count == 0 && !plan->is_large ? budget_get_overcommit() / 2 : 0);
}

/* Sums the memory of the runs whose jobs were created after `waiting`. */
static uint64_t sum_overtaking_bytes(const GPtrArray *runs, const runnable_job *waiting)
{
    uint64_t total_bytes = 0;
    for (unsigned i = 0; i < runs->len; i++) {
        const job_run *active = runs->pdata[i];
        if (active->created_at > waiting->created_at)
            total_bytes += active->plan.reserved_bytes;
    }
    return total_bytes;
}

static const runnable_job *choose_waiting_job(const GPtrArray *runs, const GArray *candidates,
                                              const jobs_options *options, job_plan *plan)
{
    node_load load = compute_load(runs);
    uint64_t committed_bytes = load.reserved_bytes;
    bool has_skipped_job = false;
    for (unsigned i = 0; i < candidates->len; i++) {
        const job_candidate *candidate = &g_array_index(candidates, job_candidate, i);
        if (!candidate->runnable->needs_coordinator)
            continue;
        if (store_is_last_attempt(candidate->runnable) && load.run_count > 0)
            return nullptr; /* let the node become idle, to run it in isolation */
        *plan = make_plan(candidate->runnable, options);
        if (!has_free_slot(&load, plan, options))
            continue;
        if (committed_bytes + plan->reserved_bytes <= get_memory_limit(candidate, plan))
            return candidate->runnable;
        if (!has_skipped_job)
            committed_bytes =
                MAX(committed_bytes,
                    plan->reserved_bytes + sum_overtaking_bytes(runs, candidate->runnable));
        has_skipped_job = true;
    }
    return nullptr;
}

static const runnable_job *choose_job_to_help(const node_load *load, const GArray *candidates,
                                              const jobs_options *options, job_plan *plan)
{
    for (unsigned i = 0; i < candidates->len; i++) {
        const runnable_job *runnable = g_array_index(candidates, job_candidate, i).runnable;
        if (runnable->needs_coordinator)
            return nullptr; /* queued jobs have priority */
        *plan = make_plan(runnable, options);
        if (plan->is_large && runnable->lease_count < plan->max_node_count &&
            (!plan->embedding_size || network_get_name()) &&
            load->reserved_bytes + MAX(plan->reserved_bytes, plan->required_bytes) <=
                budget_get_limit())
            return runnable;
    }
    return nullptr;
}

bool admission_choose_job(const node_context *node, const GPtrArray *runs, const GArray *runnables,
                          unsigned *index, job_plan *plan)
{
    node_load load = compute_load(runs);
    if (load.has_isolated_run || load.run_count >= node->options.max_running_jobs)
        return false;
    g_autoptr(GArray) candidates = list_candidates(node, runs, runnables);
    const runnable_job *chosen = choose_waiting_job(runs, candidates, &node->options, plan);
    if (!chosen && !load.large_count)
        chosen = choose_job_to_help(&load, candidates, &node->options, plan);
    if (chosen)
        *index = (unsigned)(chosen - &g_array_index(runnables, runnable_job, 0));
    return chosen != nullptr;
}

/* Preemption --------------------------------------------------------------------------------- */

static bool fits_after_preemption(const GPtrArray *runs, const job_run *preempted,
                                  const job_candidate *candidate, const job_plan *plan)
{
    node_load load = compute_load(runs);
    load.run_count--;
    load.large_count -= preempted->plan.is_large;
    return has_free_slot(&load, plan, &preempted->node->options) &&
           load.reserved_bytes - preempted->plan.reserved_bytes + plan->reserved_bytes <=
               get_memory_limit(candidate, plan);
}

/* Chooses the youngest eligible run, which loses the least work. */
static job_run *find_run_to_preempt(const node_context *node, const GPtrArray *runs,
                                    const job_candidate *candidate)
{
    job_plan plan = make_plan(candidate->runnable, &node->options);
    job_run *youngest = nullptr;
    for (unsigned i = 0; i < runs->len; i++) {
        job_run *active = runs->pdata[i];
        if (active->halt_reason || active->is_finalizing)
            return nullptr; /* a slot is about to become free */
        if (count_runs(runs, active->owner) >= candidate->run_count + 2 &&
            fits_after_preemption(runs, active, candidate, &plan) &&
            (!youngest || active->started_at > youngest->started_at))
            youngest = active;
    }
    return youngest && get_monotonic_seconds() - youngest->started_at > MIN_RUN_SECONDS ? youngest
                                                                                        : nullptr;
}

job_run *admission_choose_preemption(const node_context *node, const GPtrArray *runs,
                                     const GArray *runnables)
{
    g_autoptr(GArray) candidates = list_candidates(node, runs, runnables);
    for (unsigned i = 0; i < candidates->len; i++) {
        const job_candidate *candidate = &g_array_index(candidates, job_candidate, i);
        if (candidate->run_count + 2 > runs->len || store_is_last_attempt(candidate->runnable))
            break;
        job_run *preempted = candidate->runnable->needs_coordinator
                                 ? find_run_to_preempt(node, runs, candidate)
                                 : nullptr;
        if (preempted)
            return preempted;
    }
    return nullptr;
}
