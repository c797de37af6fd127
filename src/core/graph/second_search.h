/* Repeats an approximate search more widely, if its walk shows that the graph is reliable. The walk
 * then has a large weight in the score, and its lowest masses need nearly exact codes. */
#ifndef CORE_GRAPH_SECOND_SEARCH_H
#define CORE_GRAPH_SECOND_SEARCH_H

#include "core/graph/refinement.h"
#include "core/graph/walk.h"

typedef struct rg_second_search {
    rg_refinement *refinement;     /* input and output: its batches */
    rg_walk *walk;                 /* the same */
    rg_schedule schedule, *nested; /* private; `nested` is set if the search is to run */
} rg_second_search;

void rg_schedule_second_search(rg_schedule *schedule, rg_second_search *search);

#endif
