/* Missing values and placeholders, which consist of symbols. Either is often valid, so it is an
 * error only in so far as the column's error rate explains its count. A constant column determines
 * it. */
#include "core/cells/errors/detectors.h"

static bool is_placeholder(const rg_value *value)
{
    return (value->is_missing || rg_has_only_symbols(value->text)) &&
           rg_make_key(RG_TAG_VALUE, value->hash) != value->rules->common_values[0];
}

static rgraph_status fit_placeholders(rg_column_fit *fit)
{
    const rg_parameters *p = fit->parent->parameters;
    rg_column_rules *rules = fit->rules;
    rg_slot mode = rg_map_get(&fit->values, rules->common_values[0]);
    rules->max_placeholders = rg_max(rules->rows, mode.count) *
                              fmin(p->placeholder_ratio * rules->error_rate, p->max_error_rate);
    if (2 * mode.count <= rules->rows || mode.total == 0) /* a missing value is no constant */
        return RGRAPH_OK;
    double rows = 0, other_rows = 0;
    rg_char_buffer buffer;
    RG_FOR_EACH_SLOT(slot, &fit->values)
    {
        rg_value value = rg_get_value(
            fit, rgraph_source_get_code(fit->parent->table, fit->index, slot->value), buffer);
        rows += slot->count;
        if (slot->key != mode.key && !is_placeholder(&value) && rg_check_value(value).odds < 1)
            other_rows += slot->count;
    }
    if (2 * mode.count > rows)
        rules->constant_confidence = rg_step_down(other_rows / rows, rules->error_rate);
    rules->max_placeholders += rules->constant_confidence * p->rare_error_rate * rows;
    return RGRAPH_OK;
}

/* In a column with many errors, a rare placeholder is one more. So is an empty cell, where deleting
 * one character empties the most frequent value. */
static rg_finding check_placeholder(const rg_value *value)
{
    const rg_parameters *p = value->parameters;
    const rg_column_rules *rules = value->rules;
    if (rules->max_placeholders == 0 || !is_placeholder(value))
        return (rg_finding){};
    rg_slot mode = rg_map_get(value->map, rules->common_values[0]);
    const char *text = rg_map_get_text(value->map, mode.value);
    bool may_be_corrupt =
        value->text.length > 0 ? rg_has_only_symbols(value->text) : text && text[0] && !text[1];
    double confidence =
        fmax(rules->constant_confidence,
             may_be_corrupt ? 1 - rg_step_down(rules->error_rate, p->tolerated_rate) : 0);
    double count = rg_count_occurrences(value, RG_TAG_VALUE, value->hash);
    rg_finding finding = {rg_probability_to_odds(p->max_rule_probability * confidence *
                                                 rg_step_down(count, rules->max_placeholders)),
                          .error = rg_make_cell_error(RGRAPH_CELL_MISSING)};
    if (text && rules->constant_confidence >= 0.5) {
        finding.identity = rg_hash_text(finding.suggestion = text);
        finding.error.support = mode.count;
        finding.error.total = rg_max(rules->rows, mode.count);
    }
    return finding;
}

const rg_detector rg_placeholder_detector = {fit_placeholders, .check_value = check_placeholder};
