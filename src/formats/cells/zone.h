/* The names of time zones. */
#ifndef FORMATS_CELLS_ZONE_H
#define FORMATS_CELLS_ZONE_H

#include <stddef.h>

/* Returns the offset from UTC in seconds of `name`, such as CET or Europe/Paris, at the local time
 * `local_seconds` since 1970. Returns NaN if `name` is not a zone. An abbreviation that is
 * ambiguous or unknown, such as IST, gives 0, so its times stay as written. */
double zone_get_offset(const char *name, size_t size, double local_seconds);

#endif
