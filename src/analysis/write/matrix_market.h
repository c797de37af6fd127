/* Writes a result's graph as Matrix Market coordinates. */
#ifndef ANALYSIS_WRITE_MATRIX_MARKET_H
#define ANALYSIS_WRITE_MATRIX_MARKET_H

#include "analysis/write/stream.h"

#include <rgraph/rgraph.h>

/* The result must outlive the stream. */
stream *matrix_market_create_stream(const rgraph_result *result);

#endif
