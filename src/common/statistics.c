#include "common/statistics.h"

#include "common/select.h"

double rg_compute_quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return 0;
    size_t index = (size_t)(fraction * (double)(count - 1));
    rg_ranked *keys = (rg_ranked *)values;
    for (size_t i = 0; i < count; i++)
        keys[i] = ~rg_double_to_key(values[i]);
    rg_ranked_select(keys, count, index);
    for (size_t i = 0; i < count; i++)
        values[i] = rg_key_to_double(~keys[i]);
    return values[index];
}
