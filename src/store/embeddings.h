/* The embeddings of a dataset's images, one matrix for each network. They are deleted with the
 * dataset. These calls do not check the owner. */
#ifndef STORE_EMBEDDINGS_H
#define STORE_EMBEDDINGS_H

#include "store/store.h"

/* Free the result with g_free(). */
char *store_format_embeddings_id(const char *dataset, const char *network_checksum);

[[nodiscard]] bool store_has_embeddings(store *self, const char *id, bool *exists, problem *error);

/* Succeeds and stores nothing if `id` exists. */
[[nodiscard]] bool store_add_embeddings(store *self, const char *dataset, const char *id,
                                        const float *values, size_t size, problem *error);

/* The embeddings must have `size` bytes. Release them with free(). */
[[nodiscard]] float *store_load_embeddings(store *self, const char *id, size_t size,
                                           problem *error);

#endif
