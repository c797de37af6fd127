#include "core/parameters.h"

#include <math.h>
#include <string.h>

const rg_parameters rg_default_parameters = {
#define X(name, default_value, ...) .name = (default_value),
    RG_PARAMETERS(X)
#undef X
};

/* In the order of the fields of rg_parameters. */
static const rg_named_parameter fallbacks[RG_PARAMETER_COUNT] = {
#define X(name, default_value, fallback, ...) {#name, (fallback)},
    RG_PARAMETERS(X)
#undef X
};

void rg_parameters_save(const rg_parameters *parameters,
                        rg_named_parameter saved[RG_PARAMETER_COUNT])
{
    memcpy(saved, fallbacks, sizeof fallbacks);
    for (size_t i = 0; i < RG_PARAMETER_COUNT; i++)
        memcpy(&saved[i].value, (const char *)parameters + i * sizeof(double), sizeof(double));
}

static bool is_in_range(double value, double min, double max)
{
    return value >= min && value <= max;
}

bool rg_parameters_load(rg_section section, rg_parameters *parameters)
{
    double values[RG_PARAMETER_COUNT];
    rg_named_parameter saved;
    if (section.size % sizeof saved != 0)
        return false;
    for (size_t i = 0; i < RG_PARAMETER_COUNT; i++)
        values[i] = fallbacks[i].value;
    for (size_t offset = 0; offset < section.size; offset += sizeof saved) {
        memcpy(&saved, (const char *)section.bytes + offset, sizeof saved);
        if (!isfinite(saved.value))
            return false;
        for (size_t i = 0; i < RG_PARAMETER_COUNT; i++)
            if (strncmp(saved.name, fallbacks[i].name, sizeof saved.name) == 0)
                values[i] = saved.value;
    }
    memcpy(parameters, values, sizeof values);
    return is_in_range(parameters->typical_quantile, 0, 1);
}
