#include "jobs/cache_parts.h"

#include "analysis/model_build.h"
#include "images/embedding.h"
#include "store/blobs/blobs.h"
#include "store/embeddings.h"
#include "store/write.h"
#include "table/saved.h"

#include <stdlib.h>

typedef struct cached_table {
    table *table;
    void *serialized; /* the buffer that `table` points into; nullptr for an upload */
} cached_table;

typedef struct cached_values {
    const void *values;
    region upload; /* owns `values`, unless they were loaded from the store */
} cached_values;

typedef struct cached_model {
    rgraph_model *model;
    rgraph_table table;
    lru_item *sources[PART_MODEL]; /* must outlive `model` */
} cached_model;

static void free_table(void *value)
{
    cached_table *cached = value;
    table_free(cached->table);
    free(cached->serialized);
    g_free(cached);
}

static void free_values(void *value)
{
    cached_values *cached = value;
    if (cached->upload.bytes)
        region_clear(&cached->upload);
    else
        free((void *)cached->values);
    g_free(cached);
}

static void free_model(void *value)
{
    cached_model *cached = value;
    rgraph_model_free(cached->model);
    for (cache_part kind = 0; kind < PART_MODEL; kind++)
        lru_release(cached->sources[kind]);
    g_free(cached);
}

#define FILL_WITH_COPY(item, value, destroy)                                                       \
    lru_fill(item, g_memdup2(&(value), sizeof(value)), destroy)

static bool reject_result(const composite_view *view, rgraph_status status, problem *error)
{
    if (status == RGRAPH_BAD_BYTES)
        return store_report_corruption(error, "job %s", view->key.job);
    return problem_set(
        error, status == RGRAPH_OUT_OF_MEMORY ? PROBLEM_UNAVAILABLE : PROBLEM_INTERNAL,
        "The result of job %s cannot be loaded: %s.", view->key.job, rgraph_status_message(status));
}

/* A view whose parts could never fit together fails with TOO_LARGE: no retry would succeed. */
static bool reserve_part(composite_view *view, cache_part kind, size_t size, problem *error)
{
    size_t required_bytes = size;
    for (cache_part earlier = 0; earlier < kind; earlier++)
        required_bytes += lru_get_size(view->parts[earlier]);
    if (required_bytes > budget_get_max_reservation())
        return budget_reject(required_bytes, error);
    return lru_reserve(view->parts[kind], size, error);
}

static bool load_table(composite_view *view, problem *error)
{
    size_t size = 0;
    blob_ref ref = {.kind = BLOB_METADATA, .parent_id = view->key.dataset};
    cached_table cached = {};
    if (!blob_get_size(view->cache->store, ref, &size, error) ||
        !reserve_part(view, PART_TABLE, size, error) ||
        !(cached.serialized = blob_load(view->cache->store, ref, size, error)))
        return false;
    cached.table = table_load(cached.serialized, size, error); /* reserves its own memory */
    if (!cached.table) {
        free(cached.serialized);
        return error->kind == PROBLEM_BAD_DATA &&
               store_report_corruption(error, "dataset %s", view->key.dataset);
    }
    FILL_WITH_COPY(view->parts[PART_TABLE], cached, free_table);
    return true;
}

static bool load_values(composite_view *view, problem *error)
{
    size_t size = table_get_values_size(&view->table);
    cache_key key = view->key;
    g_autofree char *id =
        key.network ? store_format_embeddings_id(key.dataset, network_get_checksum(key.network))
                    : g_strdup(key.dataset);
    blob_ref ref = {.kind = key.network ? BLOB_EMBEDDINGS : BLOB_VALUES, .parent_id = id};
    cached_values cached = {};
    if (!reserve_part(view, PART_VALUES, size, error) ||
        !(cached.values = blob_load(view->cache->store, ref, size, error)))
        return false;
    FILL_WITH_COPY(view->parts[PART_VALUES], cached, free_values);
    return true;
}

static bool load_result(composite_view *view, problem *error)
{
    size_t size = 0;
    blob_ref ref = {.kind = BLOB_RESULT, .parent_id = view->key.job};
    if (!blob_get_size(view->cache->store, ref, &size, error) ||
        !reserve_part(view, PART_RESULT, 2 * size, error)) /* serialized and decoded */
        return false;
    g_autofree void *bytes = blob_load(view->cache->store, ref, size, error);
    if (!bytes)
        return false;
    rgraph_result *result = nullptr;
    rgraph_status status = rgraph_result_load(bytes, size, &result);
    if (status != RGRAPH_OK)
        return reject_result(view, status, error);
    if (!reserve_part(view, PART_RESULT, rgraph_result_memory(result), error)) {
        rgraph_result_free(result);
        return false;
    }
    lru_fill(view->parts[PART_RESULT], result, (GDestroyNotify)rgraph_result_free);
    return true;
}

static bool load_model(composite_view *view, problem *error)
{
    const rgraph_result *result = view->base.result;
    if (!reserve_part(view, PART_MODEL, rgraph_model_memory_need(result), error))
        return false;
    cached_model *cached = g_new0(cached_model, 1);
    cached->table = view->table.core;
    rgraph_status status = model_build(
        &(model_source){.table = &cached->table, .result = result, .job = view->key.job},
        view->work, &cached->model, error);
    if (status != RGRAPH_OK) {
        g_free(cached);
        return status != RGRAPH_CANCELED && reject_result(view, status, error);
    }
    for (cache_part kind = 0; kind < PART_MODEL; kind++)
        cached->sources[kind] = lru_retain(view->parts[kind]);
    lru_fill(view->parts[PART_MODEL], cached, free_model);
    return true;
}

bool part_load(composite_view *view, cache_part kind, problem *error)
{
    static bool (*const loaders[])(composite_view *, problem *) = {load_table, load_result,
                                                                   load_values, load_model};
    return loaders[kind](view, error);
}

void part_attach(composite_view *view, cache_part kind)
{
    const void *value = lru_get_value(view->parts[kind]);
    if (kind == PART_TABLE) {
        view->table = *((const cached_table *)value)->table;
        view->base.table = &view->table;
    } else if (kind == PART_VALUES) {
        view->table.matrix.values = ((const cached_values *)value)->values;
    } else if (kind == PART_RESULT) {
        view->base.result = value;
        if (view->key.network)
            table_set_embedding(&view->table, view->key.network, view->base.result->cols, nullptr);
    } else {
        view->base.model = ((const cached_model *)value)->model;
    }
}

/* Does not cache a mapping of the spool file if that file has become the stored blob, because later
 * corruption of the file would be visible without a checksum test. */
void part_fill_from_upload(composite_view *view)
{
    table *upload = view->upload;
    cached_values values = {upload->matrix.values, region_steal(&upload->memory)};
    upload->matrix.values = nullptr;
    if (values.upload.is_mapped && !store_is_shared(view->cache->store)) {
        region_clear(&values.upload);
    } else {
        lru_set_unreserved_size(view->parts[PART_VALUES], values.upload.size);
        FILL_WITH_COPY(view->parts[PART_VALUES], values, free_values);
    }
    cached_table cached = {.table = upload};
    lru_set_unreserved_size(view->parts[PART_TABLE], table_get_memory_size(upload));
    FILL_WITH_COPY(view->parts[PART_TABLE], cached, free_table);
}

void part_fill_result(lru_item *item, rgraph_result *result)
{
    problem ignored;
    if (!lru_get_value(item) && lru_reserve(item, rgraph_result_memory(result), &ignored))
        lru_fill(item, result, (GDestroyNotify)rgraph_result_free);
    else /* a reader loaded it first, or memory is short */
        rgraph_result_free(result);
}
