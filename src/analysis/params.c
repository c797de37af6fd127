/* One table gives each parameter's name, expected values and JSON parser. A query option's text is
 * first converted to a JSON value. The library validates the ranges. */
#include "analysis/params.h"

#include "analysis/read/read.h"
#include "images/network.h"
#include "images/photographs.h"

#include <math.h>

static const char *const method_names[] = {
    [RGRAPH_METHOD_AUTO] = "auto", [RGRAPH_METHOD_RGRAPH] = "rgraph", [RGRAPH_METHOD_L1] = "l1",
    [RGRAPH_METHOD_COP] = "cop",   [RGRAPH_METHOD_TSC] = "tsc",
};

static const char *const features_names[] = {"auto", "pixels", "embedding"};

static bool is_string_equal(const json_t *value, const char *text)
{
    return g_strcmp0(json_string_value(value), text) == 0;
}

static bool is_count(const json_t *value, double max)
{
    double number = json_number_value(value);
    return number >= 1 && number <= max && number == floor(number);
}

static bool read_method(job_params *params, const json_t *value)
{
    for (rgraph_method method = 0; method < G_N_ELEMENTS(method_names); method++)
        if (is_string_equal(value, method_names[method])) {
            params->detection.method = method;
            if (!params->has_alpha)
                params->detection.alpha = rgraph_default_alpha(method);
            return true;
        }
    return false;
}

static bool read_alpha(job_params *params, const json_t *value)
{
    params->has_alpha = true;
    params->detection.alpha = is_string_equal(value, "exact") ? INFINITY : json_number_value(value);
    return params->detection.alpha > 0;
}

static bool read_lambda(job_params *params, const json_t *value)
{
    params->detection.lambda = json_number_value(value);
    return json_is_number(value);
}

static bool read_steps(job_params *params, const json_t *value)
{
    params->detection.steps =
        is_count(value, PARAMS_MAX_STEPS) ? (uint32_t)json_number_value(value) : 0;
    return params->detection.steps > 0;
}

static bool read_merge_duplicates(job_params *params, const json_t *value)
{
    params->detection.merge_duplicates = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_contamination(job_params *params, const json_t *value)
{
    bool automatic = json_is_null(value) || is_string_equal(value, "auto");
    params->detection.contamination =
        automatic ? RGRAPH_CONTAMINATION_AUTO : json_number_value(value);
    return automatic || (json_is_number(value) && params->detection.contamination >= 0);
}

static bool read_clusters(job_params *params, const json_t *value)
{
    params->detection.clusters = is_string_equal(value, "auto") ? RGRAPH_CLUSTERS_AUTO
                                 : is_count(value, RGRAPH_MAX_CLUSTERS)
                                     ? (int32_t)json_number_value(value)
                                     : 0;
    return params->detection.clusters != 0 || json_is_null(value);
}

static bool read_search(job_params *params, const json_t *value)
{
    params->detection.approximate = is_string_equal(value, "approximate");
    params->has_search = params->detection.approximate || is_string_equal(value, "exact");
    return params->has_search || is_string_equal(value, "auto");
}

static bool read_features(job_params *params, const json_t *value)
{
    for (params->features = 0; params->features < G_N_ELEMENTS(features_names); params->features++)
        if (is_string_equal(value, features_names[params->features]))
            return true;
    return false;
}

/* The array form allows names that contain commas, and column numbers. */
static bool read_ignore_columns(job_params *params, const json_t *value)
{
    json_t *names = json_array();
    json_decref(params->ignore_columns);
    params->ignore_columns = names;
    if (json_is_string(value)) {
        g_auto(GStrv) parts = g_strsplit(json_string_value(value), ",", -1);
        for (char **part = parts; *part; part++)
            if (*g_strstrip(*part))
                json_array_append_new(names, json_string(*part));
        return true;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_t *entry = json_array_get(value, i);
        if (json_is_integer(entry))
            json_array_append_new(names,
                                  json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(entry)));
        else if (json_is_string(entry))
            json_array_append(names, entry);
        else
            return false;
    }
    return json_is_array(value) || json_is_null(value);
}

static bool read_reviews_from(job_params *params, const json_t *value)
{
    json_decref(params->reviews_from);
    params->reviews_from = json_is_string(value) ? json_deep_copy(value) : nullptr;
    return json_is_string(value) || json_is_null(value);
}

static const struct parameter {
    const char *name, *expected;
    bool (*read)(job_params *params, const json_t *value);
} parameters[] = {
    {"method", "auto, rgraph, l1, cop or tsc", read_method},
    {"alpha", "a number above 1, or exact", read_alpha},
    {"lambda", "a number above 0 and at most 1", read_lambda},
    {"steps", "an integer from 1 to " G_STRINGIFY(PARAMS_MAX_STEPS), read_steps},
    {"merge_duplicates", "true or false", read_merge_duplicates},
    {"contamination", "a fraction from 0 to 1, or auto", read_contamination},
    {"clusters", "an integer from 1 to " G_STRINGIFY(RGRAPH_MAX_CLUSTERS) ", or auto",
     read_clusters},
    {"search", "auto, exact or approximate", read_search},
    {"features", "auto, pixels or embedding", read_features},
    {"ignore_columns", "a list of column names", read_ignore_columns},
    {"reviews_from", "a job's id", read_reviews_from},
};

job_params job_params_default(void)
{
    return (job_params){.detection = rgraph_default_params()};
}

void job_params_clear(job_params *params)
{
    g_clear_pointer(&params->ignore_columns, json_decref);
    g_clear_pointer(&params->reviews_from, json_decref);
}

static const struct parameter *find_parameter(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (g_str_equal(parameters[i].name, name))
            return &parameters[i];
    return nullptr;
}

bool job_params_is_known(const char *name)
{
    return find_parameter(name) != nullptr;
}

static bool reject_unknown_parameter(const char *name, problem *error)
{
    if (upload_is_option(name))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "%s is an option of the upload. Put it in the query of /v1/datasets.",
                           name);
    g_autoptr(GString) known_names = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        g_string_append_printf(known_names, "%s%s", i ? ", " : "", parameters[i].name);
    return problem_set(error, PROBLEM_BAD_PARAMETER,
                       "Unknown parameter \"%.64s\". A job accepts: %s.", name, known_names->str);
}

static bool set_parameter(job_params *params, const char *name, const json_t *value, problem *error)
{
    const struct parameter *parameter = find_parameter(name);
    if (!parameter)
        return reject_unknown_parameter(name, error);
    if (parameter->read(params, value) && !rgraph_params_fault(&params->detection))
        return true;
    g_autofree char *received =
        json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    return problem_set(error, PROBLEM_BAD_PARAMETER, "%s must be %s, not %.64s.", name,
                       parameter->expected, received);
}

/* Also accepts numbers and booleans that are not valid JSON, such as .5 and False. */
static json_t *parse_text_value(const char *text)
{
    char *end = nullptr;
    double number = g_ascii_strtod(text, &end);
    if (end > text && !*end && isfinite(number))
        return fabs(number) < 1e15 && number == floor(number) ? json_integer((json_int_t)number)
                                                              : json_real(number);
    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        return json_boolean(g_ascii_tolower(*text) == 't');
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_str_equal(text, "null") ? json_null() : json_string(valid);
}

bool job_params_set_text(job_params *params, const char *name, const char *text, problem *error)
{
    bool is_id = g_str_equal(name, "reviews_from"); /* which may look like a number */
    json_auto_t *value = is_id ? json_string(text) : parse_text_value(text);
    return set_parameter(params, name, value, error);
}

bool job_params_from_json(job_params *params, json_t *object, problem *error)
{
    if (!json_is_object(object))
        return problem_set(error, PROBLEM_BAD_PARAMETER, "The parameters must be a JSON object.");
    for (void *iterator = json_object_iter(object); iterator;
         iterator = json_object_iter_next(object, iterator))
        if (!set_parameter(params, json_object_iter_key(iterator), json_object_iter_value(iterator),
                           error))
            return false;
    return true;
}

json_t *job_params_to_json(const job_params *params)
{
    const rgraph_params *detection = &params->detection;
    /* clang-format off */
    return json_pack("{s:s, s:o, s:f, s:i, s:b, s:o, s:o, s:s, s:s*, s:o, s:O*}",
        "method", method_names[detection->method],
        "alpha", isinf(detection->alpha) ? json_string("exact") : json_real(detection->alpha),
        "lambda", detection->lambda,
        "steps", (int)detection->steps,
        "merge_duplicates", detection->merge_duplicates,
        "contamination", detection->contamination == RGRAPH_CONTAMINATION_AUTO
            ? json_string("auto") : json_real(detection->contamination),
        "clusters", detection->clusters == RGRAPH_CLUSTERS_AUTO ? json_string("auto")
            : detection->clusters ? json_integer(detection->clusters) : json_null(),
        "search", !params->has_search ? "auto" : detection->approximate ? "approximate" : "exact",
        "features", params->features == FEATURES_AUTO ? nullptr : features_names[params->features],
        "ignore_columns", params->ignore_columns ? json_incref(params->ignore_columns) : json_array(),
        "reviews_from", params->reviews_from);
    /* clang-format on */
}

/* Dataset-dependent parameters --------------------------------------------------------------- */

/* Returns why the dataset cannot be embedded, or nullptr if it can. */
static const char *find_embedding_error(const job_params *params, json_int_t channels)
{
    if (channels != 1 && channels != 3)
        return "grey or RGB images. Send image files, or rows with an image_shape";
    if (json_array_size(params->ignore_columns))
        return "every pixel, so no column may be ignored";
    return network_get_name() ? nullptr
                              : "a network, and there is none. See the setting embedding_model";
}

bool job_params_resolve(job_params *params, size_t rows, size_t cols, const json_t *summary,
                        problem *error)
{
    json_int_t channels =
        json_integer_value(json_array_get(json_object_get(summary, "image_shape"), 2));
    const char *requirement = find_embedding_error(params, channels);
    if (params->features == FEATURES_EMBEDDING && requirement)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "features=embedding requires %s.",
                           requirement);
    if (channels == 0)
        params->features = FEATURES_AUTO;
    else if (params->features == FEATURES_AUTO)
        params->features =
            !requirement && report_has_photographs(summary) ? FEATURES_EMBEDDING : FEATURES_PIXELS;
    if (params->features == FEATURES_EMBEDDING)
        cols = network_get_output_size();
    if (!params->has_search)
        params->detection.approximate = rgraph_should_approximate(rows, cols);
    params->has_search = true;
    return true;
}

bool job_params_find_ignored_columns(const job_params *params, const table *data, bool **ignored,
                                     problem *error)
{
    *ignored = nullptr;
    if (!json_array_size(params->ignore_columns))
        return true;
    g_autoptr(GString) list = g_string_new(nullptr);
    for (size_t i = 0; i < json_array_size(params->ignore_columns); i++)
        g_string_append_printf(list, "%s%s", i ? "," : "",
                               json_string_value(json_array_get(params->ignore_columns, i)));
    g_autofree bool *flags = g_new0(bool, data->matrix.cols);
    if (!table_find_ignored(data, list->str, flags, error))
        return false;
    *ignored = g_steal_pointer(&flags);
    return true;
}
