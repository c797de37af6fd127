/* An npy file is a signature, a version, the size of a header, that header as a Python dict such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (100, 8), }, and the values. */
#include "formats/binary/npy.h"
#include "formats/readers.h"

#include <string.h>

constexpr size_t MAGIC_SIZE = sizeof NPY_MAGIC - 1;
constexpr int ALIGNMENT = 64;
constexpr int MAX_CHANNELS = 4;
constexpr int HOST_ORDER = G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>';

static void append_header(GString *out, int value_size, const char *shape)
{
    g_autofree char *dict =
        g_strdup_printf("{'descr': '%cf%d', 'fortran_order': False, 'shape': (%s), }", HOST_ORDER,
                        value_size, shape);
    int size = 2 * ALIGNMENT - MAGIC_SIZE - 4;
    g_string_append_printf(out, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, size, 0, size - 1, dict);
}

void npy_append_vector_header(GString *out, size_t count)
{
    g_autofree char *shape = g_strdup_printf("%zu,", count);
    append_header(out, sizeof(double), shape);
}

void npy_append_matrix_header(GString *out, size_t rows, size_t cols)
{
    g_autofree char *shape = g_strdup_printf("%zu, %zu", rows, cols);
    append_header(out, sizeof(float), shape);
}

bool npy_has_signature(const body *content)
{
    return body_starts_with(content, NPY_MAGIC);
}

static bool reject_malformed(parse_context *upload, const char *cause)
{
    return problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The input is not a valid npy file: %s. Write it with numpy.save.", cause);
}

/* Returns the header text, to be freed with g_free(), and advances content.start to the values. */
static char *parse_header_text(parse_context *upload)
{
    body *content = &upload->content;
    const unsigned char *bytes = (const unsigned char *)content->start;
    const char *cause = nullptr;
    if (!body_starts_with(content, NPY_MAGIC))
        cause = "it does not start with \\x93NUMPY";
    else if (body_get_size(content) < MAGIC_SIZE + 6)
        cause = "its header is truncated";
    else if (bytes[MAGIC_SIZE] < 1 || bytes[MAGIC_SIZE] > 3)
        cause = "its version is not 1.0, 2.0 or 3.0";
    if (cause) {
        reject_malformed(upload, cause);
        return nullptr;
    }

    size_t offset = MAGIC_SIZE + 2, size = 0;
    for (int i = 0; i < (bytes[MAGIC_SIZE] == 1 ? 2 : 4); i++)
        size |= (size_t)bytes[offset++] << 8 * i;
    if (size > UPLOAD_MAX_TOKEN || size > body_get_size(content) - offset) {
        reject_malformed(upload, "its header is too long or truncated");
        return nullptr;
    }
    content->start += offset + size;
    return g_strndup(content->start - size, size);
}

static const char *skip_spaces(const char *pos)
{
    return pos + strspn(pos, " \t\n");
}

/* Returns the start of the value of `key`, or "" if the key is absent. */
static const char *find_value(const char *header, const char *key)
{
    const char *pos = strstr(header, key);
    if (!pos || !(pos = strchr(pos, ':')))
        return "";
    return skip_spaces(pos + 1);
}

static bool parse_dtype(parse_context *upload, const char *value, npy_header *header)
{
    static const struct {
        const char *code;
        rgraph_dtype dtype;
    } codes[] = {
        {"b1", RGRAPH_UINT8},   {"u1", RGRAPH_UINT8},   {"i1", RGRAPH_INT8},
        {"u2", RGRAPH_UINT16},  {"i2", RGRAPH_INT16},   {"u4", RGRAPH_UINT32},
        {"i4", RGRAPH_INT32},   {"u8", RGRAPH_UINT64},  {"i8", RGRAPH_INT64},
        {"f2", RGRAPH_FLOAT16}, {"f4", RGRAPH_FLOAT32}, {"f8", RGRAPH_FLOAT64},
    };
    char *type = header->descr;
    if (*value == '[') {
        *type = '[';
        return true;
    }
    if (*value != '\'' && *value != '"')
        return reject_malformed(upload, "its header has no descr");
    g_strlcpy(type, value + 1, MIN(strcspn(value + 1, "'\"") + 1, sizeof header->descr));
    const char *code = type + (*type && strchr("<>|=", *type));
    header->layout.is_byte_swapped = (*type == '<' || *type == '>') && *type != HOST_ORDER;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (strcmp(code, codes[i].code) == 0) {
            header->is_numeric = true;
            header->layout.dtype = codes[i].dtype;
            header->layout.is_bool = *code == 'b';
        }
    }
    return true;
}

static bool reject_dtype(parse_context *upload, const char *type)
{
    if (*type == '[')
        return problem_set(
            upload->error, PROBLEM_BAD_FORMAT,
            "The npy file contains a structured array. Save a plain one: numpy.save(\"x.npy\", "
            "numpy.lib.recfunctions.structured_to_unstructured(array)).");
    return problem_set(upload->error, PROBLEM_BAD_FORMAT,
                       "The npy file's dtype \"%.20s\" is not a bool, an integer, or float16, "
                       "float32 or float64; objects, text and complex numbers cannot be read. "
                       "Save the numbers with numpy.save(\"x.npy\", array.astype(\"float64\")).",
                       type);
}

static bool parse_shape(parse_context *upload, const char *pos, binary_layout *layout)
{
    if (*pos != '(')
        return reject_malformed(upload, "its header has no shape");
    for (pos = skip_spaces(pos + 1); g_ascii_isdigit(*pos); layout->dim_count++) {
        if (layout->dim_count == BINARY_MAX_DIMS)
            return problem_set(upload->error, PROBLEM_BAD_DATA,
                               "The array has more than %d dimensions. Save one row for each "
                               "item: array.reshape(len(array), -1).",
                               BINARY_MAX_DIMS);
        char *end = nullptr;
        layout->shape[layout->dim_count] = g_ascii_strtoull(pos, &end, 10);
        pos = skip_spaces(end + (*end == 'L')); /* Python 2's long suffix */
        pos = skip_spaces(pos + (*pos == ','));
    }
    return *pos == ')' || reject_malformed(upload, "its shape is not a tuple of integers");
}

/* Accepts a 1-D array only as new rows, where the reference table's column count determines whether
 * it is one row or one column. */
static bool promote_to_matrix(parse_context *upload, binary_layout *layout)
{
    if (layout->dim_count >= 2)
        return true;
    const rgraph_matrix *reference_matrix =
        upload->reference ? &upload->reference->matrix : nullptr;
    size_t size = layout->shape[0];
    if (layout->dim_count == 1 && reference_matrix &&
        (reference_matrix->cols == size || reference_matrix->cols == 1)) {
        layout->shape[0] = size / reference_matrix->cols;
        layout->shape[layout->dim_count++] = reference_matrix->cols;
        return true;
    }
    return problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The array has %s, and a matrix needs two: rows and columns. Use "
                       "array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row.",
                       layout->dim_count == 1 ? "one dimension" : "no dimensions");
}

/* Sets `image_shape` to the height, width and channels of an array of images, or leaves it zero.
 * PyTorch's (N, C, H, W) is transposed to (N, H, W, C), unless the options or the reference table
 * imply the stored column order. */
static void infer_image_shape(const parse_context *upload, binary_layout *layout)
{
    size_t *image_shape = layout->image_shape;
    const size_t *shape = layout->shape, *requested = upload->options.image_shape;
    if (layout->dim_count == 3 || (layout->dim_count == 4 && shape[3] <= MAX_CHANNELS)) {
        memcpy(image_shape, (size_t[]){shape[1], shape[2], layout->dim_count == 4 ? shape[3] : 1},
               3 * sizeof *image_shape);
    } else if (layout->dim_count == 4 && shape[1] <= MAX_CHANNELS &&
               !upload_has_column_options(&upload->options)) {
        const size_t transposed[] = {shape[2], shape[3], shape[1]};
        const size_t *expected = upload->reference ? upload->reference->image_shape
                                 : requested[0]    ? requested
                                                   : transposed;
        if (memcmp(expected, transposed, sizeof transposed) == 0)
            memcpy(image_shape, transposed, sizeof transposed);
        layout->channels_first = image_shape[2] > 1;
    }
}

bool npy_read_header(parse_context *upload, npy_header *header)
{
    g_autofree char *text = parse_header_text(upload);
    if (!text)
        return false;
    const char *order = find_value(text, "fortran_order");
    *header = (npy_header){.layout.is_fortran_order = g_str_has_prefix(order, "True")};
    if (!header->layout.is_fortran_order && !g_str_has_prefix(order, "False"))
        return reject_malformed(upload, "its header has no fortran_order");
    return parse_dtype(upload, find_value(text, "descr"), header) &&
           parse_shape(upload, find_value(text, "shape"), &header->layout);
}

bool npy_read(parse_context *upload)
{
    npy_header header;
    if (!npy_read_header(upload, &header) ||
        (!header.is_numeric && !reject_dtype(upload, header.descr)) ||
        !promote_to_matrix(upload, &header.layout))
        return false;
    infer_image_shape(upload, &header.layout);
    return upload->sink->read_array(upload, &header.layout);
}
