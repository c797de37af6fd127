/* Typed access to options that arrive as text, in a query or on a command line. */
#ifndef ANALYSIS_OPTIONS_H
#define ANALYSIS_OPTIONS_H

#include "base/problem.h"

#include <stdint.h>

typedef struct option_set {
    GHashTable *values; /* the text of each option, by name */
    problem *error;     /* set to BAD_PARAMETER, with the option's name, for an invalid value */
} option_set;

/* Returns nullptr if the option is absent. */
const char *option_get_text(const option_set *options, const char *name);

/* These leave `*value` unchanged if the option is absent. */
[[nodiscard]] bool option_get_count(const option_set *options, const char *name, size_t min,
                                    size_t max, size_t *value);
[[nodiscard]] bool option_get_real(const option_set *options, const char *name, double min,
                                   double max, double *value);
[[nodiscard]] bool option_get_flag(const option_set *options, const char *name, bool *value);

/* Sets `*value` to the option's index in `choices`, a nullptr-terminated array. */
[[nodiscard]] bool option_get_choice(const option_set *options, const char *name,
                                     const char *const *choices, unsigned *value);

/* As in Kubernetes, G is 10^9 and Gi is 2^30. A B may follow either. */
[[nodiscard]] bool parse_byte_size(const char *text, uint64_t *bytes);

#endif
