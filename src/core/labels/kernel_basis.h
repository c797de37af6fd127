/* The landmark rows of the kernel regression, and the kernel of any row with each of them. */
#ifndef CORE_LABELS_KERNEL_BASIS_H
#define CORE_LABELS_KERNEL_BASIS_H

#include "core/graph/index.h"
#include "core/parameters.h"

typedef struct rg_kernel_basis {
    struct {
        uint32_t count, dims;
        double median_log_length, length_scale;
        double decay;                          /* of the kernel with the squared distance */
        float lengths[RG_MAX_RIDGE_LANDMARKS]; /* the landmarks' length coordinates */
    } shape;
    float *directions;
} rg_kernel_basis;

/* Takes the landmarks from the start of `sample`. `log_length` is by row. Returns false if
 * allocation fails. The caller frees `directions`. */
[[nodiscard]] bool rg_kernel_basis_init(rg_kernel_basis *landmarks, const rg_index *index,
                                        const double *log_length, rg_rows sample,
                                        double kernel_decay);

void rg_copy_row_directions(const rg_index *index, rg_rows rows, float *directions);

/* Replaces a row's cosine with each landmark by their kernel. */
void rg_convert_to_kernels(const rg_kernel_basis *landmarks, double log_length, float *cosines);

#endif
