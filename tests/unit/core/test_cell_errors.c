/* The detectors of wrong cells, through the public interface, on a table of seeded orders. */
#include "common/random.h"
#include "samples.h"

#include <rgraph/cells.h>
#include <rgraph/source.h>
#include <stdio.h>

constexpr size_t ROWS = 600;
constexpr size_t CELL_SIZE = 40;
constexpr size_t TOWN_COUNT = 20;

enum {
    WEIGHT,
    ID,
    TOWN,
    ZIP,
    REGION,
    STATUS,
    EMAIL,
    SHOP,
    COUNTRY,
    COLUMN_COUNT
};

/* Each cell is its own entry. Only WEIGHT is a feature. */
typedef struct orders {
    double weights[ROWS];
    char cells[COLUMN_COUNT][ROWS][CELL_SIZE];
    uint8_t kinds[COLUMN_COUNT][ROWS];
    uint32_t offsets[ROWS];
    rgraph_source_column columns[COLUMN_COUNT];
    rgraph_table table;
} orders;

static const char *make_word(uint64_t seed, char word[static 9])
{
    for (size_t i = 0; i < 8; i++)
        word[i] = (char)((i ? 'a' : 'A') + rg_next_random(&seed) % 26);
    word[8] = '\0';
    return word;
}

#define SET_CELL(data, row, column, ...)                                                           \
    snprintf((data)->cells[column][row], CELL_SIZE, __VA_ARGS__)

/* Row r is in town r % TOWN_COUNT. */
static orders *make_orders(uint64_t seed)
{
    static const char *const statuses[] = {"shipped", "shipped", "open", "returned"};
    static const char *const shops[] = {"Bakery", "Pharmacy", "Hardware"};
    orders *data = calloc(1, sizeof *data);
    assert_non_null(data);
    char word[9];
    for (size_t row = 0; row < ROWS; row++) {
        size_t town = row % TOWN_COUNT;
        SET_CELL(data, row, WEIGHT, "%g",
                 data->weights[row] = round(500 + 50 * draw_normal(&seed)));
        SET_CELL(data, row, ID, "ORD-%zu", 10000 + row);
        SET_CELL(data, row, TOWN, "%s", make_word(town, word));
        SET_CELL(data, row, ZIP, "%zu", 35000 + 7 * town);
        SET_CELL(data, row, REGION, "%s", make_word(100 + town % 4, word));
        SET_CELL(data, row, STATUS, "%s", statuses[rg_next_random(&seed) % 4]);
        SET_CELL(data, row, EMAIL, "%s@example.org", make_word(rg_next_random(&seed), word));
        SET_CELL(data, row, SHOP, "%s %s", make_word(rg_next_random(&seed), word), shops[row % 3]);
        SET_CELL(data, row, COUNTRY, "España");
        data->offsets[row] = row * CELL_SIZE;
    }
    for (size_t c = 0; c < COLUMN_COUNT; c++)
        data->columns[c] = (rgraph_source_column){
            .name = "",
            .type = c == WEIGHT ? RGRAPH_SOURCE_NUMBER : RGRAPH_SOURCE_TEXT,
            .role = c == WEIGHT ? RGRAPH_ROLE_FEATURE : RGRAPH_ROLE_OTHER,
            .feature = c == WEIGHT ? 0 : RGRAPH_NONE,
            .reference = (int32_t)c,
            .entry_count = ROWS,
            .kinds = data->kinds[c],
            .offsets = data->offsets,
            .texts = (const char *)data->cells[c],
        };
    data->table = (rgraph_table){.matrix = {RGRAPH_FLOAT64, ROWS, 1, data->weights},
                                 .keeps_gaps = true,
                                 .source_columns = data->columns,
                                 .source_column_count = COLUMN_COUNT};
    return data;
}

static rgraph_result *detect_orders(const orders *data)
{
    rgraph_params params = rgraph_default_params();
    rgraph_result *result = nullptr;
    assert_int_equal(rgraph_detect_table(&data->table, &params, &result), RGRAPH_OK);
    return result;
}

typedef struct planted_error {
    size_t row, column;
    const char *text;
    rgraph_cell_kind kind;
    bool is_determined; /* the suggestion is the original text */
} planted_error;

static const planted_error planted[] = {
    {10, STATUS, "returend", RGRAPH_CELL_SPELLING, false},
    {20, ZIP, "35014", RGRAPH_CELL_DEPENDENCY, true},
    {30, ZIP, "3x070", RGRAPH_CELL_DEPENDENCY, true},
    {40, EMAIL, "nobody.example.org", RGRAPH_CELL_PATTERN, false},
    {50, REGION, "", RGRAPH_CELL_MISSING, true},
    {60, COUNTRY, "Espaa", RGRAPH_CELL_SPELLING, true},
    {70, COUNTRY, "", RGRAPH_CELL_MISSING, true},
    {80, ID, "ORD10080", RGRAPH_CELL_PATTERN, true},
    {90, WEIGHT, "50000", RGRAPH_CELL_RANGE, false},
    {90, SHOP, "Corner Pharmcay", RGRAPH_CELL_SPELLING, false},
};

static orders *make_dirty_orders(uint64_t seed)
{
    orders *data = make_orders(seed);
    for (const planted_error *e = planted; e < planted + ARRAY_LENGTH(planted); e++) {
        SET_CELL(data, e->row, e->column, "%s", e->text);
        data->kinds[e->column][e->row] = e->text[0] ? RGRAPH_ENTRY_TEXT : RGRAPH_ENTRY_MISSING;
        if (e->column == WEIGHT)
            data->weights[e->row] = strtod(e->text, nullptr);
    }
    return data;
}

static const rgraph_cell_error *get_error(const rgraph_cell_errors *errors, size_t row,
                                          size_t column)
{
    size_t count;
    const rgraph_cell_error *error = rgraph_find_cell_errors(errors, row, &count);
    for (; count > 0; count--, error++)
        if (error->column == column && error->probability > 0.5)
            return error;
    fail_msg("row %zu, column %zu is not reported", row, column);
    abort();
}

static const char *get_suggestion(const rgraph_cell_errors *errors, size_t row, size_t column)
{
    const rgraph_cell_error *error = get_error(errors, row, column);
    return error->is_determined ? rgraph_get_cell_text(errors, error->expected_text) : "(none)";
}

static void assert_planted_errors(const rgraph_cell_errors *errors, uint64_t seed)
{
    orders *clean = make_orders(seed);
    for (const planted_error *e = planted; e < planted + ARRAY_LENGTH(planted); e++) {
        assert_string_equal(rgraph_cell_kind_name(get_error(errors, e->row, e->column)->kind),
                            rgraph_cell_kind_name(e->kind));
        if (e->is_determined)
            assert_string_equal(get_suggestion(errors, e->row, e->column),
                                clean->cells[e->column][e->row]);
    }
    assert_string_equal(get_suggestion(errors, 10, STATUS), "returned");
    assert_string_equal(rgraph_get_cell_text(errors, get_error(errors, 90, SHOP)->expected_text),
                        "Corner Pharmacy");
    assert_string_equal(get_suggestion(errors, 40, EMAIL), "(none)");
    assert_int_equal(get_error(errors, 20, ZIP)->predictors[0], TOWN);
    assert_int_equal(get_error(errors, 20, ZIP)->alternatives[0], RGRAPH_NONE);
    assert_int_equal(rgraph_count_cell_errors(errors, 0.5), ARRAY_LENGTH(planted));
    for (size_t i = 1; i < errors->count; i++)
        assert_less_equal(errors->items[errors->ranking[i]].probability,
                          errors->items[errors->ranking[i - 1]].probability);
    free(clean);
}

static void test_each_kind_of_error_is_found_and_raises_its_row(void **)
{
    orders *data = make_dirty_orders(1);
    rgraph_result *result = detect_orders(data);
    assert_planted_errors(rgraph_result_cell_errors(result), 1);
    for (const planted_error *e = planted; e < planted + ARRAY_LENGTH(planted); e++)
        assert_int_equal(result->score[e->row] > result->threshold, e->kind != RGRAPH_CELL_MISSING);
    rgraph_result_free(result);
    free(data);
}

static void test_rare_valid_values_are_not_reported(void **)
{
    orders *data = make_orders(2);
    SET_CELL(data, 0, ID, "ORD-100000"); /* a serial number may gain a digit */
    SET_CELL(data, 1, STATUS, "on hold");
    SET_CELL(data, 2, SHOP, "O'Neil & Sons No. 2");
    SET_CELL(data, 3, EMAIL, "first.last@mail.example.co.uk");
    data->cells[TOWN][4][3] ^= 1; /* a similar name, but of another town */
    SET_CELL(data, 4, ZIP, "48210");
    SET_CELL(data, 4, REGION, "%s", make_word(101, (char[9]){}));
    rgraph_result *result = detect_orders(data);
    assert_int_equal(rgraph_count_cell_errors(rgraph_result_cell_errors(result), 0.5), 0);
    rgraph_result_free(result);
    free(data);
}

static void test_repeated_key_is_reported_unless_the_whole_row_repeats(void **)
{
    orders *data = make_orders(3);
    SET_CELL(data, 11, ID, "ORD-10010");
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        memcpy(data->cells[column][21], data->cells[column][20], CELL_SIZE);
    data->weights[21] = data->weights[20];
    rgraph_result *result = detect_orders(data);
    const rgraph_cell_errors *errors = rgraph_result_cell_errors(result);
    assert_int_equal(rgraph_count_cell_errors(errors, 0.5), 2);
    assert_int_equal(get_error(errors, 11, ID)->kind, RGRAPH_CELL_DUPLICATE_KEY);
    assert_int_equal(get_error(errors, 11, ID)->other_row, 10);
    assert_int_equal(get_error(errors, 10, ID)->other_row, 11);
    rgraph_result_free(result);
    free(data);
}

static void test_either_of_two_contradicting_names_could_be_wrong(void **)
{
    orders *data = make_orders(4);
    for (size_t row = 0; row < ROWS; row++)
        SET_CELL(data, row, ZIP, "%s",
                 make_word(200 + row % TOWN_COUNT + 4 * (row == 7), (char[9]){}));
    rgraph_result *result = detect_orders(data);
    const rgraph_cell_errors *errors = rgraph_result_cell_errors(result);
    assert_int_equal(rgraph_count_cell_errors(errors, 0.5), 1);
    const rgraph_cell_error *error = &errors->items[errors->ranking[0]];
    assert_int_equal(error->row, 7);
    assert_int_equal(1U << error->column | 1U << error->alternatives[0], 1 << TOWN | 1 << ZIP);
    rgraph_result_free(result);
    free(data);
}

static void test_probabilities_do_not_depend_on_the_order_of_rows(void **)
{
    orders *data = make_dirty_orders(5), *reversed = make_orders(5);
    for (size_t row = 0; row < ROWS; row++) {
        reversed->weights[ROWS - 1 - row] = data->weights[row];
        for (size_t column = 0; column < COLUMN_COUNT; column++) {
            memcpy(reversed->cells[column][ROWS - 1 - row], data->cells[column][row], CELL_SIZE);
            reversed->kinds[column][ROWS - 1 - row] = data->kinds[column][row];
        }
    }
    rgraph_result *a = detect_orders(data), *b = detect_orders(reversed);
    for (const planted_error *e = planted; e < planted + ARRAY_LENGTH(planted); e++)
        assert_true(
            get_error(rgraph_result_cell_errors(a), e->row, e->column)->probability ==
            get_error(rgraph_result_cell_errors(b), ROWS - 1 - e->row, e->column)->probability);
    rgraph_result_free(a);
    rgraph_result_free(b);
    free(data);
    free(reversed);
}

static bool write_stream(void *stream, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, stream) == size;
}

static void test_saved_result_keeps_its_errors(void **)
{
    orders *data = make_dirty_orders(6);
    rgraph_result *result = detect_orders(data), *loaded = nullptr;
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    assert_int_equal(rgraph_result_save(result, write_stream, stream), RGRAPH_OK);
    fclose(stream);
    assert_int_equal(rgraph_result_load(bytes, size, &loaded), RGRAPH_OK);
    assert_planted_errors(rgraph_result_cell_errors(loaded), 6);
    rgraph_result_free(loaded);
    rgraph_result_free(result);
    free(bytes);
    free(data);
}

static void test_saved_model_checks_new_rows_without_the_unique_texts(void **)
{
    orders *reference = make_orders(7), *data = make_dirty_orders(8);
    rgraph_result *result = detect_orders(reference);
    rgraph_model *model = nullptr, *loaded = nullptr;
    char *bytes;
    size_t size, stored_count = 0;
    FILE *stream = open_memstream(&bytes, &size);
    assert_int_equal(rgraph_model_create_table(&reference->table, result, &model), RGRAPH_OK);
    assert_int_equal(rgraph_model_save(model, nullptr, 0, write_stream, stream), RGRAPH_OK);
    fclose(stream);
    for (size_t row = 0; row < ROWS; row++)
        stored_count += memmem(bytes, size, reference->cells[EMAIL][row], 20) != nullptr;
    assert_less_equal(stored_count, 1); /* the example of the pattern */
    assert_int_equal(rgraph_model_load(bytes, size, &loaded), RGRAPH_OK);

    double p_values[ROWS];
    rgraph_batch *batch = nullptr;
    assert_int_equal(rgraph_batch_create_table(loaded, &data->table,
                                               &(rgraph_outputs){.p_value = p_values}, &batch),
                     RGRAPH_OK);
    for (size_t tile = rgraph_batch_tiles(batch); tile-- > 0;)
        assert_int_equal(rgraph_batch_run_tile(batch, tile), RGRAPH_OK);
    rgraph_cell_errors errors;
    assert_int_equal(rgraph_batch_list_cell_errors(batch, &errors), RGRAPH_OK);
    assert_planted_errors(&errors, 8);
    assert_less_equal(p_values[20], 0.01);

    rgraph_cell_errors_clear(&errors);
    rgraph_batch_free(batch);
    rgraph_model_free(loaded);
    rgraph_model_free(model);
    rgraph_result_free(result);
    free(bytes);
    free(data);
    free(reference);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_error_is_found_and_raises_its_row),
        cmocka_unit_test(test_rare_valid_values_are_not_reported),
        cmocka_unit_test(test_repeated_key_is_reported_unless_the_whole_row_repeats),
        cmocka_unit_test(test_either_of_two_contradicting_names_could_be_wrong),
        cmocka_unit_test(test_probabilities_do_not_depend_on_the_order_of_rows),
        cmocka_unit_test(test_saved_result_keeps_its_errors),
        cmocka_unit_test(test_saved_model_checks_new_rows_without_the_unique_texts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
