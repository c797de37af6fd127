/* Text for a terminal. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <glib.h>

/* Appends `size` bytes of `text`, or all for -1, with a visible escape such as \u001b for each
 * invalid byte and each character that could control a terminal or reorder its text. */
void terminal_append_escaped(GString *out, const char *text, gssize size);

/* Returns the number of columns that escaped `text` occupies. */
size_t terminal_measure_text(const char *text);

/* Returns the width of the terminal at `fd`, or 0 if it is no terminal or has no cursor control. */
size_t terminal_get_width(int fd);

/* Prints "rgraph: KIND: TEXT" on standard error, escaped. */
void terminal_print_message(const char *kind, const char *text);

#endif
