/* Helpers for all of the store's tables: ids, JSON, idempotency keys and pagination. */
#include "base/log.h"
#include "store/blobs/checksum.h"
#include "store/internal.h"

#include <inttypes.h>
#include <string.h>

constexpr int CHECKSUM_PREFIX_LENGTH = 17; /* a checksum in hexadecimal, and a space */

db_value row_bind_id(const char *id)
{
    return TEXT(g_str_is_ascii(id) ? id : nullptr);
}

void row_copy_id(db_session *session, int column, char id[STORE_ID_SIZE])
{
    const char *text = db_get_text(session, column);
    g_strlcpy(id, text ? text : "", STORE_ID_SIZE);
}

char *row_encode_json_seeded(const json_t *document, uint64_t seed)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    if (!text)
        g_error("cannot allocate memory for a JSON document");
    return g_strdup_printf("%016" PRIx64 " %s", compute_checksum(text, strlen(text), seed), text);
}

size_t row_get_encoded_size(const json_t *document)
{
    return CHECKSUM_PREFIX_LENGTH + json_dumpb(document, nullptr, 0, JSON_COMPACT);
}

json_t *row_decode_json_seeded(db_session *session, int column, uint64_t seed)
{
    const char *encoded = db_get_text(session, column);
    size_t length = encoded ? strlen(encoded) : 0;
    if (length < CHECKSUM_PREFIX_LENGTH)
        return nullptr;
    const char *text = encoded + CHECKSUM_PREFIX_LENGTH;
    bool is_intact = g_ascii_strtoull(encoded, nullptr, 16) ==
                     compute_checksum(text, length - CHECKSUM_PREFIX_LENGTH, seed);
    return is_intact ? json_loads(text, JSON_ALLOW_NUL, nullptr) : nullptr;
}

uint64_t row_compute_dataset_seed(const char *id, const rgraph_matrix *shape)
{
    g_autofree char *text = g_strdup_printf("%s %zu %zu %s", id, shape->rows, shape->cols,
                                            rgraph_dtype_name(shape->dtype));
    return compute_checksum(text, strlen(text), 0);
}

uint64_t row_compute_job_seed(const char *id, const char *dataset)
{
    return compute_checksum(dataset, strlen(dataset), compute_checksum(id, strlen(id), 0));
}

bool store_report_corruption(problem *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_event(LOG_LEVEL_ERROR, "store_damaged", "{s:s}", "what", label);
    return problem_set(error, PROBLEM_DAMAGED,
                       "The stored data of %s is damaged. Delete it and recreate it, or restore "
                       "the store from a backup.",
                       label);
}

void row_report_corruption(db_session *session, const char *resource_type, const char *id)
{
    problem corruption;
    store_report_corruption(&corruption, "%s %s", resource_type, id);
    db_fail(session, corruption.kind, "%s", corruption.detail);
}

rgraph_matrix row_read_shape(db_session *session, int column)
{
    rgraph_matrix shape = {.rows = (size_t)db_get_int(session, column),
                           .cols = (size_t)db_get_int(session, column + 1)};
    const char *name = db_get_text(session, column + 2);
    while (shape.dtype + 1 < RGRAPH_DTYPE_COUNT &&
           g_strcmp0(rgraph_dtype_name(shape.dtype), name) != 0)
        shape.dtype++;
    return shape;
}

bool row_find_replay(db_session *session, const char *sql, const store_origin *origin,
                     char id[STORE_ID_SIZE])
{
    if (!origin->key || !db_find(session, sql, TEXT(origin->owner), TEXT(origin->key)))
        return false;
    if (g_strcmp0(db_get_text(session, 1), origin->fingerprint) != 0) {
        db_fail(session, PROBLEM_KEY_REUSED,
                "This Idempotency-Key was used for a request with another body or other options. "
                "Use a new key for each new request.");
        return false;
    }
    row_copy_id(session, 0, id);
    return true;
}

/* A cursor is the creation time and the id of a page's last entry, joined by a dash. */
static bool parse_cursor(const char *cursor, int64_t *time, const char **id)
{
    char *end = nullptr;
    *time = g_ascii_strtoll(cursor, &end, 10);
    *id = end + 1;
    return end > cursor && *end == '-' && strlen(*id) == STORE_ID_SIZE - 1 && g_str_is_ascii(*id);
}

GPtrArray *row_read_page(store *self, const row_list *list, const char *owner, store_page *page,
                         problem *error)
{
    int64_t time = INT64_MAX;
    const char *id = "";
    if (page->cursor && !parse_cursor(page->cursor, &time, &id)) {
        problem_set(error, PROBLEM_BAD_PARAMETER,
                    "cursor must be the next_cursor of an earlier page.");
        return nullptr;
    }

    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(list->free);
    db_session *session = db_start(self->database, error);
    db_run(session, list->sql, TEXT(owner), INT(time), TEXT(id), INT(page->limit + 1LL),
           list->filters[0], list->filters[1]);
    char last_cursor[STORE_CURSOR_SIZE] = "";
    for (unsigned count = 0; count < page->limit && db_next_row(session); count++) {
        char entry_id[STORE_ID_SIZE];
        row_copy_id(session, 0, entry_id);
        void *entry = list->read(session);
        if (entry)
            g_ptr_array_add(entries, entry);
        else
            log_event(LOG_LEVEL_ERROR, "store_damaged", "{s:s+}", "what", "record ", entry_id);
        g_snprintf(last_cursor, sizeof last_cursor, "%" PRId64 "-%s", db_get_int(session, 1),
                   entry_id);
    }
    g_strlcpy(page->next_cursor, db_next_row(session) ? last_cursor : "", sizeof page->next_cursor);
    return db_end(session) ? g_steal_pointer(&entries) : nullptr;
}
