/* A sample of a table's rows, and the quantities that are measured in each. The reference and each
 * batch are measured by the same code, on a sample that bounds the time. */
#ifndef CORE_DRIFT_SAMPLE_H
#define CORE_DRIFT_SAMPLE_H

#include "core/util/year.h"

#include <rgraph/source.h>

typedef enum rg_quantity_kind : uint32_t {
    /* Of a feature. */
    RG_QUANTITY_NUMBER,
    RG_QUANTITY_YEAR, /* or another number that advances with time */
    RG_QUANTITY_LEVEL,
    RG_QUANTITY_DATE,
    RG_QUANTITY_TIME_OF_DAY,
    RG_QUANTITY_DATE_DIFFERENCE,
    /* Of another source column. */
    RG_QUANTITY_PRESENCE, /* 0 */
    RG_QUANTITY_HASH,     /* ignores case, and the notation of a boolean or a number */
    RG_QUANTITY_IS_MODE,  /* 1 if the text's hash is mode_hash, else 0 */
    RG_QUANTITY_LENGTH,
    RG_QUANTITY_FORM, /* a bit for each class of characters in the text */
    RG_QUANTITY_COUNT,
} rg_quantity_kind;

constexpr int RG_FORM_COUNT = 16;

typedef struct rg_quantity {
    rg_quantity_kind kind;
    uint32_t column; /* of the matrix, or a source column of the reference */
    union {
        uint64_t mode_hash;
        struct {
            uint64_t other_column;     /* the subtrahend of a DATE_DIFFERENCE */
            double min_date, max_date; /* of both columns; excludes placeholders */
        };
    };
} rg_quantity;

static inline bool rg_is_feature_quantity(const rg_quantity *quantity)
{
    return quantity->kind < RG_QUANTITY_PRESENCE;
}

/* Evenly spaced rows of a table, without those that a detection would exclude. */
typedef struct rg_row_sample {
    const rgraph_table *table;
    size_t *rows, count;
    size_t excluded_count;
    /* For each source column of the reference, its index in `table` or RGRAPH_NONE. */
    int32_t *source_indices;
    double *row_values, *column_values; /* buffers for one row and one column */
} rg_row_sample;

/* `source_count` is the reference's number of source columns. Returns
 * false if allocation fails. Clear `sample` in either case. */
[[nodiscard]] bool rg_row_sample_init(rg_row_sample *sample, const rgraph_table *table,
                                      size_t source_count, bool is_reference);
void rg_row_sample_clear(rg_row_sample *sample);

/* Returns `quantity` in a row of the table: NaN if it is missing, an infinity if it is invalid. */
double rg_measure_quantity(const rg_row_sample *sample, const rg_quantity *quantity, size_t row);

/* Whether `hash` is the RG_QUANTITY_HASH that all years share. */
bool rg_is_year_hash(uint64_t hash);

/* Sorts the finite values of `quantity`, from at most `max_rows` rows, into sample->column_values.
 * Returns their number. Times of day are taken only from whole days, so that each hour had the same
 * opportunity to occur. */
size_t rg_row_sample_sort(const rg_row_sample *sample, const rg_quantity *quantity,
                          size_t max_rows);

static inline double rg_compute_sorted_median(const double *sorted, size_t count)
{
    return sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2;
}

/* Returns an index of the mode of `sorted`, and writes its relative frequency to `fraction`. */
size_t rg_find_sorted_mode(const double *sorted, size_t count, double *fraction);

#endif
