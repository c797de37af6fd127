#include "samples.h"

#include "common/random.h"

#include <cblas.h>

double draw_normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(((rg_next_random(seed) >> 11) + 1) * 0x1p-53));
    return radius * cos(2 * M_PI * (rg_next_random(seed) >> 11) * 0x1p-53);
}

static double *draw_normals(size_t count, double scale, uint64_t *seed)
{
    double *values = malloc((count + 1) * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = scale * draw_normal(seed);
    return values;
}

rgraph_matrix make_matrix(matrix_spec r)
{
    double scale = 1 / sqrt(r.cols);
    double *bases = draw_normals(r.subspaces * r.dimension * r.cols, scale, &r.seed);
    rgraph_matrix matrix = {RGRAPH_FLOAT64, r.rows, r.cols,
                            draw_normals(r.rows * r.cols, scale, &r.seed)};
    for (size_t row = r.outliers; row < r.rows; row++) {
        const double *basis = bases + row % r.subspaces * r.dimension * r.cols;
        cblas_dscal(r.cols, r.noise, get_row(matrix, row), 1);
        for (size_t k = 0; k < r.dimension; k++)
            cblas_daxpy(r.cols, draw_normal(&r.seed) / sqrt(r.dimension), basis + k * r.cols, 1,
                        get_row(matrix, row), 1);
    }
    for (size_t i = 0; i < r.rows * r.cols; i++)
        get_row(matrix, 0)[i] += r.offset;
    free(bases);
    return matrix;
}

void free_matrix(rgraph_matrix matrix)
{
    free(get_row(matrix, 0));
}

rgraph_params make_published_params(double alpha, double lambda)
{
    rgraph_params params = rgraph_default_params();
    params.method = RGRAPH_METHOD_RGRAPH;
    params.merge_duplicates = false;
    params.alpha = alpha;
    params.lambda = lambda;
    return params;
}

rgraph_result *run_detection(rgraph_matrix matrix, rgraph_params params)
{
    rgraph_result *result = nullptr;
    assert_int_equal(rgraph_detect(&matrix, &params, &result), RGRAPH_OK);
    return result;
}

/* The unit rows of the graph's nodes, and zeros for all others. */
static rgraph_matrix make_atoms(rgraph_matrix matrix, const rgraph_result *result)
{
    rgraph_matrix atoms = matrix;
    atoms.values = calloc(matrix.rows * matrix.cols, sizeof(double));
    for (size_t row = 0; row < matrix.rows; row++) {
        double length = cblas_dnrm2(matrix.cols, get_row(matrix, row), 1);
        if (result->node[row] == (int32_t)row && length > 0)
            cblas_daxpy(matrix.cols, 1 / length, get_row(matrix, row), 1, get_row(atoms, row), 1);
    }
    return atoms;
}

static void compute_correlations(rgraph_matrix atoms, const double *vector, size_t self,
                                 double *correlations)
{
    cblas_dgemv(CblasRowMajor, CblasNoTrans, atoms.rows, atoms.cols, 1, atoms.values, atoms.cols,
                vector, 1, 0, correlations, 1);
    correlations[self] = 0;
}

static double compute_row_error(rgraph_matrix atoms, const rgraph_result *result, size_t row)
{
    double *residual = calloc(atoms.cols + 2 * atoms.rows, sizeof *residual);
    double *correlations = residual + atoms.cols, *weights = correlations + atoms.rows;
    memcpy(residual, get_row(atoms, row), atoms.cols * sizeof *residual);
    compute_correlations(atoms, residual, row, correlations);
    double l1 =
        fabs(correlations[cblas_idamax(atoms.rows, correlations, 1)]) / result->params.alpha;
    double l2 = l1 * (1 - result->params.lambda) / result->params.lambda;

    for (size_t i = result->graph.start[row]; i < result->graph.start[row + 1]; i++) {
        rgraph_term term = result->graph.terms[i];
        assert_true(isfinite(term.weight) && term.row != row &&
                    result->node[term.row] == (int32_t)term.row);
        weights[term.row] = term.weight;
        cblas_daxpy(atoms.cols, -term.weight, get_row(atoms, term.row), 1, residual, 1);
    }
    compute_correlations(atoms, residual, row, correlations);
    double max_error = 0;
    for (size_t i = 0; i < atoms.rows; i++) {
        double expected = copysign(l1, weights[i]) + l2 * weights[i];
        max_error = fmax(max_error, weights[i] != 0 ? fabs(correlations[i] - expected)
                                                    : fabs(correlations[i]) - l1);
    }
    double rounding_error = 2e-7 * cblas_dasum(atoms.rows, weights, 1); /* of float weights */
    free(residual);
    return max_error <= rounding_error ? 0 : (max_error - rounding_error) / l1;
}

double compute_optimality_error(rgraph_matrix matrix, const rgraph_result *result,
                                size_t sample_size)
{
    rgraph_matrix atoms = make_atoms(matrix, result);
    double max_error = 0;
    for (size_t row = 0; row < matrix.rows; row += 1 + matrix.rows / sample_size)
        max_error = fmax(max_error, compute_row_error(atoms, result, row));
    free_matrix(atoms);
    return max_error;
}

void assert_same_results(const rgraph_result *a, const rgraph_result *b)
{
    assert_memory_equal(a->score, b->score, a->rows * sizeof *a->score);
    assert_memory_equal(a->walk_mass, b->walk_mass, a->rows * sizeof *a->walk_mass);
    assert_memory_equal(a->duplicate_of, b->duplicate_of, a->rows * sizeof *a->duplicate_of);
    assert_memory_equal(a->graph.start, b->graph.start, (a->rows + 1) * sizeof *a->graph.start);
    assert_memory_equal(a->graph.terms, b->graph.terms,
                        a->graph.start[a->rows] * sizeof *a->graph.terms);
    assert_true(a->threshold == b->threshold && a->warnings == b->warnings);
}
