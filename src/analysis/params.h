/* Parses and serializes a job's parameters, in JSON and in a query. A failure is BAD_PARAMETER, and
 * names the parameter. */
#ifndef ANALYSIS_PARAMS_H
#define ANALYSIS_PARAMS_H

#include "table/table.h"

/* A macro, because an error message stringifies it. */
#define PARAMS_MAX_STEPS 1000000

typedef enum image_features {
    FEATURES_AUTO, /* after job_params_resolve(): the rows are not images */
    FEATURES_PIXELS,
    FEATURES_EMBEDDING,
} image_features;

typedef struct job_params {
    rgraph_params detection;
    image_features features;
    bool has_alpha;         /* if false, alpha is the method's default */
    bool has_search;        /* if false, job_params_resolve() decides */
    json_t *ignore_columns; /* a list of strings, or nullptr */
    json_t *reviews_from;   /* a job's id, or nullptr */
} job_params;

job_params job_params_default(void);
void job_params_clear(job_params *params);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_params, job_params_clear)

bool job_params_is_known(const char *name);

/* Sets one parameter from a decoded query option. */
[[nodiscard]] bool job_params_set_text(job_params *params, const char *name, const char *text,
                                       problem *error);

/* Sets a parameter from each member of `object`. An unknown member is an error. */
[[nodiscard]] bool job_params_from_json(job_params *params, json_t *object, problem *error);
json_t *job_params_to_json(const job_params *params);

/* Resolves features=auto and search=auto. `cols` is the result of rgraph_encoded_cols(), and
 * `summary` that of table_build_summary(). Fails if features=embedding is impossible. */
[[nodiscard]] bool job_params_resolve(job_params *params, size_t rows, size_t cols,
                                      const json_t *summary, problem *error);

/* Sets `*ignored` to an array with a flag for each feature of `data`, to be freed with g_free(), or
 * to nullptr if ignore_columns is empty. Fails if a name is unknown, or if no feature would
 * remain. */
[[nodiscard]] bool job_params_find_ignored_columns(const job_params *params, const table *data,
                                                   bool **ignored, problem *error);

#endif
