#ifndef CORE_UTIL_YEAR_H
#define CORE_UTIL_YEAR_H

constexpr int RG_MIN_YEAR = 1900;
constexpr int RG_MAX_YEAR = 2100;

/* Years advance like dates, so a column of them may increase. */
static inline bool rg_is_year(double value)
{
    return value >= RG_MIN_YEAR && value <= RG_MAX_YEAR && value == (int)value;
}

#endif
