/* The type and role of each column of a file. The enum values are stored, so only append. */
#ifndef TABLE_SCHEMA_H
#define TABLE_SCHEMA_H

#include "base/text_list.h"
#include "formats/upload.h"

#include <stdint.h>

typedef enum column_type {
    TYPE_NUMBER,
    TYPE_CATEGORY,
    TYPE_DATE,
    TYPE_TEXT,
    TYPE_COUNT,
} column_type;

typedef enum column_role {
    ROLE_FEATURE,
    ROLE_ID,
    ROLE_LABEL,
    ROLE_IGNORED,
    ROLE_ARRAY, /* a list of numbers in each row: the unnamed features */
    ROLE_COUNT,
} column_role;

/* Why a column's role was inferred, if no option set it. */
typedef enum role_reason {
    REASON_NONE,
    REASON_KEY,
    REASON_COUNTER,
    REASON_INDEX,
    REASON_CODE,
    REASON_FREE_TEXT,
    REASON_CONSTANT,
    REASON_EMPTY,
    REASON_NESTED,
    REASON_ARRAY_PRESENT,
    REASON_UNIQUE_TEXT,
    REASON_MIXED,
    REASON_COUNT,
} role_reason;

typedef enum column_flag {
    COLUMN_KEY = 1, /* this and the next are defined in rgraph/source.h */
    COLUMN_ROW_NUMBER = 2,
    COLUMN_EXCLUDED = 4, /* by ignore_columns */
    COLUMN_SPLIT = 8,    /* by split_column; its role is ROLE_IGNORED */
} column_flag;

constexpr int SCHEMA_UNKNOWN_DECIMALS = UINT8_MAX;

typedef struct schema_column {
    uint8_t type, role, reason, dates; /* the four enums above */
    uint8_t decimals;                  /* digits after the point, or SCHEMA_UNKNOWN_DECIMALS */
    uint8_t has_times;                 /* its dates include a time of day */
    uint8_t flags, unused;             /* of column_flag */
    uint32_t unit;          /* the currency or percent sign of its numbers as a code point, or 0 */
    uint32_t level_count;   /* of a categorical feature */
    uint32_t missing_count; /* the number of missing values */
    uint32_t invalid_count; /* values that are infinite or not of the column's type */
    /* Version 2 of the saved table ends here. */
    char suffix[UPLOAD_SUFFIX_SIZE]; /* the unit of its numbers, such as kg, if `unit` is 0 */
    uint8_t has_multipliers;         /* its numbers are written as 1.2M or $25K */
    uint8_t pivot_year;              /* see date_rules */
    uint8_t padding[2];
} schema_column;

/* The features are the listed columns with ROLE_FEATURE, in order. If there is none, the features
 * are unnamed numbers, so that images and embeddings need no per-column memory. */
typedef struct table_schema {
    const schema_column *columns;
    size_t count;
    text_list names;           /* one per listed column, or empty if all are unnamed */
    text_list levels;          /* of each categorical feature in order, each group sorted */
    text_list missing_markers; /* one per listed column, "" for none; or empty */
    missing_policy missing;
    char decimal;        /* the file's decimal separator, or 0 */
    bool has_names;      /* the features have names */
    bool reordered;      /* the columns may not be in the file's order */
    const double *means; /* each feature's imputed value for missing=mean; otherwise nullptr */
} table_schema;

constexpr int SCHEMA_NAME_BUFFER_SIZE = 24;

/* Returns the name of `column`. For an unnamed one, formats its number in `buffer`. */
const char *schema_get_name(const table_schema *schema, size_t column,
                            char buffer[SCHEMA_NAME_BUFFER_SIZE]);

/* Returns the text that marks a missing value in `column`, or nullptr if it has none. */
const char *schema_get_missing_marker(const table_schema *schema, size_t column);

/* Returns the first column with `role`, or NO_COLUMN. */
size_t schema_find_role(const table_schema *schema, column_role role);

/* Return the strings that the API uses. REASON_NONE gives nullptr. */
const char *column_type_to_string(column_type type);
const char *column_role_to_string(column_role role);
const char *role_reason_to_string(role_reason reason);
const char *missing_policy_to_string(missing_policy policy);

/* If `name` is unknown or nullptr, returns false and sets 0.1.0's default, MISSING_REJECT. */
bool missing_policy_parse(const char *name, missing_policy *policy);

/* Returns the ISO 8601 template (common/template.h) for a column of dates. */
const char *schema_get_date_template(const schema_column *column);

#endif
