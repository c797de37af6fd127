/* Invalid numbers and dates, and those that are improbable in their column or given their row. */
#include "core/cells/errors/detectors.h"
#include "core/cells/wrong_numbers.h"

/* Writes the checked columns among `features` to `columns`. */
static void list_columns(const rg_row_check *check, const uint32_t *features, size_t count,
                         int32_t columns[RGRAPH_MAX_RELATED_COLUMNS])
{
    for (size_t i = 0; i < count; i++)
        if (check->feature_columns[features[i]] != RGRAPH_NONE)
            *columns++ = check->feature_columns[features[i]];
}

/* Whether `text` is a word or phrase without digits, such as "Ongoing", or a number with a symbol
 * before or after it, such as "<5". Other units and a spreadsheet's "#####" are neither. */
static bool has_code_shape(const char *text)
{
    rg_char_buffer buffer;
    rg_chars decoded = rg_decode_text(text, buffer);
    size_t letter_count = 0, digit_count = 0;
    for (size_t i = 0; i < decoded.length; i++) {
        letter_count += rg_is_letter(decoded.chars[i]);
        digit_count += rg_is_digit(decoded.chars[i]);
    }
    if (digit_count == 0) /* one letter can be a mistyped digit */
        return letter_count > 1 && rg_is_letter(decoded.chars[0]);
    return letter_count == 0 &&
           !(rg_is_digit(decoded.chars[0]) && rg_is_digit(decoded.chars[decoded.length - 1]));
}

static uint64_t make_code_key(const char *text)
{
    return rg_make_key(RG_TAG_CODE, rg_hash_folded_text(text));
}

/* Hashes `text` with each run of digits reduced to one: "1800-2300" and "5-10" have one key.
 * Returns 0 if it has a lone letter, which may be a mistyped digit. */
static uint64_t make_notation_key(const char *text)
{
    rg_char_buffer buffer;
    rg_chars decoded = rg_decode_text(text, buffer);
    uint64_t key = 0;
    for (size_t i = 0; i < decoded.length; i++) {
        uint32_t current = decoded.chars[i], previous = i > 0 ? decoded.chars[i - 1] : ' ';
        uint32_t next = i + 1 < decoded.length ? decoded.chars[i + 1] : ' ';
        if (rg_is_letter(current) && !rg_is_letter(previous) && !rg_is_letter(next))
            return 0;
        if (!rg_is_digit(current) || !rg_is_digit(previous))
            key = rg_make_key(key, rg_is_digit(current) ? '0' : rg_fold_case(current));
    }
    return key ? rg_make_key(RG_TAG_CODE, key) : 0;
}

/* Counts the distinct rows of each code and notation of the invalid cells. */
static void count_invalid_texts(const rg_column_fit *fit, rg_map *codes, rg_map *notations)
{
    const rgraph_table *table = fit->parent->table;
    const rgraph_source_column *source = &table->source_columns[fit->index];
    for (size_t row = 0; row < table->matrix.rows; row++) {
        uint32_t code = rgraph_source_get_code(table, fit->index, row);
        if (source->kinds[code] != RGRAPH_ENTRY_TEXT ||
            !isinf(rg_read_matrix_cell(&table->matrix, row, source->feature)) ||
            rg_is_left_out(table, row) || fit->parent->is_duplicate[row])
            continue;
        const char *text = rgraph_source_get_entry(source, code);
        uint64_t notation_key = make_notation_key(text);
        if (notation_key)
            rg_map_insert(notations, notation_key)->count++;
        if (has_code_shape(text))
            rg_map_insert(codes, make_code_key(text))->count++;
    }
}

/* Whether a valid cell has the notation `key`, as "2024-02-13" has that of "2024-02-31". */
static bool is_valid_notation(const rg_column_fit *fit, uint64_t key)
{
    const rgraph_table *table = fit->parent->table;
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    for (size_t row = 0; row < table->matrix.rows; row++)
        if (isfinite(rg_read_matrix_cell(&table->matrix, row,
                                         table->source_columns[fit->index].feature)) &&
            make_notation_key(rgraph_source_get_text(table, fit->index, row, buffer)) == key)
            return true;
    return false;
}

/* Keeps the repeated codes, and the frequent notations that only invalid cells have. */
static rgraph_status fit_invalid_texts(rg_column_fit *fit)
{
    const rgraph_table *table = fit->parent->table;
    const rgraph_source_column *source = &table->source_columns[fit->index];
    if (!rg_is_numeric_feature(source) ||
        !memchr(source->kinds, RGRAPH_ENTRY_TEXT, source->entry_count))
        return RGRAPH_OK;
    RG_AUTO_MAP codes = {};
    RG_AUTO_MAP notations = {};
    count_invalid_texts(fit, &codes, &notations);
    RG_FOR_EACH_SLOT(slot, &codes)
    {
        if (slot->count > 1)
            *rg_map_insert(&fit->map, slot->key) = *slot;
    }
    const rg_parameters *p = fit->parent->parameters;
    double max_error_rows = fmax(p->shared_level_rows, p->rare_error_rate * table->matrix.rows);
    RG_FOR_EACH_SLOT(slot, &notations)
    {
        if (slot->count > max_error_rows && !is_valid_notation(fit, slot->key))
            *rg_map_insert(&fit->map, slot->key) = *slot;
    }
    return codes.failed || notations.failed ? RGRAPH_OUT_OF_MEMORY : RGRAPH_OK;
}

/* The probability that an invalid cell is an error. Errors are independent, so they seldom repeat.
 * A shared notation, such as a range or a second unit, is as often accepted as corrected. */
static double compute_invalid_confidence(const rg_row_check *check, const rg_checked_cell *cell)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    const char *text = rgraph_source_get_text(check->table, cell->source, check->row.index, buffer);
    double code_rows = rg_map_get(&cell->map, make_code_key(text)).count;
    bool has_shared_notation = rg_map_get(&cell->map, make_notation_key(text)).count > 0;
    return fmin(rg_step_down(fmax(code_rows - 1, 0), check->parameters->min_shape_rows),
                has_shared_notation ? check->parameters->unexplained_confidence : 1);
}

/* A number that is plausible, or only differs from its neighbours' with no relation to particular
 * columns, is as often an unusual record as an error. */
static void add_wrong_number(const rg_row_check *check, const rg_wrong_number *wrong,
                             rg_checked_cell *cell)
{
    rg_finding *total = &cell->finding;
    bool is_unexplained = wrong->kind == RGRAPH_CELL_RELATION && wrong->predictor_count == 0;
    double probability = wrong->probability;
    if (is_unexplained || wrong->is_plausible)
        probability *= check->parameters->unexplained_confidence;
    /* A sum that skips missing values predicts 0, and a column that lacks many may not apply. */
    if (wrong->kind == RGRAPH_CELL_MISSING)
        probability *= (wrong->expected != 0) *
                       rg_step_down(1 - wrong->probability, check->parameters->max_error_rate);
    rg_finding finding = {
        fmin(rg_probability_to_odds(probability), check->parameters->max_cell_odds),
        rg_make_cell_error(wrong->kind),
        .identity = wrong->is_determined ? rg_number_to_identity(wrong->expected) : 0};
    if (wrong->is_determined || (wrong->kind == RGRAPH_CELL_RELATION && !is_unexplained))
        finding.error.expected_number = wrong->expected;
    list_columns(check, wrong->alternatives, wrong->alternative_count, finding.error.alternatives);
    list_columns(check, wrong->predictors, wrong->predictor_count, finding.error.predictors);
    rg_add_finding(total, finding);
    if (wrong->kind == RGRAPH_CELL_INVALID) {
        /* The confidence covers all detectors, since the others see every invalid text as one
         * value. */
        double odds = fmin(total->odds, check->parameters->max_cell_odds);
        double confidence = compute_invalid_confidence(check, cell);
        total->odds = odds * confidence / (1 + odds * (1 - confidence));
        total->error.kind = RGRAPH_CELL_INVALID;
    }
    if (total->error.kind <= RGRAPH_CELL_RELATION)
        total->error.typical = wrong->typical;
}

bool rg_has_suspect_number(rg_row_check *check)
{
    if (!check->cell_model.cells)
        return false;
    rgraph_matrix_row(&check->table->matrix, check->row.index, check->numbers);
    const rg_encoder *encoder = check->cell_model.encoder;
    bool is_suspect = *check->row.cell_evidence >= check->parameters->min_suspect_z;
    for (size_t f = 0; f < encoder->shape.features; f++) {
        double number = check->numbers[encoder->features[f].column];
        is_suspect |= isnan(number) ? rg_has_exact_relation(&check->cell_model, f) : isinf(number);
    }
    return is_suspect;
}

/* Runs last, with the cells that other detectors found wrong masked. */
static void check_numbers(rg_row_check *check)
{
    if (!check->has_suspect_number)
        return;
    double *numbers = check->numbers;
    for (size_t feature = 0; feature < check->table->matrix.cols; feature++) {
        int32_t column = check->feature_columns[feature];
        if (column != RGRAPH_NONE && check->cells[column].finding.odds >= 1 &&
            isfinite(numbers[feature]))
            numbers[feature] = NAN;
    }
    rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS];
    size_t count = rg_find_wrong_numbers(&check->evaluator, numbers, check->row.sample_index,
                                         !check->fit, wrong);
    for (size_t i = 0; i < count; i++) {
        int32_t column = check->feature_columns[wrong[i].column];
        if (column != RGRAPH_NONE &&
            (wrong[i].kind != RGRAPH_CELL_MISSING || check->cells[column].finding.odds < 1))
            add_wrong_number(check, &wrong[i], &check->cells[column]);
    }
}

const rg_detector rg_number_detector = {.fit_relations = fit_invalid_texts,
                                        .check_row = check_numbers};
