/* The internals of an index. Its dictionary holds the given rows in the given order, and all graph
 * stages identify a row by its atom, its index in the dictionary. Only the outputs are indexed by
 * row, so results do not depend on the order of a matrix's rows. */
#ifndef CORE_GRAPH_INDEX_INTERNAL_H
#define CORE_GRAPH_INDEX_INTERNAL_H

#include "core/graph/index.h"
#include "core/search/sketching.h"
#include "core/solver/represent.h"

struct rg_index {
    const rg_source *source; /* read while it is built */
    const rgraph_params *params;

    /* Set by the owner, and freed with the index. */
    uint32_t *rows; /* by atom */
    size_t count;
    uint32_t *row_to_atom;
    uint32_t *nodes; /* the rows that are still members of the partitions */

    rg_dictionary dictionary;
    double *log_lengths; /* by atom */
    rg_partitions partitions;
    rg_sketching sketching;
};

/* Their state is the index. They fill its dictionary's directions, and log_lengths. */
extern const rg_stage rg_encoding_stages[];

/* Initialises an index whose size is estimated as source->rows. */
void rg_index_init(rg_index *index, const rg_source *source, const rgraph_params *params);
void rg_index_clear(rg_index *index);

/* Replaces the atoms in `code` by their rows. */
void rg_index_map_to_rows(const rg_index *index, rg_code *code);

#endif
