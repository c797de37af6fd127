/* Decodes the chunks of a few rows at a time, so their memory is reused while it is in the cache.
 * Another pass over the rows decodes them again. */
#include "formats/columnar/columns.h"

#include "base/budget.h"
#include "base/bundle.h"

#include <string.h>

static const char bridge_library[] = "librgraph-arrow.so";
constexpr size_t CHUNK_BYTES = 512 << 10; /* of the file, per chunk */
constexpr size_t ROUND_BYTES = 8 << 20;   /* the same, per chunk of all columns */
constexpr size_t MIN_CHUNK_ROWS = 64;
constexpr size_t MAX_CHUNK_ROWS = 32768;
constexpr size_t BYTES_PER_CHUNK = 1024;      /* Arrow's objects around the buffers */
constexpr size_t WORKSPACE_BYTES = 256 << 10; /* not counted as unpacked data */
constexpr int BYTES_PER_JSON_BYTE = 16;
constexpr uint32_t IPC_CONTINUATION = UINT32_MAX;
constexpr uint32_t MAX_IPC_ROOT_OFFSET = 64;

static const struct {
    const char *cause;
    problem_kind kind;
    const char *detail;
} known_errors[] = {
    {ARROW_ERROR_ENCRYPTED, PROBLEM_BAD_FORMAT,
     "The Parquet file is encrypted. Read it with its keys, and write it again without "
     "encryption."},
    {ARROW_ERROR_UNKNOWN_ENCODING, PROBLEM_BAD_FORMAT,
     "The Parquet file uses ALP or a newer encoding, which is not supported. Write it again with "
     "another encoding, such as PLAIN or BYTE_STREAM_SPLIT."},
    {ARROW_ERROR_FEATHER_V1, PROBLEM_BAD_FORMAT,
     "Feather V1 is not supported. Write the file again as Feather V2 or Parquet, as with "
     "pandas.read_feather(path).to_parquet(new_path)."},
    {ARROW_ERROR_NO_END_MARKER, PROBLEM_BAD_DATA,
     "The Arrow stream has no end-of-stream marker, so it may be truncated. Close its writer "
     "before sending it, or write an Arrow IPC file or Parquet."},
};

typedef struct decode_round {
    columnar_table *columns;
    size_t first_row, end_row;
} decode_round;

/* The magic bytes of a file with an encrypted footer are PARE. */
bool parquet_has_signature(const body *content)
{
    return body_starts_with(content, "PAR1\x15") ||
           ((body_starts_with(content, "PAR1") || body_starts_with(content, "PARE")) &&
            body_get_size(content) > 8 && content->end[-5] == '\0' &&
            memcmp(content->end - 4, content->start, 4) == 0);
}

/* A stream has no magic bytes. It starts with a marker, a size, and a FlatBuffer's root offset. */
bool arrow_has_signature(const body *content)
{
    uint32_t words[3];
    if (body_get_size(content) < sizeof words)
        return false;
    memcpy(words, content->start, sizeof words);
    return memcmp(words, "ARROW1\0", 8) == 0 ||
           (memcmp(words, "FEA1", 4) == 0 && memcmp(content->end - 5, "\0FEA1", 5) == 0) ||
           (words[0] == IPC_CONTINUATION && words[1] % 8 == 0 && words[2] % 4 == 0 &&
            words[2] > 0 && words[2] < MIN(words[1], MAX_IPC_ROOT_OFFSET));
}

static bool reserve_memory(void *context, int64_t byte_change)
{
    columnar_table *columns = context;
    LOCK_GUARD(&columns->mutex);
    size_t size = columns->reserved_bytes + byte_change;
    problem *error = &columns->reserve_error;
    return (byte_change <= 0 || (work_check_active(columns->upload->work, error) &&
                                 body_check_size(&columns->upload->content,
                                                 size - MIN(size, WORKSPACE_BYTES), error))) &&
           budget_reserve(&columns->reserved_bytes, size, error);
}

static bool reject_file(columnar_table *columns, const char *cause, problem *error)
{
    LOCK_GUARD(&columns->mutex);
    *error = columns->reserve_error;
    if (error->kind)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++)
        if (g_str_has_suffix(cause, known_errors[i].cause))
            return problem_set(error, known_errors[i].kind, "%s", known_errors[i].detail);
    return problem_set(
        error, PROBLEM_BAD_DATA,
        "The file is corrupt, truncated or in an unsupported encoding (%.280s). Write it again.",
        cause);
}

static arrow_chunk *get_chunk(const columnar_table *columns, size_t index, size_t column)
{
    return &columns->chunks[index * columns->column_count + column];
}

static bool decode_next_chunk(columnar_table *columns, size_t column, problem *error)
{
    column_state *state = &columns->states[column];
    arrow_chunk *chunk = get_chunk(columns, state->end_chunk, column);
    size_t first_row = state->end_chunk++ << columns->chunk_shift;
    size_t rows = MIN(columns->rows - first_row, (size_t)1 << columns->chunk_shift);
    char cause[ARROW_ERROR_SIZE];
    if (!columns->bridge->read_chunk(columns->file, column, first_row, rows, chunk, cause)) {
        g_autofree char *located_cause = g_strdup_printf(
            "column \"%.60s\": %s", columns->bridge->get_name(columns->file, column), cause);
        return reject_file(columns, located_cause, error);
    }
    state->unpacked_bytes += chunk->unpacked_bytes;
    state->has_times |= chunk->values.kind != ARROW_DATE;
    return body_check_size(&columns->upload->content, state->unpacked_bytes, error);
}

static size_t count_chunks(const columnar_table *columns, size_t end_row)
{
    return ((MIN(end_row, columns->rows) - 1) >> columns->chunk_shift) + 1;
}

static bool load_column(columnar_table *columns, size_t column, size_t first_row, size_t end_row,
                        problem *error)
{
    column_state *state = &columns->states[column];
    size_t first = first_row >> columns->chunk_shift;
    bool must_rewind = first < state->first_chunk;
    while (!state->is_resident && state->first_chunk < (must_rewind ? state->end_chunk : first))
        columns->bridge->clear_chunk(get_chunk(columns, state->first_chunk++, column));
    if (must_rewind)
        *state = (column_state){.has_times = state->has_times};
    size_t first_new = state->end_chunk;
    size_t end = count_chunks(columns, state->is_resident ? columns->rows : end_row);
    while (state->end_chunk < end)
        if (!decode_next_chunk(columns, column, error))
            return false;
    /* A timestamp at midnight is written as a date only if all of its column is. */
    for (size_t i = state->first_chunk; first_new < end && state->has_times && i < end; i++)
        if (get_chunk(columns, i, column)->values.kind == ARROW_DATE)
            get_chunk(columns, i, column)->values.kind = ARROW_DATE_TIME;
    return true;
}

bool columnar_load_tile(columnar_table *columns, size_t tile, size_t first_row, size_t end_row,
                        problem *error)
{
    for (size_t j = tile; j < columns->column_count; j += LOAD_TILE_COUNT)
        if (!load_column(columns, j, first_row, end_row, error))
            return false;
    return true;
}

static bool load_tile(void *context, size_t tile, problem *error)
{
    const decode_round *round = context;
    return columnar_load_tile(round->columns, tile, round->first_row, round->end_row, error);
}

bool columnar_load_rows(columnar_table *columns, size_t first_row, size_t end_row)
{
    parse_context *upload = columns->upload;
    bool is_loaded = true;
    for (size_t j = 0; j < columns->column_count; j++) {
        const column_state *state = &columns->states[j];
        is_loaded &=
            state->first_chunk <= first_row >> columns->chunk_shift &&
            state->end_chunk >= count_chunks(columns, state->is_resident ? columns->rows : end_row);
    }
    if (!is_loaded &&
        !work_for_each(upload->work, MIN(columns->column_count, LOAD_TILE_COUNT), load_tile,
                       &(decode_round){columns, first_row, end_row}, upload->error))
        return false;
    size_t unpacked_bytes = 0;
    for (size_t j = 0; j < columns->column_count; j++)
        unpacked_bytes += columns->states[j].unpacked_bytes;
    return body_check_size(&upload->content, unpacked_bytes, upload->error);
}

/* Keeps the columns whose first chunk does not determine how they are read. */
static void select_resident_columns(columnar_table *columns)
{
    bool has_bytes = false;
    for (size_t j = 0; j < columns->column_count; j++)
        has_bytes |= columns->chunks[j].values.kind == ARROW_BYTES;
    for (size_t j = 0; j < columns->column_count; j++) {
        const arrow_values *values = &columns->chunks[j].values;
        columns->states[j].is_resident =
            has_bytes || values->kind == ARROW_DATE ||
            (values->kind == ARROW_LIST && arrow_get_size(values, 0) == 0);
    }
}

static bool load_first_chunks(columnar_table *columns, bool is_parquet)
{
    parse_context *upload = columns->upload;
    size_t file_bytes = MAX(body_get_size(&upload->content), columns->file->declared_bytes);
    size_t chunk_rows =
        MIN(columns->column_count * CHUNK_BYTES, ROUND_BYTES) / (file_bytes / columns->rows + 1);
    columns->chunk_shift = g_bit_storage(CLAMP(chunk_rows, MIN_CHUNK_ROWS, MAX_CHUNK_ROWS)) - 1;
    size_t count = count_chunks(columns, columns->rows) * columns->column_count;
    if (!reserve_memory(columns, count * BYTES_PER_CHUNK))
        return reject_file(columns, "", upload->error);
    if (!(columns->states =
              region_allocate_zeros(&columns->state_memory,
                                    columns->column_count * sizeof(column_state), upload->error)) ||
        !(columns->chunks = region_allocate_zeros(&columns->chunk_memory,
                                                  count * sizeof(arrow_chunk), upload->error)) ||
        !columnar_load_rows(columns, 0, 1))
        return false;
    select_resident_columns(columns);
    if (!columnar_load_rows(columns, 0, 1))
        return false;
    bool is_complete = true;
    for (size_t j = 0; j < columns->column_count; j++)
        is_complete &= columns->states[j].is_resident;
    if (is_parquet && is_complete) /* only the chunks of an IPC file point into the body */
        region_clear(&columns->body_memory);
    return true;
}

static bool open_file(columnar_table *columns, bool is_parquet)
{
    parse_context *upload = columns->upload;
    char cause[ARROW_ERROR_SIZE];
    columns->file =
        columns->bridge->open_file(upload->content.start, body_get_size(&upload->content),
                                   is_parquet, reserve_memory, columns, cause);
    if (!columns->file)
        return reject_file(columns, cause, upload->error);
    columns->rows = columns->file->rows;
    columns->column_count = columns->file->column_count;
    if (columns->rows == 0 || columns->column_count == 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The file is empty: it has %zu row%s and %zu column%s.",
                           COUNT_AND_PLURAL(columns->rows),
                           COUNT_AND_PLURAL(columns->column_count));
    return parse_check_size(upload, columns->rows, columns->column_count, RGRAPH_UINT8) &&
           body_check_size(&upload->content, columns->file->declared_bytes, upload->error);
}

bool columnar_open(columnar_table *columns, parse_context *upload, bool is_parquet)
{
    columns->upload = upload;
    g_autofree char *path = bundle_find_file(bridge_library);
    if (!path)
        return problem_set(
            upload->error, PROBLEM_BAD_FORMAT,
            "This build cannot read Parquet or Arrow, because lib/rgraph/%s is not "
            "installed. Send CSV, or build again after scripts/bundle has succeeded.",
            bridge_library);
    columns->body_memory = region_steal(&upload->content.memory);
    return region_charge_budget(&columns->body_memory, upload->error) &&
           (columns->bridge =
                bundle_load_symbol(bridge_library, "rgraph_arrow_bridge", upload->error)) &&
           open_file(columns, is_parquet) && load_first_chunks(columns, is_parquet);
}

void columnar_clear(columnar_table *columns)
{
    for (size_t i = 0; i < columns->chunk_memory.size / sizeof(arrow_chunk); i++)
        columns->bridge->clear_chunk(&columns->chunks[i]);
    if (columns->file)
        columns->bridge->close_file(columns->file);
    region_clear(&columns->chunk_memory);
    region_clear(&columns->state_memory);
    region_clear(&columns->body_memory);
    budget_release(&columns->reserved_bytes);
}

bool columnar_load_metadata(columnar_table *columns, const char *key, json_t **value)
{
    const char *text = columns->bridge->get_metadata(columns->file, key);
    if (!reserve_memory(columns, strlen(text) * BYTES_PER_JSON_BYTE))
        return reject_file(columns, "", columns->upload->error);
    *value = json_loads(text, 0, nullptr);
    return true;
}
