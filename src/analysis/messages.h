/* The messages of errors and warnings, which are written once for the API, the command line and the
 * dashboard. They refer to an option by its name in the API, and each client substitutes its own.
 */
#ifndef ANALYSIS_MESSAGES_H
#define ANALYSIS_MESSAGES_H

#include <jansson.h>

/* Returns {name, value, start, end} for each mention of an option that `is_option` accepts, or
 * nullptr if there is none. `value` is present for "name=value". The offsets count code points. */
json_t *message_find_options(const char *message, bool (*is_option)(const char *name));

/* Likewise, for the options of an upload, a job or a model: the member `parameters`. */
json_t *message_find_parameters(const char *message);

/* Returns {code, message}, and any `parameters`. */
[[gnu::format(printf, 2, 3)]] json_t *warning_create(const char *code, const char *format, ...);

#endif
