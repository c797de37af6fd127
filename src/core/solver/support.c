#include "core/solver/support.h"

#include <stdlib.h>

static size_t get_triangle_bytes(size_t size)
{
    return size * (size + 1) / 2 * sizeof(float);
}

rgraph_status rg_support_save(rg_support *support, const rg_working_set *set,
                              size_t *available_bytes)
{
    size_t size = set->size;
    *available_bytes += support->cosines ? get_triangle_bytes(support->size) : 0;
    size_t cosine_bytes = set->known_count == size && get_triangle_bytes(size) <= *available_bytes
                              ? get_triangle_bytes(size)
                              : 0;
    *available_bytes -= cosine_bytes;
    free(support->memory);
    double *memory = malloc(size * (2 * sizeof(double) + sizeof(uint32_t)) + cosine_bytes + 1);
    *support = (rg_support){.size = size,
                            .memory = memory,
                            .coordinates_failed = set->coordinates_failed,
                            .gradients_failed = set->gradients_failed};
    if (!memory)
        return RGRAPH_OUT_OF_MEMORY;
    support->weights = memory;
    support->correlations = memory + size;
    support->rows = (uint32_t *)(memory + 2 * size);
    float *cosines = support->cosines = cosine_bytes ? (float *)(support->rows + size) : nullptr;
    for (size_t i = 0; i < size; i++) {
        support->weights[i] = set->weights[i];
        support->correlations[i] = set->correlations[i];
        support->rows[i] = set->rows[i];
        if (cosines)
            cosines = mempcpy(cosines, set->gram + i * set->capacity, (i + 1) * sizeof(float));
    }
    return RGRAPH_OK;
}

rgraph_status rg_support_restore(const rg_support *support, rg_working_set *set, rg_penalty penalty)
{
    rg_working_set_restart(set, penalty);
    set->coordinates_failed = support->coordinates_failed;
    set->gradients_failed = support->gradients_failed;
    rgraph_status status = RGRAPH_OK;
    for (size_t i = 0; !status && i < support->size; i++)
        status = rg_working_set_add(set, support->rows[i], support->weights[i],
                                    support->correlations[i]);
    const float *cosine = status ? nullptr : support->cosines;
    for (; cosine && set->known_count < set->size; set->known_count++)
        for (size_t i = set->known_count, j = 0; j <= i; j++)
            set->gram[i * set->capacity + j] = set->gram[j * set->capacity + i] = *cosine++;
    return status;
}
