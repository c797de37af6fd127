/* Running a detection tile by tile, and saving and loading its result. */
#include "samples.h"

#include "common/random.h"

#include <stdio.h>

typedef struct fixture {
    rgraph_matrix matrix;
    rgraph_params params;
    rgraph_result *result;
} fixture;

/* The rows include near duplicates, an exact duplicate, and one that is excluded. */
static int set_up(void **state)
{
    fixture *f = *state = malloc(sizeof *f);
    f->matrix = make_matrix((matrix_spec){700, 24, 5, 4, 30, .noise = 0.1});
    for (size_t i = 0; i < 10 * f->matrix.cols; i++)
        get_row(f->matrix, 600)[i] = get_row(f->matrix, 25)[i] + (i < f->matrix.cols ? 0 : 1e-3);
    get_row(f->matrix, 99)[3] = NAN;
    f->params = rgraph_default_params();
    f->params.clusters = RGRAPH_CLUSTERS_AUTO;
    f->result = run_detection(f->matrix, f->params);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    rgraph_result_free(f->result);
    free_matrix(f->matrix);
    free(f);
    return 0;
}

/* Runs each phase's tiles in reverse order, until the end or the portable phase. */
static size_t run_tiles_in_reverse(rgraph_detection *detection)
{
    rgraph_phase phase;
    while ((phase = rgraph_next_phase(detection)).tiles && !phase.portable) {
        assert_true(0 <= phase.from && phase.from <= phase.to && phase.to <= 1);
        for (size_t tile = phase.tiles; tile-- > 0;)
            assert_int_equal(rgraph_run_tile(detection, tile), RGRAPH_OK);
    }
    return phase.tiles;
}

static rgraph_detection *run_until_portable_phase(const fixture *f, size_t *tile_count)
{
    rgraph_detection *detection = nullptr;
    assert_int_equal(rgraph_detection_create(&f->matrix, &f->params, &detection), RGRAPH_OK);
    *tile_count = run_tiles_in_reverse(detection);
    assert_true(*tile_count > 2);
    return detection;
}

static void assert_same_final_result(const fixture *f, rgraph_detection *detection)
{
    assert_null(rgraph_take_result(detection));
    assert_int_equal(run_tiles_in_reverse(detection), 0);
    rgraph_result *result = rgraph_take_result(detection);
    assert_same_results(result, f->result);
    rgraph_result_free(result);
    rgraph_detection_free(detection);
}

static void test_result_is_independent_of_tile_order(void **state)
{
    size_t tile_count = 0;
    rgraph_detection *detection = run_until_portable_phase(*state, &tile_count);
    assert_int_equal(rgraph_run_tile(detection, tile_count), RGRAPH_BAD_ARGUMENT);
    while (tile_count-- > 0)
        assert_int_equal(rgraph_run_tile(detection, tile_count), RGRAPH_OK);
    assert_same_final_result(*state, detection);
}

static void test_import_accepts_only_valid_tiles(void **state)
{
    size_t tile_count = 0;
    rgraph_detection *worker = run_until_portable_phase(*state, &tile_count);
    rgraph_detection *coordinator = run_until_portable_phase(*state, &tile_count);
    for (size_t tile = 0; tile < tile_count; tile++) {
        void *bytes = nullptr;
        size_t size = 0;
        assert_int_equal(rgraph_run_tile(worker, tile), RGRAPH_OK);
        assert_int_equal(rgraph_export_tile(worker, tile, &bytes, &size), RGRAPH_OK);
        assert_int_equal(rgraph_import_tile(coordinator, tile, bytes, size - 1), RGRAPH_BAD_BYTES);
        assert_int_equal(rgraph_import_tile(coordinator, (tile + 1) % tile_count, bytes, size),
                         RGRAPH_BAD_BYTES);
        assert_int_equal(rgraph_import_tile(coordinator, tile, bytes, size), RGRAPH_OK);
        free(bytes);
    }
    rgraph_detection_free(worker);
    assert_same_final_result(*state, coordinator);
}

static void test_canceled_detection_runs_no_tiles(void **state)
{
    size_t tile_count = 0;
    rgraph_detection *detection = run_until_portable_phase(*state, &tile_count);
    rgraph_cancel(detection);
    assert_int_equal(rgraph_run_tile(detection, 0), RGRAPH_CANCELED);
    rgraph_detection_free(detection);
}

static void test_errors_have_distinct_statuses(void **state)
{
    fixture f = *(fixture *)*state;
    f.params.memory_limit = 1000;
    assert_int_equal(rgraph_detect(&f.matrix, &f.params, &f.result), RGRAPH_OVER_BUDGET);
    rgraph_matrix one_excluded = {RGRAPH_FLOAT64, 3, f.matrix.cols, get_row(f.matrix, 98)};
    assert_int_equal(rgraph_detect(&one_excluded, &f.params, &f.result), RGRAPH_TOO_FEW_ROWS);
    f.params.alpha = NAN;
    assert_int_equal(rgraph_detect(&f.matrix, &f.params, &f.result), RGRAPH_BAD_ARGUMENT);
    assert_null(f.result);
}

static bool append_bytes(void *file, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size;
}

static char *serialize_result(const rgraph_result *result, size_t *size)
{
    char *bytes = nullptr;
    FILE *file = open_memstream(&bytes, size);
    assert_int_equal(rgraph_result_save(result, append_bytes, file), RGRAPH_OK);
    fclose(file);
    return bytes;
}

static double score_fixed_row(const rgraph_model *model)
{
    double row[24] = {1, 2, 3}, score = 0, mass = 0;
    rgraph_matrix rows = {RGRAPH_FLOAT64, 1, ARRAY_LENGTH(row), row};
    assert_int_equal(rgraph_model_score(model, &rows, &score, &mass), RGRAPH_OK);
    return score;
}

static double score_with_result(const fixture *f, const rgraph_result *result)
{
    rgraph_model *model = nullptr;
    assert_int_equal(rgraph_model_create(&f->matrix, result, &model), RGRAPH_OK);
    double score = score_fixed_row(model);
    rgraph_model_free(model);
    return score;
}

static void test_result_round_trips(void **state)
{
    const fixture *f = *state;
    size_t size = 0;
    char *bytes = serialize_result(f->result, &size);
    rgraph_result *loaded = nullptr;
    assert_int_equal(rgraph_result_load(bytes, size - 1, &loaded), RGRAPH_BAD_BYTES);
    assert_int_equal(rgraph_result_load(bytes, size, &loaded), RGRAPH_OK);
    assert_same_results(loaded, f->result);
    assert_memory_equal(loaded->cluster, f->result->cluster, loaded->rows * sizeof(int32_t));
    assert_true(score_with_result(f, loaded) == score_with_result(f, f->result));
    rgraph_result_free(loaded);
    free(bytes);
}

static void test_corrupt_result_is_rejected(void **state)
{
    const fixture *f = *state;
    size_t size = 0;
    char *bytes = serialize_result(f->result, &size);
    for (uint64_t trial = 0, seed = 0; trial < 600; trial++) {
        char *corrupt_byte = &bytes[trial < 400 ? trial : rg_next_random(&seed) % size];
        *corrupt_byte ^= 0x55;
        rgraph_result *loaded = nullptr;
        assert_int_equal(rgraph_result_load(bytes, size, &loaded), RGRAPH_BAD_BYTES);
        *corrupt_byte ^= 0x55;
    }
    free(bytes);
}

static void test_loaded_model_gives_same_score(void **state)
{
    const fixture *f = *state;
    rgraph_model *model = nullptr;
    char *bytes = nullptr;
    size_t size = 0, notes_size = 0;
    FILE *file = open_memstream(&bytes, &size);
    assert_int_equal(rgraph_model_create(&f->matrix, f->result, &model), RGRAPH_OK);
    assert_int_equal(rgraph_model_save(model, "notes", sizeof "notes", append_bytes, file),
                     RGRAPH_OK);
    fclose(file);
    rgraph_model_free(model);

    assert_int_equal(rgraph_model_load(bytes, size - 64, &model), RGRAPH_BAD_BYTES);
    assert_int_equal(rgraph_model_load(bytes, size, &model), RGRAPH_OK);
    assert_string_equal(rgraph_model_notes(model, &notes_size), "notes");
    assert_true(score_fixed_row(model) == score_with_result(f, f->result));
    rgraph_model_free(model);
    free(bytes);
}

static void test_unknown_dtype_is_rejected(void **state)
{
    const fixture *f = *state;
    rgraph_matrix matrix = f->matrix;
    matrix.dtype = RGRAPH_DTYPE_COUNT;
    rgraph_model *model = nullptr;
    rgraph_explanation explanation;
    assert_int_equal(rgraph_model_create(&matrix, f->result, &model), RGRAPH_BAD_ARGUMENT);
    assert_int_equal(rgraph_explain(&matrix, f->result, 0, &explanation), RGRAPH_BAD_ARGUMENT);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): tests an invalid value. */
    assert_string_equal(rgraph_status_message((rgraph_status)99), "unknown status");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_result_is_independent_of_tile_order),
        cmocka_unit_test(test_import_accepts_only_valid_tiles),
        cmocka_unit_test(test_canceled_detection_runs_no_tiles),
        cmocka_unit_test(test_errors_have_distinct_statuses),
        cmocka_unit_test(test_result_round_trips),
        cmocka_unit_test(test_corrupt_result_is_rejected),
        cmocka_unit_test(test_loaded_model_gives_same_score),
        cmocka_unit_test(test_unknown_dtype_is_rejected),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
