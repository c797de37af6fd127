#include "core/util/arrays.h"

#include "common/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void rg_arrays_add(rg_arrays *list, rg_array array)
{
    assert(list->count < RG_MAX_ARRAYS);
    list->items[list->count++] = array;
}

static void *get_bytes(const rg_array *array)
{
    if (array->is_record)
        return array->address;
    void *bytes = nullptr;
    memcpy(&bytes, array->address, sizeof bytes);
    return bytes;
}

static bool set_pointer(const rg_array *array, void *bytes)
{
    assert(array->address);
    memcpy(array->address, &bytes, sizeof bytes);
    return bytes;
}

rgraph_status rg_arrays_allocate(const rg_arrays *list)
{
    for (const rg_array *array = list->items; array < list->items + list->count; array++)
        if (array->size > 0 && !get_bytes(array) &&
            !set_pointer(array, rg_allocate_zeros(array->size, 1)))
            return RGRAPH_OUT_OF_MEMORY;
    return RGRAPH_OK;
}

void rg_arrays_free(const rg_arrays *list)
{
    for (const rg_array *array = list->items; array < list->items + list->count; array++) {
        if (!array->is_record) {
            free(get_bytes(array));
            set_pointer(array, nullptr);
        }
    }
}

size_t rg_arrays_to_sections(const rg_arrays *list, rg_section *sections)
{
    size_t count = 0;
    for (const rg_array *array = list->items; array < list->items + list->count; array++)
        if (array->size > 0)
            sections[count++] = (rg_section){array->name, get_bytes(array), array->size};
    return count;
}

static rgraph_status load_items(const rg_arrays *list, const rg_sections *file, bool records)
{
    for (const rg_array *array = list->items; array < list->items + list->count; array++) {
        if (array->is_record != records || array->size == 0)
            continue;
        rg_section section = rg_sections_find(file, array->name);
        if (section.size != array->size)
            return RGRAPH_BAD_BYTES;
        if (!records && !set_pointer(array, rg_allocate(array->size, 1)))
            return RGRAPH_OUT_OF_MEMORY;
        memcpy(get_bytes(array), section.bytes, array->size);
    }
    return RGRAPH_OK;
}

rgraph_status rg_arrays_load_records(const rg_arrays *list, const rg_sections *file)
{
    return load_items(list, file, true);
}

rgraph_status rg_arrays_load(const rg_arrays *list, const rg_sections *file)
{
    return load_items(list, file, false);
}
