/* The streams' exact output, for any chunk size. */
#include "analysis/write/matrix_market.h"
#include "analysis/write/scores.h"
#include "analysis/write/text.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const double score[] = {0.25, NAN, 0.75, 0.5, 0.75};
static const double mass[] = {0.5, NAN, 0, 0.125, 0};
static const int32_t duplicate_of[] = {-1, -1, -1, -1, 2};
static const uint32_t ranking[] = {2, 4, 3, 0, 1};
static const table data = {.matrix = {RGRAPH_FLOAT64, 5, 1, mass}};
static const scored_rows five_rows = {.data = &data,
                                      .threshold = 0.5,
                                      .score = score,
                                      .walk_mass = mass,
                                      .ranking = ranking,
                                      .duplicate_of = duplicate_of};

static void assert_stream_equals(stream *reply, size_t chunk_size, const char *expected)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    char buffer[256];
    for (size_t size; (size = stream_read(reply, buffer, chunk_size)) > 0;)
        g_string_append_len(text, buffer, size);
    stream_free(reply);
    assert_string_equal(text->str, expected);
}

static void assert_page_equals(const scored_rows *rows, row_selection selection,
                               scores_layout layout, const char *expected)
{
    row_page page;
    problem error;
    assert_true(page_select(&page, rows, &selection, &error));
    for (size_t chunk_size = 1; chunk_size <= 256; chunk_size++)
        assert_stream_equals(scores_create_stream(rows, &page, layout), chunk_size, expected);
    page_clear(&page);
}

static void test_output_is_independent_of_chunk_size(void **)
{
    assert_page_equals(&five_rows, (row_selection){.limit = SIZE_MAX},
                       (scores_layout){.format = SCORES_CSV},
                       "row,id,score,outlier,walk_mass,duplicate_of\n0,0,0.25,false,0.5,\n"
                       "1,1,,false,,\n2,2,0.75,true,0,\n3,3,0.5,false,0.125,\n4,4,0.75,true,0,2\n");
}

static void test_csv_quotes_only_significant_spaces(void **)
{
    static const char *const cases[][2] = {
        {"Brown Ale", "Brown Ale"}, {" Ale", "\" Ale\""},          {"Ale ", "\"Ale \""},
        {"Ale  =1", "\"Ale  =1\""}, {"=1 +A1", "\"'=1 +A1\""},     {"@a b", "'@a b"},
        {"=1 + A1", "'=1 + A1"},    {"Ale - Brown", "Ale - Brown"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) out = g_string_new(nullptr);
        csv_style.append_cell(out, cases[i][0]);
        assert_string_equal(out->str, cases[i][1]);
    }
}

static void test_pagination_follows_filtering(void **)
{
    scored_rows lower = five_rows;
    lower.threshold = 0.3;
    row_selection page = {.filter.outliers = true, .order = ORDER_SCORE, .offset = 1, .limit = 1};
    assert_page_equals(
        &lower, page, (scores_layout){.with_values = true},
        "{\"total\":3,\"threshold\":0.3,\"rows\":[\n{\"row\":4,\"id\":\"4\",\"score\":"
        "0.75,\"outlier\":true,\"walk_mass\":0,\"duplicate_of\":2,\"values\":[0]}]}\n");
    page.offset = SIZE_MAX;
    assert_page_equals(&lower, page, (scores_layout){},
                       "{\"total\":3,\"threshold\":0.3,\"rows\":[]}\n");
}

static void test_rank_is_one_based_ranking_index(void **)
{
    for (size_t index = 0; index < G_N_ELEMENTS(ranking); index++)
        assert_int_equal(row_get_rank(&five_rows, ranking[index]), index + 1);
}

static void test_matrix_market_is_one_based_and_skips_empty_rows(void **)
{
    rgraph_result result = {
        .rows = 4,
        .graph = {(uint64_t[]){0, 0, 2, 2, 3}, (rgraph_term[]){{0, 0.5F}, {3, -1}, {1, 2}}}};
    assert_stream_equals(
        matrix_market_create_stream(&result), 7,
        "%%MatrixMarket matrix coordinate real general\n4 4 3\n2 1 0.5\n2 4 -1\n4 2 2\n");
    result.rows = 1;
    assert_stream_equals(matrix_market_create_stream(&result), 7,
                         "%%MatrixMarket matrix coordinate real general\n1 1 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_output_is_independent_of_chunk_size),
        cmocka_unit_test(test_csv_quotes_only_significant_spaces),
        cmocka_unit_test(test_pagination_follows_filtering),
        cmocka_unit_test(test_rank_is_one_based_ranking_index),
        cmocka_unit_test(test_matrix_market_is_one_based_and_skips_empty_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
