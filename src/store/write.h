/* The store's write and maintenance interface, for src/jobs. See store.h. */
#ifndef STORE_WRITE_H
#define STORE_WRITE_H

#include "store/store.h"

void store_generate_id(char id[STORE_ID_SIZE]);

/* Returns whether other nodes may use the store too. */
bool store_is_shared(const store *self);

/* Called when a job has a new status, or JOB_DELETED. A local change is reported after its commit,
 * on the committing thread. Another node's change is reported soon after, but may be lost. */
constexpr job_status JOB_DELETED = JOB_STATUS_COUNT;
typedef void store_listener(void *context, const char *job, job_status status, bool is_local);

/* Sets `listener`, or clears it with nullptr. No other call may be in progress. */
void store_listen(store *self, store_listener *listener, void *context);

/* If origin->key has been used before, these return the earlier resource and store nothing. */
[[nodiscard]] dataset_record *store_add_dataset(store *self, const store_origin *origin,
                                                const char *id, const table *parsed,
                                                problem *error);

/* Adds a job on a stored dataset or, given `parsed`, on a new one that is deleted with its last
 * job. */
[[nodiscard]] job_record *store_add_job(store *self, const store_origin *origin,
                                        const char *dataset, const table *parsed,
                                        const json_t *params, problem *error);

[[nodiscard]] job_record *store_cancel_job(store *self, const char *owner, const char *id,
                                           problem *error);
[[nodiscard]] bool store_delete_dataset(store *self, const char *owner, const char *id,
                                        problem *error);

/* Sets `dataset` to the id of a dataset that was deleted with the job, or else to "". */
[[nodiscard]] bool store_delete_job(store *self, const char *owner, const char *id,
                                    char dataset[STORE_ID_SIZE], problem *error);

/* Does not check the owner: the caller must already have been authorized for the job. */
[[nodiscard]] bool store_job_is_unfinished(store *self, const char *id, bool *unfinished,
                                           problem *error);

/* Runs one bounded step of removing expired, deleted or partially written data, and of reclaiming
 * its space. Sets `*has_more` if another step should follow. Only one thread may call it at a
 * time. */
[[nodiscard]] bool store_sweep(store *self, bool *has_more, problem *error);

#endif
