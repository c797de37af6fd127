/* The layout of a packed array: the values of an npy file, or a raw body. */
#ifndef FORMATS_BINARY_BINARY_H
#define FORMATS_BINARY_BINARY_H

#include <glib.h>
#include <rgraph/rgraph.h>

constexpr int BINARY_MAX_DIMS = 4;

typedef struct binary_layout {
    rgraph_dtype dtype;
    bool is_byte_swapped;                     /* relative to the host's byte order */
    bool is_fortran_order;                    /* the first axis varies fastest */
    bool is_bool;                             /* any nonzero byte is read as 1 */
    bool channels_first;                      /* stored as (N, C, H, W), read as (N, H, W, C) */
    size_t dim_count, shape[BINARY_MAX_DIMS]; /* dim_count >= 2; shape[0] is the row count */
    size_t image_shape[3];                    /* that the shape implies, or zeros */
} binary_layout;

/* Copies an item of `size` bytes to `dest`, in the host's byte order. */
static inline void binary_copy_item(void *dest, const char *item, size_t size, bool is_byte_swapped)
{
    for (size_t i = 0; i < size; i++)
        ((char *)dest)[i] = item[is_byte_swapped ? size - 1 - i : i];
}

/* Returns the value of `item`. Unless `text` is nullptr, appends the exact value to it. */
double binary_read_item(const binary_layout *layout, const char *item, GString *text);

#endif
