/* The command line. Its options have the names of the API, with dashes for underscores. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "analysis/options.h"
#include "analysis/params.h"
#include "formats/upload.h"

typedef enum command_kind {
    COMMAND_NONE = 0,
    COMMAND_DETECT = 1 << 0,
    COMMAND_FIT = 1 << 1,
    COMMAND_SCORE = 1 << 2,
} command_kind;

typedef struct command_line {
    command_kind command;
    const char *model_path, *input_path; /* "-" is standard input */
    upload_options upload;
    job_params params;
    option_set options; /* all others, by their names in the API */
} command_line;

/* Checks the operands unless there is --help or --version. `self` borrows from `arguments`, and
 * needs command_line_clear() even after a failure. */
[[nodiscard]] bool command_line_parse(command_line *self, char **arguments, problem *error);

void command_line_clear(command_line *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_line, command_line_clear)

/* Lists the options of `command`, or all for COMMAND_NONE. */
void command_line_print_help(command_kind command);

/* Returns `message` with the options' names as on the command line. Free it with g_free(). */
char *command_line_translate(const char *message);

#endif
