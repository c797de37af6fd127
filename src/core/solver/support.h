/* A target's support, saved while other targets use the working set. */
#ifndef CORE_SOLVER_SUPPORT_H
#define CORE_SOLVER_SUPPORT_H

#include "core/solver/working_set.h"

typedef struct rg_support {
    size_t size;
    void *memory;
    double *weights, *correlations;
    uint32_t *rows;
    float *cosines; /* the lower triangle of its Gram matrix, or nullptr */
    bool coordinates_failed, gradients_failed;
} rg_support;

/* Replaces `support` by that of `set`, with its cosines if they fit in `*available_bytes`, which it
 * updates. The caller frees support->memory. */
rgraph_status rg_support_save(rg_support *support, const rg_working_set *set,
                              size_t *available_bytes);
rgraph_status rg_support_restore(const rg_support *support, rg_working_set *set,
                                 rg_penalty penalty);

#endif
