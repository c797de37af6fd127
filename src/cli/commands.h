/* The commands detect, fit and score. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/arguments.h"

/* Sets `*has_passed` to false if a scored batch did not pass, which is no error. */
[[nodiscard]] bool command_run(command_line *line, bool *has_passed, problem *error);

#endif
