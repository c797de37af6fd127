/* The public interface for scoring new rows, in tiles. */
#include "common/memory.h"
#include "core/cells/errors/checking.h"
#include "core/model/model.h"

struct rgraph_batch {
    rg_new_rows rows;
    rg_reference reference; /* a shallow copy of the model's, which owns only its domains */
    size_t tile_count;
    atomic_bool canceled;
};

rgraph_status rgraph_batch_run_tile(rgraph_batch *batch, size_t tile)
{
    if (tile >= rgraph_batch_tiles(batch))
        return RGRAPH_BAD_ARGUMENT;
    if (batch->canceled)
        return RGRAPH_CANCELED;
    return rg_score_new_rows(&batch->rows,
                             rg_get_tile_span(batch->rows.table.matrix.rows,
                                              rg_get_new_block_row_count(batch->rows.model), tile));
}

rgraph_status rgraph_batch_create_table(const rgraph_model *model, const rgraph_table *rows,
                                        const rgraph_outputs *outputs, rgraph_batch **batch)
{
    *batch = nullptr;
    if (!rg_is_compatible_matrix(&rows->matrix, model->result) ||
        rows->matrix.rows > RGRAPH_MAX_ROWS)
        return RGRAPH_BAD_ARGUMENT;
    rgraph_batch *b = malloc(sizeof *b);
    if (!b)
        return RGRAPH_OUT_OF_MEMORY;
    const rg_reference *fitted = rg_get_reference(model->result);
    *b = (rgraph_batch){{model, &b->reference, *rows, *outputs, .canceled = &b->canceled},
                        .reference = *fitted};
    rg_domain *domains = b->reference.encoder.domains =
        rg_allocate(fitted->encoder.shape.domains, sizeof *domains);
    b->tile_count = rg_count_tiles(rows->matrix.rows, rg_get_new_block_row_count(model));
    b->rows.error_lists = rg_allocate_zeros(b->tile_count, sizeof *b->rows.error_lists);
    if (!domains || !b->rows.error_lists) {
        free(domains);
        free(b->rows.error_lists);
        free(b);
        return RGRAPH_OUT_OF_MEMORY;
    }
    rg_fit_batch_domains(&fitted->parameters, &fitted->encoder, &rows->matrix, domains);
    *batch = b;
    return RGRAPH_OK;
}

rgraph_status rgraph_batch_create(const rgraph_model *model, const rgraph_matrix *rows,
                                  const rgraph_outputs *outputs, rgraph_batch **batch)
{
    return rgraph_batch_create_table(model, &(rgraph_table){.matrix = *rows}, outputs, batch);
}

rgraph_status rgraph_batch_list_cell_errors(const rgraph_batch *batch, rgraph_cell_errors *errors)
{
    return rg_error_list_merge(batch->rows.error_lists, batch->tile_count, errors);
}

size_t rgraph_batch_tiles(const rgraph_batch *batch)
{
    return batch->tile_count;
}

void rgraph_batch_cancel(rgraph_batch *batch)
{
    batch->canceled = true;
}

void rgraph_batch_free(rgraph_batch *batch)
{
    if (!batch)
        return;
    rg_error_lists_free(batch->rows.error_lists, batch->tile_count);
    free(batch->reference.encoder.domains);
    free(batch);
}

rgraph_status rgraph_model_score(const rgraph_model *model, const rgraph_matrix *rows,
                                 double *score, double *walk_mass)
{
    rgraph_batch *batch = nullptr;
    rgraph_outputs outputs = {};
    outputs.score = score;
    outputs.walk_mass = walk_mass;
    rgraph_status status = rgraph_batch_create(model, rows, &outputs, &batch);
    for (size_t tile = 0; !status && tile < rgraph_batch_tiles(batch); tile++)
        status = rgraph_batch_run_tile(batch, tile);
    rgraph_batch_free(batch);
    return status;
}
