/* Replaces the pixels of a table's images by their embeddings. */
#ifndef IMAGES_EMBEDDING_H
#define IMAGES_EMBEDDING_H

#include "base/work.h"
#include "images/network.h"

constexpr size_t EMBEDDING_TILE_ROWS = 2;

/* The work of embedding every row of `images`, as tiles that may run in any order. */
typedef struct embedding_work {
    const network *network;
    const table *images;
    float *values;          /* the output: rows x output_size, with NaN for an excluded row */
    atomic_flag has_failed; /* the first tile that fails sets `error` */
    problem error;
} embedding_work;

tile_set embedding_get_tiles(embedding_work *work);

/* Makes `view`, a shallow copy of a table of images, the table of their embeddings. */
void table_set_embedding(table *view, const char *network_id, size_t size, const float *values);

/* Returns a view of the embedded table `reference` with which to parse new images. */
table table_get_image_schema(const table *reference);

/* Fails with CONFLICT unless `reference` was embedded by `loaded`. */
[[nodiscard]] bool embedding_check_network(const table *reference, const network *loaded,
                                           problem *error);

/* Embeds the parsed table `images` in place, on `work`. */
[[nodiscard]] bool table_embed(table *images, const network *loaded, const work_context *work,
                               problem *error);

#endif
