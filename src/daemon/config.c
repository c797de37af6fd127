#include "daemon/config.h"

#include <jansson.h>
#include <stdio.h>

#define VARIABLE_PREFIX "RGRAPH_"

/* The file ------------------------------------------------------------------------------------ */

/* These convert `value` to the text of an environment variable, or return nullptr if its type is
 * wrong. Free the result with g_free(). */

static char *format_scalar(json_t *value)
{
    return json_is_number(value) ? g_strdup_printf("%.15g", json_number_value(value))
                                 : g_strdup(json_string_value(value));
}

/* An object is converted to its name:value pairs. */
static char *format_list(json_t *value)
{
    g_autoptr(GString) text = g_string_new(json_string_value(value));
    size_t index = 0;
    const char *name = nullptr;
    json_t *member = nullptr;
    json_array_foreach(value, index, member) {
        if (!json_is_string(member))
            return nullptr;
        g_string_append_printf(text, "%s,", json_string_value(member));
    }
    json_object_foreach(value, name, member) {
        if (!json_is_string(member))
            return nullptr;
        g_string_append_printf(text, "%s:%s,", name, json_string_value(member));
    }
    return json_is_number(value) || json_is_boolean(value) ? nullptr : g_strdup(text->str);
}

static bool read_member(const char *path, const char *key, json_t *value, settings *values,
                        problem *error)
{
    g_autofree char *source = g_strdup_printf("%s in %s", key, path);
    const setting *entry = settings_find(key, source, error);
    if (!entry || json_is_null(value))
        return entry != nullptr;
    bool is_list = entry->kind == SETTING_LIST;
    g_autofree char *text = is_list ? format_list(value) : format_scalar(value);
    if (!text)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "%s must be %s.", source,
                           is_list ? "a list of strings" : "a string or a number");
    return settings_set(values, entry, text, source, error);
}

static bool read_file(const char *path, settings *values, problem *error)
{
    json_error_t parse_error;
    json_auto_t *document = json_load_file(path, JSON_REJECT_DUPLICATES, &parse_error);
    if (!document && json_error_code(&parse_error) == json_error_cannot_open_file)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "Cannot read the config: %s.",
                           parse_error.text);
    if (!document) {
        g_auto(GStrv) parts =
            g_strsplit(parse_error.text, " near ", 2); /* the rest may quote a key */
        return problem_set(error, PROBLEM_BAD_PARAMETER, "%s is not valid JSON at line %d: %s.",
                           path, parse_error.line, parts[0]);
    }
    if (!json_is_object(document))
        return problem_set(error, PROBLEM_BAD_PARAMETER, "%s must contain a JSON object.", path);

    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(document, key, value) {
        if (!read_member(path, key, value, values, error))
            return false;
    }
    return true;
}

/* The environment ----------------------------------------------------------------------------- */

/* Two variables are read elsewhere, two are the Python client's, and Kubernetes sets several for
 * each Service named rgraph*. */
static bool is_ignored_variable(const char *assignment)
{
    return g_regex_match_simple("^RGRAPH_(CONFIG=|KERNELS=|URL=|KEY=|(\\w+_)?(SERVICE_(HOST|PORT)"
                                "|PORT_\\d+_(TCP|UDP)|PORT=(tcp|udp)://))",
                                assignment, G_REGEX_RAW, 0);
}

/* An empty variable counts as unset, because Compose passes undefined ones as empty. */
static bool read_environment(settings *values, problem *error)
{
    g_auto(GStrv) assignments = g_get_environ();
    for (char **assignment = assignments; *assignment; assignment++) {
        if (!g_str_has_prefix(*assignment, VARIABLE_PREFIX) || is_ignored_variable(*assignment))
            continue;
        g_auto(GStrv) parts = g_strsplit(*assignment, "=", 2);
        g_autofree char *key = g_ascii_strdown(parts[0] + strlen(VARIABLE_PREFIX), -1);
        const char *name = parts[0], *text = parts[1];
        const setting *entry = settings_find(key, name, error);
        if (!entry || (text && *text && !settings_set(values, entry, text, name, error)))
            return false;
    }
    return true;
}

/* The command line ---------------------------------------------------------------------------- */

static command_kind parse_command_kind(const char *argument)
{
    if (g_str_equal(argument, "--help") || g_str_equal(argument, "-h"))
        return COMMAND_HELP;
    if (g_str_equal(argument, "--version"))
        return COMMAND_VERSION;
    return g_str_equal(argument, "--healthcheck") ? COMMAND_HEALTHCHECK : COMMAND_SERVE;
}

/* Collects flag, value, flag, ... from both `--flag value` and `--flag=value`. */
static bool split_flags(char **arguments, command *parsed_command, GPtrArray *flags, problem *error)
{
    for (char **argument = arguments + 1; *argument; argument++) {
        if (parse_command_kind(*argument) != COMMAND_SERVE) {
            parsed_command->kind = parse_command_kind(*argument);
            continue;
        }
        if (!g_str_has_prefix(*argument, "--"))
            return problem_set(error, PROBLEM_BAD_PARAMETER,
                               "Argument %td is not a flag. rgraphd --help lists them.",
                               argument - arguments);
        const char *equals = strchr(*argument, '=');
        if (!equals && (!argument[1] || g_str_has_prefix(argument[1], "--")))
            return problem_set(error, PROBLEM_BAD_PARAMETER,
                               "%s is not a flag, or lacks its value. rgraphd --help lists them.",
                               *argument);
        g_autofree char *flag = g_strndup(*argument, strcspn(*argument, "="));
        const char *value = equals ? equals + 1 : *++argument;
        if (g_str_equal(flag, "--give-unnamed-to")) {
            *parsed_command = (command){.kind = COMMAND_ASSIGN_UNOWNED, .name = value};
        } else {
            g_ptr_array_add(flags, g_steal_pointer(&flag));
            g_ptr_array_add(flags, g_strdup(value));
        }
    }
    return true;
}

static const char *find_config_path(const GPtrArray *flags)
{
    const char *path = g_getenv(VARIABLE_PREFIX "CONFIG");
    for (unsigned i = 0; i < flags->len; i += 2)
        if (g_str_equal(flags->pdata[i], "--config"))
            path = flags->pdata[i + 1];
    return path && *path ? path : nullptr;
}

static bool read_flags(const GPtrArray *flags, settings *values, problem *error)
{
    for (unsigned i = 0; i < flags->len; i += 2) {
        const char *flag = flags->pdata[i];
        g_autofree char *key = g_strdelimit(g_strdup(flag + strlen("--")), "-", '_');
        if (g_str_equal(key, "config"))
            continue;
        const setting *entry = settings_find(key, flag, error);
        if (!entry || !settings_set(values, entry, flags->pdata[i + 1], flag, error))
            return false;
    }
    return true;
}

bool config_read(char **arguments, command *parsed_command, settings *values, problem *error)
{
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(g_free);
    *parsed_command = (command){.kind = COMMAND_SERVE};
    if (!split_flags(arguments, parsed_command, flags, error))
        return false;
    if (parsed_command->kind == COMMAND_HELP || parsed_command->kind == COMMAND_VERSION)
        return true;
    const char *path = find_config_path(flags);
    bool ok = (!path || read_file(path, values, error)) && read_environment(values, error) &&
              read_flags(flags, values, error);
    if (values->database && !*values->database)
        g_clear_pointer(&values->database, g_free);
    return ok;
}

void config_print_help(void)
{
    static const char *const placeholders[] = {[SETTING_TEXT] = "TEXT",
                                               [SETTING_LIST] = "A,B,...",
                                               [SETTING_COUNT] = "N",
                                               [SETTING_BYTES] = "SIZE",
                                               [SETTING_SECONDS] = "N"};
    puts("Usage: rgraphd [--config FILE] [--SETTING VALUE]...\n"
         "       rgraphd [SETTINGS] --give-unnamed-to NAME\n"
         "       rgraphd --healthcheck | --version | --help\n\n"
         "An HTTP service that finds the outliers in a data set by the R-graph method.\n"
         "--healthcheck exits with 0 if the service with these settings is ready.\n"
         "--give-unnamed-to assigns all data stored with auth=none to NAME, and exits.\n\n"
         "A setting such as --data-dir is also the variable RGRAPH_DATA_DIR, and the key\n"
         "data_dir of the JSON file that --config or RGRAPH_CONFIG names. A flag overrides\n"
         "a variable, which overrides the file.\n");
    for (const setting *entry = setting_table; entry->key; entry++) {
        g_autofree char *flag = g_strdelimit(g_strdup(entry->key), "_", '-');
        g_autofree char *value = entry->choices ? g_strjoinv("|", (char **)entry->choices)
                                                : g_strdup(placeholders[entry->kind]);
        printf("  --%s %s", flag, value);
        if (entry->default_value && *entry->default_value)
            printf("  (default: %s)", entry->default_value);
        printf("\n        %s\n", entry->help);
    }
}
