#include "formats/binary/binary.h"

#include "formats/number.h"

double binary_read_item(const binary_layout *layout, const char *item, GString *text)
{
    uint64_t bits = 0;
    double value = 0;
    binary_copy_item(&bits, item, rgraph_dtype_size(layout->dtype), layout->is_byte_swapped);
    rgraph_matrix_row(&(rgraph_matrix){layout->dtype, 1, 1, &bits}, 0, &value);
    value = layout->is_bool ? value != 0 : value + 0.0; /* -0.0 becomes 0 */
    if (text && layout->dtype == RGRAPH_UINT64)         /* a double would round 64-bit integers */
        number_append_count(text, bits);
    else if (text && layout->dtype == RGRAPH_INT64)
        g_string_append_printf(text, "%" G_GINT64_FORMAT, (int64_t)bits);
    else if (text)
        number_append_short(text, value);
    return value;
}
