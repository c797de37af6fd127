#include "jobs/model_counters.h"

#include "base/lock.h"

#include <inttypes.h>

static const char overflow_labels[] = "model=\"(other)\",owner=\"\"";

struct model_counters {
    pthread_mutex_t lock;
    GHashTable *series; /* maps the label text to an array of MODEL_COUNTER_COUNT counts */
};

model_counters *model_counters_new(void)
{
    model_counters *self = g_new0(model_counters, 1);
    self->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void model_counters_free(model_counters *self)
{
    g_hash_table_unref(self->series);
    g_free(self);
}

/* `name` needs no escaping, and `owner` contains no control character. */
static char *format_labels(const char *owner, const char *name)
{
    g_autoptr(GString) escaped = g_string_new(owner);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    return g_strdup_printf("model=\"%s\",owner=\"%s\"", name, escaped->str);
}

void model_counters_add(model_counters *self, const char *owner, const char *name,
                        const uint64_t amounts[MODEL_COUNTER_COUNT])
{
    g_autofree char *model_labels = format_labels(owner, name);
    LOCK_GUARD(&self->lock);
    bool has_capacity = g_hash_table_size(self->series) < MODEL_COUNTERS_MAX_SERIES ||
                        g_hash_table_contains(self->series, model_labels);
    const char *labels = has_capacity ? model_labels : overflow_labels;
    uint64_t *counts = g_hash_table_lookup(self->series, labels);
    if (!counts) {
        counts = g_new0(uint64_t, MODEL_COUNTER_COUNT);
        g_hash_table_insert(self->series, g_strdup(labels), counts);
    }
    for (model_counter counter = 0; counter < MODEL_COUNTER_COUNT; counter++)
        counts[counter] += amounts[counter];
}

void model_counters_remove(model_counters *self, const char *owner, const char *name)
{
    g_autofree char *labels = format_labels(owner, name);
    LOCK_GUARD(&self->lock);
    g_hash_table_remove(self->series, labels);
}

/* A model's name has no comma, so the first comma starts the owner's label. */
static bool is_visible(const char *labels, const char *owner_labels)
{
    return !owner_labels || g_str_equal(labels, overflow_labels) ||
           g_str_equal(strchr(labels, ','), strchr(owner_labels, ','));
}

void model_counters_append(model_counters *self, const char *owner, GString *out)
{
    static const struct {
        const char *name, *help;
    } families[MODEL_COUNTER_COUNT] = {
        [MODEL_BATCHES] = {"rgraph_model_batches_total", "Batches that a model scored."},
        [MODEL_BATCHES_DRIFTED] = {"rgraph_model_batches_drifted_total", "Batches that drifted."},
        [MODEL_BATCHES_FAILED] = {"rgraph_model_batches_failed_total",
                                  "Batches that did not pass."},
        [MODEL_ROWS_SCORED] = {"rgraph_model_rows_scored_total", "New rows that a model scored."},
        [MODEL_ROWS_FLAGGED] = {"rgraph_model_rows_flagged_total",
                                "New rows that a model flagged."},
    };
    g_autofree char *owner_labels = owner ? format_labels(owner, "") : nullptr;
    LOCK_GUARD(&self->lock);
    for (model_counter counter = 0; counter < MODEL_COUNTER_COUNT; counter++) {
        const char *name = families[counter].name;
        g_string_append_printf(out, "# HELP %s %s\n# TYPE %s counter\n", name,
                               families[counter].help, name);
        GHashTableIter iterator;
        void *labels, *counts;
        for (g_hash_table_iter_init(&iterator, self->series);
             g_hash_table_iter_next(&iterator, &labels, &counts);)
            if (is_visible(labels, owner_labels))
                g_string_append_printf(out, "%s{%s} %" PRIu64 "\n", name, (char *)labels,
                                       ((uint64_t *)counts)[counter]);
    }
}
