/* The C interface of librgraph-arrow.so, which decodes Parquet and Arrow IPC with Apache Arrow and
 * reduces their many types to a few layouts. scripts/bundle builds it from bridge/. */
#ifndef FORMATS_COLUMNAR_BRIDGE_H
#define FORMATS_COLUMNAR_BRIDGE_H

#include <stddef.h>
#include <stdint.h>

constexpr int ARROW_ERROR_SIZE = 200;
constexpr size_t ARROW_MAX_JSON_SIZE = 65536; /* longer ARROW_NESTED values are truncated past it */

/* Errors that have their own advice. The last is Arrow's, and may have a prefix. */
#define ARROW_ERROR_ENCRYPTED "encrypted"
#define ARROW_ERROR_FEATHER_V1 "Feather V1"
#define ARROW_ERROR_NO_END_MARKER "no end-of-stream marker"
#define ARROW_ERROR_UNKNOWN_ENCODING "Unknown encoding type."

typedef enum arrow_kind {
    ARROW_NULL,
    ARROW_NESTED, /* such as a map or a list of strings. It is JSON, laid out as ARROW_TEXT */
    /* `data` has floats for ARROW_FLOAT, and otherwise doubles. */
    ARROW_FLOAT,
    ARROW_DOUBLE,
    ARROW_FIXED_POINT, /* an integer or a decimal */
    ARROW_BOOLEAN,
    ARROW_DATE, /* days since 1970-01-01. All values are at midnight */
    ARROW_DATE_TIME,
    ARROW_UTC_TIME,
    /* Entry i spans offsets[i] to offsets[i + 1], of `data` or of the chunk's `child`. */
    ARROW_TEXT,
    ARROW_BYTES,
    ARROW_LIST,
} arrow_kind;

typedef struct arrow_values {
    arrow_kind kind;
    const uint8_t *validity; /* a bit per value from `first_bit`, or nullptr if none is null */
    size_t first_bit;
    const void *data;
    const int64_t *offsets;
    const int32_t *indices; /* each value's entry in a dictionary, or nullptr if it has its own */
    size_t dictionary_size;
    int decimals; /* of ARROW_FIXED_POINT, or of a time's seconds: 0, 3 or 6 */
} arrow_values;

/* Consecutive rows of a column. Its chunks may differ in kind: one is ARROW_TEXT if a double cannot
 * represent its values. */
typedef struct arrow_chunk {
    arrow_values values;
    arrow_values child; /* the numbers of a list, or the paths of a struct {bytes, path} */
    size_t unpacked_bytes;
    void *owner;
} arrow_chunk;

/* Called on any thread before memory is allocated, which it may reject, and with a negative
 * `byte_change` after it is freed. */
typedef bool arrow_reserver(void *context, int64_t byte_change);

typedef struct arrow_file {
    size_t rows, column_count;
    uint64_t declared_bytes; /* after decompression, or 0 if the format does not declare it */
} arrow_file;

/* On failure, a function writes at most ARROW_ERROR_SIZE bytes of any encoding to `error`. */
typedef struct arrow_bridge {
    /* `bytes` must outlive the file, and the file its chunks. */
    arrow_file *(*open_file)(const char *bytes, size_t size, bool is_parquet,
                             arrow_reserver *reserve, void *context, char *error);
    const char *(*get_name)(const arrow_file *file, size_t column);
    const char *(*get_metadata)(const arrow_file *file, const char *key); /* "" if absent */
    /* Reads exactly `rows` rows. `first_row` is 0, or follows the last row that was read from
     * `column`. Different columns may be read concurrently. */
    bool (*read_chunk)(arrow_file *file, size_t column, size_t first_row, size_t rows,
                       arrow_chunk *chunk, char *error);
    void (*clear_chunk)(arrow_chunk *chunk);
    void (*close_file)(arrow_file *file);
} arrow_bridge;

#endif
