/* The parameters' defaults and ranges, and the message of each status. */
#include <rgraph/rgraph.h>

rgraph_params rgraph_default_params(void)
{
    return (rgraph_params){
        .method = RGRAPH_METHOD_AUTO,
        .alpha = rgraph_default_alpha(RGRAPH_METHOD_AUTO),
        .lambda = 0.95,
        .steps = 1000,
        .merge_duplicates = true,
        .contamination = RGRAPH_CONTAMINATION_AUTO,
    };
}

/* The l1 norm separates outliers only if every row has a small residual, hence its large alpha. */
double rgraph_default_alpha(rgraph_method method)
{
    return method == RGRAPH_METHOD_L1 ? 100 : 3;
}

/* The comparisons are written so that NaN fails them. */
const char *rgraph_params_fault(const rgraph_params *params)
{
    if ((unsigned)params->method > RGRAPH_METHOD_TSC)
        return "method must be auto, rgraph, l1, cop or tsc";
    if (!(params->alpha > 1))
        return "alpha must be greater than 1, or exact";
    if (!(params->lambda > 0 && params->lambda <= 1))
        return "lambda must be in (0, 1]";
    if (params->steps < 1)
        return "steps must be at least 1";
    if (params->contamination != RGRAPH_CONTAMINATION_AUTO &&
        !(params->contamination >= 0 && params->contamination <= 1))
        return "contamination must be in [0, 1]";
    if (params->clusters < RGRAPH_CLUSTERS_AUTO || params->clusters > RGRAPH_MAX_CLUSTERS)
        return "clusters must be a count of at most 256, or auto";
    return nullptr;
}

const char *rgraph_status_message(rgraph_status status)
{
    static const char *const messages[] = {
        [RGRAPH_OK] = "success",
        [RGRAPH_BAD_ARGUMENT] = "invalid argument",
        [RGRAPH_TOO_FEW_ROWS] = "a detection requires at least 3 rows that can be scored",
        [RGRAPH_OUT_OF_MEMORY] = "out of memory",
        [RGRAPH_OVER_BUDGET] = "the graph exceeded its memory budget; lower alpha or raise lambda",
        [RGRAPH_CANCELED] = "canceled",
        [RGRAPH_BAD_BYTES] = "the saved bytes are damaged or belong to other data",
        [RGRAPH_NO_CLUSTERS] = "the clustering eigensolver did not converge",
        [RGRAPH_NEWER_FORMAT] = "the bytes were saved by a later release",
    };
    return (size_t)status < sizeof messages / sizeof *messages ? messages[status]
                                                               : "unknown status";
}
