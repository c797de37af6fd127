#include "core/kernels/kernels.h"

#include "common/span.h"

#include <rgraph/rgraph.h>
#include <stdlib.h>
#include <string.h>

const rg_kernels *const rg_all_kernels[] = {
#ifdef __x86_64__
    &rg_avx512_kernels,
    &rg_avx2_kernels,
#endif
    &rg_plain_kernels,
    nullptr,
};

const rg_kernels *rg_select_kernels(void)
{
    const char *requested_name = getenv("RGRAPH_KERNELS");
    const rg_kernels *best = nullptr;
    for (const rg_kernels *const *kernels = rg_all_kernels; *kernels; kernels++)
        if ((*kernels)->is_supported() &&
            (!best || (requested_name && !strcmp(requested_name, (*kernels)->name))))
            best = *kernels;
    return best;
}

const char *rgraph_kernels_name(void)
{
    return rg_select_kernels()->name;
}

void rg_sketch_block_init(rg_sketch_block *block, const rg_sketches *sketches, const uint32_t *rows,
                          size_t count)
{
    const rg_sketches source = *sketches;
    block->count = count;
    for (size_t i = 0; i < count; i++) {
        block->levels[i] = source.levels + rows[i] * source.stride;
        block->quantizations[i] = source.quantizations + rows[i];
    }
    size_t extra_count = RG_MAX_GROUP_ROWS + RG_PREFETCH_ROWS,
           end = rg_min(count + extra_count, RG_PREFILTER_ROWS + RG_PREFETCH_ROWS);
    size_t step = rows[count - 1] + extra_count < source.count; /* 0 repeats the last row */
    const uint8_t *levels = block->levels[count - 1];
    const rg_quantization *quantization = block->quantizations[count - 1];
    for (size_t i = count; i < end; i++) {
        block->levels[i] = levels += step * source.stride;
        block->quantizations[i] = quantization += step;
    }
}
