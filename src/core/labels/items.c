#include "core/labels/items.h"

#include "common/memory.h"

#include <stdlib.h>

static void assign_item_indices(rg_items *items, size_t rows, const int32_t *duplicate_of,
                                rg_rows order)
{
    for (size_t row = 0; row < rows; row++)
        items->row_to_item[row] = RGRAPH_NONE;
    for (size_t i = 0; i < order.count; i++) {
        uint32_t row = order.rows[i];
        size_t original = duplicate_of[row] == RGRAPH_NONE ? row : (size_t)duplicate_of[row];
        if (items->row_to_item[original] == RGRAPH_NONE) {
            items->row_to_item[original] = (int32_t)items->count;
            items->row[items->count++] = row;
        }
        items->row_to_item[row] = items->row_to_item[original];
    }
}

static bool count_given_labels(rg_items *items, const int32_t *labels, size_t rows)
{
    RG_AUTO_FREE uint64_t *pairs = rg_allocate(rows, sizeof *pairs);
    if (!pairs)
        return false;
    size_t size = 0;
    for (size_t row = 0; row < rows; row++)
        if (items->row_to_item[row] != RGRAPH_NONE && labels[row] != RGRAPH_NONE)
            pairs[size++] = rg_pack_pair(items->row_to_item[row], labels[row]);
    return rg_counts_init(&items->given_labels, items->count, pairs, size);
}

rgraph_status rg_items_init(rg_items *items, const rg_parameters *parameters,
                            const rgraph_labels *labels, size_t rows, const int32_t *duplicate_of,
                            rg_rows order)
{
    *items = (rg_items){
        .parameters = parameters,
        .classes = labels->count,
        .row_to_item = rg_allocate(rows, sizeof *items->row_to_item),
        .row = rg_allocate(order.count, sizeof *items->row),
        .label = rg_allocate(order.count, sizeof *items->label),
        .class_size = rg_allocate_zeros(labels->count, sizeof *items->class_size),
        .candidates = rg_allocate(order.count, sizeof *items->candidates),
    };
    if (!items->row_to_item || !items->row || !items->label || !items->class_size ||
        !items->candidates)
        return RGRAPH_OUT_OF_MEMORY;
    assign_item_indices(items, rows, duplicate_of, order);
    if (!count_given_labels(items, labels->of_row, rows))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t v = 0; v < items->count; v++) {
        items->label[v] = rg_find_modal_label(&items->given_labels, v);
        if (items->label[v] != RGRAPH_NONE) {
            items->class_size[items->label[v]]++;
            items->labelled++;
        }
    }
    return RGRAPH_OK;
}

void rg_items_clear(rg_items *items)
{
    free(items->row_to_item);
    free(items->row);
    rg_counts_clear(&items->given_labels);
    free(items->label);
    free(items->class_size);
    free(items->candidates);
    *items = (rg_items){};
}

size_t rg_find_candidate(const rg_candidates *candidates, int32_t label)
{
    size_t position = 0;
    while (position < candidates->count && candidates->list[position].label != label)
        position++;
    return position;
}

void rg_complete_candidates(rg_candidates *candidates, size_t classes)
{
    candidates->has_votes = candidates->count > 0;
    for (int32_t label = 0; classes <= RG_MAX_CANDIDATES && (size_t)label < classes; label++)
        if (rg_find_candidate(candidates, label) == candidates->count)
            candidates->list[candidates->count++] = (rg_candidate){.label = label};
}
