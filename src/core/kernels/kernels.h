/* The inner loops, in one function table for each instruction set.
 *
 * The prefilter works on sketches. A unit vector is x = a * axis + r, where the axis is the rows'
 * dominant direction, and r = scale * levels + e, with 8-bit levels. Only r is quantized, so nearly
 * parallel rows lose no resolution. For a row x and a query q, Cauchy-Schwarz gives
 *
 *     |x . q| <= |a_x a_q + scale_x scale_q levels_x . levels_q| + |e_x| n_q + n_x |e_q| + t_x t_q,
 *
 * where a is axis_coord, n = |r| + |e| is norm_bound, and t is tail_norm. So if a row's bound is
 * below a threshold, its absolute cosine is too. */
#ifndef CORE_KERNELS_KERNELS_H
#define CORE_KERNELS_KERNELS_H

#include "common/span.h"
#include "core/util/cholesky.h"

#include <stddef.h>
#include <stdint.h>

constexpr int RG_PADDING = 16;         /* every float `length` is a multiple of this */
constexpr int RG_CACHE_LINE = 64;      /* bytes */
constexpr int RG_STEP_LEVELS = 4;      /* levels per row in one multiply-add instruction */
constexpr int RG_CHUNK_LEVELS = 128;   /* levels that may be summed in 16 bits */
constexpr int RG_MAX_PANEL_WIDTH = 32; /* queries */
constexpr int RG_PREFILTER_ROWS = 48;  /* max rows per call of prefilter */
constexpr int RG_MAX_GROUP_ROWS = 8;   /* rows that a kernel processes at once */
constexpr int RG_PREFETCH_ROWS = 24;   /* prefetch distance */
constexpr int RG_MAX_PREFILTER_COLS = INT32_MAX / (127 * 127); /* keeps dot products in int32_t */

/* Prefetches up to 8 cache lines of `row`. The hardware prefetcher loads the rest. */
static inline void rg_prefetch(const void *row, size_t bytes)
{
    for (size_t k = 0; k < bytes && k < 8 * (size_t)RG_CACHE_LINE; k += RG_CACHE_LINE)
        __builtin_prefetch((const char *)row + k);
}

/* The limits on a sketch's levels. The first two levels of each step in a chunk form one lane, and
 * the last two another. A kernel may sum a lane in wrapping 16-bit arithmetic, because the product
 * of a row's and a query's max_lane_norm bounds the true sum. */
typedef struct rg_level_range {
    float max_level;
    float max_lane_norm; /* 0 for no limit */
    int offset;          /* added to each stored level: a row's are unsigned, a query's signed */
} rg_level_range;

typedef struct rg_quantization {
    float axis_coord, scale, error, norm_bound;
    float tail_norm; /* bounds the norm of the component that the sketch omits */
} rg_quantization;

typedef struct rg_sketches {
    uint8_t *levels; /* row-major, followed by one cache line of padding */
    rg_quantization *quantizations;
    size_t count, length, stride;
} rg_sketches;

/* The sketches of `count` rows, then of the rows that follow the last one in memory. The extra rows
 * pad a kernel's last group, and are prefetched as the likely next block. */
typedef struct rg_sketch_block {
    size_t count;
    const uint8_t *levels[RG_PREFILTER_ROWS + RG_PREFETCH_ROWS];
    const rg_quantization *quantizations[RG_PREFILTER_ROWS + RG_PREFETCH_ROWS];
} rg_sketch_block;

/* 0 < count <= RG_PREFILTER_ROWS */
void rg_sketch_block_init(rg_sketch_block *block, const rg_sketches *sketches, const uint32_t *rows,
                          size_t count);

/* The sketch of a query. */
typedef struct rg_query {
    int8_t *levels;     /* zero-padded to a whole cache line */
    int16_t *lane_sums; /* [chunk][2] */
    int32_t level_sum;
    rg_quantization quantization;
} rg_query;

/* The sketches of panel_width queries, interleaved. */
typedef struct rg_panel {
    size_t steps, width;
    size_t count;       /* slots in use, from the first */
    int8_t *levels;     /* [step][query][RG_STEP_LEVELS] */
    int16_t *lane_sums; /* [chunk][query][2], to cancel the rows' level offset */
    float axis_coord[RG_MAX_PANEL_WIDTH], scale[RG_MAX_PANEL_WIDTH], error[RG_MAX_PANEL_WIDTH],
        norm_bound[RG_MAX_PANEL_WIDTH];
    float tail_norm[RG_MAX_PANEL_WIDTH], threshold[RG_MAX_PANEL_WIDTH];
} rg_panel;

/* At index (row * panel_width + query): the bound, and a bit set if it exceeds the threshold. */
typedef struct rg_bounds {
    alignas(64) float values[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH];
    union {
        uint64_t words[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH / 64];
        uint16_t masks16[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH / 16];
        uint32_t masks32[RG_PREFILTER_ROWS * RG_MAX_PANEL_WIDTH / 32];
    } above;
} rg_bounds;

typedef struct rg_kernels {
    const char *name;
    bool (*is_supported)(void);

    /* These seven members are zero in a table without a prefilter. */
    size_t panel_width;
    rg_level_range row_range, query_range;
    void (*prefilter)(const rg_panel *panel, const rg_sketch_block *block, rg_bounds *bounds);
    /* The same bounds for the pairs of rows.rows[i] and queries[query_indices[i]]. If query_indices
     * is nullptr, all rows are paired with the first query. */
    void (*prefilter_pairs)(const rg_query *queries, const uint8_t *query_indices,
                            const rg_sketches *sketches, rg_rows rows, float *bounds);
    /* A fixed rotation that equalises the magnitudes of `length` values, except for a last
     * partial group of RG_PADDING. `buffer` holds as many. */
    void (*mix)(float *vector, size_t length, float *buffer);
    rg_quantization (*sketch)(const float *off_axis, size_t length, rg_level_range range,
                              uint8_t *levels);

    /* out[i] = vector . rows[i] */
    void (*compute_dots)(const float *vector, const float *const *rows, size_t count, size_t length,
                         float *out);

    /* out[j][i] = vectors[j] . rows[i]. It reads `rows` from memory only once, and writes each row
     * of `out` up to a multiple of 4 entries. */
    void (*multiply)(const float *const *rows, size_t count, const float *const *vectors,
                     size_t vector_count, size_t length, float *out, size_t out_stride);

    /* gram[i][j] = gram[j][i] = rows[i] . rows[j], for known_count <= i < count and j <= i. */
    void (*extend_gram)(const float *const *rows, size_t known_count, size_t count, size_t length,
                        float *gram, size_t gram_stride);

    /* Computes r = target - sum of weights[i] rows[i] in single precision. Writes r / |r| to
     * `direction`, or zeros if r = 0, and returns |r|. */
    float (*compute_residual)(const float *target, const float *const *rows, const double *weights,
                              size_t count, size_t length, float *direction);

    /* vector -= sum of weights[i] rows[i]. `length` needs no padding. */
    void (*subtract)(double *vector, const float *const *rows, const double *weights, size_t count,
                     size_t length);

    /* vector += weight row. `length` needs no padding. */
    void (*add_scaled)(float *vector, float weight, const float *row, size_t length);

    rg_band_loops bands;

    /* Returns |vector|, and writes vector / |vector| to `direction`, or zeros if the norm is 0. */
    double (*normalise)(const double *vector, size_t length, float *direction);
} rg_kernels;

extern const rg_kernels rg_plain_kernels, rg_avx2_kernels, rg_avx512_kernels;

/* The tables of this build, fastest first, terminated by nullptr. */
extern const rg_kernels *const rg_all_kernels[];

/* Returns the table that RGRAPH_KERNELS names if the CPU supports it, else the fastest
 * supported. */
const rg_kernels *rg_select_kernels(void);

#endif
