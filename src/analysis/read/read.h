/* Parses a request body into a table. Parsing is CPU-bound and may do disk I/O, so it must run on
 * the worker pool. It keeps no state between calls. */
#ifndef ANALYSIS_READ_READ_H
#define ANALYSIS_READ_READ_H

#include "formats/upload.h"
#include "table/table.h"

bool upload_is_option(const char *key);

/* Validates and stores one decoded query option. Does not block. `value` may be nullptr. */
[[nodiscard]] bool upload_options_set(upload_options *options, const char *key, const char *value,
                                      problem *error);
void upload_options_clear(upload_options *options);

/* Reads a dataset, which needs RGRAPH_MIN_ROWS rows that are not dropped. */
[[nodiscard]] table *upload_read(const upload_body *source, const upload_options *options,
                                 const upload_limits *limits, problem *error);

/* Parses one or more new rows into a table with the features and level indices of
 * `reference_table`. Features in its core.ignored_columns may be absent. `reference_table` must
 * have its values loaded, and must outlive the result, which shares its schema. */
[[nodiscard]] table *upload_read_rows(const upload_body *source, const upload_options *options,
                                      const upload_limits *limits, const table *reference_table,
                                      problem *error);

/* Like upload_read_rows(), for a `reference_table` of embeddings: reads images and embeds them.
 * Fails with CONFLICT unless `loaded` is the reference's network. Unless `pixels` is nullptr, the
 * result keeps the images, and `*pixels` is a view of them. */
struct network;
[[nodiscard]] table *upload_embed_rows(const upload_body *source, const upload_options *options,
                                       const upload_limits *limits, const table *reference_table,
                                       const struct network *loaded, table *pixels, problem *error);

#endif
