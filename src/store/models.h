/* Named models. Each has numbered, immutable versions, of which one is current. They are kept until
 * they are deleted, regardless of retention_seconds. */
#ifndef STORE_MODELS_H
#define STORE_MODELS_H

#include "store/store.h"

constexpr int MODEL_NAME_SIZE = 65;
constexpr int MODEL_MAX_VERSIONS = 1000; /* stored per model */
constexpr int MODEL_CURRENT = 0;         /* a version number that selects the current one */

typedef struct model_version {
    char id[STORE_ID_SIZE]; /* never reused, unlike a name and a number */
    uint64_t number, bytes;
    int64_t published_at;
    json_t *description; /* as published; nullptr if it is corrupt */
} model_version;

typedef struct model_record {
    char name[MODEL_NAME_SIZE];
    int64_t created_at;
    uint64_t current;
    GArray *versions; /* of model_version, the newest first */
} model_record;

void model_record_free(model_record *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_record, model_record_free)

/* Returns nullptr if `model` has no version `number`. */
const model_version *model_find_version(const model_record *model, uint64_t number);

/* Reports that `model` has no version `number`. Returns false. */
bool model_report_missing_version(const model_record *model, uint64_t number, problem *error);

/* Reports PRECONDITION_FAILED for the model `name`. Returns false. */
bool model_report_exists(const char *name, problem *error);

/* Returns the model with all of its versions. */
[[nodiscard]] model_record *store_get_model(store *self, const char *owner, const char *name,
                                            problem *error);

/* Returns an array that owns its model_records, each with only its current version. */
[[nodiscard]] GPtrArray *store_list_models(store *self, const char *owner, store_page *page,
                                           problem *error);

/* Atomically stores `file` as the next version of `name`, with `id`, and makes it current. A replay
 * of an earlier request with the same idempotency key changes nothing. */
[[nodiscard]] model_record *store_publish_model(store *self, const store_origin *origin,
                                                const char *name, const char *id,
                                                const region *file, const json_t *description,
                                                problem *error);

/* Replaces the stored description of `version` with its current one. */
[[nodiscard]] bool store_update_model_description(store *self, const model_version *version,
                                                  problem *error);

[[nodiscard]] model_record *store_roll_back_model(store *self, const char *owner, const char *name,
                                                  uint64_t number, problem *error);

/* Deletes version `number`, or the whole model for MODEL_CURRENT. Deleting only the current version
 * fails with PROBLEM_CONFLICT. Returns the model as it was before. */
[[nodiscard]] model_record *store_delete_model(store *self, const char *owner, const char *name,
                                               uint64_t number, problem *error);

/* Returns the file of `version`. Release it with free(). */
[[nodiscard]] void *store_load_model(store *self, const char *name, const model_version *version,
                                     problem *error);

#endif
