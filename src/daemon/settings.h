/* The table of settings. One entry defines a setting's JSON key, environment variable, flag,
 * default, range and line in --help. Every source is converted to text and parsed by the same
 * code. */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include "base/problem.h"

#include <stdint.h>

typedef enum node_role {
    ROLE_ALL,
    ROLE_API,
    ROLE_WORKER,
} node_role;

extern const char *const node_role_names[];

/* A member is zero or nullptr if it has no default and was not set. */
typedef struct settings {
    char *listen, *data_dir, *database, *auth_header, *path_prefix, *embedding_model;
    char **api_keys, **metrics_readers, **cors_origins;
    int role, auth, log_level; /* auth is -1 unless given */
    uint64_t threads, memory_bytes, max_body_bytes, max_rows, max_columns, max_stored_bytes;
    uint64_t max_queued_jobs, max_running_jobs, max_connections;
    uint64_t max_job_seconds, retention_seconds, client_timeout_seconds, lease_seconds;
    double checkpoint_seconds;
} settings;

typedef enum setting_kind {
    SETTING_TEXT,    /* char * */
    SETTING_LIST,    /* char **, from comma-separated text */
    SETTING_CHOICE,  /* int */
    SETTING_COUNT,   /* uint64_t */
    SETTING_BYTES,   /* uint64_t, from a number with an optional unit */
    SETTING_SECONDS, /* double */
} setting_kind;

typedef struct setting {
    const char *key;
    size_t offset;
    setting_kind kind;
    const char *default_value, *help;
    uint64_t min, max;
    const char *const *choices;
} setting;

/* Ends with an entry whose key is nullptr. */
extern const setting setting_table[];

void settings_init(settings *values);
void settings_clear(settings *values);

/* `source` is the flag, variable or key as the user wrote it, for the error message. */
[[nodiscard]] const setting *settings_find(const char *key, const char *source, problem *error);
[[nodiscard]] bool settings_set(settings *values, const setting *entry, const char *text,
                                const char *source, problem *error);

#endif
