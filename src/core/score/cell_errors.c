/* Lists the wrong cells of the fitted rows, and adds them to the rows' `cell` evidence. */
#include "common/memory.h"
#include "core/cells/errors/checking.h"
#include "core/score/scoring.h"

constexpr size_t TILE_ROWS = 1 << 12;

const rgraph_cell_errors *rgraph_result_cell_errors(const rgraph_result *result)
{
    return &result->calibration->cell_errors;
}

static size_t count_row_tiles(const void *state)
{
    const rgraph_result *result = ((const rg_scoring *)state)->result;
    return rg_count_tiles(result->rows, TILE_ROWS);
}

static rgraph_status allocate_lists(void *state, size_t)
{
    rg_scoring *s = state;
    s->error_list_count = count_row_tiles(s);
    s->error_lists = rg_allocate_zeros(s->error_list_count, sizeof *s->error_lists);
    return s->error_lists ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static rgraph_status check_rows(void *state, size_t tile)
{
    const rg_scoring *s = state;
    const rgraph_result *result = s->result;
    const rg_table_fit *fit = &s->rule_fit.table;
    const rg_reference *reference = rg_get_reference(result);
    bool uses_cell_model = rg_uses_cell_model(result);
    [[gnu::cleanup(rg_row_check_clear)]] rg_row_check check = {
        fit->parameters,
        s->rule_fit.rules,
        fit->table,
        fit,
        .has_fitted_columns = true,
        .cell_model = uses_cell_model ? rg_get_cell_model(reference) : (rg_cell_model){}};
    rgraph_status status = rg_row_check_init(&check);
    rg_span rows = rg_get_tile_span(result->rows, TILE_ROWS, tile);
    for (size_t row = rows.first; !status && row < rows.end; row++) {
        rg_checked_row checked = {
            row, rg_find_sample_index(reference, s->fit->preparation.keys[row]),
            uses_cell_model ? &result->evidence[RGRAPH_EVIDENCE_CELL][row] : &(float){}};
        if (!rg_is_left_out(fit->table, row))
            status = rg_check_row(&check, checked, &s->error_lists[tile]);
    }
    return status;
}

static rgraph_status merge_lists(void *state, size_t)
{
    rg_scoring *s = state;
    rg_rule_fit_clear(&s->rule_fit);
    return rg_error_list_merge(s->error_lists, s->error_list_count,
                               &s->result->calibration->cell_errors);
}

static const rg_stage check_stages[] = {
    {.name = "scoring", .run = allocate_lists},
    {.name = "scoring", .run = check_rows, .count_tiles = count_row_tiles},
    {.name = "scoring", .run = merge_lists},
    {},
};

void rg_schedule_cell_errors(rg_schedule *schedule, rg_scoring *s)
{
    const rgraph_table *table = s->fit->preparation.table;
    if (table->source_column_count == 0)
        return;
    s->rule_fit = (rg_rule_fit){{table, .parameters = rg_get_parameters(s->result)},
                                &rg_get_reference(s->result)->encoder,
                                &s->result->calibration->cell_rules};
    rg_schedule_add(schedule, rg_rule_fit_stages, &s->rule_fit);
    rg_schedule_add(schedule, check_stages, s);
}
