/* Selects the rows that the scales and the threshold are fitted to, once duplicates are known. */
#include "core/score/scoring.h"

#include "common/memory.h"

/* Of each group of duplicates, counts the first rg_get_effective_row_count() rows in key order. */
static rgraph_status select_counted_rows(void *state, size_t)
{
    rg_scoring *s = state;
    const rgraph_result *result = s->result;
    const uint32_t *order = s->fit->preparation.order;
    uint32_t *quotas = s->group_sizes = rg_allocate_zeros(result->rows, sizeof *quotas);
    s->is_counted = rg_allocate_zeros(result->rows, sizeof *s->is_counted);
    if (!quotas || !s->is_counted)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++)
        if (result->node[row] != RGRAPH_NONE)
            quotas[rg_get_original_row(result, row)]++;
    for (size_t row = 0; row < result->rows; row++)
        if (quotas[row] > 1)
            quotas[row] = rg_get_effective_row_count(s->fit->preparation.parameters, quotas[row],
                                                     result->scored - result->duplicates);
    for (size_t position = 0; position < result->scored; position++) {
        uint32_t *quota = &quotas[rg_get_original_row(result, order[position])];
        s->is_counted[order[position]] = *quota > 0;
        *quota -= *quota > 0;
    }
    for (size_t row = 0; row < result->rows; row++) {
        if (s->is_counted[row]) {
            s->group_sizes[result->node[row]]++; /* reuses `quotas`, now all zeros */
            s->counted_rows++;
        }
    }
    return RGRAPH_OK;
}

/* Near duplicates are known only once the graph is built. If they dominate the sample, they bias
 * the reference, so it is refitted to counted rows. */
static rgraph_status resample_reference(void *state, size_t)
{
    const rg_scoring *s = state;
    size_t counted_rows = 0;
    for (size_t i = 0; i < s->fit->preparation.sample_count; i++)
        counted_rows += s->is_counted[s->fit->preparation.sample[i]];
    if (counted_rows >=
        rg_get_parameters(s->result)->min_counted_fraction * s->fit->preparation.sample_count)
        return RGRAPH_OK;
    rgraph_status status = rg_reference_resample(s->fit, s->is_counted);
    for (size_t i = 0; !status && i < rg_cell_measure_stage.count_tiles(state); i++)
        status = rg_cell_measure_stage.run(state, i);
    return status;
}

const rg_stage rg_counting_stages[] = {
    {.name = "scoring", .run = select_counted_rows},
    {.name = "scoring", .run = resample_reference},
    {},
};
