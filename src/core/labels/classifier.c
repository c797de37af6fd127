/* The weights maximise the sum over items of log(sum_k p_k T[k, given]) - |w - w0|^2 / 2, where T
 * is the noise matrix. An item's gradient is sum_k (q_k - p_k) features_k, with q the posterior
 * given its label. The outer products of these gradients approximate the Hessian, and a step is
 * halved until the objective increases. If the features are uninformative, p tends to the class
 * frequencies. */
#include "core/labels/classifier.h"

#include "common/memory.h"
#include "common/span.h"
#include "core/util/cholesky.h"

#include <math.h>

constexpr int MAX_ITERATIONS = 20;
constexpr int MAX_HALVINGS = 6;

constexpr double MIN_GAIN = 0.1; /* in log-likelihood */

typedef struct example {
    rg_choices choices;
    float label_probability[RG_MAX_CHOICES]; /* P(given label | choice) */
} example;

typedef struct quadratic_model {
    double objective;
    double gradient[RG_CLASSIFIER_FEATURES];
    double hessian[RG_CLASSIFIER_FEATURES]
                  [RG_CLASSIFIER_FEATURES]; /* negated; the lower triangle */
} quadratic_model;

size_t rg_estimate_classifier_bytes(size_t rows)
{
    return rg_min(rows, RG_MAX_CLASSIFIER_ITEMS) * sizeof(example);
}

static void add_choice(rg_choices *choices, rg_candidate candidate, float class_size)
{
    float *features = choices->features[choices->count];
    features[0] = candidate.vote;
    features[1] = logf(candidate.two_hop_vote + choices->log_offset);
    features[2] = candidate.ridge;
    features[3] = logf(fmaxf(candidate.ridge, 0) + choices->log_offset);
    features[4] = logf(class_size + 0.5f);
    choices->label[choices->count++] = candidate.label;
}

static void add_class_choice(rg_choices *choices, rg_class_sizes sizes, rg_candidate candidate)
{
    add_choice(choices, candidate, sizes.size[candidate.label]);
    choices->class_count++;
    choices->other_classes--;
    choices->other_items -= sizes.size[candidate.label];
}

/* A class's size includes the item. Without it, the own class would be the smallest of equal ones,
 * which would reveal the label. */
void rg_choices_init(rg_choices *choices, const rg_parameters *parameters, rg_class_sizes sizes,
                     const rg_candidates *candidates, int32_t own_label)
{
    choices->log_offset = parameters->label_log_offset;
    choices->count = choices->class_count = 0;
    choices->other_classes = sizes.classes;
    choices->other_items = sizes.total;
    for (size_t i = 0; i < candidates->count; i++)
        add_class_choice(choices, sizes, candidates->list[i]);
    if (own_label != RGRAPH_NONE && rg_find_choice(choices, own_label) == choices->class_count)
        add_class_choice(choices, sizes, (rg_candidate){own_label, .ridge = candidates->own_ridge});
    if (choices->other_classes > 0)
        add_choice(choices, (rg_candidate){.label = RGRAPH_NONE},
                   (float)choices->other_items / choices->other_classes);
}

size_t rg_find_choice(const rg_choices *choices, int32_t label)
{
    size_t k = 0;
    while (k < choices->class_count && choices->label[k] != label)
        k++;
    return k;
}

size_t rg_find_argmax(const double *values, size_t count, size_t excluded)
{
    size_t best = excluded;
    for (size_t k = 0; k < count; k++)
        if (k != excluded && (best == excluded || values[k] > values[best]))
            best = k;
    return best;
}

void rg_apply_softmax(double *values, size_t count)
{
    double maximum = -INFINITY, sum = 0;
    for (size_t k = 0; k < count; k++)
        maximum = values[k] > maximum ? values[k] : maximum;
    for (size_t k = 0; k < count; k++)
        sum += values[k] = exp(values[k] - maximum);
    for (size_t k = 0; k < count; k++)
        values[k] /= sum;
}

void rg_classifier_predict(const rg_classifier *classifier, const rg_choices *choices,
                           double *probability)
{
    for (size_t k = 0; k < choices->count; k++) {
        probability[k] = choices->label[k] == RGRAPH_NONE ? logf(choices->other_classes) : 0;
        for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++)
            probability[k] += classifier->weights[f] * choices->features[k][f];
    }
    rg_apply_softmax(probability, choices->count);
}

static void add_example(quadratic_model *current, const rg_classifier *classifier, const example *e)
{
    double p[RG_MAX_CHOICES], likelihood = 0, gradient[RG_CLASSIFIER_FEATURES] = {};
    rg_classifier_predict(classifier, &e->choices, p);
    for (size_t k = 0; k < e->choices.count; k++)
        likelihood += p[k] * e->label_probability[k];
    for (size_t k = 0; k < e->choices.count; k++) {
        double residual = p[k] * (e->label_probability[k] / likelihood - 1);
        for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++)
            gradient[f] += residual * e->choices.features[k][f];
    }
    current->objective += log(likelihood);
    for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++) {
        current->gradient[f] += gradient[f];
        for (size_t g = 0; g <= f; g++)
            current->hessian[f][g] += gradient[f] * gradient[g];
    }
}

static quadratic_model evaluate_objective(const rg_classifier *classifier, const example *examples,
                                          size_t count)
{
    quadratic_model current = {};
    for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++) {
        double offset = classifier->weights[f] - rg_get_prior_classifier().weights[f];
        current.objective -= offset * offset / 2;
        current.gradient[f] = -offset;
        current.hessian[f][f] = 1;
    }
    for (size_t i = 0; i < count; i++)
        add_example(&current, classifier, &examples[i]);
    return current;
}

static void compute_newton_step(quadratic_model current, double *step)
{
    double upper[RG_CLASSIFIER_FEATURES * RG_CLASSIFIER_FEATURES],
        half_solved[RG_CLASSIFIER_FEATURES];
    rg_cholesky system = {
        .stride = RG_CLASSIFIER_FEATURES, .upper = upper, .half_solved = half_solved};
    for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++)
        rg_cholesky_append(&system, current.hessian[f], current.gradient[f]);
    rg_cholesky_solve(&system, step);
}

/* Returns the increase of the objective, or 0 if the line search fails. */
static double take_newton_step(rg_classifier *classifier, quadratic_model *current,
                               const example *examples, size_t count)
{
    double step[RG_CLASSIFIER_FEATURES];
    compute_newton_step(*current, step);
    for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++) {
        rg_classifier updated = *classifier;
        for (size_t f = 0; f < RG_CLASSIFIER_FEATURES; f++)
            updated.weights[f] += ldexp(step[f], -halvings);
        quadratic_model trial = evaluate_objective(&updated, examples, count);
        double gain = trial.objective - current->objective;
        if (gain > 0) {
            *classifier = updated;
            *current = trial;
            return gain;
        }
    }
    return 0;
}

/* A label that is not a candidate is one of the other classes, in proportion to its size. */
static void init_example(example *e, const rg_items *items, size_t v, const rg_noise *noise)
{
    int32_t label = items->label[v];
    rg_choices_init(&e->choices, items->parameters, rg_get_class_sizes(items),
                    &items->candidates[v], RGRAPH_NONE);
    for (size_t k = 0; k < e->choices.count; k++)
        e->label_probability[k] = rg_get_label_probability(noise, e->choices.label[k], label);
    size_t others = e->choices.class_count;
    if (rg_find_choice(&e->choices, label) == others)
        e->label_probability[others] +=
            (rg_get_label_probability(noise, label, label) - e->label_probability[others]) *
            items->class_size[label] / e->choices.other_items;
}

rgraph_status rg_classifier_fit(rg_classifier *classifier, const rg_items *items,
                                const rg_noise *noise)
{
    size_t count = rg_min(items->labelled, RG_MAX_CLASSIFIER_ITEMS);
    RG_AUTO_FREE example *examples = rg_allocate(count, sizeof *examples);
    if (!examples)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t v = 0, i = 0; i < count; v++)
        if (items->label[v] != RGRAPH_NONE)
            init_example(&examples[i++], items, v, noise);
    quadratic_model current = evaluate_objective(classifier, examples, count);
    for (size_t iteration = 0; iteration < MAX_ITERATIONS; iteration++)
        if (take_newton_step(classifier, &current, examples, count) < MIN_GAIN)
            break;
    return RGRAPH_OK;
}
