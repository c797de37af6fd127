/* The Gram matrix of the rows, computed at half the cost of a full product. If rows are few
 * relative to columns, that is cheaper than computing the solver's cosines on demand. */
#ifndef CORE_SEARCH_GRAM_H
#define CORE_SEARCH_GRAM_H

#include "core/search/dictionary.h"
#include "core/util/stage.h"

/* Their state is a dictionary with its directions filled. They compute `gram` if gram_allowed. */
extern const rg_stage rg_gram_stages[];

/* Returns 0 if the shape does not benefit from a Gram matrix. */
size_t rg_estimate_gram_bytes(size_t rows, size_t cols);

#endif
