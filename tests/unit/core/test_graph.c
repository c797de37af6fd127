/* Tests of the graph builder: row order, duplicates, dense groups, and memory. */
#include "samples.h"

#include "common/random.h"
#include "common/sort.h"
#include "core/graph/graph.h"
#include "core/util/vector.h"

#include <xxhash.h>

typedef struct graph_fixture {
    rgraph_status status;
    rg_graph_output out;
    rgraph_graph graph;
    double progress_before_walk;
} graph_fixture;

static double encode_row(const void *context, size_t row, void *, float *direction)
{
    const rgraph_matrix *matrix = context;
    const double *values = get_row(*matrix, row);
    double length = sqrt(rg_compute_squared_norm(values, matrix->cols));
    for (size_t c = 0; c < matrix->cols; c++)
        direction[c] = length > 0 ? (float)(values[c] / length) : 0;
    return log(length);
}

static void run_schedule(rg_schedule *schedule, graph_fixture *b)
{
    for (rgraph_phase phase; !b->status && (phase = rg_schedule_next_phase(schedule)).tiles;) {
        if (strcmp(phase.name, "walk") != 0)
            b->progress_before_walk = phase.to;
        for (size_t tile = 0; !b->status && tile < phase.tiles; tile++)
            b->status = rg_schedule_run_tile(schedule, tile);
    }
}

static graph_fixture *build_graph(rgraph_matrix matrix, rgraph_params params, bool images)
{
    size_t rows = matrix.rows;
    uint64_t *hashes = calloc(rows, sizeof *hashes);
    uint32_t *order = calloc(rows, sizeof *order);
    for (uint32_t row = 0; row < rows; row++)
        hashes[order[row] = row] = XXH3_64bits(get_row(matrix, row), matrix.cols * sizeof(double));
    assert_true(rg_sort_by_key(order, rows, hashes));
    rg_graph_input input = {&params, nullptr, {rows, matrix.cols, encode_row, &matrix, 0},
                            images,  hashes,  .order = {order, rows}};

    graph_fixture *b = calloc(1, sizeof *b);
    b->graph.start = calloc(rows + 1, sizeof(uint64_t));
    b->out = (rg_graph_output){.node = calloc(rows, sizeof(int32_t)),
                               .duplicate_of = calloc(rows, sizeof(int32_t)),
                               .log_length = calloc(rows, sizeof(double)),
                               .coherence = calloc(rows, sizeof(float)),
                               .objective = calloc(rows, sizeof(float)),

                               .walk_mass = calloc(rows, sizeof(double)),
                               .graph = &b->graph};
    rg_schedule schedule = {};
    rg_graph_builder *builder = rg_schedule_graph(&schedule, &input, &b->out);
    run_schedule(&schedule, b);
    rg_graph_builder_free(builder);
    free(hashes);
    free(order);
    return b;
}

static void free_fixture(graph_fixture *b)
{
    void *allocations[] = {b->out.node,      b->out.duplicate_of, b->out.log_length,
                           b->out.coherence, b->out.objective,    b->out.walk_mass,
                           b->graph.start,   b->graph.terms,      b};
    for (size_t i = 0; i < ARRAY_LENGTH(allocations); i++)
        free(allocations[i]);
}

static void copy_row(rgraph_matrix matrix, size_t to, size_t from, double factor, double noise)
{
    uint64_t seed = to;
    for (size_t c = 0; c < matrix.cols; c++)
        get_row(matrix, to)[c] = factor * get_row(matrix, from)[c] + noise * draw_normal(&seed);
}

static void assert_reversal_invariant(rgraph_matrix matrix, rgraph_params params)
{
    size_t last = matrix.rows - 1;
    rgraph_matrix reversed =
        make_matrix((matrix_spec){matrix.rows, matrix.cols, .outliers = matrix.rows});
    for (size_t row = 0; row <= last; row++)
        memcpy(get_row(reversed, last - row), get_row(matrix, row), matrix.cols * sizeof(double));
    graph_fixture *a = build_graph(matrix, params, false),
                  *b = build_graph(reversed, params, false);
    assert_int_equal(a->status, RGRAPH_OK);
    assert_int_equal(a->out.duplicates, b->out.duplicates);
    for (size_t row = 0; row <= last; row++) {
        assert_true(a->out.walk_mass[row] == b->out.walk_mass[last - row]);
        assert_true(a->out.objective[row] == b->out.objective[last - row]);
    }
    free_fixture(a);
    free_fixture(b);
    free_matrix(matrix);
    free_matrix(reversed);
}

static void test_output_is_invariant_to_row_order(void **)
{
    const matrix_spec specs[] = {{40, 100, 2, 3, 4, .noise = 0.1},
                                 {900, 30, 4, 5, 20, .noise = 0.1},
                                 {3000, 3, .outliers = 3000, .offset = 1}};
    rgraph_params params = rgraph_default_params();
    for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
        rgraph_matrix matrix = make_matrix(specs[i]);
        for (size_t row = 0; row < 12; row++)
            copy_row(matrix, 20 + row, row % 5, row % 4 ? 1 : -2, row % 3 * 1e-3);
        assert_reversal_invariant(matrix, params);
    }
    rgraph_matrix ties = make_matrix((matrix_spec){200, 12, .outliers = 200});
    for (size_t i = 0; i < ties.rows * ties.cols; i++)
        get_row(ties, 0)[i] = (double)((i / ties.cols + 1) >> i % ties.cols & 1);
    assert_reversal_invariant(ties, make_published_params(3, 1));
}

static void test_near_duplicates_merge_at_any_group_size(void **)
{
    for (size_t duplicates = 1; duplicates < 900; duplicates = duplicates * 3 + 1) {
        rgraph_matrix matrix =
            make_matrix((matrix_spec){300 + duplicates, 60, 4, 6, 10, .noise = 0.1});
        for (size_t row = 300; row < matrix.rows; row++)
            copy_row(matrix, row, 5, 1, 5e-4);
        graph_fixture *b = build_graph(matrix, rgraph_default_params(), false);
        for (size_t row = 0; row < matrix.rows; row++) {
            assert_int_equal(b->out.node[row] == b->out.node[5], row >= 300 || row == 5);
            assert_int_equal(b->out.duplicate_of[row], row < 300 ? RGRAPH_NONE : 5);
        }
        free_fixture(b);
        free_matrix(matrix);
    }
}

static void test_scaled_image_is_duplicate_unless_constant(void **)
{
    rgraph_matrix matrix =
        make_matrix((matrix_spec){200, 256, 4, 6, 10, .noise = 0.2, .offset = 0.05});
    copy_row(matrix, 100, 20, 0.3, 1e-4);
    for (size_t c = 0; c < matrix.cols; c++)
        get_row(matrix, 102)[c] = 2 * (get_row(matrix, 101)[c] = 0.1);
    for (int images = 0; images < 2; images++) {
        graph_fixture *b = build_graph(matrix, rgraph_default_params(), images);
        assert_int_equal(b->out.node[100], b->out.node[20]);
        assert_int_equal(b->out.duplicate_of[100], images ? 20 : RGRAPH_NONE);
        assert_int_equal(b->out.duplicates, images);
        free_fixture(b);
    }
    free_matrix(matrix);
}

static void test_dense_table_is_thinned_without_duplicates(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){20000, 4, .outliers = 20000, .offset = 2});
    graph_fixture *b = build_graph(matrix, rgraph_default_params(), false);
    assert_less_equal(b->graph.start[matrix.rows], matrix.rows);
    assert_int_equal(b->out.duplicates, 0);
    for (size_t row = 0; row < matrix.rows; row++) {
        float direction[4] = {}, node[4] = {};
        encode_row(&matrix, row, nullptr, direction);
        encode_row(&matrix, b->out.node[row], nullptr, node);
        assert_less_equal(2 - 2 * rg_compute_dot(direction, node, 4), 0.1 * 0.1);
    }
    free_fixture(b);
    free_matrix(matrix);
}

static void test_large_working_set_exceeds_memory_limit(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){600, 601, .outliers = 600});
    for (size_t i = 0; i < matrix.rows * matrix.cols; i++)
        get_row(matrix, 0)[i] =
            i % matrix.cols == matrix.rows || i % matrix.cols == i / matrix.cols;
    rgraph_params params = rgraph_default_params();
    params.memory_limit = 1 << 20; /* more than a batch's terms take */
    graph_fixture *b = build_graph(matrix, params, false);
    assert_int_equal(b->status, RGRAPH_OVER_BUDGET);
    free_fixture(b);
    free_matrix(matrix);
}

static void test_long_walk_gets_larger_progress_fraction(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){200, 20, 4, 4, 10, .noise = 0.1});
    rgraph_params params = rgraph_default_params();
    graph_fixture *baseline = build_graph(matrix, params, false);
    params.steps = 10000000;
    graph_fixture *longer = build_graph(matrix, params, false);
    assert_less_equal(0.7, baseline->progress_before_walk);
    assert_less_equal(longer->progress_before_walk, 0.3);
    free_fixture(baseline);
    free_fixture(longer);
    free_matrix(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_output_is_invariant_to_row_order),
        cmocka_unit_test(test_near_duplicates_merge_at_any_group_size),
        cmocka_unit_test(test_scaled_image_is_duplicate_unless_constant),
        cmocka_unit_test(test_dense_table_is_thinned_without_duplicates),
        cmocka_unit_test(test_large_working_set_exceeds_memory_limit),
        cmocka_unit_test(test_long_walk_gets_larger_progress_fraction),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
