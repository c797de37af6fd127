/* Converts the results that 0.1.0 and 0.2.0 saved. They keep their scores, evidence, graph,
 * clusters and labels. Their reference and rule are dropped, and are refitted where they are
 * needed. */
#ifndef CORE_MODEL_OLD_FORMATS_H
#define CORE_MODEL_OLD_FORMATS_H

#include "core/model/archive.h"

/* Returns RGRAPH_BAD_BYTES for anything but a result of 0.1.0. */
rgraph_status rg_load_0_1_0_result(const void *bytes, size_t size, rgraph_result **result);

/* Whether 0.2.0 saved this result or model. */
static inline bool rg_is_0_2_0_file(const rg_sections *file)
{
    return !rg_sections_find(file, "schema").bytes;
}

/* Derives the schema of a result of `cols` columns from the encoder that 0.2.0 saved with it. */
rgraph_status rg_load_0_2_0_schema(const rg_sections *file, size_t cols, rg_schema *schema);

/* The number of encoded columns, or 0 if the file has no encoder. */
size_t rg_read_0_2_0_dims(const rg_sections *file);

#endif
