/* The kernels for AVX2 with FMA.
 *
 * The prefilter multiplies bytes with vpmaddubsw and accumulates in 16 bits for a whole chunk,
 * which takes half the multiplications of widening each product. Partial sums wrap, but the final
 * sum is exact: by Cauchy-Schwarz a lane's true sum is at most 160 * 204 < 2^15. A pair of
 * products, at most 2 * 127 * 127, never saturates. */
#include <immintrin.h>

#define KERNEL __attribute__((target("avx2,fma")))
typedef __m256 floats;

KERNEL static inline __m128 reduce_four(const floats four[4])
{
    floats first = _mm256_unpacklo_ps(four[0], four[1]) + _mm256_unpackhi_ps(four[0], four[1]);
    floats second = _mm256_unpacklo_ps(four[2], four[3]) + _mm256_unpackhi_ps(four[2], four[3]);
    floats all = _mm256_shuffle_ps(first, second, 0x44) + _mm256_shuffle_ps(first, second, 0xee);
    return _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
}

constexpr int LEVEL_OFFSET = 64;

#include "core/kernels/sketch_loops.h"

constexpr int GROUP_ROWS = 6;

/* Adds one chunk's products of GROUP_ROWS rows with the first `vectors` vectors of the panel's
 * queries to `totals`. Chunk 0 initialises it. */
INLINED void add_chunk(const rg_panel *panel, size_t vectors,
                       const uint8_t *const rows[GROUP_ROWS + RG_PREFETCH_ROWS], size_t chunk,
                       __m256i totals[GROUP_ROWS][PANEL_VECTORS])
{
    const __m256i *queries = (const __m256i *)panel->levels;
    const __m256i *lane_sums = (const __m256i *)panel->lane_sums + chunk * PANEL_VECTORS;
    __m256i sums[GROUP_ROWS][PANEL_VECTORS];
    for (int i = 0; i < GROUP_ROWS; i++)
        for (size_t v = 0; v < vectors; v++)
            sums[i][v] = _mm256_mullo_epi16(lane_sums[v], _mm256_set1_epi16(-LEVEL_OFFSET));

    for (int i = 0; i < GROUP_ROWS; i++)
        for (size_t k = 0; k < RG_CHUNK_LEVELS; k += RG_CACHE_LINE)
            __builtin_prefetch(rows[RG_PREFETCH_ROWS + i] + chunk * RG_CHUNK_LEVELS + k);
    rg_span steps = rg_get_tile_span(panel->steps, RG_CHUNK_LEVELS / RG_STEP_LEVELS, chunk);
    for (size_t step = steps.first; step < steps.end; step++)
        for (int i = 0; i < GROUP_ROWS; i++) {
            __m256i row = _mm256_broadcastd_epi32(_mm_loadu_si32(rows[i] + step * RG_STEP_LEVELS));
            for (size_t v = 0; v < vectors; v++) {
                __m256i products = _mm256_maddubs_epi16(row, queries[step * PANEL_VECTORS + v]);
                /* As an intrinsic, GCC copies and spills the twelve sums at every step. */
                __asm__("vpaddw %1, %0, %0" : "+x"(sums[i][v]) : "x"(products));
            }
        }

    for (int i = 0; i < GROUP_ROWS; i++)
        for (size_t v = 0; v < vectors; v++)
            totals[i][v] = _mm256_add_epi32(chunk ? totals[i][v] : _mm256_setzero_si256(),
                                            _mm256_madd_epi16(sums[i][v], _mm256_set1_epi16(1)));
}

/* Computes the bounds of `count` rows with vector `v` of the panel's queries. */
KERNEL static inline void compute_row_bounds(const rg_panel *panel, size_t v,
                                             __m256i totals[RG_PREFILTER_ROWS][PANEL_VECTORS],
                                             const rg_quantization *const *quantizations,
                                             size_t count, rg_bounds *bounds)
{
    const query_quantizations query = load_quantizations(panel, v * VECTOR_WIDTH);
    uint8_t *above = (uint8_t *)bounds->above.masks16;
    for (size_t i = 0; i < count; i++) {
        floats bound = compute_bounds(&query, *quantizations[i], _mm256_cvtepi32_ps(totals[i][v]));
        _mm256_store_ps(bounds->values + i * PANEL_WIDTH + v * VECTOR_WIDTH, bound);
        above[i * PANEL_VECTORS + v] =
            (uint8_t)_mm256_movemask_ps(_mm256_cmp_ps(bound, query.threshold, _CMP_GT_OQ));
    }
}

INLINED void prefilter_vectors(const rg_panel *panel, size_t vectors, const rg_sketch_block *block,
                               rg_bounds *bounds)
{
    const uint8_t *const *levels = block->levels;
    const rg_quantization *const *quantizations = block->quantizations;
    __m256i totals[RG_PREFILTER_ROWS][PANEL_VECTORS];
    size_t count = block->count;
    for (size_t first = 0; first < count; first += GROUP_ROWS) {
        for (size_t i = 0; i < GROUP_ROWS; i++)
            __builtin_prefetch(quantizations[first + RG_PREFETCH_ROWS + i]);
        add_chunk(panel, vectors, levels + first, 0, totals + first);
        for (size_t chunk = 1; chunk * RG_CHUNK_LEVELS < panel->steps * RG_STEP_LEVELS; chunk++)
            add_chunk(panel, vectors, levels + first, chunk, totals + first);
    }
    for (size_t v = 0; v < vectors; v++)
        compute_row_bounds(panel, v, totals, quantizations, count, bounds);
}

INLINED four_sums multiply_levels(const int8_t *const queries[4], const uint8_t *const rows[4],
                                  size_t length)
{
    __m256i sums[4] = {};
    for (size_t k = 0; k < length; k += sizeof(__m256i))
        for (size_t i = 0; i < 4; i++) {
            __m256i products =
                _mm256_maddubs_epi16(_mm256_loadu_si256((const __m256i *)(rows[i] + k)),
                                     _mm256_loadu_si256((const __m256i *)(queries[i] + k)));
            products = _mm256_madd_epi16(products, _mm256_set1_epi16(1));
            __asm__("vpaddd %1, %0, %0" : "+x"(sums[i]) : "x"(products));
        }
    __m256i pairs =
        _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return (four_sums)_mm_add_epi32(_mm256_castsi256_si128(pairs),
                                    _mm256_extracti128_si256(pairs, 1));
}

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const rg_kernels rg_avx2_kernels = {
    .name = "avx2",
    .is_supported = is_supported,
    .row_range = {.max_level = 63, .max_lane_norm = 160, .offset = LEVEL_OFFSET},
    .query_range = {.max_level = 127, .max_lane_norm = 204},
    SKETCH_KERNELS,
    LOOP_KERNELS,
};
