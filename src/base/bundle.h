/* The libraries and data files that are installed with the programs, in lib/rgraph. scripts/bundle
 * fetches them. A library is loaded on first use, so that it costs nothing otherwise. */
#ifndef BASE_BUNDLE_H
#define BASE_BUNDLE_H

#include "base/problem.h"

/* Returns the path of the bundled file `name`, to be freed with g_free(), or nullptr if absent. */
char *bundle_find_file(const char *name);

/* Loads the bundled `library` until the process exits, and returns the address of `symbol`. */
[[nodiscard]] void *bundle_load_symbol(const char *library, const char *symbol, problem *error);

#endif
