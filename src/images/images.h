/* The readers of image files and of archives of them. */
#ifndef IMAGES_IMAGES_H
#define IMAGES_IMAGES_H

#include "formats/transport/archive.h"

/* Fills the result's matrix, ids and issues, with one row for each distinct path in `files`. Any
 * reader can call it, with files that it has listed by archive_add_file(). */
[[nodiscard]] bool images_read_files(parse_context *upload, const archive_files *files);

[[nodiscard]] bool image_archive_read(parse_context *upload);
[[nodiscard]] bool image_file_read(parse_context *upload);
bool image_has_signature(const body *content);

/* Returns whether the body is a zip archive that lists enough image files for a dataset. */
bool image_zip_has_signature(const body *content);

#endif
