/* Derives each image's label and split from its path. */
#ifndef IMAGES_PATHS_H
#define IMAGES_PATHS_H

#include "table/table.h"

/* `data->ids` must hold the paths. */
[[nodiscard]] bool images_parse_paths(table *data, problem *error);

#endif
