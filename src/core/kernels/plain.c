/* The portable kernels, which are also the reference in the tests of the tuned ones. */
#define KERNEL
typedef float floats __attribute__((vector_size(16)));

static inline floats reduce_four(const floats four[4])
{
    floats sums;
    for (int i = 0; i < 4; i++)
        sums[i] = (four[i][0] + four[i][2]) + (four[i][1] + four[i][3]);
    return sums;
}

#include "core/kernels/loops.h"

static bool is_supported(void)
{
    return true;
}

/* No prefilter: without byte SIMD instructions, a float dot product is faster. */
const rg_kernels rg_plain_kernels = {
    .name = "plain",
    .is_supported = is_supported,
    LOOP_KERNELS,
};
