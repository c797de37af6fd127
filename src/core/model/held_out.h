/* The reference rows that a model is not fitted to. They are scored as new rows, so the rank of a
 * new row from the same source among them is uniform: split conformal prediction. */
#ifndef CORE_MODEL_HELD_OUT_H
#define CORE_MODEL_HELD_OUT_H

#include "common/span.h"
#include "core/util/arrays.h"

/* Must be zero-initialised. */
typedef struct rg_held_out {
    uint64_t count;
    uint32_t *rows;
    double *scores; /* in descending order, once they are ranked */
    struct {
        uint64_t held_out, fitted; /* the first ranks of each, which p-values ignore */
    } fault_counts;
} rg_held_out;

void rg_held_out_list_arrays(rg_held_out *held_out, rg_arrays *list);
void rg_held_out_clear(rg_held_out *held_out);
size_t rg_estimate_held_out_bytes(size_t rows);

/* Writes hashes[row], a hash of the values that are not ignored, for each of `rows`. */
rgraph_status rg_hash_rows(const rgraph_table *table, rg_span rows, uint64_t *hashes);

/* Selects a pseudo-random subset of the rows that `result` scored, other than `left_out_rows`.
 * Overwrites `hashes`. */
rgraph_status rg_held_out_select(rg_held_out *held_out, const rgraph_result *result,
                                 const bool *left_out_rows, uint64_t *hashes);

/* Sorts the rows by their scores, drops those that have none, and counts the faults among them and
 * in the fitted `result`. */
rgraph_status rg_held_out_rank(rg_held_out *held_out, const rgraph_result *result);

/* Validates all input, for a model that scores against `result`. */
rgraph_status rg_held_out_load(rg_held_out *held_out, const rg_sections *file,
                               const rgraph_result *result);

#endif
