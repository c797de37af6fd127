/* Fails each of the library's allocations in turn, in a detection and in every operation on its
 * result. The outcome must be OUT_OF_MEMORY or correct scores. The sanitizers detect leaks and
 * crashes.
 *
 * The allocator is wrapped at link time. Other methods and larger data take other code paths. To
 * limit the run time, those cases fail only the first allocation from each call stack, and do so in
 * a child process, so that the work before it is not repeated. */
#include <cblas.h>
#include <errno.h>
#include <execinfo.h>
#include <glib.h>
#include <math.h>
#include <rgraph/cells.h>
#include <rgraph/drift.h>
#include <rgraph/reviews.h>
#include <rgraph/source.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

constexpr int BACKTRACE_DEPTH = 6;
constexpr int NEW_ROWS = 5;

/* The allocator ------------------------------------------------------------------------------- */

static struct {
    bool enabled, has_failed;
    size_t remaining_successes; /* allocations before the one that fails */
    GHashTable *failed_stacks;  /* or nullptr to fail by remaining_successes */
    size_t child_count, failed_child_count;
} injection;

static bool is_new_call_stack(void)
{
    void *frames[BACKTRACE_DEPTH] = {};
    backtrace(frames, BACKTRACE_DEPTH);
    return g_hash_table_add(injection.failed_stacks, g_bytes_new(frames, sizeof frames));
}

/* Returns true in a new child process, and then false in the parent, once the child has exited. */
static bool fork_and_wait(void)
{
    fflush(nullptr);
    pid_t child = fork();
    if (child == 0)
        return true;
    int status = -1;
    if (child > 0)
        waitpid(child, &status, 0);
    injection.child_count++;
    injection.failed_child_count += status != 0;
    return false;
}

static bool should_fail(void)
{
    if (!injection.enabled || injection.has_failed)
        return false;
    injection.has_failed = injection.failed_stacks ? is_new_call_stack() && fork_and_wait()
                                                   : injection.remaining_successes-- == 0;
    return injection.has_failed;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return should_fail() ? (failure) : __real_##name arguments;                                \
    }

WRAP(void *, malloc, nullptr, (size_t size), (size))
WRAP(void *, calloc, nullptr, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, nullptr, (void *pointer, size_t size), (pointer, size))
WRAP(void *, aligned_alloc, nullptr, (size_t alignment, size_t size), (alignment, size))
WRAP(int, posix_memalign, ENOMEM, (void **pointer, size_t alignment, size_t size),
     (pointer, alignment, size))

/* The operations under test ------------------------------------------------------------------- */

typedef struct fixture {
    rgraph_table table;
    rgraph_params params;
    rgraph_result *result; /* created without injected failures, like the fields below */
    rgraph_model *model;
    GByteArray *saved_result, *saved_model;
} fixture;

typedef rgraph_status operation_fn(const fixture *data);

static bool append_bytes(void *buffer, const void *bytes, size_t size)
{
    g_byte_array_append(buffer, bytes, size);
    return true;
}

static rgraph_status round_trip_tile(rgraph_detection *detection, size_t tile)
{
    void *bytes = nullptr;
    size_t size = 0;
    rgraph_status status = rgraph_export_tile(detection, tile, &bytes, &size);
    if (!status)
        status = rgraph_import_tile(detection, tile, bytes, size);
    free(bytes);
    return status;
}

static rgraph_status run_phase(rgraph_detection *detection, rgraph_phase phase)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t tile = 0; !status && tile < phase.tiles; tile++)
        status = rgraph_run_tile(detection, tile);
    return status || !phase.portable ? status : round_trip_tile(detection, 0);
}

static rgraph_status run_detection(const fixture *data)
{
    rgraph_detection *detection = nullptr;
    rgraph_status status = rgraph_detection_create_table(&data->table, &data->params, &detection);
    for (rgraph_phase phase; !status && (phase = rgraph_next_phase(detection)).tiles;)
        status = run_phase(detection, phase);
    rgraph_result *result = status ? nullptr : rgraph_take_result(detection);
    for (size_t row = 0; result && row < result->rows; row++)
        assert_true(fabs(result->score[row] - data->result->score[row]) <= 1e-4);
    rgraph_result_free(result);
    rgraph_detection_free(detection);
    return status;
}

static rgraph_status save_result_and_model(const fixture *data)
{
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    rgraph_status status = rgraph_result_save(data->result, append_bytes, buffer);
    return status ? status : rgraph_model_save(data->model, "notes", 5, append_bytes, buffer);
}

static rgraph_status load_result_and_model(const fixture *data)
{
    rgraph_result *result = nullptr;
    rgraph_model *model = nullptr;
    rgraph_status status =
        rgraph_result_load(data->saved_result->data, data->saved_result->len, &result);
    if (!status)
        status = rgraph_model_load(data->saved_model->data, data->saved_model->len, &model);
    rgraph_model_free(model);
    rgraph_result_free(result);
    return status;
}

static rgraph_status explain_rows(const fixture *data)
{
    const uint32_t *top_rows = data->result->ranking;
    rgraph_explanation explanation;
    rgraph_reason reasons[NEW_ROWS];
    rgraph_status status =
        rgraph_explain(&data->table.matrix, data->result, *top_rows, &explanation);
    return status ? status
                  : rgraph_find_reasons(&data->table.matrix, data->result, top_rows, NEW_ROWS,
                                        reasons);
}

static rgraph_status score_new_rows(const fixture *data)
{
    double scores[NEW_ROWS], masses[NEW_ROWS], p_values[NEW_ROWS];
    rgraph_reason reasons[NEW_ROWS];
    int32_t labels[NEW_ROWS];
    rgraph_outputs outputs = {scores, masses, p_values, reasons, labels};
    rgraph_table rows = data->table;
    rows.matrix.rows = NEW_ROWS;
    rgraph_cell_errors errors = {};
    rgraph_model *model = nullptr;
    rgraph_batch *batch = nullptr;
    rgraph_status status = rgraph_model_create_table(&data->table, data->result, &model);
    if (!status)
        status = rgraph_batch_create_table(model, &rows, &outputs, &batch);
    for (size_t tile = 0; !status && tile < rgraph_batch_tiles(batch); tile++)
        status = rgraph_batch_run_tile(batch, tile);
    if (!status)
        status = rgraph_batch_list_cell_errors(batch, &errors);
    rgraph_cell_errors_clear(&errors);
    rgraph_batch_free(batch);
    rgraph_model_free(model);
    return status;
}

static rgraph_status find_drift(const fixture *data)
{
    rgraph_profile *profile = nullptr;
    rgraph_drift drift;
    rgraph_status status = rgraph_profile_create(&data->table, &profile);
    if (!status)
        status = rgraph_find_drift(profile, &data->table, nullptr, 0, &drift);
    if (!status)
        status = rgraph_find_defects(profile, &data->table, rgraph_result_cell_errors(data->result),
                                     false, &(rgraph_defects){});
    rgraph_profile_free(profile);
    return status;
}

static rgraph_status evaluate_result(const fixture *data)
{
    g_autofree bool *is_outlier = g_new0(bool, data->result->rows);
    rgraph_metrics metrics;
    is_outlier[0] = true;
    return rgraph_evaluate(data->result, is_outlier, &metrics);
}

static rgraph_status build_reviewed_model(const fixture *data, const rgraph_reviews *reviews)
{
    rgraph_model_builder *builder = nullptr;
    rgraph_status status = rgraph_model_builder_create(&data->table, data->result, true, &builder);
    status = status ? status : rgraph_model_builder_set_reviews(builder, reviews);
    for (size_t tiles; !status && (tiles = rgraph_model_builder_next_phase(builder));)
        for (size_t tile = 0; !status && tile < tiles; tile++)
            status = rgraph_model_builder_run_tile(builder, tile);
    rgraph_model_builder_free(builder);
    return status;
}

/* A model is built for one fixture only, since each failure repeats its detection. */
static rgraph_status apply_reviews(const fixture *data)
{
    size_t rows = data->result->rows;
    bool has_cells = data->table.source_column_count > 0;
    g_autofree int8_t *is_outlier = g_new0(int8_t, rows);
    g_autofree double *scores = g_new(double, rows);
    is_outlier[1] = 1;
    is_outlier[2] = RGRAPH_NONE;
    rgraph_reviews reviews = {is_outlier, &(rgraph_cell_review){1, 0, "text"}, has_cells};
    rgraph_review_basis *basis = nullptr;
    rgraph_cell_errors errors = {};
    rgraph_status status = rgraph_review_basis_create(&data->table.matrix, data->result, &basis);
    for (size_t tile = 0; !status && tile < rgraph_review_basis_tiles(basis); tile++)
        status = rgraph_review_basis_run_tile(basis, tile);
    status =
        status ? status : rgraph_compute_reviewed_scores(basis, data->result, is_outlier, scores);
    status =
        status ? status
               : rgraph_review_cell_errors(&data->table, data->result, &reviews, &errors, nullptr);
    rgraph_review_basis_free(basis);
    rgraph_cell_errors_clear(&errors);
    return status || !has_cells ? status : build_reviewed_model(data, &reviews);
}

/* Returns the number of injected failures. */
static size_t fail_each_allocation(const fixture *data, operation_fn *run)
{
    for (size_t failure_count = 0;; failure_count++) {
        injection.enabled = true;
        injection.has_failed = false;
        injection.remaining_successes = failure_count;
        rgraph_status status = run(data);
        injection.enabled = false;
        if (status != RGRAPH_OK && !(injection.has_failed && status == RGRAPH_OUT_OF_MEMORY))
            fail_msg("injected failure %zu returned: %s", failure_count,
                     rgraph_status_message(status));
        if (!injection.has_failed)
            return failure_count;
        if (injection.failed_stacks) /* this is a child process */
            exit(EXIT_SUCCESS);
    }
}

static size_t check_fixture(fixture *data)
{
    data->saved_result = g_byte_array_new();
    data->saved_model = g_byte_array_new();
    if (rgraph_detect_table(&data->table, &data->params, &data->result) ||
        rgraph_model_create_table(&data->table, data->result, &data->model) ||
        rgraph_result_save(data->result, append_bytes, data->saved_result) ||
        rgraph_model_save(data->model, nullptr, 0, append_bytes, data->saved_model) ||
        !data->result) {
        fail_msg("the fixture fails without injected allocation failures");
        return 0;
    }

    operation_fn *const operations[] = {
        run_detection, save_result_and_model, load_result_and_model, explain_rows, score_new_rows,
        find_drift,    evaluate_result,       apply_reviews};
    size_t failure_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        failure_count += fail_each_allocation(data, operations[i]);

    rgraph_model_free(data->model);
    rgraph_result_free(data->result);
    g_byte_array_unref(data->saved_result);
    g_byte_array_unref(data->saved_model);
    return failure_count;
}

/* The data ------------------------------------------------------------------------------------ */

/* Rows near three planes, in rotation. Row 0 is an outlier, and row 4 duplicates row 1. */
static double *make_values(size_t rows, size_t cols)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double *values = g_new(double, rows *cols);
    for (size_t row = 0; row < rows; row++) {
        double phase = g_rand_double_range(random, 0, 2 * G_PI), noise = row ? 0.01 : 9;
        for (size_t col = 0; col < cols; col++)
            values[row * cols + col] = row == 4 ? values[cols + col]
                                                : sin(phase + (double)(col * (1 + row % 3))) +
                                                      noise * g_rand_double(random);
    }
    return values;
}

static fixture make_fixture(const double *values, size_t rows, size_t cols)
{
    return (fixture){.table.matrix = {RGRAPH_FLOAT64, rows, cols, values},
                     .params = rgraph_default_params()};
}

static void test_matrix(void **)
{
    g_autofree double *values = make_values(30, 12);
    fixture data = make_fixture(values, 30, 12);
    assert_true(check_fixture(&data) > 0);
}

static void test_typed_table_with_labels_and_clusters(void **)
{
    constexpr int ROWS = 45;
    constexpr int COLS = 6;
    static const char *const names[] = {"a", "b", "c"};
    static const rgraph_column columns[COLS] = {{"kind", RGRAPH_COLUMN_CATEGORY, 3, names},
                                                {"day", RGRAPH_COLUMN_DATE, 0, nullptr}};
    static const bool ignored[COLS] = {[COLS - 1] = true};
    g_autofree double *values = make_values(ROWS, COLS);
    int32_t labels[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] = (int32_t)(row % 3);
        values[row * COLS] = labels[row];
    }
    labels[7] = RGRAPH_NONE;
    labels[8] = 0;
    values[2 * COLS + 2] = NAN;
    values[3 * COLS + 3] = INFINITY;

    fixture data = make_fixture(values, ROWS, COLS);
    data.table.columns = columns;
    data.table.ignored_columns = ignored;
    data.table.keeps_gaps = true;
    data.table.labels = (rgraph_labels){labels, 3, names};
    data.params.clusters = RGRAPH_CLUSTERS_AUTO;
    assert_true(check_fixture(&data) > 0);
}

/* A misspelt value, a broken dependency and a repeated key, among the rows that are scored as new.
 */
static void test_table_with_wrong_cells(void **)
{
    constexpr int ROWS = 90;
    constexpr int COLS = 3;
    static const char texts[] = "North Street\0South Street\0West Road\0Nroth Street";
    static const uint32_t offsets[] = {0, 13, 26, 36};
    static const uint8_t kinds[G_N_ELEMENTS(offsets)] = {};
    g_autofree double *values = make_values(ROWS, COLS);
    uint8_t codes[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        values[row * COLS] = row == 1 ? 2 : row;
        codes[row] = row == 0 ? 3 : row % 3;
    }
    const rgraph_source_column text = {
        "",   RGRAPH_SOURCE_TEXT, RGRAPH_ROLE_OTHER, RGRAPH_NONE, .entry_count = 3, kinds, offsets,
        texts};
    rgraph_source_column sources[] = {text, text, text, text};
    sources[0].type = RGRAPH_SOURCE_NUMBER;
    sources[0].role = RGRAPH_ROLE_FEATURE;
    sources[0].feature = 0;
    sources[1].reference = 1;
    sources[2].reference = 2;
    sources[2].entry_count = 4;
    sources[2].codes = codes;
    sources[2].code_size = 1;
    sources[3].reference = 3;
    sources[3].is_key = true; /* duplicate records with a key take further allocations */

    fixture data = make_fixture(values, ROWS, COLS);
    data.table.source_columns = sources;
    data.table.source_column_count = G_N_ELEMENTS(sources);
    assert_true(check_fixture(&data) > 0);
}

static void check_shape(size_t rows, size_t cols, rgraph_method method, bool approximate)
{
    g_autofree double *values = make_values(rows, cols);
    fixture data = make_fixture(values, rows, cols);
    data.params.method = method;
    data.params.alpha = rgraph_default_alpha(method);
    data.params.approximate = approximate;
    check_fixture(&data);
}

static void test_other_methods_and_shapes(void **)
{
    injection.failed_stacks =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    for (rgraph_method method = RGRAPH_METHOD_AUTO; method <= RGRAPH_METHOD_TSC; method++)
        check_shape(30, 12, method, false);
    check_shape(20, 600, RGRAPH_METHOD_AUTO, false);
    check_shape(8300, 4, RGRAPH_METHOD_AUTO, true);
    check_shape(4200, 260, RGRAPH_METHOD_AUTO, false);
    g_clear_pointer(&injection.failed_stacks, g_hash_table_unref);
    assert_true(injection.child_count > 0);
    assert_int_equal(injection.failed_child_count, 0);
}

int main(void)
{
    openblas_set_num_threads(1);
    const struct CMUnitTest tests[] = {
        /* First, since forking and the children's leak checks are faster with a small heap. */
        cmocka_unit_test(test_other_methods_and_shapes),
        cmocka_unit_test(test_matrix),
        cmocka_unit_test(test_typed_table_with_labels_and_clusters),
        cmocka_unit_test(test_table_with_wrong_cells),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
