/* A job's reviews, as one JSON array that is replaced by compare-and-swap. They are deleted with
 * the job. These calls do not check the owner. */
#ifndef STORE_REVIEWS_H
#define STORE_REVIEWS_H

#include "store/store.h"

constexpr size_t STORE_MAX_REVIEW_BYTES = 16 << 20; /* of one job's reviews, as JSON */

typedef struct stored_reviews {
    uint64_t revision; /* 0 if the job has never had a review */
    json_t *entries;
    size_t reserved_bytes; /* in the budget, for `entries` */
} stored_reviews;

void stored_reviews_clear(stored_reviews *reviews);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stored_reviews, stored_reviews_clear)

/* `reviews` must be zero-initialized. Clear it even on failure. */
[[nodiscard]] bool store_get_reviews(store *self, const char *job, stored_reviews *reviews,
                                     problem *error);

/* Stores `reviews` as the next revision. If another call has done so since they were read, stores
 * nothing and sets `*is_stale`. */
[[nodiscard]] bool store_put_reviews(store *self, const char *job, const stored_reviews *reviews,
                                     bool *is_stale, problem *error);

#endif
