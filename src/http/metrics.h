/* Counts requests, and exports those counters with the metrics of the engine, the store and the
 * process in Prometheus's text format. Labels come from the route table, so their cardinality is
 * bounded. */
#ifndef HTTP_METRICS_H
#define HTTP_METRICS_H

#include "http/request.h"

typedef struct metrics metrics;

/* Free the result with g_free(). */
metrics *metrics_new(void);

/* `matched_route` is nullptr if no route matched. Thread-safe. */
void metrics_count_request(metrics *counts, const route *matched_route, unsigned status,
                           double seconds, uint64_t bytes_in, uint64_t bytes_out);

/* Queries the store, so it may block. */
GString *metrics_format_text(const request *req);

#endif
