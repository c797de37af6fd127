#include "cli/arguments.h"

#include "analysis/messages.h"
#include "analysis/read/read.h"

#include <stdio.h>
#include <unistd.h>

constexpr int HELP_COLUMN = 24;

static const char usage[] =
    "Usage: rgraph detect INPUT [OPTION]...\n"
    "       rgraph fit INPUT --output MODEL [OPTION]...\n"
    "       rgraph score MODEL INPUT [OPTION]...\n"
    "\n"
    "Finds the outliers in a table, images or embeddings, and says why.\n"
    "\n"
    "  detect  Lists the rows to fix: outliers, wrong cells and labels, and duplicates\n"
    "  fit     Writes a model of reference rows\n"
    "  score   Scores new rows against a model, and checks them as a batch\n"
    "\n"
    "INPUT is a directory of images, - for standard input, or a file: CSV, JSON, Parquet,\n"
    "Arrow, xlsx, npy, npz, zip or tar. The exit status is 0 on success, 3 if a scored\n"
    "batch did not pass, 2 for a wrong call or bad input, and 1 for any other failure.\n";

/* An option, or the title of a section if `name` is nullptr. */
static const struct option_spec {
    const char *name, *argument, *text;
    unsigned commands; /* of a section */
} specs[] = {
#define DETECT COMMAND_DETECT
#define FIT COMMAND_FIT
#define SCORE COMMAND_SCORE
#define SECTION(mask, title) {.text = (title), .commands = (mask)},
#define OPTION(name, argument, help) {name, argument, help, 0},
#include "cli/options.inc"
};

/* Sets `*commands` to those that take the option. Returns nullptr if `name` is unknown. */
static const struct option_spec *find_option(const char *name, unsigned *commands)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    for (const struct option_spec *spec = specs; spec < specs + G_N_ELEMENTS(specs); spec++)
        if (!spec->name)
            *commands = spec->commands;
        else if (g_str_equal(spec->name, dashed))
            return spec;
    return nullptr;
}

/* Parsing ------------------------------------------------------------------------------------- */

static bool set_option(command_line *self, const char *name, const char *value, problem *error)
{
    g_autofree char *key = g_strdelimit(g_strdup(name), "-", '_');
    if (g_str_equal(key, "input_format"))
        return upload_options_set(&self->upload, "format", value, error) ||
               problem_set(error, PROBLEM_BAD_PARAMETER,
                           "--input-format must be a format such as csv, not '%.60s'.", value);
    if (upload_is_option(key) && !g_str_equal(key, "format"))
        return upload_options_set(&self->upload, key, value, error);
    if (job_params_is_known(key) && !g_str_equal(key, "reviews_from")) /* there is no store */
        return job_params_set_text(&self->params, key, value, error);
    return g_hash_table_insert(self->options.values, g_steal_pointer(&key), (char *)value) ||
           problem_set(error, PROBLEM_BAD_PARAMETER, "--%s is given twice.", name);
}

static bool is_flag_value(const char *text)
{
    return text && g_strv_contains((const char *[]){"true", "false", "all", nullptr}, text);
}

/* Parses --NAME, --NAME=VALUE or --NAME VALUE, and leaves `*cursor` at its last argument. */
static bool parse_option(command_line *self, char ***cursor, problem *error)
{
    const char *text = **cursor, *next = (*cursor)[1];
    text = g_str_equal(text, "-h") ? "--help" : g_str_equal(text, "-o") ? "--output" : text;
    const char *equals = strchrnul(text, '='), *value = *equals ? equals + 1 : nullptr;
    g_autofree char *name = g_strndup(text, equals - text);
    unsigned commands = 0;
    const struct option_spec *spec = name[1] == '-' ? find_option(name + 2, &commands) : nullptr;
    if (!spec)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "Unknown option '%.60s'. See 'rgraph --help'.", name);
    if (self->command & ~commands)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "%s is not an option of this command. See 'rgraph --help'.", name);
    if (!value && next && (*spec->argument ? !g_str_has_prefix(next, "--") : is_flag_value(next)))
        value = *++*cursor;
    if (!value && *spec->argument)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "%s needs a value: %s %s.", name, name,
                           spec->argument);
    return set_option(self, spec->name, value ? value : "true", error);
}

static bool add_operand(command_line *self, const char *text, problem *error)
{
    if (self->command == COMMAND_SCORE && !self->model_path)
        self->model_path = text;
    else if (self->command && !self->input_path)
        self->input_path = text;
    else if (!self->command)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "The first argument must be detect, fit or score, not '%.60s'.", text);
    else
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "Expected one input, got '%.100s' and '%.100s'. For several images, "
                           "give their directory.",
                           self->input_path, text);
    return true;
}

static bool check_operands(command_line *self, problem *error)
{
    if (!self->input_path && !isatty(STDIN_FILENO))
        self->input_path = "-";
    const char *missing = nullptr;
    if (!self->command)
        missing = "a command: detect, fit or score";
    else if (self->command == COMMAND_SCORE && !self->model_path)
        missing = "a model file";
    else if (!self->input_path)
        missing = "an input: a file, a directory, or - for standard input";
    else if (self->command == COMMAND_FIT && !option_get_text(&self->options, "output"))
        missing = "--output MODEL";
    return !missing ||
           problem_set(error, PROBLEM_BAD_PARAMETER, "Expected %s. See 'rgraph --help'.", missing);
}

bool command_line_parse(command_line *self, char **arguments, problem *error)
{
    *self = (command_line){
        .params = job_params_default(),
        .options = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr), error}};
    char **cursor = arguments + 1;
    self->command = !g_strcmp0(*cursor, "detect")  ? COMMAND_DETECT
                    : !g_strcmp0(*cursor, "fit")   ? COMMAND_FIT
                    : !g_strcmp0(*cursor, "score") ? COMMAND_SCORE
                                                   : COMMAND_NONE;
    cursor += self->command != COMMAND_NONE;
    for (bool takes_options = true; *cursor; cursor++) {
        bool is_option = takes_options && **cursor == '-' && (*cursor)[1];
        if (is_option && g_str_equal(*cursor, "--"))
            takes_options = false;
        else if (!(is_option ? parse_option(self, &cursor, error)
                             : add_operand(self, *cursor, error)))
            return false;
    }
    return option_get_text(&self->options, "help") || option_get_text(&self->options, "version") ||
           check_operands(self, error);
}

void command_line_clear(command_line *self)
{
    upload_options_clear(&self->upload);
    job_params_clear(&self->params);
    g_hash_table_unref(self->options.values);
}

/* Messages ------------------------------------------------------------------------------------ */

void command_line_print_help(command_kind command)
{
    fputs(usage, stdout);
    bool is_listed = false;
    for (const struct option_spec *spec = specs; spec < specs + G_N_ELEMENTS(specs); spec++) {
        is_listed = spec->name ? is_listed : !(command & ~spec->commands);
        if (is_listed && spec->name)
            printf("  --%s %-*s %s\n", spec->name, HELP_COLUMN - 3 - (int)strlen(spec->name),
                   spec->argument, spec->text);
        else if (is_listed)
            printf("\n%s:\n", spec->text);
    }
}

static bool is_known_option(const char *name)
{
    unsigned commands;
    return find_option(name, &commands);
}

char *command_line_translate(const char *message)
{
    json_auto_t *mentions = message_find_options(message, is_known_option);
    GString *text = g_string_new(nullptr);
    const char *rest = message;
    for (size_t i = 0; i < json_array_size(mentions); i++) {
        const char *name = nullptr, *value = nullptr;
        int start = 0, end = 0;
        unsigned commands;
        json_unpack(json_array_get(mentions, i), "{s:s, s?s, s:i, s:i}", "name", &name, "value",
                    &value, "start", &start, "end", &end);
        g_string_append_len(text, rest, g_utf8_offset_to_pointer(message, start) - rest);
        g_string_append_printf(text, "--%s%s%s", find_option(name, &commands)->name,
                               value ? " " : "", value ? value : "");
        rest = g_utf8_offset_to_pointer(message, end);
    }
    return g_string_free(g_string_append(text, rest), false);
}
