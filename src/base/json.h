/* JSON constructors for optional values, which the API returns as null when absent. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>
#include <math.h>
#include <rgraph/rgraph.h>

/* Returns null for NaN or an infinity, which JSON cannot represent. */
static inline json_t *real_to_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

#endif
