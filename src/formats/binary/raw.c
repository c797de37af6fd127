/* Raw values: little-endian rows, described by the options dtype and cols. */
#include "formats/readers.h"

bool raw_read(parse_context *upload)
{
    const upload_options *options = &upload->options;
    if (!options->has_dtype || options->cols == 0)
        return problem_set(
            upload->error, PROBLEM_BAD_PARAMETER,
            "Raw values need both dtype and cols, as in dtype=float32 and cols=128.");
    size_t size = body_get_size(&upload->content);
    size_t row_size = options->cols * rgraph_dtype_size(options->dtype);
    if (size % row_size != 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The input ends inside row %zu, at byte %zu: a row of %zu x %s takes "
                           "%zu bytes. Check dtype and cols, and that the file is not truncated.",
                           size / row_size, size, options->cols, rgraph_dtype_name(options->dtype),
                           row_size);
    return upload->sink->read_array(
        upload, &(binary_layout){.dtype = options->dtype,
                                 .is_byte_swapped = G_BYTE_ORDER != G_LITTLE_ENDIAN,
                                 .dim_count = 2,
                                 .shape = {size / row_size, options->cols}});
}
