#include "core/cells/errors/checking.h"

#include "common/memory.h"
#include "core/cells/errors/dismissed.h"
#include "core/util/year.h"

rgraph_status rg_row_check_init(rg_row_check *check)
{
    size_t column_count = check->rules->shape.column_count;
    rg_checked_cell *cells = check->cells = rg_allocate_zeros(column_count, sizeof *cells);
    size_t feature_count = check->table->matrix.cols;
    check->feature_columns = rg_allocate(feature_count, sizeof *check->feature_columns);
    check->numbers = rg_allocate(feature_count, sizeof *check->numbers);
    if (!cells || !check->feature_columns || !check->numbers ||
        (check->cell_model.cells && rg_cell_evaluator_init(&check->evaluator, check->cell_model)))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t feature = 0; feature < feature_count; feature++)
        check->feature_columns[feature] = RGRAPH_NONE;
    for (size_t column = 0; column < column_count; column++) {
        cells[column].source = RGRAPH_NONE;
        cells[column].map = rg_get_column_map(check->rules, column);
    }
    for (size_t index = 0; index < check->table->source_column_count; index++) {
        const rgraph_source_column *source = &check->table->source_columns[index];
        size_t column = check->has_fitted_columns ? index : (size_t)source->reference;
        if (column >= column_count || !check->rules->columns[column].is_checked ||
            source->entry_count == 0 || cells[column].source != RGRAPH_NONE)
            continue;
        cells[column].source = (int32_t)index;
        if (source->feature != RGRAPH_NONE)
            check->feature_columns[source->feature] = (int32_t)column;
        bool checks_values = check->fit ? check->fit->columns[column].value_odds != nullptr
                                        : !rg_is_numeric_feature(source);
        if (checks_values && !(cells[column].buffers = malloc(2 * RG_TEXT_BUFFER_SIZE)))
            return RGRAPH_OUT_OF_MEMORY;
    }
    return RGRAPH_OK;
}

void rg_row_check_clear(rg_row_check *check)
{
    for (size_t column = 0; check->cells && column < check->rules->shape.column_count; column++)
        free(check->cells[column].buffers);
    free(check->cells);
    free(check->feature_columns);
    free(check->numbers);
    rg_cell_evaluator_clear(&check->evaluator);
}

/* Whether a new row's `text` may differ from all fitted ones: dates and years advance, and the
 * reader accepts other notations of a level, such as 1 for true. The levels "true" and "false" are
 * the reader's own notation, so the fitted texts may be TRUE or True. */
static bool is_expected_variant(const rg_row_check *check, const rgraph_source_column *source,
                                const char *text)
{
    if (source->feature == RGRAPH_NONE || !check->table->columns)
        return source->type == RGRAPH_SOURCE_DATE ||
               (source->type == RGRAPH_SOURCE_NUMBER && rg_is_year(strtod(text, nullptr)));
    const rgraph_column *feature = &check->table->columns[source->feature];
    double level = rg_read_matrix_cell(&check->table->matrix, check->row.index, source->feature);
    return feature->levels && level >= 0 && level < feature->level_count &&
           (strcmp(text, feature->levels[(size_t)level]) != 0 || strcmp(text, "true") == 0 ||
            strcmp(text, "false") == 0);
}

static void check_value(rg_row_check *check, size_t column)
{
    rg_checked_cell *cell = &check->cells[column];
    const rgraph_source_column *source = &check->table->source_columns[cell->source];
    uint32_t code = rgraph_source_get_code(check->table, cell->source, check->row.index);
    if (check->fit && check->fit->columns[column].value_odds[code] == 0)
        return;
    rg_char_buffer buffer;
    const char *text = rgraph_source_get_entry(source, code);
    if (!check->fit && source->kinds[code] == RGRAPH_ENTRY_TEXT &&
        is_expected_variant(check, source, text))
        return;
    cell->finding = rg_check_value((rg_value){
        check->parameters, &check->rules->columns[column], &cell->map, rg_decode_text(text, buffer),
        rg_hash_text(text), source->kinds[code] != RGRAPH_ENTRY_TEXT, !check->fit, cell->buffers});
    if (cell->finding.odds > 0)
        cell->finding.odds *= rg_compute_context_ratio(check, column, cell->finding.identity);
    /* A word that other columns repeat is valid, such as a brewery's name in that of a beer. */
    for (size_t other = 0; cell->finding.word_key && other < check->rules->shape.column_count;
         other++)
        if (other != column)
            cell->finding.odds /=
                1 + rg_map_get(&check->cells[other].map, cell->finding.word_key).count;
}

static void run_detectors(rg_row_check *check)
{
    size_t column_count = check->rules->shape.column_count;
    for (size_t column = 0; column < column_count; column++) {
        rg_checked_cell *cell = &check->cells[column];
        cell->finding.odds = cell->finding.identity = cell->finding.word_key = 0;
        if (cell->source != RGRAPH_NONE)
            cell->identity =
                rg_get_identity(check->table, cell->source, check->row.index,
                                check->fit ? check->fit->columns[column].hashes : nullptr);
    }
    for (size_t column = 0; column < column_count; column++)
        if (check->cells[column].buffers)
            check_value(check, column);
    for (const rg_detector *const *detector = rg_detectors; *detector; detector++)
        if ((*detector)->check_row)
            (*detector)->check_row(check);
}

/* Turns an index of the fitted table's columns into one of the checked table's. */
static int32_t to_source_column(const rg_row_check *check, int32_t column)
{
    return column == RGRAPH_NONE ? column : check->cells[column].source;
}

/* Replacing a valid value loses data, unless only its case changes. So a probable error is not
 * enough where its odds rest on priors: in a column that shows no other errors, and for a value
 * that recurs. A column with few values has few that can be near each other by chance. */
static bool is_determined(const rg_row_check *check, size_t column)
{
    const rg_parameters *p = check->parameters;
    const rg_checked_cell *cell = &check->cells[column];
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    if (cell->finding.identity && cell->finding.suggestion &&
        rg_hash_folded_text(cell->finding.suggestion) ==
            rg_hash_folded_text(
                rgraph_source_get_text(check->table, cell->source, check->row.index, buffer)))
        return true;
    const rg_column_rules *rules = &check->rules->columns[column];
    double row_count = rg_map_get(&cell->map, rg_make_key(RG_TAG_VALUE, cell->identity)).count;
    double exponent = fmax(rg_estimate_typo_free_probability(p, rules),
                           1 - rg_step_down(row_count, 2 * p->max_recurrence));
    double min_odds =
        pow(fmin(p->min_replacement_odds, rules->distinct_count), cell->identity ? exponent : 0);
    return cell->finding.identity && cell->finding.odds >= min_odds &&
           1 - cell->finding.suggestion_risk >= p->min_suggestion_probability;
}

rgraph_status rg_check_row(rg_row_check *check, rg_checked_row row, rg_error_list *list)
{
    const rg_parameters *p = check->parameters;
    check->row = row;
    check->has_suspect_number = rg_has_suspect_number(check);
    if (check->fit && !check->fit->is_suspect[row.index] && !check->has_suspect_number)
        return RGRAPH_OK;
    run_detectors(check);
    double neg_log_p = 0;
    for (size_t column = 0; column < check->rules->shape.column_count; column++) {
        rg_finding *finding = &check->cells[column].finding;
        if (!(finding->odds >= rg_probability_to_odds(RGRAPH_MIN_CELL_PROBABILITY)))
            continue;
        rgraph_cell_error *error = &finding->error;
        double odds = fmin(finding->odds, p->max_cell_odds);
        error->row = row.index;
        error->column = check->cells[column].source;
        error->probability = odds / (1 + odds);
        error->is_determined = is_determined(check, column);
        for (size_t i = 0; i < RGRAPH_MAX_RELATED_COLUMNS; i++) {
            error->alternatives[i] = to_source_column(check, error->alternatives[i]);
            error->predictors[i] = to_source_column(check, error->predictors[i]);
        }
        if (check->dismissed && rg_is_report_dismissed(check->dismissed, check->table, error))
            continue;
        if (list && !rg_error_list_append(list, *error, finding->suggestion, finding->example))
            return RGRAPH_OUT_OF_MEMORY;
        /* The `cell` measure already has the numbers, so that a row scores the same in a matrix. */
        if (error->kind > RGRAPH_CELL_RELATION && error->kind != RGRAPH_CELL_MISSING)
            neg_log_p += log1p(odds);
    }
    *row.cell_evidence += p->cell_error_weight * neg_log_p;
    return RGRAPH_OK;
}
