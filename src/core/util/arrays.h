/* A module lists its arrays once, by name and size. Allocating, freeing, saving and loading all use
 * that list, so they cannot get out of step. */
#ifndef CORE_UTIL_ARRAYS_H
#define CORE_UTIL_ARRAYS_H

#include "common/sections.h"

constexpr int RG_MAX_ARRAYS = 80;

typedef struct rg_array {
    const char *name;
    void *address; /* of the array's pointer or, for a record, of its bytes */
    size_t size;
    bool is_record; /* a fixed-size struct without padding, such as the arrays' lengths */
} rg_array;

/* Must be zero-initialised. */
typedef struct rg_arrays {
    size_t count;
    rg_array items[RG_MAX_ARRAYS];
} rg_arrays;

void rg_arrays_add(rg_arrays *list, rg_array array);

#define RG_ARRAY(list, name, pointer, length)                                                      \
    rg_arrays_add(list, (rg_array){name, &(pointer), (size_t)(length) * sizeof *(pointer), false})
#define RG_RECORD(list, name, record)                                                              \
    rg_arrays_add(list, (rg_array){name, &(record), sizeof(record), true})

/* Allocates and zeroes each array whose size is not 0 and whose pointer is nullptr. */
rgraph_status rg_arrays_allocate(const rg_arrays *list);
void rg_arrays_free(const rg_arrays *list);

/* Writes one section for each item whose size is not 0. Returns the section count. */
size_t rg_arrays_to_sections(const rg_arrays *list, rg_section *sections);

/* Load the records, validate them, rebuild `list` with the sizes that they give, and then load the
 * arrays. Each returns RGRAPH_BAD_BYTES unless every section has the listed size. */
rgraph_status rg_arrays_load_records(const rg_arrays *list, const rg_sections *file);
rgraph_status rg_arrays_load(const rg_arrays *list, const rg_sections *file);

#endif
