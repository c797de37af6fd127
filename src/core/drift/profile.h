/* A profile is a list of histograms, those of a column adjacent, and the rates of defects. Bins are
 * ranges between quantiles for a number, and levels otherwise. */
#ifndef CORE_DRIFT_PROFILE_H
#define CORE_DRIFT_PROFILE_H

#include "core/drift/sample.h"

#include <rgraph/drift.h>

constexpr int RG_NUMBER_BINS = 16; /* a power of two, for the binary search */

/* The counts that follow a histogram's bins. */
enum {
    RG_BIN_INVALID,
    RG_BIN_MISSING,
    RG_EXTRA_BINS,
};

typedef struct rg_histogram {
    rg_quantity quantity;
    uint64_t bin_count;    /* a category's last bin is for unknown levels */
    uint64_t count_offset; /* into an array of counts */
    double median;
    double edges[RG_NUMBER_BINS - 1]; /* bin k holds edges[k - 1] < value <= edges[k] */
} rg_histogram;

typedef enum rg_monitor_mode : uint32_t {
    RG_MONITOR_NONE,     /* excluded by the user */
    RG_MONITOR_OPTIONAL, /* a label or an unnamed row number: may be absent or empty */
    RG_MONITOR_PRESENCE, /* its cells were not kept */
    RG_MONITOR_VALUES,
    RG_MONITOR_KEY,
} rg_monitor_mode;

typedef struct rg_source_profile {
    rg_monitor_mode mode;
    uint32_t is_id;
    uint32_t missing_count;  /* in the sample */
    uint32_t repeated_count; /* of a key: rows that share it with another */
    uint32_t wrong_count;    /* among checked_rows, but for proven faults */
    float squared_odds;      /* summed over its reported cells in those rows */
    uint32_t invalid_count;  /* of a numeric feature, in the sample */
    double min, max;         /* likewise, of its valid cells */
} rg_source_profile;

struct rgraph_profile {
    struct {
        uint64_t rows, cols, source_count;
        uint64_t sample_rows, excluded_rows; /* the sampled rows that are counted, and the others */
        uint64_t repeated_rows;              /* that equal another row */
        uint64_t checked_rows, fault_rows;   /* the fitted rows, and the faults among them */
        uint64_t histogram_count, counts_length;
    } shape;
    rg_histogram *histograms;
    uint32_t *counts;
    rg_source_profile *sources;
    uint8_t *is_ignored; /* by feature */
};

static inline bool rg_has_edges(rg_quantity_kind kind)
{
    return kind == RG_QUANTITY_NUMBER || kind == RG_QUANTITY_YEAR || kind == RG_QUANTITY_LENGTH ||
           kind == RG_QUANTITY_TIME_OF_DAY || kind == RG_QUANTITY_DATE_DIFFERENCE;
}

static inline bool rg_is_compatible_batch(const rgraph_profile *profile, const rgraph_table *batch)
{
    return batch->matrix.cols == profile->shape.cols &&
           (unsigned)batch->matrix.dtype < RGRAPH_DTYPE_COUNT;
}

/* The index of `value` among the histogram's counts. */
size_t rg_find_bin(const rg_histogram *histogram, double value);

/* Returns counts that the caller frees, or nullptr if allocation fails. */
[[nodiscard]] uint32_t *rg_count_bins(const rgraph_profile *profile, const rg_row_sample *sample);

/* Fills profile->sources and the other counts of defects. `result` may be nullptr. Returns false if
 * allocation fails. */
[[nodiscard]] bool rg_count_reference_defects(rgraph_profile *profile, const rg_row_sample *sample,
                                              const rgraph_result *result);

#endif
