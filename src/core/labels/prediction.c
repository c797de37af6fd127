/* A label's score is the posterior probability that its row belongs to another class.
 *
 * That probability depends on the estimated noise, which is too high if the features are
 * uninformative, since class overlap then reaches the anchors. So a flag has two stricter
 * conditions. The score, times the contrast of the two classes and the fraction of correct labels,
 * must exceed 1/2. And the given class must be too improbable for a chance outcome. */
#include "core/labels/prediction.h"

#include <math.h>

typedef struct item_classes {
    const rg_parameters *parameters;
    rg_choices choices;
    int32_t predicted; /* from the other items only */
    double labelled_rows;
    double conservative[RG_MAX_CHOICES], prior[RG_MAX_CHOICES], posterior[RG_MAX_CHOICES];
} item_classes;

void rg_estimate_classes(const rg_label_model *model, const rg_items *items, size_t v,
                         rg_class_estimate *estimates)
{
    rg_choices choices;
    double probability[RG_MAX_CHOICES];
    rg_choices_init(&choices, items->parameters, rg_get_class_sizes(items), &items->candidates[v],
                    RGRAPH_NONE);
    rg_classifier_predict(&model->conservative, &choices, probability);
    size_t candidate_count = choices.class_count;
    for (size_t i = 0; i < RG_ESTIMATES_PER_ITEM; i++) {
        estimates[i] = (rg_class_estimate){RGRAPH_NONE, 0};
        if (i < candidate_count) {
            size_t k = rg_find_argmax(probability, candidate_count, candidate_count);
            estimates[i] = (rg_class_estimate){choices.label[k], probability[k]};
            probability[k] = -1;
        }
    }
}

/* With many classes, there are too few anchors to show which pairs are confused. But errors are
 * seldom uniform over all classes, so the probability is at least rate / similar_classes. */
static double get_floored_probability(const rg_noise *noise, double similar_classes,
                                      int32_t true_class, int32_t given)
{
    double probability = rg_get_label_probability(noise, true_class, given);
    return noise->classes > similar_classes ? fmax(probability, noise->rate / similar_classes)
                                            : probability;
}

/* Bayes' rule over the labels of all the item's rows. */
static void compute_posterior(const rg_noise *noise, const rg_count *first, const rg_count *end,
                              item_classes *item)
{
    for (size_t k = 0; k < item->choices.count; k++) {
        item->posterior[k] = log(item->prior[k]);
        for (const rg_count *given = first; given < end; given++)
            item->posterior[k] +=
                fmax((double)given->count / item->parameters->duplicates_per_error, 1) *
                log(get_floored_probability(noise, item->parameters->similar_classes,
                                            item->choices.label[k], given->label));
    }
    rg_apply_softmax(item->posterior, item->choices.count);
    item->labelled_rows = 0;
    for (const rg_count *given = first; given < end; given++)
        item->labelled_rows += given->count;
}

/* Whether choice `k`, which `fraction` of the item's rows have as their label, is too improbable
 * for a chance outcome. The bound rises with the proven error rate. Above assumed_noise, the
 * conservative classifier mistakes errors for overlap, so the fitted one counts too. */
static bool is_unlikely(const rg_noise *noise, const item_classes *item, size_t k, double fraction)
{
    const rg_parameters *p = item->parameters;
    double bound = fmin(fmax(2 * noise->min_rate, p->reject_probability), p->assumed_noise);
    return item->conservative[k] * fraction < bound ||
           (noise->min_rate > p->assumed_noise &&
            item->prior[k] * fraction < p->reject_probability);
}

static rg_label_prediction evaluate_label(const rg_noise *noise, const item_classes *item,
                                          rg_count given)
{
    size_t own_index = rg_find_choice(&item->choices, given.label);
    bool is_candidate = own_index < item->choices.class_count;
    size_t alternative = rg_find_argmax(item->posterior, item->choices.class_count, own_index);
    if (alternative == own_index)
        return (rg_label_prediction){.suggested = given.label};
    int32_t true_class = item->choices.label[alternative];
    double score = 0;
    for (size_t k = 0; k < item->choices.count; k++)
        score += is_candidate && k == own_index ? 0 : item->posterior[k];

    /* More duplicates with this label than errors can explain show that its class occurs here. */
    double max_errors =
        item->parameters->duplicates_per_error +
        2 * item->labelled_rows * rg_get_label_probability(noise, true_class, given.label);
    score = fmin(score * fmin(max_errors / given.count, 1), 1);

    bool unlikely =
        !is_candidate || is_unlikely(noise, item, own_index, given.count / item->labelled_rows);
    bool keeps_label = score <= 0.5 && (item->predicted == given.label ||
                                        given.count > item->parameters->duplicates_per_error);
    return (rg_label_prediction){
        .score = score,
        .suggested = keeps_label ? given.label : true_class,
        .is_wrong = unlikely && score * rg_compute_class_contrast(noise, true_class, given.label) *
                                        (1 - noise->rate) >
                                    0.5,
    };
}

rg_label_prediction rg_evaluate_item(const rg_label_model *model, const rg_items *items, size_t v,
                                     rg_label_prediction *predictions)
{
    const rg_count *first = items->given_labels.entries + items->given_labels.start[v];
    const rg_count *end = items->given_labels.entries + items->given_labels.start[v + 1];
    item_classes item;
    item.parameters = items->parameters;
    rg_choices_init(&item.choices, items->parameters, rg_get_class_sizes(items),
                    &items->candidates[v], items->label[v]);
    rg_classifier_predict(&model->conservative, &item.choices, item.conservative);
    rg_classifier_predict(&model->fitted, &item.choices, item.prior);
    compute_posterior(&model->noise, first, end, &item);
    if (item.choices.class_count == 0 || (items->labelled == 0 && first == end)) {
        rg_label_prediction unknown = {NAN, RGRAPH_NONE, .predicted = RGRAPH_NONE};
        for (const rg_count *given = first; given < end; given++)
            *predictions++ = unknown;
        return unknown;
    }
    size_t count = items->candidates[v].count, top = rg_find_argmax(item.prior, count, count);
    item.predicted = count ? item.choices.label[top] : RGRAPH_NONE;
    float confidence = count ? item.prior[top] : 0;
    for (const rg_count *given = first; given < end; given++, predictions++) {
        *predictions = evaluate_label(&model->noise, &item, *given);
        predictions->predicted = item.predicted;
        predictions->confidence = confidence;
        predictions->has_conflict = end - first > 1;
    }
    size_t best =
        rg_find_argmax(item.posterior, item.choices.class_count, item.choices.class_count);
    return (rg_label_prediction){NAN, item.choices.label[best], item.predicted,
                                 .confidence = confidence};
}
