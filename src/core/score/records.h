/* The duplicates of a table: rows that agree, but for case and padding, in every source column
 * other than row numbers and one key.
 *
 * The graph merges rows by their features alone (graph/duplicates.c), and scores, labels and
 * clusters use those groups. So these stages run last, and replace the result's duplicate_of and
 * revise its label conflicts. */
#ifndef CORE_SCORE_RECORDS_H
#define CORE_SCORE_RECORDS_H

#include "core/util/stage.h"

/* A hash, four slots of a hash table, a count of duplicates, a probability, a label and a flag. */
constexpr size_t RG_RECORD_BYTES_PER_ROW = 37;

typedef struct rg_records {
    const rgraph_table *table; /* input */
    rgraph_result *result;     /* input and output */

    uint64_t *hashes;    /* private: of each row's compared cells */
    bool ignores_labels; /* private: during the pass that checks label conflicts */
} rg_records;

extern const rg_stage rg_record_stages[]; /* over an rg_records */

void rg_records_clear(rg_records *records);

#endif
