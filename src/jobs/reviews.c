#include "jobs/reviews.h"

#include "analysis/reviews/carry_over.h"
#include "analysis/reviews/entries.h"
#include "store/reviews.h"

static char *format_outcome_key(const char *job, uint64_t revision)
{
    return g_strdup_printf("%s@%" G_GUINT64_FORMAT, job, revision);
}

static void *load_basis(void *context, problem *error)
{
    const reviewed_job *job = context;
    return review_basis_build(job->view->table, job->view->result, job->id, job->work, error);
}

/* Its key is the job's id, so it is evicted with the job. */
static lru_item *get_basis(const reviewed_job *job, problem *error)
{
    return cache_get_or_load(job->cache, job->id,
                             rgraph_review_basis_memory_need(job->view->result), load_basis,
                             (void *)job, (GDestroyNotify)rgraph_review_basis_free, error);
}

static void *load_outcome(void *context, problem *error)
{
    const reviewed_job *job = context;
    g_auto(stored_reviews) stored = {};
    g_auto(review_set) set = {};
    lru_item *basis = nullptr;
    if (!store_get_reviews(job->store, job->id, &stored, error) ||
        !review_set_init(&set, job->view->table, stored.entries, error) ||
        (set.answer_count && !(basis = get_basis(job, error))))
        return nullptr;
    review_outcome *outcome = review_outcome_create(
        job->view->table, job->view->result, stored.entries, &set, lru_get_value(basis), error);
    lru_release(basis);
    return outcome;
}

lru_item *jobs_peek_review_outcome(cache *data_cache, const job_record *job)
{
    g_autofree char *key = format_outcome_key(job->id, job->review_revision);
    return cache_peek_item(data_cache, key);
}

lru_item *jobs_get_review_outcome(const reviewed_job *job, uint64_t revision, problem *error)
{
    g_autofree char *key = format_outcome_key(job->id, revision);
    return cache_get_or_load(job->cache, key, 0, load_outcome, (void *)job,
                             (GDestroyNotify)review_outcome_free, error);
}

/* Builds the basis before it stores an answer: the next page is then fast, and a job whose basis
 * exceeds the memory keeps its scores readable. */
json_t *jobs_patch_reviews(const reviewed_job *job, json_t *patch, problem *error)
{
    for (bool is_stale; work_check_active(job->work, error);) {
        g_auto(stored_reviews) stored = {};
        if (!store_get_reviews(job->store, job->id, &stored, error) ||
            !reviews_apply_patch(stored.entries, job->view->table, patch, error))
            break;
        json_auto_t *counts = reviews_count(stored.entries);
        if (json_integer_value(json_object_get(counts, "confirmed")) ||
            json_integer_value(json_object_get(counts, "dismissed"))) {
            lru_item *basis = get_basis(job, error);
            if (!basis)
                break;
            lru_release(basis);
        }
        if (!store_put_reviews(job->store, job->id, &stored, &is_stale, error))
            break;
        g_autofree char *outdated_key = format_outcome_key(job->id, stored.revision);
        cache_evict(job->cache, outdated_key);
        if (!is_stale)
            return json_incref(counts);
    }
    return nullptr;
}

/* Returns nullptr if the job has been deleted, or its table cannot be loaded. */
static const cache_view *load_previous_table(const review_transfer *transfer)
{
    problem ignored = {};
    g_autoptr(job_record) job =
        store_get_job(transfer->store, transfer->owner, transfer->previous_job, &ignored);
    return job ? cache_get(transfer->cache, (cache_key){.dataset = job->dataset}, CACHE_MATRIX,
                           nullptr, &ignored)
               : nullptr;
}

/* Revision 1 is the copy from the previous job. Only a run of the same job can have written a later
 * one, so a stale write needs no retry. */
bool jobs_carry_over_reviews(const review_transfer *transfer, json_t *warnings, problem *error)
{
    g_auto(stored_reviews) stored = {};
    if (!store_get_reviews(transfer->store, transfer->job, &stored, error))
        return false;
    if (stored.revision > 1 || !json_array_size(stored.entries))
        return true;
    const cache_view *previous =
        transfer->data->core.source_column_count ? load_previous_table(transfer) : nullptr;
    json_auto_t *warning =
        reviews_carry_over(stored.entries, previous ? previous->table : nullptr, transfer->data);
    cache_release(previous);
    if (!store_put_reviews(transfer->store, transfer->job, &stored, &(bool){}, error))
        return false;
    if (warning)
        json_array_append(warnings, warning);
    return true;
}
