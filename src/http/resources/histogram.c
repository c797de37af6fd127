/* /v1/jobs/{id}/histogram. The result ranks the rows by score, so a bin's count is the difference
 * of two binary searches. Bins are closed on the right, to match a threshold: the bins above an
 * edge contain exactly the rows that this edge would flag. */
#include "http/resources/resources.h"

#include <math.h>

constexpr int DEFAULT_BIN_COUNT = 50;
constexpr int MAX_BIN_COUNT = 10000;

static json_t *histogram_to_json(const rgraph_result *result, size_t bin_count, double low,
                                 double high)
{
    json_t *edges = json_pack("[f]", low), *counts = json_array();
    size_t count_above = rgraph_count_above(result, nextafter(low, -INFINITY));
    for (size_t bin = 1; bin <= bin_count; bin++) {
        double edge = bin == bin_count ? high : low + (high - low) * bin / bin_count;
        size_t count_above_edge = rgraph_count_above(result, edge);
        json_array_append_new(edges, json_real(edge));
        json_array_append_new(counts, json_integer((json_int_t)(count_above - count_above_edge)));
        count_above = count_above_edge;
    }
    return json_pack("{s:I, s:f, s:I, s:o, s:o, s:I}", "total", (json_int_t)result->scored,
                     "threshold", result->threshold, "outliers",
                     (json_int_t)rgraph_count_above(result, result->threshold), "edges", edges,
                     "counts", counts, "above", (json_int_t)count_above);
}

void get_histogram(request *req)
{
    size_t bin_count = DEFAULT_BIN_COUNT;
    double low = NAN, high = NAN;
    if (!option_get_count(&req->query, "bins", 1, MAX_BIN_COUNT, &bin_count) ||
        !option_get_real(&req->query, "min", 0, 1, &low) ||
        !option_get_real(&req->query, "max", 0, 1, &high))
        return;
    if (low > high) {
        problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                    "min must not exceed max, got min=%g and max=%g.", low, high);
        return;
    }
    const cache_view *view;
    if (open_result(req, CACHE_IDS, &view) != OPEN_READY)
        return;

    const rgraph_result *result = view->result;
    if (isnan(low))
        low = fmin(result->score[result->ranking[result->scored - 1]], high);
    if (isnan(high))
        high = fmax(result->score[result->ranking[0]], low);
    reply_json(req, MHD_HTTP_OK, histogram_to_json(result, bin_count, low, high));
}
