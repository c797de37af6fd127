/* Finds near duplicates by the images' signatures, whichever features a job later uses. */
#ifndef IMAGES_DUPLICATES_H
#define IMAGES_DUPLICATES_H

#include "formats/parse_context.h"
#include "images/signature.h"

/* `signatures` has one entry per row of the result, and the result's lifetime. For a dataset, sets
 * their isolation and core.duplicate_groups. For new rows, sets the result's `matches`. */
[[nodiscard]] bool images_find_duplicates(parse_context *upload, image_signature *signatures);

#endif
