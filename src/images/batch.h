/* The state of converting one upload's image files to the rows of a matrix. */
#ifndef IMAGES_BATCH_H
#define IMAGES_BATCH_H

#include "formats/transport/archive.h"
#include "images/codec.h"
#include "images/issues.h"
#include "images/signature.h"

typedef struct image_file {
    uint32_t index; /* in the archive's file list */
    image_header header;
} image_file;

typedef struct image_batch {
    parse_context *upload;
    const archive_files *archive;
    size_t rows;
    image_file *files; /* by row */

    picture_shape shape;            /* of a row */
    picture_shape inspection_shape; /* at which images are measured; at least `shape` */
    rgraph_dtype dtype;             /* uint8 or uint16; for new rows float32 */
    double white_level;             /* the value of a white pixel */
    bool has_mixed_proportions;     /* most images differ from the median in their proportions */

    bool has_signatures;

    void *values;
    image_metrics *metrics;      /* by row */
    image_signature *signatures; /* by row, or nullptr if the images are too small */
} image_batch;

/* Returns the image's shape after its EXIF orientation is applied. */
picture_shape image_get_upright_shape(const image_header *header);

/* Sets the shapes and the dtype from the headers, the options, or the reference table. Rejects
 * images that exceed a limit. */
[[nodiscard]] bool batch_choose_shape(image_batch *batch);

/* Fills `values` and `metrics` in parallel, and appends the thumbnails to the table's values. A
 * corrupt file gives zeros or NaN, and its header's codec is set to nullptr. */
[[nodiscard]] bool batch_decode(image_batch *batch);

#endif
