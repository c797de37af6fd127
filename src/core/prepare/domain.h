/* A feature's domain says which of its cells are values, and what is derived from a date.
 *
 * A *placeholder* is a repeated value that lies apart from the rest of its column, such as -999. It
 * is read as missing. So are an infinite cell and a date far from the others, which are also wrong.
 *
 * A model is applied to later dates than it was fitted to, so a date itself is never a value. Its
 * feature is the interval since another date of the row, or else its time of day. */
#ifndef CORE_PREPARE_DOMAIN_H
#define CORE_PREPARE_DOMAIN_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

constexpr int RG_MAX_PLACEHOLDERS = 4;

typedef enum rg_derivation : uint32_t {
    RG_DERIVE_IDENTITY,
    RG_DERIVE_INTERVAL, /* in days since the date of base_feature */
    RG_DERIVE_TIME_OF_DAY,
    RG_DERIVE_ZERO, /* a date with neither a base_feature nor a time */
} rg_derivation;

typedef struct rg_placeholder {
    double value;
    uint32_t row_count;
    uint32_t is_rare; /* it is then an error, and not the column's notation for a missing value */
} rg_placeholder;

typedef struct rg_domain {
    double min, max; /* of a valid cell */
    double new_row_min, new_row_max;
    double median;    /* of the valid cells */
    double day_start; /* in days: the time at which RG_DERIVE_TIME_OF_DAY wraps to 0 */
    rg_derivation derivation;
    uint32_t base_feature; /* precedes this feature, unless it is no interval itself */
    uint64_t placeholder_count;
    rg_placeholder placeholders[RG_MAX_PLACEHOLDERS];
} rg_domain;

typedef enum rg_cell_state {
    RG_CELL_VALID, /* or missing */
    RG_CELL_COMMON_PLACEHOLDER,
    RG_CELL_WRONG,
} rg_cell_state;

/* Whether `value` equals `reference`, up to rounding to float32. */
static inline bool rg_is_same_value(double value, double reference)
{
    return value == reference ||
           (isfinite(reference) && fabs(value - reference) <= FLT_EPSILON * fabs(reference));
}

static inline rg_cell_state rg_classify_cell(const rg_domain *domain, double cell, bool is_new)
{
    for (size_t k = 0; k < domain->placeholder_count; k++)
        if (rg_is_same_value(cell, domain->placeholders[k].value))
            return domain->placeholders[k].is_rare ? RG_CELL_WRONG : RG_CELL_COMMON_PLACEHOLDER;
    return cell < (is_new ? domain->new_row_min : domain->min) ||
                   cell > (is_new ? domain->new_row_max : domain->max)
               ? RG_CELL_WRONG
               : RG_CELL_VALID;
}

/* The feature's value for a valid `cell`. `base_cell` is read only for an interval. */
static inline double rg_derive_value(const rg_domain *domain, double cell, double base_cell)
{
    switch (domain->derivation) {
    case RG_DERIVE_INTERVAL:
        return cell - base_cell;
    case RG_DERIVE_TIME_OF_DAY:
        return cell - domain->day_start - floor(cell - domain->day_start);
    case RG_DERIVE_ZERO:
        return isnan(cell) ? NAN : 0;
    default:
        return cell;
    }
}

#endif
