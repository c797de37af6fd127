/* The type, role and conversion of each column of a file. In order of precedence, they come from
 * the options, the reference table (for new rows), and the columns' names and cells. Each step has
 * a file in this directory. */
#ifndef TABLE_COLUMNS_PLAN_H
#define TABLE_COLUMNS_PLAN_H

#include "formats/header.h"
#include "formats/parse_context.h"
#include "table/columns/profile.h"
#include "table/table.h"

/* How a column's cells are encoded in the matrix. A column that can be excluded only by its values,
 * such as a constant, is encoded too, and removed by pass_finish(). */
typedef enum conversion {
    CONVERT_NONE,
    CONVERT_NUMBER,
    CONVERT_DATE,
    CONVERT_LEVEL,
} conversion;

/* The role that a column's name suggests. */
typedef enum name_hint {
    HINT_NONE,
    HINT_INDEX,      /* pandas' and R's row names */
    HINT_ID,         /* just "id" */
    HINT_KEY,        /* order_id */
    HINT_ROW_NUMBER, /* just "index": a key unless it has few distinct numbers */
    HINT_CODE,       /* zip */
    HINT_SERIAL,     /* invoice_no: a key only if it is unique */
    HINT_DATE,
} name_hint;

constexpr uint32_t NO_ENCODED_INDEX = UINT32_MAX;
constexpr uint32_t NO_REFERENCE = UINT32_MAX;

typedef struct planned_column {
    schema_column schema;
    uint32_t encoded_index;  /* its matrix column, or NO_ENCODED_INDEX */
    uint32_t missing_marker; /* dictionary index of the text that means missing, or NO_STRING */
    uint8_t conversion, hint;
    bool has_role, has_type;    /* pinned: exempt from inference */
    bool is_mixed;              /* too many invalid values for a numeric column */
    bool has_ambiguous_order;   /* of day and month */
    suffix_key expected_suffix; /* whose cells the next pass counts */

    /* New rows: the matching column of the reference table's schema, or NO_REFERENCE, and the
     * values of false and true if it is a boolean feature, or else -1. */
    uint32_t reference_column;
    int8_t boolean_values[2];
} planned_column;

typedef struct column_plan {
    parse_context *upload;
    const column_header *header;
    planned_column *columns;
    size_t encoded_cols;            /* the matrix's column count */
    size_t id_column, label_column; /* or NO_COLUMN */
    bool is_matched; /* new rows: the columns are bound to the reference table's features */
    region memory;
} column_plan;

/* Applies the options and the name hints. Call plan_clear() even after a failure. */
[[nodiscard]] bool plan_init(column_plan *plan, parse_context *upload, const column_header *header);
void plan_clear(column_plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_plan, plan_clear)

/* Validates the plan for a numeric array, whose values are not used for inference. */
[[nodiscard]] bool plan_check_numeric(column_plan *plan);

/* Revises the plan from the `profile` of a pass that used it. Sets `changed` if another pass is
 * required. */
[[nodiscard]] bool plan_revise(column_plan *plan, const table_profile *profile, bool *changed);

/* Rejects a final plan that has no feature or has an ambiguous notation. */
[[nodiscard]] bool plan_check(const column_plan *plan, const table_profile *profile);

/* Returns the index of the file column that holds `feature`. */
size_t plan_find_source_column(const column_plan *plan, size_t feature);

/* Whether a table of only `cols` unnamed numeric columns is stored without a schema. */
bool plan_is_schemaless(const parse_context *upload, size_t cols);

/* Whether the texts of `column` are kept: all but the numbers of an array, an image or a matrix. */
bool plan_is_recorded(const column_plan *plan, size_t column);

/* Sets the columns and names of `schema`, in memory that the result owns. */
[[nodiscard]] bool plan_build_schema(const column_plan *plan, table_schema *schema);

/* Builds the result's schema, unless it is a plain matrix or new rows. */
[[nodiscard]] bool plan_set_schema(const column_plan *plan, size_t feature_count);

/* The steps ----------------------------------------------------------------------------------- */

name_hint infer_name_hint(const char *name, bool may_be_index);

[[nodiscard]] bool apply_column_options(column_plan *plan);

/* Sets each column's type, notation and counts. */
void infer_types(column_plan *plan, const table_profile *profile);
[[nodiscard]] bool check_types(const column_plan *plan, const table_profile *profile);

/* Sets the column's unit. Returns how many cells with a sign or a suffix count against its being
 * numeric. */
size_t infer_unit(planned_column *column, const cell_counts *counts, size_t present_count);
void clear_unit(schema_column *column);

date_notation infer_file_date_order(const column_plan *plan, const table_profile *profile);
date_notation infer_date_order(const column_plan *plan, planned_column *column,
                               const cell_counts *counts, date_notation file_order);

/* Hashes the members that determine how the column's numbers and dates are read. */
uint64_t hash_notation(const planned_column *column);

/* Sets each column's role. infer_keys() may later make one the id. */
[[nodiscard]] bool infer_roles(column_plan *plan, const table_profile *profile);

/* New rows: binds the columns to the reference table's features by name or by column count. */
[[nodiscard]] bool match_by_header(column_plan *plan);

/* Retries an unsuccessful match with only the numeric and date columns. */
void match_by_types(column_plan *plan);
[[nodiscard]] bool check_match(const column_plan *plan);

/* Returns how many of `cell_count` cells may be anomalous without affecting inference. */
size_t compute_tolerance(size_t cell_count);

static inline bool is_feature(const planned_column *column)
{
    return column->schema.role == ROLE_FEATURE;
}

static inline bool is_excluded(const planned_column *column)
{
    return column->schema.role == ROLE_IGNORED && column->schema.flags & COLUMN_EXCLUDED;
}

#endif
