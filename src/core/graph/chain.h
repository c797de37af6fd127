/* The graph as a Markov chain, stored transposed: each state lists the states that flow into it, so
 * that a step writes each mass once and its tiles can run in parallel. */
#ifndef CORE_GRAPH_CHAIN_H
#define CORE_GRAPH_CHAIN_H

#include "core/search/dictionary.h"
#include "core/solver/code.h"

typedef struct rg_chain {
    size_t state_count;
    uint32_t *rows;            /* by state */
    rgraph_graph inflows;      /* by state: the source state, and the transition probability */
    uint32_t *dangling_states; /* with an empty code; their mass restarts uniformly */
    size_t dangling_count;
} rg_chain;

/* `codes` has `rows` entries, of which only those of `nodes` are read. Steps are fastest if similar
 * nodes are adjacent. `chain` must be cleared even after a failure. */
rgraph_status rg_chain_init(rg_chain *chain, const rg_code *codes, size_t rows, rg_rows nodes);
void rg_chain_clear(rg_chain *chain);

/* Returns the mass that each state receives from the dangling states in a step from `mass`. */
double rg_chain_compute_restart(const rg_chain *chain, const double *mass);

/* Writes the masses of `states` after that step to `next`. */
void rg_chain_step(const rg_chain *chain, const double *mass, double restart, rg_span states,
                   double *next);

#endif
