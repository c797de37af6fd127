/* Corrects the errors of an approximate search that would change the top of the ranking. */
#ifndef CORE_GRAPH_REFINEMENT_H
#define CORE_GRAPH_REFINEMENT_H

#include "core/graph/batches.h"
#include "core/graph/chain.h"

typedef struct rg_refinement {
    rg_batches *batches; /* input and output: its codes */
    rg_chain chain;      /* to be cleared by the owner */
} rg_refinement;

extern const rg_stage rg_refinement_stages[];

#endif
