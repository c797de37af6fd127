/* Creating and loading a model on several threads, and the details of its p-values.
 *
 * A model holds out some of its reference rows, is fitted to the others, and scores the held-out
 * rows as new ones. A new row's p-value is its rank among those scores. */
#ifndef RGRAPH_MODEL_H
#define RGRAPH_MODEL_H

#include <rgraph/rgraph.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Like a detection, a series of phases, each a set of tiles that may run on any threads. */
typedef struct rgraph_model_builder rgraph_model_builder;

/* With `holds_out`, builds the model of rgraph_model_create_table(). Without it, the model scores
 * against `result` itself, which is fast, but all of its p-values are approximate. */
rgraph_status rgraph_model_builder_create(const rgraph_table *table, const rgraph_result *result,
                                          bool holds_out, rgraph_model_builder **builder);

/* Builds the model of rgraph_model_load(). */
rgraph_status rgraph_model_builder_load(const void *bytes, size_t size,
                                        rgraph_model_builder **builder);
void rgraph_model_builder_free(rgraph_model_builder *builder);

/* Call these before the first phase. The first estimates the peak memory of the builder's
 * detection, or returns 0 if it runs none. The second replaces rgraph_params.memory_limit. */
size_t rgraph_model_builder_memory_need(const rgraph_model_builder *builder, size_t threads);
void rgraph_model_builder_limit_memory(rgraph_model_builder *builder, size_t memory_limit);

/* As rgraph_next_phase(), rgraph_run_tile(), rgraph_cancel() and rgraph_take_result(). The first
 * returns the number of tiles, which is 0 once the model is complete. */
size_t rgraph_model_builder_next_phase(rgraph_model_builder *builder);
rgraph_status rgraph_model_builder_run_tile(rgraph_model_builder *builder, size_t tile);
void rgraph_model_builder_cancel(rgraph_model_builder *builder);
rgraph_model *rgraph_model_builder_take(rgraph_model_builder *builder);

/* The number of reference rows that are faults: flagged rows that a wide gap in score separates
 * from the others. P-values ignore them, and so do the next two functions. */
size_t rgraph_model_count_faults(const rgraph_model *model);

/* The number m of held-out rows. P-values below 1 / (m + 1) are approximate. */
size_t rgraph_model_held_out_rows(const rgraph_model *model);

/* The number of reference rows, fitted or held out, that score above `threshold`. */
size_t rgraph_model_count_above(const rgraph_model *model, double threshold);

/* The fraction of inliers that `false_alarm_rate` flags, given that p-values are discrete. */
double rgraph_model_attained_rate(const rgraph_model *model, double false_alarm_rate);

#ifdef __cplusplus
}
#endif

#endif
