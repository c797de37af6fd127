/* Applies a table's duplicate_groups and original_priority to the result's duplicate_of. */
#ifndef CORE_SCORE_ORIGINALS_H
#define CORE_SCORE_ORIGINALS_H

#include "core/score/records.h"

/* Both run over an rg_records. The first follows scoring, whose groups must each lie in one node,
 * and precedes labelling. The second runs last: until then, an original is its group's lowest row.
 */
extern const rg_stage rg_known_duplicate_stages[], rg_original_stages[];

#endif
