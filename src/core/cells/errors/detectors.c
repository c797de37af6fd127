#include "core/cells/errors/detectors.h"

const rg_detector *const rg_detectors[] = {
    &rg_spelling_detector,
    &rg_pattern_detector,
    &rg_placeholder_detector,
    &rg_dependency_detector,
    &rg_key_detector,
    &rg_number_detector,
    nullptr,
};

const char *rg_get_cell_text(const rg_column_fit *fit, size_t row)
{
    const rgraph_table *table = fit->parent->table;
    return rgraph_source_get_entry(&table->source_columns[fit->index],
                                   rgraph_source_get_code(table, fit->index, row));
}

rg_value rg_get_value(const rg_column_fit *fit, uint32_t code, rg_char_buffer buffer)
{
    const rgraph_source_column *source = &fit->parent->table->source_columns[fit->index];
    return (rg_value){fit->parent->parameters,
                      fit->rules,
                      &fit->map,
                      rg_decode_text(rgraph_source_get_entry(source, code), buffer),
                      fit->hashes[code],
                      .is_missing = source->kinds[code] != RGRAPH_ENTRY_TEXT};
}

uint32_t rg_store_value_text(rg_column_fit *fit, size_t row)
{
    size_t size;
    const char *text = rg_trim_text(rg_get_cell_text(fit, row), &size);
    rg_slot *slot = rg_map_insert(&fit->map, rg_make_key(RG_TAG_VALUE, rg_hash_text(text)));
    if (!slot->value)
        slot->value = rg_map_add_text(&fit->map, text, size);
    return slot->value;
}

/* A suggestion outweighs higher odds, unless it is improbable in itself. */
void rg_add_finding(rg_finding *total, rg_finding finding)
{
    if (!(finding.odds > 0))
        return;
    bool replaces = !finding.identity == !total->identity ? finding.odds > total->odds
                    : finding.identity                    ? finding.odds >= fmin(total->odds, 1)
                                                          : total->odds < fmin(finding.odds, 1);
    double odds = total->odds + finding.odds;
    if (replaces)
        *total = finding;
    total->odds = odds;
}

rg_finding rg_check_value(rg_value value)
{
    rg_finding total = {};
    char *buffers = value.buffer;
    for (const rg_detector *const *detector = rg_detectors; *detector; detector++) {
        if (buffers) /* the one that does not hold the current suggestion */
            value.buffer = buffers + (total.suggestion == buffers) * RG_TEXT_BUFFER_SIZE;
        if ((*detector)->check_value)
            rg_add_finding(&total, (*detector)->check_value(&value));
    }
    return total;
}
