/* Changes a job's reviews, and caches their outcome. An outcome belongs to one revision, which each
 * request reads from the store, so no node serves a stale one. `view` is the job's, at
 * CACHE_MATRIX. Call these on the heavy queue, unless they are non-blocking. */
#ifndef JOBS_REVIEWS_H
#define JOBS_REVIEWS_H

#include "analysis/reviews/outcome.h"
#include "jobs/cache.h"

typedef struct reviewed_job {
    store *store;
    cache *cache;
    const char *id;
    const cache_view *view;
    const work_context *work;
} reviewed_job;

/* Applies all of `patch` or none of it, and returns the counts of the job's reviews. */
[[nodiscard]] json_t *jobs_patch_reviews(const reviewed_job *job, json_t *patch, problem *error);

/* Return an item whose value is a review_outcome. The first is non-blocking, and may miss. */
lru_item *jobs_peek_review_outcome(cache *data_cache, const job_record *job);
[[nodiscard]] lru_item *jobs_get_review_outcome(const reviewed_job *job, uint64_t revision,
                                                problem *error);

typedef struct review_transfer {
    store *store;
    cache *cache;
    const char *owner, *job;
    const char *previous_job; /* its reviews_from */
    const table *data;
} review_transfer;

/* Matches the reviews that `job` got from `previous_job` with the rows of its `data`. Appends to
 * the array `warnings` if it drops any. */
[[nodiscard]] bool jobs_carry_over_reviews(const review_transfer *transfer, json_t *warnings,
                                           problem *error);

#endif
