/* NumPy's file format, versions 1.0 to 3.0. npy_read() is declared in readers.h. */
#ifndef FORMATS_BINARY_NPY_H
#define FORMATS_BINARY_NPY_H

#include "formats/parse_context.h"

#define NPY_MAGIC "\x93NUMPY"

/* Appends the header for a vector of doubles, or for a matrix of floats, in host byte order. */
void npy_append_vector_header(GString *out, size_t count);
void npy_append_matrix_header(GString *out, size_t rows, size_t cols);

typedef struct npy_header {
    char descr[24];       /* as written, such as "<U12"; "[" if the array is structured */
    bool is_numeric;      /* the layout's dtype is set */
    binary_layout layout; /* dim_count may be less than 2 */
} npy_header;

/* Parses the header and advances content.start to the values. */
[[nodiscard]] bool npy_read_header(parse_context *upload, npy_header *header);

#endif
