#include "core/cells/plausibility.h"

#include "core/cells/correction.h"

/* A slipped decimal point leaves a gap of about this factor between a value and its column. */
constexpr double DECIMAL_FACTOR = 10;
constexpr double EQUAL_RATIO = 1.1; /* within which two residuals count as the same */
constexpr size_t ALL_ROWS = SIZE_MAX;

/* Divides a transformed `distance` from the median by `factor`, in the column's own units. */
static double divide_distance(const rg_feature_model *model, double distance, double factor)
{
    double scale = model->scales[RG_PREDICTOR_LOG].scale;
    return model->transform == RG_PREDICTOR_LOG ? log1p(expm1(distance * scale) / factor) / scale
                                                : distance / factor;
}

/* Whether a chain of sampled values links the evaluated cell of feature `f` to the bulk of its
 * column, each at most `max_ratio` times as far from the median as the next. A cluster of errors,
 * such as values in another unit, has no such chain. */
static bool is_linked_to_bulk(const rg_cell_evaluator *e, size_t f, double max_ratio)
{
    const rg_cells *cells = e->model.cells;
    const rg_feature_model *model = &cells->feature_models[f];
    const float *column = cells->values + f * cells->shape.stride;
    double sign = copysign(1, e->cells[f].value);
    double extent = (sign < 0 ? model->lower_extent : model->upper_extent) + model->resolution;
    for (double distance = fabsf(e->cells[f].value);;) {
        double min_distance = divide_distance(model, distance, max_ratio), next = distance;
        if (min_distance <= extent)
            return true;
        for (size_t i = 0; i < cells->shape.stride; i++)
            if (sign * column[i] >= min_distance && sign * column[i] < next)
                next = sign * column[i];
        if (!(next < distance))
            return false;
        distance = next;
    }
}

/* The errors of one predictor on a feature of the sample, and the range of those that resemble the
 * evaluated row's. */
typedef struct error_range {
    const float *errors;
    double low, high;
} error_range;

/* The values within a factor of the evaluated extreme, from the median. */
static error_range get_similar_extremes(const rg_cell_evaluator *e, size_t f, double max_ratio)
{
    const rg_cells *cells = e->model.cells;
    double value = e->cells[f].value;
    double inner = divide_distance(&cells->feature_models[f], fabs(value), max_ratio),
           outer = divide_distance(&cells->feature_models[f], fabs(value), 1 / max_ratio);
    return (error_range){cells->values + f * cells->shape.stride, value < 0 ? -outer : inner,
                         value < 0 ? -inner : outer};
}

/* The same for the residuals of the regression that predicts feature `f`. */
static error_range get_similar_residuals(const rg_cell_evaluator *e, size_t f, double max_ratio)
{
    const rg_cells *cells = e->model.cells;
    rg_predictor predictor = cells->feature_models[f].predictor;
    double error = e->cells[f].value - e->cells[f].estimates[predictor].expected;
    return (error_range){cells->errors[predictor] + f * cells->shape.stride,
                         fmin(error / max_ratio, error * max_ratio),
                         fmax(error / max_ratio, error * max_ratio)};
}

typedef struct group_counts {
    double rows, similar_rows;
} group_counts;

/* Counts the other sampled rows that share the evaluated row's cell of feature `key`, or all of
 * them if `key` is ALL_ROWS. */
static group_counts count_group(const rg_cell_evaluator *e, error_range range, size_t key)
{
    const rg_cells *cells = e->model.cells;
    group_counts counts = {};
    for (size_t i = 0; i < cells->shape.stride; i++) {
        if (i == e->sample_index || isnan(range.errors[i]) ||
            (key != ALL_ROWS &&
             cells->values[key * cells->shape.stride + i] != e->cells[key].value))
            continue;
        counts.rows++;
        counts.similar_rows += range.errors[i] >= range.low && range.errors[i] <= range.high;
    }
    return counts;
}

/* Errors are independent of a row's other cells. So a deviation of feature `f` is a rule if it is
 * frequent among the rows that share one of them, and significantly more so than elsewhere. */
static bool is_typical_of_group(const rg_cell_evaluator *e, size_t f, error_range range)
{
    const rg_parameters *parameters = e->model.parameters;
    group_counts all = count_group(e, range, ALL_ROWS);
    for (size_t key = 0; all.similar_rows > 1 && key < e->model.encoder->shape.features; key++) {
        group_counts group = key == f ? (group_counts){} : count_group(e, range, key);
        double rate = group.similar_rows / fmax(group.rows, 1);
        if (group.similar_rows > 1 && rate > parameters->max_error_rate &&
            group.similar_rows * log(rate * all.rows / all.similar_rows) >
                parameters->significant_neg_log_p)
            return true;
    }
    return false;
}

/* Errors are also independent of each other. So a residual that many rows share is a rule too, such
 * as that of times that wrap at midnight. */
static bool follows_another_rule(const rg_cell_evaluator *e, size_t f)
{
    const rg_cells *cells = e->model.cells;
    if (cells->feature_models[f].predictor >= RG_REGRESSION_COUNT)
        return false;
    double count = count_group(e, get_similar_residuals(e, f, EQUAL_RATIO), ALL_ROWS).similar_rows;
    return (count > 1 && count * cells->shape.rows > RG_MAX_RARE_COUNT * cells->shape.stride) ||
           is_typical_of_group(e, f, get_similar_residuals(e, f, sqrt(DECIMAL_FACTOR)));
}

/* Requires rg_evaluate_edited_row(), with `wrong` unmasked. */
static bool is_plausible(const rg_cell_evaluator *e, const rg_wrong_number *wrong)
{
    const rg_parameters *parameters = e->model.parameters;
    size_t f = wrong->source;
    const rg_cell *cell = &e->cells[f];
    if (isnan(e->values[f]))
        return false;
    if (wrong->kind == RGRAPH_CELL_RELATION)
        return rg_compute_max_neg_log_p(&e->model, f, cell) < parameters->significant_neg_log_p ||
               follows_another_rule(e, f);
    if (is_typical_of_group(e, f, get_similar_extremes(e, f, sqrt(DECIMAL_FACTOR))))
        return true;
    double neg_log_p =
        rg_compute_cell_neg_log_p(&e->model, f, cell, e->model.cells->feature_models[f].predictor);
    if (neg_log_p < parameters->significant_neg_log_p) /* the row supports this extreme */
        return is_linked_to_bulk(e, f, DECIMAL_FACTOR);
    bool breaks_relation = wrong->predictor_count && neg_log_p >= parameters->wrong_neg_log_p;
    uint32_t tail = cell->value < 0 ? RG_LOWER_TAIL : RG_UPPER_TAIL;
    return !breaks_relation && e->model.encoder->features[f].long_tails & tail &&
           is_linked_to_bulk(e, f, sqrt(DECIMAL_FACTOR));
}

/* Masking a valid cell can make others improbable, so each cell is evaluated with only the earlier
 * ones masked that are probably wrong. */
void rg_mark_plausible_cells(rg_cell_evaluator *e, const double *cells, rg_diagnosis *diagnosis)
{
    rg_wrong_number *first = diagnosis->cells, *end = first + diagnosis->count;
    for (const rg_wrong_number *wrong = first; wrong < end; wrong++)
        e->edited_cells[wrong->column] = cells[wrong->column];
    for (rg_wrong_number *wrong = first; wrong < end; wrong++) {
        if (wrong->probability <= 0.5)
            continue;
        if (wrong->kind != RGRAPH_CELL_INVALID &&
            !e->model.encoder->features[wrong->feature].level_count) {
            rg_evaluate_edited_row(e);
            wrong->is_plausible = is_plausible(e, wrong);
        }
        if (!wrong->is_plausible)
            e->edited_cells[wrong->column] = NAN;
    }
    for (const rg_wrong_number *wrong = first; wrong < end; wrong++)
        e->edited_cells[wrong->column] = NAN;
}
