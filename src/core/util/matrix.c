/* Reads a row of any element type as doubles. */
#include <math.h>
#include <rgraph/rgraph.h>

/* IEEE 754 binary16: a sign, 5 bits of exponent biased by 15, and 10 bits of fraction. Without
 * F16C, converting a _Float16 is a libgcc call that is 5 times slower than this. */
static double half_to_double(uint16_t half)
{
    int exponent = half >> 10 & 31;
    int fraction = half & 1023;
    double sign = half >> 15 ? -1 : 1;
    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    if (exponent == 0)
        return sign * fraction * 0x1p-24;
    return sign * (1024 + fraction) * (1 << exponent) * 0x1p-25;
}

#define DEFINE_READER(name, type, convert)                                                         \
    static void name(const void *from, size_t count, double *to)                                   \
    {                                                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            to[i] = convert(((const type *)from)[i]);                                              \
    }

DEFINE_READER(read_uint8, uint8_t, (double))
DEFINE_READER(read_int8, int8_t, (double))
DEFINE_READER(read_uint16, uint16_t, (double))
DEFINE_READER(read_int16, int16_t, (double))
DEFINE_READER(read_uint32, uint32_t, (double))
DEFINE_READER(read_int32, int32_t, (double))
DEFINE_READER(read_uint64, uint64_t, (double))
DEFINE_READER(read_int64, int64_t, (double))
DEFINE_READER(read_float16, uint16_t, half_to_double)
DEFINE_READER(read_float32, float, (double))
DEFINE_READER(read_float64, double, (double))

static const struct {
    const char *name;
    size_t size;
    void (*read)(const void *from, size_t count, double *to);
} dtypes[RGRAPH_DTYPE_COUNT] = {
    [RGRAPH_UINT8] = {"uint8", 1, read_uint8},
    [RGRAPH_INT8] = {"int8", 1, read_int8},
    [RGRAPH_UINT16] = {"uint16", 2, read_uint16},
    [RGRAPH_INT16] = {"int16", 2, read_int16},
    [RGRAPH_UINT32] = {"uint32", 4, read_uint32},
    [RGRAPH_INT32] = {"int32", 4, read_int32},
    [RGRAPH_UINT64] = {"uint64", 8, read_uint64},
    [RGRAPH_INT64] = {"int64", 8, read_int64},
    [RGRAPH_FLOAT16] = {"float16", 2, read_float16},
    [RGRAPH_FLOAT32] = {"float32", 4, read_float32},
    [RGRAPH_FLOAT64] = {"float64", 8, read_float64},
};

size_t rgraph_dtype_size(rgraph_dtype dtype)
{
    return (unsigned)dtype < RGRAPH_DTYPE_COUNT ? dtypes[dtype].size : 0;
}

const char *rgraph_dtype_name(rgraph_dtype dtype)
{
    return (unsigned)dtype < RGRAPH_DTYPE_COUNT ? dtypes[dtype].name : "unknown";
}

void rgraph_matrix_row(const rgraph_matrix *matrix, size_t row, double *values)
{
    if ((unsigned)matrix->dtype >= RGRAPH_DTYPE_COUNT) {
        for (size_t c = 0; c < matrix->cols; c++)
            values[c] = NAN;
        return;
    }
    size_t offset = row * matrix->cols * dtypes[matrix->dtype].size;
    dtypes[matrix->dtype].read((const char *)matrix->values + offset, matrix->cols, values);
}
