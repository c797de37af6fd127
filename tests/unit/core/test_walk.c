/* Checks the walk against its definition. */
#include "samples.h"

static void take_step(const rgraph_result *result, const double *mass, double *next)
{
    const rgraph_graph *graph = &result->graph;
    double dangling_mass = 0;
    memset(next, 0, result->rows * sizeof *next);
    for (size_t row = 0; row < result->rows; row++) {
        double total = 0;
        for (size_t i = graph->start[row]; i < graph->start[row + 1]; i++)
            total += fabsf(graph->terms[i].weight);
        for (size_t i = graph->start[row]; i < graph->start[row + 1]; i++)
            next[graph->terms[i].row] += mass[row] * fabsf(graph->terms[i].weight) / total;
        dangling_mass += total == 0 ? mass[row] : 0;
    }
    for (size_t row = 0; row < result->rows; row++)
        next[row] += dangling_mass / result->rows;
}

static void assert_walk(rgraph_matrix matrix, rgraph_params params)
{
    rgraph_result *result = run_detection(matrix, params);
    size_t rows = matrix.rows;
    double *mass = calloc(3 * rows, sizeof *mass), *next = mass + rows, *mean = next + rows;
    for (size_t row = 0; row < rows; row++)
        mass[row] = 1.0 / rows;
    for (size_t step = 0; step < params.steps; step++) {
        take_step(result, mass, next);
        for (size_t row = 0; row < rows; row++) {
            mass[row] = next[row];
            mean[row] += next[row] / params.steps;
        }
    }
    for (size_t row = 0; row < rows; row++)
        assert_less_equal(fabs(result->walk_mass[row] - mean[row]), 1e-4 * mean[row]);
    free(mass);
    rgraph_result_free(result);
}

static void test_step_counts_with_dangling_node(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){150, 20, 3, 4, 15, .noise = 0.1});
    memset(get_row(matrix, 5), 0, matrix.cols * sizeof(double));
    rgraph_params params = make_published_params(3, 0.95);
    for (params.steps = 1; params.steps < 5000; params.steps *= 4)
        assert_walk(matrix, params);
    free_matrix(matrix);
}

static void test_periodic_chain(void **)
{
    const double star[][2] = {{1, 0}, {1, 1}, {1, -1}}; /* the mass oscillates with period 2 */
    assert_walk((rgraph_matrix){RGRAPH_FLOAT64, 3, 2, star}, make_published_params(1.01, 1));
}

/* Each row is nearer to the next than to the previous one, so mass flows one way, and the chain's
 * eigenvalues are far from real. */
static void test_one_way_chain(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){120, 2, .outliers = 120});
    for (size_t row = 0; row < matrix.rows; row++) {
        double angle = 1.5 * pow(0.99, (double)row);
        memcpy(get_row(matrix, row), (double[]){cos(angle), sin(angle)}, 2 * sizeof(double));
    }
    assert_walk(matrix, make_published_params(1.00001, 1));
    free_matrix(matrix);
}

static void test_multi_tile_walk(void **)
{
    rgraph_matrix matrix = make_matrix((matrix_spec){7000, 48, .outliers = 7000});
    rgraph_params params = make_published_params(3, 0.6);
    params.steps = 600;
    assert_walk(matrix, params);
    free_matrix(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_step_counts_with_dangling_node),
        cmocka_unit_test(test_periodic_chain),
        cmocka_unit_test(test_one_way_chain),
        cmocka_unit_test(test_multi_tile_walk),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
