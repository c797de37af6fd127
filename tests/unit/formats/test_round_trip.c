/* A random table, written in any format and under any wrapper, reads back exactly. */
#include "analysis/read/read.h"
#include "formats/number.h"

#include <gio/gio.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

constexpr int TRIAL_COUNT = 300;
constexpr int MAX_ROWS = 40;
constexpr int MAX_COLS = 12;

typedef struct sample {
    GRand *random;
    size_t rows, cols;
    double values[MAX_ROWS][MAX_COLS];
    char ids[MAX_ROWS][64];
    bool has_ids; /* in the file that was written */
    GString *body;
    upload_options options;
    const char *content_type, *content_encoding;
} sample;

static int random_below(sample *test, int bound)
{
    return g_rand_int_range(test->random, 0, bound);
}

static void set_option(sample *test, const char *key, const char *value)
{
    assert_true(upload_options_set(&test->options, key, value, &(problem){}));
}

static double random_value(sample *test, int kind)
{
    double fraction = g_rand_double_range(test->random, -1, 1);
    const double kinds[] = {random_below(test, 256), random_below(test, 60000) - 30000,
                            random_below(test, 4096) / 64.0, fraction,
                            ldexp(fraction, random_below(test, 2090) - 1070)};
    return kinds[kind];
}

/* Later rows draw on wider kinds of values, so that the matrix has to widen as it fills. */
static void fill_sample(sample *test)
{
    static const char *const fragments[] = {"a",  ",", ";",  "\"", " ", "\t",
                                            "\n", "é", "😀", "\\", "7"};
    test->rows = 3 + random_below(test, MAX_ROWS - 2);
    test->cols = 1 + random_below(test, MAX_COLS);
    int kinds = 1 + random_below(test, 5);
    for (size_t i = 0; i < test->rows; i++) {
        for (size_t j = 0; j < test->cols; j++)
            test->values[i][j] = random_value(test, random_below(test, 1 + i * kinds / test->rows));
        g_snprintf(test->ids[i], sizeof test->ids[i], "r%zu_", i);
        for (int count = random_below(test, 6); count > 0; count--)
            g_strlcat(test->ids[i], fragments[random_below(test, G_N_ELEMENTS(fragments))],
                      sizeof test->ids[i]);
    }
}

/* Formats ------------------------------------------------------------------------------------- */

static void append_values(sample *test, size_t row, const char *separator, char decimal_mark)
{
    for (size_t j = 0; j < test->cols; j++) {
        g_autoptr(GString) text = g_string_new(nullptr);
        number_append_short(text, test->values[row][j]);
        g_string_append_printf(test->body, "%s%s", j ? separator : "",
                               g_strdelimit(text->str, ".", decimal_mark));
    }
}

static void write_csv(sample *test)
{
    static const char *const delimiters[] = {",", ";", "\t", " ", "|", ", ", "   "};
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\n\n"};
    const char *separator = delimiters[random_below(test, G_N_ELEMENTS(delimiters))];
    const char *end = line_ends[random_below(test, G_N_ELEMENTS(line_ends))];
    test->has_ids = true;
    g_string_append(test->body, "name");
    for (size_t j = 0; j < test->cols; j++)
        g_string_append_printf(test->body, "%sx%zu", separator, j);
    for (size_t i = 0; i < test->rows; i++) {
        g_autoptr(GString) id = g_string_new(test->ids[i]);
        g_string_replace(id, "\"", "\"\"", 0);
        g_string_append_printf(test->body, "%s\"%s\"%s", end, id->str, separator);
        append_values(test, i, separator, *separator == ';' ? ',' : '.');
    }
}

static void append_id(sample *test, size_t row)
{
    json_auto_t *id = json_string(test->ids[row]);
    g_autofree char *text = json_dumps(id, JSON_ENCODE_ANY | (row % 2 ? JSON_ENSURE_ASCII : 0));
    g_string_append(test->body, text);
}

static void append_list(sample *test, size_t row)
{
    g_string_append_c(test->body, '[');
    append_values(test, row, ", ", '.');
    g_string_append_c(test->body, ']');
}

static void append_array_record(sample *test, size_t row)
{
    g_string_append(test->body, "{\"embedding\":");
    append_list(test, row);
    g_string_append(test->body, ",\"label\":1,\"id\":");
    append_id(test, row);
    g_string_append_c(test->body, '}');
}

/* Each record starts at another key. */
static void append_flat_record(sample *test, size_t row)
{
    g_string_append(test->body, "{\"name\": ");
    append_id(test, row);
    for (size_t k = 0; k < test->cols; k++) {
        size_t j = (row + k) % test->cols;
        g_string_append_printf(test->body, ", \"x%zu\": ", j);
        number_append(test->body, test->values[row][j]);
    }
    g_string_append_c(test->body, '}');
}

typedef void item_writer(sample *test, size_t row);

static void append_series(sample *test, item_writer *append, const char *open,
                          const char *separator, const char *close)
{
    for (size_t i = 0; i < test->rows; i++) {
        g_string_append(test->body, i ? separator : open);
        append(test, i);
    }
    g_string_append(test->body, close);
}

static item_writer *choose_item_writer(sample *test)
{
    static item_writer *const writers[] = {append_list, append_array_record, append_flat_record};
    int choice = random_below(test, G_N_ELEMENTS(writers));
    test->has_ids = choice > 0;
    return writers[choice];
}

static void write_json(sample *test)
{
    append_series(test, choose_item_writer(test), " [", ",\n", "]");
}

static void write_json_lines(sample *test)
{
    append_series(test, choose_item_writer(test), "", "\r\n", "\n");
}

static void write_envelope(sample *test)
{
    test->has_ids = true;
    append_series(test, append_list, "{\"data\": [", ",", "],");
    append_series(test, append_id, "\"ids\": [", ",", "]}");
}

static void append_double(sample *test, double value, bool big_endian)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = big_endian ? GUINT64_TO_BE(bits) : GUINT64_TO_LE(bits);
    g_string_append_len(test->body, (const char *)&bits, sizeof bits);
}

/* The header is not padded, so the values are often out of alignment. */
static void write_npy(sample *test)
{
    bool fortran = random_below(test, 2), big_endian = random_below(test, 2);
    g_autofree char *header = g_strdup_printf(
        "{'descr': '%cf8', 'fortran_order': %s, 'shape': (%zu, %zu)}%*s\n", big_endian ? '>' : '<',
        fortran ? "True" : "False", test->rows, test->cols, random_below(test, 8), "");
    g_string_append_printf(test->body, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    for (size_t k = 0; k < test->rows * test->cols; k++)
        append_double(test,
                      fortran ? test->values[k % test->rows][k / test->rows]
                              : test->values[k / test->cols][k % test->cols],
                      big_endian);
}

static void write_raw(sample *test)
{
    g_autofree char *cols = g_strdup_printf("%zu", test->cols);
    set_option(test, "dtype", "float64");
    set_option(test, "cols", cols);
    for (size_t k = 0; k < test->rows * test->cols; k++)
        append_double(test, test->values[k / test->cols][k % test->cols], false);
}

/* Wrappers ------------------------------------------------------------------------------------ */

static void transcode_body(sample *test, const char *charset)
{
    gsize size = 0;
    g_autofree char *text =
        g_convert(test->body->str, -1, charset, "UTF-8", nullptr, &size, nullptr);
    g_string_append_len(g_string_truncate(test->body, 0), text, size);
    set_option(test, "charset", charset);
}

static void gzip_body(sample *test)
{
    static char compressed[1 << 17];
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
    gsize bytes_read = 0, bytes_written = 0;
    assert_int_equal(g_converter_convert(G_CONVERTER(gzip), test->body->str, test->body->len,
                                         compressed, sizeof compressed, G_CONVERTER_INPUT_AT_END,
                                         &bytes_read, &bytes_written, nullptr),
                     G_CONVERTER_FINISHED);
    g_string_append_len(g_string_truncate(test->body, 0), compressed, bytes_written);
}

static void wrap_body(sample *test, bool is_text)
{
    if (is_text && random_below(test, 3) == 0)
        g_string_prepend(test->body, "\ufeff");
    if (is_text && random_below(test, 3) == 0)
        transcode_body(test, random_below(test, 2) ? "UTF-16BE" : "GB18030");
    if (random_below(test, 4) == 0)
        gzip_body(test);
    if (random_below(test, 3) == 0) {
        g_string_prepend(test->body, "--cut\r\nContent-Disposition: form-data; name=\"file\"; "
                                     "filename=\"x\"\r\n\r\n");
        g_string_append(test->body, "\r\n--cut--\r\n");
        test->content_type = "multipart/form-data; boundary=cut";
    }
    if (random_below(test, 4) == 0) {
        gzip_body(test);
        test->content_encoding = "gzip";
    }
}

/* The property -------------------------------------------------------------------------------- */

static void assert_round_trip(sample *test, int seed)
{
    const upload_limits limits = {1 << 20, MAX_ROWS, MAX_COLS + 3, 2 * sizeof test->values};
    upload_body source = {memfd_create("body", 0), test->content_type, test->content_encoding,
                          g_get_tmp_dir(), nullptr};
    assert_int_equal(write(source.fd, test->body->str, test->body->len), test->body->len);
    problem error = {};
    table *parsed = upload_read(&source, &test->options, &limits, &error);
    close(source.fd);
    if (!parsed) {
        fail_msg("seed %d: %s", seed, error.detail);
        return;
    }
    assert_int_equal(parsed->matrix.rows, test->rows);
    assert_int_equal(parsed->matrix.cols, test->cols);
    assert_int_equal(parsed->ids.size > 0, test->has_ids);
    for (size_t i = 0; i < test->rows; i++) {
        double values[MAX_COLS];
        char buffer[ROW_ID_BUFFER_SIZE];
        rgraph_matrix_row(&parsed->matrix, i, values);
        for (size_t j = 0; j < test->cols; j++)
            if (values[j] != test->values[i][j])
                fail_msg("seed %d, row %zu: %a became %a", seed, i, test->values[i][j], values[j]);
        if (test->has_ids)
            assert_string_equal(get_row_id(parsed->ids, i, buffer), test->ids[i]);
    }
    table_free(parsed);
}

typedef struct format {
    void (*write)(sample *test);
    bool is_text;
} format;

static void test_round_trip(void **state)
{
    const format *kind = *state;
    for (int seed = 0; seed < TRIAL_COUNT; seed++) {
        sample test = {.random = g_rand_new_with_seed(seed), .body = g_string_new(nullptr)};
        fill_sample(&test);
        kind->write(&test);
        wrap_body(&test, kind->is_text);
        assert_round_trip(&test, seed);
        upload_options_clear(&test.options);
        g_string_free(test.body, TRUE);
        g_rand_free(test.random);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"csv", test_round_trip, .initial_state = &(format){write_csv, true}},
        {"json", test_round_trip, .initial_state = &(format){write_json, true}},
        {"json_lines", test_round_trip, .initial_state = &(format){write_json_lines, true}},
        {"json_envelope", test_round_trip, .initial_state = &(format){write_envelope, true}},
        {"npy", test_round_trip, .initial_state = &(format){write_npy, false}},
        {"raw", test_round_trip, .initial_state = &(format){write_raw, false}},
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
