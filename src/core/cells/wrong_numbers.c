#include "core/cells/wrong_numbers.h"

#include "common/span.h"
#include "core/cells/correction.h"
#include "core/cells/plausibility.h"
#include "core/util/top_k.h"

#include <string.h>

constexpr int MAX_SUSPECTS = 5;

typedef struct hypothesis {
    rg_correction correction;
    double corrected_cell;
    double cost;     /* approximates -log of its posterior probability, up to a constant */
    double row_cost; /* the part of it that depends on the corrected row */
    double evidence; /* the largest neg_log_p that the correction explains */
    bool is_extreme;
} hypothesis;

static size_t get_feature_count(const rg_cell_evaluator *e)
{
    return e->model.encoder->shape.features;
}

static uint32_t get_column(const rg_cell_evaluator *e, size_t f)
{
    return e->model.encoder->features[f].column;
}

static double compute_neg_log_p(const rg_cell_evaluator *e, size_t f, rg_predictor predictor)
{
    return rg_compute_cell_neg_log_p(&e->model, f, &e->cells[f], predictor);
}

/* Evaluates the edited row, stores each cell's neg_log_p, and returns the largest. */
static double measure_cells(rg_cell_evaluator *e)
{
    double largest = 0;
    rg_evaluate_edited_row(e);
    for (size_t f = 0; f < get_feature_count(e); f++) {
        e->neg_log_ps[f] =
            isnan(e->values[f]) ? 0 : rg_compute_max_neg_log_p(&e->model, f, &e->cells[f]);
        largest = fmax(largest, e->neg_log_ps[f]);
    }
    return largest;
}

/* The square roots keep an exact relation, which all of its cells violate equally, from dominating
 * the neighbours and the marginal, which are robust to one wrong cell. */
static rg_top_k rank_cells(const rg_cell_evaluator *e, size_t max_count)
{
    rg_top_k ranked = {.capacity = max_count};
    for (size_t f = 0; f < get_feature_count(e); f++)
        if (!isnan(e->values[f]))
            rg_top_k_insert(&ranked, f,
                            sqrt(e->neg_log_ps[f]) +
                                sqrt(compute_neg_log_p(e, f, RG_PREDICTOR_NEIGHBOURS)) +
                                sqrt(compute_neg_log_p(e, f, RG_PREDICTOR_MARGINAL)));
    return ranked;
}

/* An improbable interval has two suspects: its own date, and its base. */
static size_t list_hypotheses(const rg_cell_evaluator *e, hypothesis *hypotheses)
{
    const rg_encoder *encoder = e->model.encoder;
    rg_top_k suspects = rank_cells(e, MAX_SUSPECTS);
    size_t count = 0;
    for (size_t i = 0; i < suspects.count; i++) {
        uint32_t f = suspects.items[i];
        uint32_t base = encoder->shape.domains ? encoder->domains[f].base_feature : f;
        bool is_derived =
            encoder->shape.domains && encoder->domains[f].derivation != RG_DERIVE_IDENTITY;
        rg_predictor predictor = e->model.cells->feature_models[f].predictor;
        double width = encoder->features[f].level_count
                           ? 1
                           : rg_evaluate_cell(&e->model, f, &e->cells[f], predictor).typical_error;
        for (size_t k = 0; k < 1U + (base != f); k++) {
            rg_correction correction = {k ? base : f, f};
            hypotheses[count++] = (hypothesis){
                correction,
                rg_compute_corrected_cell(e, correction),
                .cost = sqrt(e->neg_log_ps[f]) - suspects.keys[i],
                .row_cost = -log(fmin(width, 1)),
                .evidence = e->neg_log_ps[f],
                .is_extreme = !is_derived && compute_neg_log_p(e, f, RG_PREDICTOR_MARGINAL) >=
                                                 e->model.parameters->significant_neg_log_p,
            };
        }
    }
    return count;
}

/* Adds the improbability of the corrected row to the cost. Only a significant cell of that row is
 * evidence against the correction; the others mostly add noise. */
static void test_hypothesis(rg_cell_evaluator *e, hypothesis *h)
{
    double *cell = &e->edited_cells[get_column(e, h->correction.feature)], original = *cell;
    double sum = 0;
    *cell = h->corrected_cell;
    rg_evaluate_edited_row(e);
    *cell = original;
    for (size_t f = 0; f < get_feature_count(e); f++) {
        if (isnan(e->values[f]))
            continue;
        double neg_log_p = rg_compute_max_neg_log_p(&e->model, f, &e->cells[f]);
        sum += neg_log_p * neg_log_p;
        if (neg_log_p < e->model.parameters->significant_neg_log_p)
            h->evidence = fmax(h->evidence, e->neg_log_ps[f]);
    }
    h->row_cost += e->model.parameters->correction_weight * sqrt(sqrt(sum));
    h->cost += h->row_cost - sqrt(h->evidence);
}

static double compute_probability(const rg_parameters *parameters, double neg_log_p)
{
    return 1 / (1 + exp((parameters->wrong_neg_log_p - neg_log_p) / 2));
}

static void add_alternative(rg_wrong_number *wrong, uint32_t column)
{
    bool is_listed = column == wrong->column;
    for (size_t i = 0; i < wrong->alternative_count; i++)
        is_listed |= wrong->alternatives[i] == column;
    if (!is_listed && wrong->alternative_count < RGRAPH_PREDICTORS_MOST)
        wrong->alternatives[wrong->alternative_count++] = column;
}

/* Whether the correction only moves the decimal point, which is a common error in itself. */
static bool is_decimal_shift(const rg_cell_evaluator *e, const hypothesis *h)
{
    double shift = log10(e->edited_cells[get_column(e, h->correction.feature)] / h->corrected_cell);
    return round(shift) != 0 && fabs(shift - round(shift)) < e->model.parameters->max_exact_error;
}

/* An alternative explains the same evidence at nearly the same cost. So does one that leaves as
 * probable a row, however its cell compares with its neighbours. */
static bool is_alternative(const rg_cell_evaluator *e, const hypothesis *h, const hypothesis *best)
{
    return h->evidence >= best->evidence &&
           (fmin(h->cost - best->cost, h->row_cost - best->row_cost) <=
                e->model.parameters->alternative_cost ||
            (is_decimal_shift(e, h) && !best->is_extreme));
}

/* Requires measure_cells(). */
static rg_wrong_number select_wrong_cell(rg_cell_evaluator *e)
{
    const rg_parameters *parameters = e->model.parameters;
    hypothesis hypotheses[2 * MAX_SUSPECTS] = {};
    const hypothesis *best = hypotheses;
    size_t count = list_hypotheses(e, hypotheses);
    for (hypothesis *h = hypotheses; h < hypotheses + count; h++) {
        test_hypothesis(e, h);
        if (h->cost < best->cost)
            best = h;
    }
    rg_wrong_number wrong = {
        .column = get_column(e, best->correction.feature),
        .kind = best->is_extreme ? RGRAPH_CELL_RANGE : RGRAPH_CELL_RELATION,
        .probability = compute_probability(parameters, best->evidence),
        .feature = best->correction.feature,
        .source = best->correction.source,
    };
    for (const hypothesis *h = hypotheses; h < hypotheses + count; h++)
        if (is_alternative(e, h, best))
            add_alternative(&wrong, get_column(e, h->correction.feature));
    return wrong;
}

/* Masks the cells that are no values, and lists the wrong ones. Returns the number of cells that
 * are present, and adds the number of masked ones to `masked_count`. */
static size_t mask_non_values(rg_cell_evaluator *e, rg_diagnosis *d, size_t *masked_count)
{
    size_t present_count = 0;
    for (uint32_t f = 0; f < get_feature_count(e); f++) {
        double *cell = &e->edited_cells[get_column(e, f)];
        rg_cell_state state = rg_get_cell_state(e->model.encoder, f, *cell, e->is_new);
        present_count += !isnan(*cell);
        if (state == RG_CELL_WRONG && d->count < RG_MAX_WRONG_NUMBERS)
            d->cells[d->count++] = (rg_wrong_number){
                get_column(e, f), isinf(*cell) ? RGRAPH_CELL_INVALID : RGRAPH_CELL_RANGE,
                compute_probability(e->model.parameters, e->model.parameters->invalid_neg_log_p),
                .feature = f, .source = f};
        if (state != RG_CELL_VALID) {
            *cell = NAN;
            ++*masked_count;
        }
    }
    return present_count;
}

/* The first wrong cell need only be significant, since it serves as the reason for a score. */
void rg_diagnose_row(rg_cell_evaluator *e, const double *cells, size_t sample_index, bool is_new,
                     rg_diagnosis *d)
{
    const rg_parameters *parameters = e->model.parameters;
    memcpy(e->edited_cells, cells, e->model.encoder->shape.cols * sizeof *cells);
    e->sample_index = sample_index;
    e->is_new = is_new;
    d->count = 0;
    size_t masked_count = 0, present_count = mask_non_values(e, d, &masked_count);
    while (d->count < RG_MAX_WRONG_NUMBERS &&
           measure_cells(e) >=
               (d->count ? parameters->wrong_neg_log_p : parameters->significant_neg_log_p)) {
        d->cells[d->count] = select_wrong_cell(e);
        e->edited_cells[d->cells[d->count++].column] = NAN;
        masked_count++;
    }
    d->is_whole_row =
        d->count == RG_MAX_WRONG_NUMBERS || (masked_count > 2 && 2 * masked_count > present_count);
    for (rg_wrong_number *wrong = d->cells; wrong < d->cells + d->count; wrong++)
        rg_describe_masked_cell(e, cells[wrong->column], wrong);
}

size_t rg_describe_other_cells(rg_cell_evaluator *e, size_t max_count,
                               rg_wrong_number *descriptions)
{
    measure_cells(e);
    rg_top_k ranked = rank_cells(e, max_count);
    for (size_t i = 0; i < ranked.count; i++) {
        descriptions[i] = (rg_wrong_number){.feature = ranked.items[i], .source = ranked.items[i]};
        rg_describe_evaluated_cell(e, &descriptions[i]);
    }
    return ranked.count;
}

/* Whether the cell's predictors confirm it, as a sum does a count of 0, or a zero factor a product.
 * On a logarithmic scale, even a negligible error can make a small value look improbable. */
static bool is_confirmed(const rg_cell_evaluator *e, const rg_wrong_number *wrong, double cell)
{
    const rg_feature_model *model = &e->model.cells->feature_models[wrong->source];
    double tolerance = model->predictor == RG_PREDICTOR_LOG
                           ? fabs(wrong->expected)
                           : 2 * model->scales[RG_PREDICTOR_LINEAR].scale;
    return wrong->predictor_count &&
           ((cell == 0 && wrong->has_zero_factor) ||
            fabs(cell - wrong->expected) <= e->model.parameters->max_exact_error * tolerance);
}

/* In a row that is unusual as a whole, no broken relation identifies a cell. */
size_t rg_find_wrong_numbers(rg_cell_evaluator *e, const double *cells, size_t sample_index,
                             bool is_new, rg_wrong_number wrong[RG_MAX_WRONG_NUMBERS])
{
    rg_diagnosis d;
    size_t count = 0;
    rg_diagnose_row(e, cells, sample_index, is_new, &d);
    rg_mark_plausible_cells(e, cells, &d);
    for (const rg_wrong_number *cell = d.cells; cell < d.cells + d.count; cell++)
        if (!e->model.encoder->features[cell->feature].level_count &&
            !is_confirmed(e, cell, cells[cell->column]) &&
            !(d.is_whole_row && cell->kind == RGRAPH_CELL_RELATION))
            wrong[count++] = *cell;
    for (uint32_t f = 0; f < get_feature_count(e) && count < RG_MAX_WRONG_NUMBERS; f++) {
        if (!isnan(cells[get_column(e, f)]) || !rg_has_exact_relation(&e->model, f))
            continue;
        wrong[count] =
            (rg_wrong_number){.kind = RGRAPH_CELL_MISSING,
                              .probability = e->model.cells->feature_models[f].present_fraction,
                              .feature = f,
                              .source = f};
        rg_describe_masked_cell(e, NAN, &wrong[count]);
        count += wrong[count].is_determined;
    }
    return count;
}
