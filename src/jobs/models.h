/* Named models: publishing them, and resolving the version for a request.
 *
 * A node caches its lookups and the loaded versions, so scoring does not query the store. A request
 * keeps its version until it ends, regardless of concurrent publishes and deletes. Functions may
 * block, so call them on the heavy queue. */
#ifndef JOBS_MODELS_H
#define JOBS_MODELS_H

#include "analysis/model_file.h"
#include "jobs/jobs.h"
#include "store/models.h"

/* With a shared store, the maximum time for which a node may serve a stale version. */
constexpr int MODELS_REFRESH_SECONDS = 2;

typedef struct models models;

/* Free the result before `engine`. */
models *models_new(store *database, jobs *engine);
void models_free(models *self);

/* Takes ownership of `file`, and rejects it if it does not load or exceeds `limits`. `job` is the
 * id of the source job, or nullptr for an import. */
[[nodiscard]] model_record *models_publish(models *self, const store_origin *origin,
                                           const char *name, region file, const char *job,
                                           const upload_limits *limits, const work_context *work,
                                           problem *error);

/* Sets `rate` to the false_alarm_rate of the current version, or to NaN if there is none. */
[[nodiscard]] bool models_get_current_rate(models *self, const char *owner, const char *name,
                                           double *rate, problem *error);

[[nodiscard]] model_record *models_roll_back(models *self, const char *owner, const char *name,
                                             uint64_t number, problem *error);

/* Deletes version `number`, or all versions if it is MODEL_CURRENT. */
[[nodiscard]] bool models_delete(models *self, const char *owner, const char *name, uint64_t number,
                                 problem *error);

typedef struct model_handle {
    char id[STORE_ID_SIZE]; /* of the version: the resource_id of its tiles */
    uint64_t number;
    const loaded_model *loaded;
    lru_item *cache_item; /* release with lru_release() */
} model_handle;

/* A version that an earlier release stored is refitted on `work` whenever it is loaded. */
[[nodiscard]] bool models_open(models *self, const char *owner, const char *name, uint64_t number,
                               const work_context *work, model_handle *handle, problem *error);

/* As models_open(), for a `model` that the store has just returned. */
[[nodiscard]] bool models_open_version(models *self, const model_record *model, uint64_t number,
                                       const work_context *work, model_handle *handle,
                                       problem *error);

/* Non-blocking. */
struct model_counters *models_get_counters(models *self);

#endif
