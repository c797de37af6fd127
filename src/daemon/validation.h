/* Validation beyond a setting's type: its format, and its consistency with other settings. */
#ifndef DAEMON_VALIDATION_H
#define DAEMON_VALIDATION_H

#include "daemon/address.h"
#include "daemon/settings.h"

/* Computes the defaults that depend on the machine or on other settings, and rejects unsafe or
 * inconsistent values. No message contains an API key or the database URL. */
[[nodiscard]] bool resolve_and_validate_settings(settings *values, const address *listen,
                                                 problem *error);

/* Checks that a caller can authenticate as `name`. Otherwise its data would be inaccessible. */
[[nodiscard]] bool validate_owner_name(const settings *values, const char *name, problem *error);

#endif
