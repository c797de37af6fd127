/* The random walk: mean_mass = (1/T) sum over t = 1..T of pi_0 P^t, from the uniform pi_0. */
#ifndef CORE_GRAPH_WALK_H
#define CORE_GRAPH_WALK_H

#include "core/graph/batches.h"
#include "core/graph/chain.h"

/* An attempt to sum the remaining steps as a series in Q = P^stride; see walk.c. */
typedef struct rg_walk_series {
    double *coefficients; /* nullptr unless a series is in progress */
    size_t length, term;  /* `current` is mass T_term(Q) */
    size_t stride, steps; /* steps taken towards the next term */
    double *previous, *current, *partial, *sum;
    bool was_changing;
} rg_walk_series;

typedef struct rg_walk {
    const rg_batches *batches; /* input: the nodes and their codes */

    double *mean_mass; /* output: by atom, for the nodes */

    rg_chain chain; /* private, as all below */
    double *memory; /* of the arrays by state, here and in the series */
    double *mass, *next, *total;
    double restart; /* the mass that each state receives from the dangling states */
    double tolerance_factor;
    size_t steps_taken, steps_left, tile_count;
    rg_walk_series series;
    atomic_bool changing, diverged; /* in this step */
} rg_walk;

extern const rg_stage rg_walk_stages[];
void rg_walk_clear(rg_walk *walk);

#endif
