/* This node's Prometheus counters for each model. All functions are non-blocking and
 * thread-safe. */
#ifndef JOBS_MODEL_COUNTERS_H
#define JOBS_MODEL_COUNTERS_H

#include <glib.h>
#include <stdint.h>

/* Limits label cardinality. Further models share the series of the model "(other)". */
constexpr int MODEL_COUNTERS_MAX_SERIES = 200;

typedef enum model_counter {
    MODEL_BATCHES,
    MODEL_BATCHES_DRIFTED,
    MODEL_BATCHES_FAILED,
    MODEL_ROWS_SCORED,
    MODEL_ROWS_FLAGGED,
    MODEL_COUNTER_COUNT,
} model_counter;

typedef struct model_counters model_counters;

model_counters *model_counters_new(void);
void model_counters_free(model_counters *self);

void model_counters_add(model_counters *self, const char *owner, const char *name,
                        const uint64_t amounts[MODEL_COUNTER_COUNT]);
void model_counters_remove(model_counters *self, const char *owner, const char *name);

/* Appends the counters in Prometheus's text format: those of `owner`'s models and of "(other)", or
 * all if `owner` is nullptr. */
void model_counters_append(model_counters *self, const char *owner, GString *out);

#endif
