/* Builds, stores and opens a table's source columns (rgraph/source.h). All of them lie in one blob,
 * which has the same layout in memory and in storage. */
#ifndef TABLE_SOURCE_H
#define TABLE_SOURCE_H

#include "base/string_set.h"
#include "table/table.h"

#include <rgraph/source.h>

/* Starts a template among a builder's entries. It never occurs in UTF-8. */
constexpr char SOURCE_TEMPLATE_PREFIX = '\xff';

/* One column. A zero-initialized builder is empty. */
typedef struct source_builder {
    string_set entries; /* in the order of the rows that first use them */
    region codes;
    size_t rows;
    uint32_t used_entry_count; /* by the appended rows */
    uint8_t code_size;
    bool has_implicit_codes;
} source_builder;

void source_builder_clear(source_builder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_builder, source_builder_clear)

/* Appends `count` rows. Every entry that was added since the last call must occur in `codes`. */
[[nodiscard]] bool source_builder_append(source_builder *builder, const uint32_t *codes,
                                         size_t count, problem *error);

uint32_t source_builder_get_code(const source_builder *builder, size_t row);

/* Makes an empty builder describe `feature` of `data` by its values alone. */
[[nodiscard]] bool source_builder_set_implicit(source_builder *builder, const table *data,
                                               const schema_column *column, size_t feature,
                                               problem *error);

/* Packed columns. A zero-initialized blob is empty. */
typedef struct source_blob {
    region memory;
    size_t size;
} source_blob;

static inline void source_blob_clear(source_blob *blob)
{
    region_clear(&blob->memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_blob, source_blob_clear)

/* Appends the column to `blob` and clears `builder`. `is_missing` has one flag per entry; if it is
 * nullptr, only "" is missing. */
[[nodiscard]] bool source_builder_pack(source_builder *builder, const bool *is_missing,
                                       source_blob *blob, problem *error);

/* Moves `blob` to `data->source`. */
[[nodiscard]] bool source_adopt_blob(table *data, source_blob *blob, problem *error);

/* Sets `data->core.source_columns` from `data->source`, whose columns are those of `schema`, and
 * returns them. The id column's entries also become `data->ids`, if those are empty and every row
 * has its own entry. Rejects a corrupt blob with PROBLEM_BAD_DATA unless `is_trusted`. */
[[nodiscard]] rgraph_source_column *source_open(table *data, const table_schema *schema,
                                                bool is_trusted, problem *error);

/* Whether `data->ids` points into `data->source`. */
bool source_contains_ids(const table *data);

/* Gives a table that an earlier release stored the source columns that it has: its features, ids
 * and labels. Does nothing to a matrix or to images. */
[[nodiscard]] bool source_convert_legacy(table *data, problem *error);

#endif
