#include "core/cells/errors/rules.h"

rg_map rg_get_column_map(const rg_cell_rules *rules, size_t column)
{
    const rg_column_rules *c = &rules->columns[column];
    return (rg_map){
        .slots = c->slot_count ? rules->slots + c->first_slot : nullptr,
        .capacity = c->slot_count,
        .texts = c->text_size ? rules->texts + c->first_byte : nullptr,
        .text_size = c->text_size,
    };
}

void rg_cell_rules_list_arrays(rg_cell_rules *rules, rg_arrays *list)
{
    RG_RECORD(list, "cell_rules", rules->shape);
    RG_ARRAY(list, "cell_rules.columns", rules->columns, rules->shape.column_count);
    RG_ARRAY(list, "cell_rules.slots", rules->slots, rules->shape.slot_count);
    RG_ARRAY(list, "cell_rules.texts", rules->texts, rules->shape.text_size);
}

/* A probe terminates at the latest at an empty slot. */
static bool is_valid_map(rg_map map)
{
    size_t used_count = 0;
    RG_FOR_EACH_SLOT(slot, &map)
    used_count++;
    return (map.capacity & (map.capacity - 1)) == 0 && 3 * used_count <= 2 * map.capacity &&
           (map.text_size == 0 || map.texts[map.text_size - 1] == '\0');
}

/* Rates and odds need no check: a cell whose probability is out of range is not listed. */
bool rg_cell_rules_is_valid(const rg_cell_rules *rules)
{
    uint64_t slot_end = 0, byte_end = 0;
    for (size_t column = 0; column < rules->shape.column_count; column++) {
        const rg_column_rules *c = &rules->columns[column];
        if (c->first_slot != slot_end || c->slot_count > rules->shape.slot_count - slot_end ||
            c->first_byte != byte_end || c->text_size > rules->shape.text_size - byte_end ||
            !is_valid_map(rg_get_column_map(rules, column)))
            return false;
        for (size_t i = 0; i < RG_MAX_DEPENDENCIES; i++)
            if (c->dependencies[i].determinant >= rules->shape.column_count)
                return false;
        slot_end += c->slot_count;
        byte_end += c->text_size;
    }
    return true;
}
