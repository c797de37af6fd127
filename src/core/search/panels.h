/* The sketches of queries, and their packing for the prefilter. */
#ifndef CORE_SEARCH_PANELS_H
#define CORE_SEARCH_PANELS_H

#include "core/kernels/kernels.h"

/* Both return an array to release with free(), or nullptr if out of memory. The panels have slots
 * for `count` queries. */
[[nodiscard]] rg_query *rg_allocate_queries(size_t count, size_t length);
[[nodiscard]] rg_panel *rg_allocate_panels(size_t count, size_t length, size_t width);

/* Completes a query whose `length` levels have been written. */
void rg_query_set(rg_query *query, size_t length, rg_quantization quantization);

/* Sets the number of slots in use, and gives all slots an infinite threshold. */
void rg_panel_reset(rg_panel *panel, size_t count);
void rg_panel_set(rg_panel *panel, size_t slot, const rg_query *query, float threshold);

#endif
