/* The kernels for AVX-512 with VNNI, whose vpdpbusd sums products of bytes in 32 bits. */
#include <immintrin.h>

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma")))
typedef __m512 floats;

KERNEL static inline __m128 reduce_four(const floats four[4])
{
    floats first = _mm512_unpacklo_ps(four[0], four[1]) + _mm512_unpackhi_ps(four[0], four[1]);
    floats second = _mm512_unpacklo_ps(four[2], four[3]) + _mm512_unpackhi_ps(four[2], four[3]);
    floats all = _mm512_shuffle_ps(first, second, 0x44) + _mm512_shuffle_ps(first, second, 0xee);
    __m256 half = _mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1);
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}

constexpr int LEVEL_OFFSET = 128;

#include "core/kernels/sketch_loops.h"

constexpr int GROUP_ROWS = 8;

/* Returns -LEVEL_OFFSET times the sum of each query's levels. */
KERNEL static inline __m512i compute_offset_correction(const rg_panel *panel, size_t v)
{
    const __m512i *lane_sums = (const __m512i *)panel->lane_sums;
    __m512i total = _mm512_setzero_si512();
    for (size_t chunk = 0; chunk * RG_CHUNK_LEVELS < panel->steps * RG_STEP_LEVELS; chunk++)
        total = _mm512_dpwssd_epi32(total, lane_sums[chunk * PANEL_VECTORS + v],
                                    _mm512_set1_epi16(-LEVEL_OFFSET));
    return total;
}

INLINED void add_steps(const __m512i *queries, size_t vectors,
                       const uint8_t *const rows[GROUP_ROWS], rg_span steps,
                       __m512i totals[GROUP_ROWS][PANEL_VECTORS])
{
    for (size_t step = steps.first; step < steps.end; step++)
        for (size_t i = 0; i < GROUP_ROWS; i++) {
            __m512i row = _mm512_broadcastd_epi32(_mm_loadu_si32(rows[i] + step * RG_STEP_LEVELS));
            /* As an intrinsic, GCC copies the sums at every step. */
            for (size_t v = 0; v < vectors; v++)
                __asm__("vpdpbusd %2, %1, %0"
                        : "+v"(totals[i][v])
                        : "v"(row), "v"(queries[step * PANEL_VECTORS + v]));
        }
}

INLINED void prefilter_vectors(const rg_panel *panel, size_t vectors, const rg_sketch_block *block,
                               rg_bounds *bounds)
{
    const __m512i *queries = (const __m512i *)panel->levels;
    const __m512i start[PANEL_VECTORS] = {compute_offset_correction(panel, 0),
                                          compute_offset_correction(panel, 1)};
    for (size_t first = 0, count = block->count, steps = panel->steps; first < count;
         first += GROUP_ROWS) {
        const uint8_t *const *levels = block->levels + first;
        const rg_quantization *const *quantizations = block->quantizations + first;
        __m512i totals[GROUP_ROWS][PANEL_VECTORS];
        for (size_t i = 0; i < GROUP_ROWS; i++)
            totals[i][0] = start[0], totals[i][1] = start[1];
        for (size_t line = 0; line * RG_CACHE_LINE < steps * RG_STEP_LEVELS; line++) {
            for (size_t i = 0; i < GROUP_ROWS; i++)
                __builtin_prefetch(levels[RG_PREFETCH_ROWS + i] + line * RG_CACHE_LINE);
            add_steps(queries, vectors, levels,
                      rg_get_tile_span(steps, RG_CACHE_LINE / RG_STEP_LEVELS, line), totals);
        }

        const query_quantizations query[PANEL_VECTORS] = {load_quantizations(panel, 0),
                                                          load_quantizations(panel, VECTOR_WIDTH)};
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP_ROWS; i++) {
            __builtin_prefetch(quantizations[RG_PREFETCH_ROWS + i]);
            rg_quantization quantization = *quantizations[i];
            for (size_t v = 0, entry = (first + i) * PANEL_VECTORS; v < vectors; v++) {
                floats bound =
                    compute_bounds(&query[v], quantization, _mm512_cvtepi32_ps(totals[i][v]));
                _mm512_store_ps(bounds->values + (entry + v) * VECTOR_WIDTH, bound);
                bounds->above.masks16[entry + v] =
                    _mm512_cmp_ps_mask(bound, query[v].threshold, _CMP_GT_OQ);
            }
        }
    }
}

INLINED four_sums multiply_levels(const int8_t *const queries[4], const uint8_t *const rows[4],
                                  size_t length)
{
    __m512i totals[4] = {};
    for (size_t k = 0; k < length; k += sizeof(__m512i))
        for (size_t i = 0; i < 4; i++)
            totals[i] = _mm512_dpbusd_epi32(totals[i], _mm512_loadu_si512(rows[i] + k),
                                            _mm512_loadu_si512(queries[i] + k));
    __m256i sums[4];
    for (size_t i = 0; i < 4; i++)
        sums[i] = _mm256_add_epi32(_mm512_castsi512_si256(totals[i]),
                                   _mm512_extracti64x4_epi64(totals[i], 1));
    __m256i pairs =
        _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return (four_sums)_mm_add_epi32(_mm256_castsi256_si128(pairs),
                                    _mm256_extracti128_si256(pairs, 1));
}

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

const rg_kernels rg_avx512_kernels = {
    .name = "avx512",
    .is_supported = is_supported,
    .row_range = {.max_level = 127, .offset = LEVEL_OFFSET},
    .query_range = {.max_level = 127},
    SKETCH_KERNELS,
    LOOP_KERNELS,
};
