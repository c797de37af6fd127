/* A table's source columns give back every cell's text, from any number of threads and after
 * saving. */
#include "analysis/read/read.h"
#include "table/saved.h"

#include <rgraph/source.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

constexpr int ROWS = 8000; /* several batches */

enum {
    SEQ,
    NOTE,
    KIND,
    COUNT,
    REAL,
    POWER,
    PRICE,
    STAMP,
    DAY,
    UNIT,
    SECRET,
    COLUMN_COUNT
};

static const char header[] = "seq,note,kind,count,real,power,price,stamp,day,unit,secret\n";

/* Runs the tiles in reverse, as if on four threads. */
static rgraph_status run_reversed(void *, const tile_set *tiles)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t tile = tiles->count; !status && tile-- > 0;)
        status = tiles->run(tiles->context, tile);
    return status;
}

static table *read_csv(const char *text, const table *reference_table, const work_context *work)
{
    static const upload_limits limits = {UINT32_MAX, ROWS, 100, UINT32_MAX};
    upload_body body = {memfd_create("body", 0), "text/csv", .work = work};
    upload_options options = {};
    problem error = {};
    assert_int_equal(write(body.fd, text, strlen(text)), strlen(text));
    assert_true(reference_table ||
                upload_options_set(&options, "ignore_columns", "secret", &error));
    table *data = upload_read_rows(&body, &options, &limits, reference_table, &error);
    upload_options_clear(&options);
    close(body.fd);
    assert_non_null(data);
    return data;
}

static char *format_time(const char *format, time_t seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    return g_date_time_format(time, format);
}

static char *make_cell(GRand *random, int row, int column)
{
    static const char *const irregular[] = {"",
                                            "NA",
                                            "+5",
                                            "5.",
                                            ".5",
                                            "-0.0",
                                            "007",
                                            "1e3",
                                            "25E-1",
                                            "oops",
                                            "\1\2",
                                            "inf",
                                            "0.10000000000000000001"};
    static const char *const kinds[] = {"red", "Red", " red", "True", "3.0", "n/a"};
    int integer = g_rand_int_range(random, -99999, 99999);
    double real = g_rand_double_range(random, -1, 1);
    if (column >= COUNT && column <= DAY && row % 97 == 50)
        return g_strdup(irregular[row / 97 % G_N_ELEMENTS(irregular)]);
    switch (column) {
    case SEQ:
        return g_strdup_printf("%d", row * 7 % ROWS);
    case NOTE:
        return g_strdup_printf("say \"%d\",\né", integer / 8);
    case KIND:
        return g_strdup(kinds[abs(integer) % G_N_ELEMENTS(kinds)]);
    case COUNT:
        return g_strdup_printf("%d", integer);
    case REAL:
        return g_strdup_printf("%.*f", 1 + abs(integer) % 17, real * 10);
    case POWER:
        return g_strdup_printf("%.18e", real * 1000);
    case PRICE:
        return g_strdup_printf("$%d,%03d.%02d", 1 + row % 99, abs(integer) % 1000, row % 100);
    case STAMP:
        return format_time("%Y-%m-%dT%H:%M:%SZ", integer * 40009LL);
    case DAY:
        return format_time("%-m/%-d/%Y", integer / 4 * 86400LL);
    case UNIT:
        return g_strdup("1.50");
    default:
        return g_strdup_printf("%x", integer);
    }
}

static void assert_texts_equal(const table *data, const GPtrArray *cells)
{
    assert_int_equal(data->core.source_column_count, COLUMN_COUNT);
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    for (size_t i = 0; i < cells->len; i++)
        assert_string_equal(
            rgraph_source_get_text(&data->core, i % COLUMN_COUNT, i / COLUMN_COUNT, buffer),
            cells->pdata[i]);
}

static bool append_bytes(void *array, const void *bytes, size_t size)
{
    return g_byte_array_append(array, bytes, size);
}

static void test_every_text_is_kept(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = g_string_new(header);
    for (int i = 0; i < ROWS * COLUMN_COUNT; i++) {
        g_ptr_array_add(cells, make_cell(random, i / COLUMN_COUNT, i % COLUMN_COUNT));
        g_autoptr(GString) escaped = g_string_new(cells->pdata[i]);
        g_string_replace(escaped, "\"", "\"\"", 0);
        g_string_append_printf(text, "\"%s\"%c", escaped->str, (i + 1) % COLUMN_COUNT ? ',' : '\n');
    }
    g_autoptr(table) data = read_csv(text->str, nullptr, nullptr);
    assert_texts_equal(data, cells);
    for (int j = COUNT; j <= DAY; j++) /* templates, and the irregular cells */
        assert_in_range(data->core.source_columns[j].entry_count, 13, 40);
    assert_true(data->core.source_columns[SEQ].is_row_number);
    assert_int_equal(data->core.source_columns[SECRET].role, RGRAPH_ROLE_EXCLUDED);
    assert_int_equal(data->core.source_columns[UNIT].role, RGRAPH_ROLE_OTHER);
    for (int row = 50; row < 5 * 97; row += 97)
        assert_int_equal(rgraph_source_is_missing(&data->core, REAL, row), row < 2 * 97);

    g_autoptr(table) parallel =
        read_csv(text->str, nullptr, &(work_context){.thread_count = 4, .run_tiles = run_reversed});
    assert_int_equal(parallel->source.size, data->source.size);
    assert_memory_equal(parallel->source.bytes, data->source.bytes, data->source.size);

    g_autoptr(GByteArray) saved = g_byte_array_new();
    assert_true(table_save(data, TABLE_WHOLE, append_bytes, saved));
    g_autoptr(table) loaded = table_load(saved->data, saved->len, &(problem){});
    loaded->matrix.values = data->matrix.values;
    assert_texts_equal(loaded, cells);
    assert_string_equal(text_list_get(loaded->ids, 3), "21");
    assert_in_range(table_get_saved_size(data, TABLE_SCHEMA), 1, 4096);
}

static void test_new_rows_keep_and_match_their_columns(void **)
{
    g_autoptr(table) reference = read_csv("id,paid,gift,sex,currency,secret\n"
                                          "a1,yes,0,F,EUR,x\na2,no,1,M,EUR,y\n"
                                          "a3,yes,1,F,EUR,z\na4,no,0,M,EUR,w\n",
                                          nullptr, nullptr);
    g_autoptr(table) rows = read_csv("currency,sex,gift,remark,paid,id\n"
                                     "USD,0,Yes,late,1,a9\nUSD,M,FALSE,soon,False,a9\n",
                                     reference, nullptr);
    const int expected_references[] = {4, 3, 2, RGRAPH_NONE, 1, 0};
    const int expected_features[] = {RGRAPH_NONE, 2, 1, RGRAPH_NONE, 0, RGRAPH_NONE};
    const rgraph_source_column *columns = rows->core.source_columns;
    assert_int_equal(rows->core.source_column_count, 6);
    for (size_t j = 0; j < 6; j++) {
        assert_int_equal(columns[j].reference, expected_references[j]);
        assert_int_equal(columns[j].feature, expected_features[j]);
        assert_int_equal(columns[j].is_key, j == 5);
    }
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    assert_string_equal(rgraph_source_get_text(&rows->core, 0, 1, buffer), "USD");
    assert_string_equal(rgraph_source_get_text(&rows->core, 2, 0, buffer), "Yes");

    const double expected_values[2][3] = {{1, 1, 2}, {0, 0, 1}}; /* sex is not a boolean */
    for (size_t row = 0; row < 2; row++) {
        double values[3];
        rgraph_matrix_row(&rows->matrix, row, values);
        assert_memory_equal(values, expected_values[row], sizeof values);
    }
}

/* Earlier releases stored no source section. */
static void test_old_table_gets_the_columns_that_it_has(void **)
{
    g_autoptr(table) data = read_csv("order_id,kind,price,day,secret\n"
                                     "7,red,1.50,13/1/2024,x\n8,,2,14/1/2024,y\n"
                                     "9,blue,,15/1/2024,z\n7b,red,4,16/1/2024,w\n",
                                     nullptr, nullptr);
    table old = *data;
    old.source.size = 0;
    g_autoptr(GByteArray) saved = g_byte_array_new();
    assert_true(table_save(&old, TABLE_WHOLE, append_bytes, saved));
    g_autoptr(table) loaded = table_load(saved->data, saved->len, &(problem){});
    loaded->matrix.values = data->matrix.values;
    static const char *const expected[3][5] = {{"7", "red", "1.5", "2024-01-13", ""},
                                               {"8", "", "2", "2024-01-14", ""},
                                               {"9", "blue", "", "2024-01-15", ""}};
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    for (size_t row = 0; row < 3; row++) {
        for (size_t j = 0; j < 5; j++) {
            assert_string_equal(rgraph_source_get_text(&loaded->core, j, row, buffer),
                                expected[row][j]);
            assert_int_equal(rgraph_source_is_missing(&loaded->core, j, row), !*expected[row][j]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_text_is_kept),
        cmocka_unit_test(test_new_rows_keep_and_match_their_columns),
        cmocka_unit_test(test_old_table_gets_the_columns_that_it_has),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
