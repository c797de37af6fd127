/* The rule of features=auto. */
#ifndef IMAGES_PHOTOGRAPHS_H
#define IMAGES_PHOTOGRAPHS_H

#include "table/table.h"

/* Sets "photographs" in the report of `data`, a table of images, to whether they are natural
 * photographs, whose pixels cannot be compared position by position. */
[[nodiscard]] bool photographs_detect(table *data, bool has_mixed_proportions, problem *error);

/* `report` is a table's report, or a summary that includes it. */
static inline bool report_has_photographs(const json_t *report)
{
    return json_is_true(json_object_get(report, "photographs"));
}

#endif
