/* npz, zip and tar, through the common harness. Each body is also read as new rows for an image
 * dataset, so that a single image reaches the decoders without archive checksums. */
#include "harness.h"

#include "analysis/read/read.h"
#include "base/budget.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int MEMORY_BYTES = 64 << 20;

static const upload_limits limits = {
    .bytes = 20000, .rows = 20, .cols = 999, .matrix_bytes = 99999};

static void check_pixels(const table *images)
{
    const float *values = images->matrix.values;
    for (size_t i = 0; i < images->matrix.rows * images->matrix.cols; i++) {
        bool unreadable = images->issues[i / images->matrix.cols] != 0;
        g_assert(unreadable ? isnan(values[i]) : values[i] >= 0 && values[i] <= UINT8_MAX);
    }
}

static void read_as_images(const uint8_t *data, size_t size, size_t channels)
{
    static const uint8_t black[RGRAPH_MIN_ROWS * 2 * 5 * 3];
    table reference_table = {
        .core = {.matrix = {RGRAPH_UINT8, RGRAPH_MIN_ROWS, channels * 2 * 5, black},
                 .image_shape = {2, 5, channels}}};
    upload_body body = {.fd = memfd_create("body", 0), .scratch_dir = g_get_tmp_dir()};
    ssize_t written = write(body.fd, data, size);
    g_assert(written == (ssize_t)size);
    problem error = {};
    g_autoptr(table) rows =
        upload_read_rows(&body, &(upload_options){}, &limits, &reference_table, &error);
    g_assert(rows || problem_get_http_status(error.kind) / 100 == 4);
    if (rows && rows->issues)
        check_pixels(rows);
    close(body.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    budget_set_limit(MEMORY_BYTES);
    fuzz_upload(data, size, nullptr);
    const uint8_t *options_end = memchr(data, '\n', size);
    if (options_end)
        read_as_images(options_end + 1, data + size - options_end - 1, size % 2 ? 1 : 3);
    g_assert(budget_get_used_bytes() == 0);
    return 0;
}
