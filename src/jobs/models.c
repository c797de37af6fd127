#include "jobs/models.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/periodic_timer.h"
#include "jobs/model_counters.h"
#include "store/write.h"

#include <math.h>

constexpr int MAX_ATTEMPTS = 3;
constexpr int MAX_CACHED_LOOKUPS = 4096; /* when reached, the lookup cache is cleared */

/* The cached result of looking up an owner, a name and a version number. */
typedef struct cached_lookup {
    char id[STORE_ID_SIZE];
    uint64_t number;
    double expires_at;
} cached_lookup;

struct models {
    store *store;
    jobs *engine;
    model_counters *counters;
    pthread_mutex_t lock; /* guards the rest; never held during a call to the store or the cache */
    GHashTable *lookups;  /* of cached_lookup, by format_key() */
    uint64_t generation;  /* a lookup that raced with a change must not be cached */
};

models *models_new(store *database, jobs *engine)
{
    models *self = g_new(models, 1);
    *self = (models){.store = database,
                     .engine = engine,
                     .counters = model_counters_new(),
                     .lookups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return self;
}

void models_free(models *self)
{
    g_hash_table_unref(self->lookups);
    model_counters_free(self->counters);
    g_free(self);
}

model_counters *models_get_counters(models *self)
{
    return self->counters;
}

/* Lookup cache ------------------------------------------------------------------------------- */

/* Unambiguous, because neither `number` nor `name` contains a slash. */
static char *format_key(const char *owner, const char *name, uint64_t number)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT "/%s/%s", number, name, owner);
}

static gboolean has_same_model(void *key, void *, void *other_key)
{
    return g_str_equal(strchr(key, '/'), strchr(other_key, '/'));
}

static void invalidate_lookups(models *self, const char *owner, const char *name)
{
    g_autofree char *key = format_key(owner, name, MODEL_CURRENT);
    LOCK_GUARD(&self->lock);
    g_hash_table_foreach_remove(self->lookups, has_same_model, key);
    self->generation++;
}

/* The result's id is empty on a miss. */
static cached_lookup get_cached_lookup(models *self, const char *key, uint64_t *generation)
{
    LOCK_GUARD(&self->lock);
    const cached_lookup *entry = g_hash_table_lookup(self->lookups, key);
    *generation = self->generation;
    return entry ? *entry : (cached_lookup){};
}

static void cache_lookup(models *self, const char *key, const model_handle *handle,
                         double looked_up_at, uint64_t generation)
{
    cached_lookup entry = {.number = handle->number,
                           .expires_at = store_is_shared(self->store)
                                             ? looked_up_at + MODELS_REFRESH_SECONDS
                                             : INFINITY};
    g_strlcpy(entry.id, handle->id, sizeof entry.id);
    LOCK_GUARD(&self->lock);
    if (g_hash_table_size(self->lookups) >= MAX_CACHED_LOOKUPS)
        g_hash_table_remove_all(self->lookups);
    if (generation == self->generation)
        g_hash_table_insert(self->lookups, g_strdup(key), g_memdup2(&entry, sizeof entry));
}

/* Opening ------------------------------------------------------------------------------------- */

typedef struct stored_file {
    store *store;
    const char *name;
    const model_version *version;
    const work_context *work;
} stored_file;

static void *load_stored_model(void *context, problem *error)
{
    const stored_file *stored = context;
    region file = {.bytes = store_load_model(stored->store, stored->name, stored->version, error),
                   .size = stored->version->bytes};
    loaded_model *loaded = file.bytes ? model_file_load(file, stored->work, error) : nullptr;
    if (!loaded && error->kind == PROBLEM_BAD_DATA) /* stored corruption, not a client error */
        error->kind = PROBLEM_DAMAGED;
    if (loaded)
        budget_release(&loaded->file.reserved_bytes); /* the cache has reserved the file */
    return loaded;
}

static bool init_handle(lru_item *cache_item, const char *id, uint64_t number, model_handle *handle)
{
    *handle = (model_handle){
        .number = number, .loaded = lru_get_value(cache_item), .cache_item = cache_item};
    g_strlcpy(handle->id, id, sizeof handle->id);
    return cache_item != nullptr;
}

static json_t *describe_version(const loaded_model *loaded)
{
    json_t *description = loaded_model_describe(loaded);
    json_object_set_new(description, "memory",
                        json_integer((json_int_t)loaded_model_estimate_bytes(loaded)));
    return description;
}

/* Refitting a version of an earlier release changes its threshold. If the update fails, a later
 * call repeats it. */
static void update_description(models *self, const model_version *version,
                               const loaded_model *loaded)
{
    if (!version->description ||
        json_number_value(json_object_get(version->description, "threshold")) ==
            rgraph_model_threshold(loaded->model, loaded->false_alarm_rate))
        return;
    json_object_del(version->description, "warnings");
    json_object_update_new(version->description, describe_version(loaded));
    problem error = {};
    if (!store_update_model_description(self->store, version, &error))
        log_event(LOG_LEVEL_WARNING, "model_not_updated", "{s:s}", "detail", error.detail);
}

static bool load_version(models *self, const char *name, const model_version *version,
                         const work_context *work, model_handle *handle, problem *error)
{
    size_t memory_bytes = json_integer_value(json_object_get(version->description, "memory"));
    lru_item *cache_item = cache_get_or_load(
        jobs_get_cache(self->engine), version->id, version->bytes + memory_bytes, load_stored_model,
        &(stored_file){self->store, name, version, work}, (GDestroyNotify)loaded_model_free, error);
    if (cache_item) {
        lru_disable_expiry(cache_item);
        update_description(self, version, lru_get_value(cache_item));
    }
    return init_handle(cache_item, version->id, version->number, handle);
}

bool models_open_version(models *self, const model_record *model, uint64_t number,
                         const work_context *work, model_handle *handle, problem *error)
{
    const model_version *version = model_find_version(model, number);
    return version ? load_version(self, model->name, version, work, handle, error)
                   : model_report_missing_version(model, number, error);
}

static bool peek_version(models *self, const cached_lookup *cached, model_handle *handle)
{
    return *cached->id && init_handle(cache_peek_item(jobs_get_cache(self->engine), cached->id),
                                      cached->id, cached->number, handle);
}

/* Retries if the current version is replaced and deleted between reading the record and loading
 * it. */
static bool open_from_store(models *self, const char *owner, const char *name, uint64_t number,
                            const work_context *work, model_handle *handle, problem *error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(model_record) model = store_get_model(self->store, owner, name, error);
        if (model && models_open_version(self, model, number, work, handle, error))
            return true;
        if (!model || error->kind != PROBLEM_NOT_FOUND || number != MODEL_CURRENT ||
            attempt == MAX_ATTEMPTS)
            return false;
        *error = (problem){};
    }
}

/* While the store is unavailable, a version that is already loaded continues to serve. */
bool models_open(models *self, const char *owner, const char *name, uint64_t number,
                 const work_context *work, model_handle *handle, problem *error)
{
    g_autofree char *key = format_key(owner, name, number);
    uint64_t generation;
    double now = get_monotonic_seconds();
    cached_lookup cached = get_cached_lookup(self, key, &generation);
    if (now < cached.expires_at && peek_version(self, &cached, handle))
        return true;
    if (!open_from_store(self, owner, name, number, work, handle, error)) {
        if (error->kind == PROBLEM_NOT_FOUND && *cached.id)
            invalidate_lookups(self, owner, name);
        if (error->kind != PROBLEM_UNAVAILABLE || !peek_version(self, &cached, handle))
            return false;
        *error = (problem){};
        now = get_monotonic_seconds();
    }
    cache_lookup(self, key, handle, now, generation);
    return true;
}

/* Changing ------------------------------------------------------------------------------------ */

static bool check_limits(const loaded_model *loaded, const upload_limits *limits, problem *error)
{
    const rgraph_matrix *rows = &loaded->reference.matrix;
    return (rows->rows <= limits->rows && rows->cols <= limits->cols) ||
           problem_set(error, PROBLEM_TOO_LARGE,
                       "This model has %zu rows and %zu columns, and the limits are %zu (max_rows) "
                       "and %zu (max_columns).",
                       rows->rows, rows->cols, limits->rows, limits->cols);
}

static void *transfer_model(void *context, problem *)
{
    loaded_model **loaded = context;
    return g_steal_pointer(loaded);
}

static void log_change(const char *event, const char *owner, const char *name, uint64_t number)
{
    log_event(LOG_LEVEL_INFO, event, "{s:s, s:s, s:o?}", "name", owner, "model", name, "version",
              number == MODEL_CURRENT ? nullptr : json_integer((json_int_t)number));
}

/* Loads `file` into the cache as version `id`, within the memory budget. */
static lru_item *load_new_version(cache *model_cache, const char *id, region file,
                                  const upload_limits *limits, const work_context *work,
                                  problem *error)
{
    size_t reserved_bytes = 0;
    if (!budget_reserve(&reserved_bytes, rgraph_model_load_need(file.bytes, file.size), error)) {
        region_clear(&file);
        return nullptr;
    }
    g_autoptr(loaded_model) loaded = model_file_load(file, work, error);
    budget_release(&reserved_bytes);
    if (!loaded || !check_limits(loaded, limits, error))
        return nullptr;
    budget_release(&loaded->file.reserved_bytes); /* the cache reserves it from here on */
    return cache_get_or_load(model_cache, id,
                             loaded->file.size + loaded_model_estimate_bytes(loaded),
                             transfer_model, &loaded, (GDestroyNotify)loaded_model_free, error);
}

/* Loads `file` before storing it, which validates it and warms the cache. */
model_record *models_publish(models *self, const store_origin *origin, const char *name,
                             region file, const char *job, const upload_limits *limits,
                             const work_context *work, problem *error)
{
    char id[STORE_ID_SIZE];
    store_generate_id(id);
    cache *model_cache = jobs_get_cache(self->engine);
    lru_item *cache_item = load_new_version(model_cache, id, file, limits, work, error);
    if (!cache_item && job && error->kind == PROBLEM_BAD_DATA)
        problem_set(error, PROBLEM_INTERNAL, "Cannot load the model created from job %s.", job);
    if (!cache_item)
        return nullptr;
    lru_disable_expiry(cache_item);

    const loaded_model *loaded = lru_get_value(cache_item);
    json_auto_t *description = describe_version(loaded);
    json_object_set_new(description, "job", job ? json_string(job) : json_null());
    model_record *model =
        store_publish_model(self->store, origin, name, id, &loaded->file, description, error);
    invalidate_lookups(self, origin->owner, name);
    if (model && g_str_equal(model_find_version(model, MODEL_CURRENT)->id, id))
        log_change("model_published", origin->owner, name, model->current);
    else
        cache_evict(model_cache, id);
    lru_release(cache_item);
    return model;
}

bool models_get_current_rate(models *self, const char *owner, const char *name, double *rate,
                             problem *error)
{
    g_autoptr(model_record) model = store_get_model(self->store, owner, name, error);
    if (!model && error->kind != PROBLEM_NOT_FOUND)
        return false;
    *error = (problem){};
    const model_version *version = model ? model_find_version(model, MODEL_CURRENT) : nullptr;
    double current_rate = json_number_value(
        json_object_get(version ? version->description : nullptr, "false_alarm_rate"));
    *rate = model_rate_is_valid(current_rate) ? current_rate : NAN;
    return true;
}

model_record *models_roll_back(models *self, const char *owner, const char *name, uint64_t number,
                               problem *error)
{
    model_record *model = store_roll_back_model(self->store, owner, name, number, error);
    invalidate_lookups(self, owner, name);
    if (model)
        log_change("model_rolled_back", owner, name, number);
    return model;
}

/* Deleting a single version does not cancel its requests: it was current when they began. */
bool models_delete(models *self, const char *owner, const char *name, uint64_t number,
                   problem *error)
{
    g_autoptr(model_record) model = store_delete_model(self->store, owner, name, number, error);
    invalidate_lookups(self, owner, name);
    if (!model)
        return false;
    for (unsigned i = 0; i < model->versions->len; i++) {
        const model_version *version = &g_array_index(model->versions, model_version, i);
        if (number == MODEL_CURRENT)
            jobs_cancel_tiles(self->engine, version->id);
        if (number == MODEL_CURRENT || number == version->number)
            cache_evict(jobs_get_cache(self->engine), version->id);
    }
    if (number == MODEL_CURRENT)
        model_counters_remove(self->counters, owner, name);
    log_change("model_deleted", owner, name, number);
    return true;
}
