/* Writes the output, indexed by row, from the other stages' results, indexed by atom. */
#ifndef CORE_GRAPH_ASSEMBLE_H
#define CORE_GRAPH_ASSEMBLE_H

#include "core/graph/walk.h"

typedef struct rg_assembly {
    rg_batches *batches; /* input; its codes are consumed */
    const rg_walk *walk; /* input */
    rg_graph_output *output;
} rg_assembly;

extern const rg_stage rg_assembly_stages[];

#endif
