/* Nearly all of a row's walk mass comes from the rows that represent it. Such a row i, with
 * residual r and support S, would activate a new atom x if |x.r| > l1. With S and its signs fixed,
 * x would get the weight
 *
 *     c = (|x.r| - l1) / (l2 + x.x - g' (G + l2 I)^-1 g),   g = S x,  G = S S',
 *
 * whose divisor is the last pivot in the Cholesky factor of the Gram matrix of S and x. Row i then
 * sends the fraction c / |c_i|_1 of its mass to x. No residual is stored, since
 * x.r = x.x_i - sum_k c_ik x.x_k.
 *
 * For speed, only the rows of x's largest terms are tried as sources, and the pivot is
 * approximated. Both lose mass, and the first adds variance, so both are calibrated on fitted
 * rows. */
#include "core/model/inflow.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "core/util/cholesky.h"
#include "core/util/top_k.h"

#include <math.h>

constexpr int MAX_SOURCE_ROWS = 24;  /* the new row's largest terms */
constexpr int MAX_NEAREST_ATOMS = 4; /* whose effect on the pivot is computed exactly */
constexpr int ATOM_BATCH_SIZE = 32;
constexpr double MIN_EXPONENT = 0.5; /* so that a row with little inflow keeps a low mass */

/* Bound the cost of the calibration. */
constexpr int MAX_MASS_ROWS = 512;
constexpr int MAX_PIVOT_ROWS = 32;
constexpr int MAX_PIVOT_ATOMS = 256;
constexpr int MAX_PIVOT_PRODUCTS = 1 << 25;

/* Computes the last pivot for `count` unit vectors, with `upper` as count x count of scratch. */
static double compute_last_pivot(const rg_index *index, const float *const *directions,
                                 size_t count, double l2, double *upper)
{
    double half[MAX_PIVOT_ATOMS], column[MAX_PIVOT_ATOMS], diagonal = 1;
    rg_cholesky system = {.stride = count, .upper = upper, .half_solved = half};
    for (size_t a = 0; a < count; a++) {
        float cosines[MAX_PIVOT_ATOMS];
        rg_index_compute_dots(index, directions[a], directions, a, cosines);
        for (size_t b = 0; b < a; b++)
            column[b] = cosines[b];
        column[a] = 1 + l2;
        rg_cholesky_append(&system, column, 0);
        diagonal = column[a];
    }
    return diagonal * diagonal;
}

/* Returns sum_k c_ik x.x_k, and the atoms that are nearest to x. Skips the atom x.self. */
static double project_reconstruction(const rg_index *index, const rg_graph_row *source, rg_target x,
                                     rg_top_k *nearest)
{
    double sum = 0;
    *nearest = (rg_top_k){.capacity = MAX_NEAREST_ATOMS};
    for (size_t first = 0; first < source->term_count; first += ATOM_BATCH_SIZE) {
        const rgraph_term *terms = source->terms + first;
        size_t count = rg_min(source->term_count - first, ATOM_BATCH_SIZE);
        const float *atoms[ATOM_BATCH_SIZE];
        float cosines[ATOM_BATCH_SIZE];
        for (size_t k = 0; k < count; k++)
            atoms[k] = rg_index_get_direction(index, terms[k].row);
        rg_index_compute_dots(index, x.direction, atoms, count, cosines);
        for (size_t k = 0; k < count; k++) {
            if (terms[k].row == x.self)
                continue;
            sum += terms[k].weight * cosines[k];
            rg_top_k_insert(nearest, terms[k].row, fabsf(cosines[k]));
        }
    }
    return sum;
}

/* Each atom beyond the nearest removes one remaining dimension, as a random direction would. */
static double estimate_pivot(const rg_index *index, const rg_top_k *nearest, size_t atom_count,
                             const float *direction, double l2)
{
    const float *directions[MAX_NEAREST_ATOMS + 1];
    double upper[(MAX_NEAREST_ATOMS + 1) * (MAX_NEAREST_ATOMS + 1)];
    for (size_t k = 0; k < nearest->count; k++)
        directions[k] = rg_index_get_direction(index, nearest->items[k]);
    directions[nearest->count] = direction;
    double pivot = compute_last_pivot(index, directions, nearest->count + 1, l2, upper);
    double dims = rg_index_get_dims(index) + 1.0;
    return l2 + fmax(pivot - l2, 0) * fmax(dims - atom_count, 1) / fmax(dims - nearest->count, 1);
}

/* The fraction of the walk mass of fitted row `row` that would flow to `x`. */
static double estimate_inflow_fraction(const rgraph_model *model, size_t row, rg_target x)
{
    rg_graph_row source = rg_get_graph_row(model->result, row);
    const float *source_direction = rg_index_get_direction(model->index, row);
    float cosine = 0;
    rg_index_compute_dots(model->index, x.direction, &source_direction, 1, &cosine);
    rg_penalty penalty =
        rg_compute_penalty(&model->result->params, fmax(source.coherence, fabsf(cosine)));
    rg_top_k nearest;
    double excess =
        fabs(cosine - project_reconstruction(model->index, &source, x, &nearest)) - penalty.l1;
    if (!(excess > 0))
        return 0;
    double weight = excess / (model->inflow.pivot_ratio * estimate_pivot(model->index, &nearest,
                                                                         source.term_count,
                                                                         x.direction, penalty.l2));
    return weight / fmax(rg_compute_l1_norm(source.terms, source.term_count), weight);
}

static rg_top_k select_sources(const rg_graph_row *row)
{
    rg_top_k sources = {.capacity = MAX_SOURCE_ROWS};
    for (size_t k = 0; k < row->term_count; k++)
        rg_top_k_insert(&sources, row->terms[k].row, fabsf(row->terms[k].weight));
    return sources;
}

/* A row's mean outflow per step includes the uniform mass that the first step starts from. */
static double get_outflow(const rgraph_model *model, size_t row)
{
    return model->result->walk_mass[row] +
           1.0 / rg_index_get_nodes(model->index).count / model->result->params.steps;
}

double rg_estimate_inflow(const rgraph_model *model, const rg_graph_row *row)
{
    double mass = 0;
    rg_top_k sources = select_sources(row);
    for (size_t k = 0; k < sources.count; k++)
        mass += get_outflow(model, sources.items[k]) *
                estimate_inflow_fraction(model, sources.items[k], row->target);
    return model->inflow.factor * pow(mass, model->inflow.exponent);
}

/* Calibration --------------------------------------------------------------------------------- */

/* The part of the walk mass of `node` that comes from the rows of its largest terms. */
static double compute_partial_mass(const rgraph_model *model, uint32_t node)
{
    rg_graph_row row = rg_get_graph_row(model->result, node);
    rg_top_k sources = select_sources(&row);
    double mass = 0;
    for (size_t k = 0; k < sources.count; k++) {
        rg_graph_row source = rg_get_graph_row(model->result, sources.items[k]);
        for (size_t i = 0; i < source.term_count; i++)
            if (source.terms[i].row == node)
                mass += get_outflow(model, sources.items[k]) * fabsf(source.terms[i].weight) /
                        rg_compute_l1_norm(source.terms, source.term_count);
    }
    return mass;
}

/* The exact pivot of the largest term of `node` over its estimate, or NaN. */
static double measure_pivot_ratio(const rgraph_model *model, uint32_t node, double *upper)
{
    const rg_index *index = model->index;
    rg_graph_row row = rg_get_graph_row(model->result, node);
    if (row.term_count == 0 || row.term_count > MAX_PIVOT_ATOMS ||
        row.term_count * row.term_count * rg_index_get_dims(index) / 2 > MAX_PIVOT_PRODUCTS)
        return NAN;
    uint32_t largest = select_sources(&row).items[0];
    rg_target x = {rg_index_get_direction(index, largest), largest};
    const float *directions[MAX_PIVOT_ATOMS];
    size_t count = 0;
    for (size_t k = 0; k < row.term_count; k++)
        if (row.terms[k].row != largest)
            directions[count++] = rg_index_get_direction(index, row.terms[k].row);
    directions[count] = x.direction;
    rg_top_k nearest;
    project_reconstruction(index, &row, x, &nearest);
    double l2 = rg_compute_penalty(&model->result->params, row.coherence).l2;
    return compute_last_pivot(index, directions, count + 1, l2, upper) /
           estimate_pivot(index, &nearest, count, x.direction, l2);
}

/* Fits the power law that gives the partial masses the median and the interquartile ratio of the
 * whole ones. The sample is of the ranking, which does not depend on the order of the rows. */
static void fit_mass_correction(rgraph_model *model)
{
    const rgraph_result *result = model->result;
    double partial[MAX_MASS_ROWS], whole[MAX_MASS_ROWS];
    size_t count = 0, step = rg_count_tiles(result->scored, MAX_MASS_ROWS);
    for (size_t rank = 0; rank < result->scored; rank += step) {
        uint32_t node = result->node[result->ranking[rank]];
        partial[count] = log(compute_partial_mass(model, node));
        whole[count] = log(result->walk_mass[node]);
        count += isfinite(partial[count] + whole[count]) != 0;
    }
    double exponent =
        (rg_compute_quantile(whole, count, 0.75) - rg_compute_quantile(whole, count, 0.25)) /
        (rg_compute_quantile(partial, count, 0.75) - rg_compute_quantile(partial, count, 0.25));
    model->inflow.exponent = exponent = exponent < 1 ? fmax(exponent, MIN_EXPONENT) : 1;
    model->inflow.factor =
        exp(rg_compute_median(whole, count) - exponent * rg_compute_median(partial, count));
}

rgraph_status rg_calibrate_inflow(rgraph_model *model)
{
    const rgraph_result *result = model->result;
    RG_AUTO_FREE double *upper = rg_allocate(MAX_PIVOT_ATOMS, MAX_PIVOT_ATOMS * sizeof *upper);
    if (!upper)
        return RGRAPH_OUT_OF_MEMORY;
    double ratios[MAX_PIVOT_ROWS];
    size_t count = 0, step = rg_count_tiles(result->scored, MAX_PIVOT_ROWS);
    for (size_t rank = 0; rank < result->scored; rank += step) {
        ratios[count] = measure_pivot_ratio(model, result->node[result->ranking[rank]], upper);
        count += ratios[count] > 0;
    }
    model->inflow.pivot_ratio = count ? rg_compute_median(ratios, count) : 1;
    fit_mass_correction(model);
    return RGRAPH_OK;
}
