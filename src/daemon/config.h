/* Reads the settings from the file, the environment and the command line, in increasing order of
 * precedence. An unknown key, variable or flag is an error. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include "daemon/settings.h"

typedef enum command_kind {
    COMMAND_SERVE,
    COMMAND_HELP,
    COMMAND_VERSION,
    COMMAND_HEALTHCHECK,
    COMMAND_ASSIGN_UNOWNED,
} command_kind;

typedef struct command {
    command_kind kind;
    const char *name; /* the value of --give-unnamed-to; points into the arguments */
} command;

/* `values` must be initialised. It is left unchanged for --help and --version. */
[[nodiscard]] bool config_read(char **arguments, command *parsed_command, settings *values,
                               problem *error);

void config_print_help(void);

#endif
