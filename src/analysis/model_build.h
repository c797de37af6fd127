/* Creates or loads a model as tiles of a work_context, within the memory budget. */
#ifndef ANALYSIS_MODEL_BUILD_H
#define ANALYSIS_MODEL_BUILD_H

#include "base/region.h"
#include "base/work.h"

#include <rgraph/reviews.h>

/* Either `file`, or the arguments of rgraph_model_builder_create(). */
typedef struct model_source {
    const region *file;
    const rgraph_table *table;
    const rgraph_result *result;
    bool holds_out;
    const rgraph_reviews *reviews; /* or nullptr */
    const char *job;               /* whose deletion cancels the build, or nullptr */
    bool was_fitted;               /* output: whether a detection ran */
} model_source;

/* Reserves the memory of the builder's detection while it runs. The caller reserves that of the
 * model. Returns RGRAPH_CANCELED, and sets `error`, if the work is canceled or exceeds the
 * budget. */
rgraph_status model_build(model_source *source, const work_context *work, rgraph_model **model,
                          problem *error);

#endif
