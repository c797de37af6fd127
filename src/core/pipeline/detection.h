#ifndef CORE_PIPELINE_DETECTION_H
#define CORE_PIPELINE_DETECTION_H

#include "core/util/stage.h"

/* A detection that runs as a part of another schedule. */
typedef struct rg_nested_detection {
    rgraph_detection *detection;
    rg_schedule *schedule; /* the detection's, for rg_schedule_add_nested() */
} rg_nested_detection;

/* As rgraph_detection_create_table(). `canceled` is the flag of the outer schedule's owner. */
rgraph_status rg_nested_detection_init(rg_nested_detection *nested, const rgraph_table *table,
                                       const rgraph_params *params, atomic_bool *canceled);
void rg_nested_detection_clear(rg_nested_detection *nested);

/* Adds `whitened` to a table's measures. Call it before the first phase. */
void rg_detection_add_whitened_measure(rgraph_detection *detection);

#endif
