/* The stored and exported form of a model: the library's model file, whose notes contain the schema
 * for parsing new rows and the false_alarm_rate. */
#ifndef ANALYSIS_MODEL_FILE_H
#define ANALYSIS_MODEL_FILE_H

#include "analysis/model_build.h"
#include "analysis/read/read.h"

#include <rgraph/drift.h>

constexpr double MODEL_DEFAULT_RATE = 0.01;

static inline bool model_rate_is_valid(double false_alarm_rate)
{
    return false_alarm_rate > 0 && false_alarm_rate < 1;
}

/* Returns a list of one warning if `false_alarm_rate` is too low to flag any row, else nullptr. */
json_t *model_build_rate_warnings(const rgraph_model *model, double false_alarm_rate);

/* Fits a model to `data` as `result` was, and writes it to the empty region `file`, which the
 * caller clears even on failure. A `false_alarm_rate` of NaN selects the default. Deleting `job`
 * cancels the work. `reviews` and `job` may be nullptr. */
[[nodiscard]] bool model_file_create(const table *data, const rgraph_result *result,
                                     const rgraph_reviews *reviews, const char *job,
                                     double false_alarm_rate, const work_context *work,
                                     region *file, problem *error);

/* The precomputed state for scoring. Immutable, so threads may share it. */
typedef struct loaded_model {
    region file;
    rgraph_model *model;
    rgraph_profile *profile;
    table reference; /* a shallow copy of `schema`, with the model's rows */
    table *schema;
    json_t *metadata; /* false_alarm_rate and dataset_name */
    double false_alarm_rate;
} loaded_model;

/* Takes ownership of `file`, which is untrusted. Fails with BAD_DATA if it is corrupt. A file of an
 * earlier release is refitted. */
[[nodiscard]] loaded_model *model_file_load(region file, const work_context *work, problem *error);
void loaded_model_free(loaded_model *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(loaded_model, loaded_model_free)

/* Excludes the file. */
size_t loaded_model_estimate_bytes(const loaded_model *loaded);

/* Returns a version's API description, without the members that come from the store. */
json_t *loaded_model_describe(const loaded_model *loaded);

#endif
