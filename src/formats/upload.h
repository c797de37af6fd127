/* An upload: its body, its options and the limits on it. */
#ifndef FORMATS_UPLOAD_H
#define FORMATS_UPLOAD_H

#include "base/problem.h"
#include "base/work.h"

#include <jansson.h>

constexpr int UPLOAD_MAX_TOKEN = 65536; /* bytes in a field, a JSON string or a number */
#define UPLOAD_MAX_NAME 1024            /* bytes in the name of a dataset or a column */
constexpr int UPLOAD_MAX_DEPTH = 8;     /* of JSON arrays and objects */
constexpr int UPLOAD_SUFFIX_SIZE = 16;

constexpr size_t NO_COLUMN = SIZE_MAX;

typedef struct upload_limits {
    uint64_t bytes;        /* of the body, after decompression */
    size_t rows, cols;     /* cols counts every column of the file */
    uint64_t matrix_bytes; /* of the values in memory: text can grow fourfold as doubles */
} upload_limits;

typedef struct upload_body {
    /* A readable file or memfd with only the body. The caller owns it, and may close and unlink it
     * after the call, but must not write to it again. */
    int fd;
    const char *content_type, *content_encoding; /* the headers as sent, or nullptr */
    const char *scratch_dir;  /* for unlinked decompressed or transcoded copies */
    const work_context *work; /* or nullptr */
} upload_body;

typedef struct table table; /* opaque to the formats */

/* These two enums are stored, so only append. */

/* How to interpret the ambiguous dates of a column. */
typedef enum date_notation {
    DATES_UNAMBIGUOUS,
    DATES_DAY_FIRST,
    DATES_MONTH_FIRST,
    DATES_TIME_OF_DAY, /* with no date */
    DATES_COUNT,
} date_notation;

typedef enum missing_policy {
    MISSING_KEEP,
    MISSING_REJECT,
    MISSING_DROP,
    MISSING_MEAN,
    MISSING_COUNT,
} missing_policy;

typedef enum upload_header {
    UPLOAD_HEADER_AUTO,
    UPLOAD_HEADER_PRESENT,
    UPLOAD_HEADER_ABSENT,
} upload_header;

/* Zero-initialized, it holds the defaults. Set it with upload_options_set(). */
typedef struct upload_options {
    /* These point into `raw_values`. */
    const char *name, *id_column, *label_column, *split_column, *ignore_columns, *column_types,
        *charset;
    const char *sheet;
    const struct format_reader *format; /* nullptr to detect the format */
    upload_header header;
    bool has_missing;
    missing_policy missing;
    date_notation date_order;
    bool keeps_totals;
    char delimiter, decimal;
    size_t image_shape[3]; /* height, width, channels; 0 where not given */
    bool has_dtype;
    rgraph_dtype dtype;
    size_t cols;
    json_t *raw_values; /* every option's text, by key */
} upload_options;

static inline bool upload_has_column_options(const upload_options *options)
{
    return options->id_column || options->label_column || options->split_column ||
           options->ignore_columns || options->column_types;
}

/* Reads {"labels": [...]} with exactly one label for each row. Free the result with g_free(). */
[[nodiscard]] bool *upload_read_labels(const upload_body *source, const upload_limits *limits,
                                       size_t rows, problem *error);

#endif
