/* Where classes overlap, rows disagree with their neighbours even if all labels are correct. At a
 * class's anchors there is no overlap, so any other label among them is an error, and their labels
 * give that class's row of the noise matrix. Clean labels thus give a rate near 0.
 *
 * If the bulk of each class has no higher error rate than its most confident part, the classes do
 * not overlap, and all those items serve as anchors.
 *
 * A class has few anchors, so its row is the posterior mean under a Dirichlet prior centred on
 * uniform noise. The prior's concentration is chosen by maximum likelihood: high if errors are
 * scattered, and low if they go to a few similar classes. */
#include "core/labels/noise.h"

#include "common/memory.h"
#include "common/select.h"
#include "common/span.h"

#include <math.h>
#include <stdlib.h>

constexpr int MIN_CONCENTRATION = 4;
constexpr int MAX_CONCENTRATION = 8192;

void rg_noise_clear(rg_noise *noise)
{
    rg_counts_clear(&noise->anchors);
    free(noise->anchor_classes);
    *noise = (rg_noise){};
}

static double get_uniform_probability(const rg_noise *noise, int32_t true_class, int32_t given)
{
    return true_class == given ? 1 - noise->rate : noise->rate / rg_max(noise->classes - 1, 1);
}

static double get_anchor_count(const rg_noise *noise, int32_t true_class, int32_t given)
{
    const rg_count *found = rg_counts_find(&noise->anchors, true_class, given);
    return found ? found->count : 0;
}

double rg_get_label_probability(const rg_noise *noise, int32_t true_class, int32_t given)
{
    double uniform = get_uniform_probability(noise, true_class, given);
    if (!noise->anchor_classes || true_class == RGRAPH_NONE)
        return uniform;
    rg_anchor_class anchor_class = noise->anchor_classes[true_class];
    double count = true_class == given ? anchor_class.matching_count
                                       : get_anchor_count(noise, true_class, given);
    return (anchor_class.weight * count + noise->concentration * uniform) /
           (anchor_class.weight * anchor_class.size + noise->concentration);
}

double rg_compute_class_contrast(const rg_noise *noise, int32_t true_class, int32_t given)
{
    rg_anchor_class given_anchors = noise->anchor_classes[given],
                    true_anchors = noise->anchor_classes[true_class];
    if (given_anchors.matching_count == 0)
        return 0;
    /* Subtracts one, since the evaluated row may be such an anchor itself. */
    double observed_rate =
        (get_anchor_count(noise, true_class, given) - 1) / rg_max(true_anchors.size, 1);
    double purity = (double)given_anchors.matching_count / given_anchors.size;
    double contrast =
        1 - fmax(observed_rate, rg_get_label_probability(noise, true_class, given)) / purity;
    return fmax(contrast, 0) * fmin(2 * purity, 1);
}

/* The estimates of labelled items, ordered by class and then by descending probability. */
typedef struct ranked_estimates {
    const rg_items *items;
    const rg_class_estimate *estimates;
    size_t count;
    uint32_t *indices;
    uint64_t *keys; /* one per estimate: sort keys, then reused for pairs */
} ranked_estimates;

static bool rank_estimates(ranked_estimates *r)
{
    r->keys = rg_allocate(r->count, sizeof *r->keys);
    for (size_t i = 0; r->keys && i < r->count; i++) {
        bool usable = r->items->label[i / RG_ESTIMATES_PER_ITEM] != RGRAPH_NONE;
        r->keys[i] =
            rg_pack_pair(usable ? r->estimates[i].label : RGRAPH_NONE,
                         ~(uint32_t)(rg_make_ranked(r->estimates[i].probability, 0) >> 32));
    }
    r->indices = r->keys ? rg_argsort_keys(r->keys, r->count) : nullptr;
    return r->indices;
}

/* The anchors are the most probable `fraction` of each class, and all confident estimates. */
static bool count_anchors(rg_noise *noise, const ranked_estimates *r, double fraction)
{
    const rg_items *items = r->items;
    double quota = fraction * r->count / (RG_ESTIMATES_PER_ITEM * items->count);
    size_t size = 0;
    for (size_t i = 0; i < r->count; i++) {
        rg_class_estimate estimate = r->estimates[r->indices[i]];
        int32_t given = items->label[r->indices[i] / RG_ESTIMATES_PER_ITEM];
        if (estimate.label == RGRAPH_NONE || given == RGRAPH_NONE)
            break;
        rg_anchor_class *anchor_class = &noise->anchor_classes[estimate.label];
        if (estimate.probability > items->parameters->confident_probability ||
            anchor_class->size < quota * items->class_size[estimate.label]) {
            r->keys[size++] = rg_pack_pair(estimate.label, given);
            anchor_class->size++;
            anchor_class->matching_count += given == estimate.label;
        }
    }
    return rg_counts_init(&noise->anchors, noise->classes, r->keys, size);
}

/* If most anchors have other labels, the class is inseparable rather than mislabelled. */
static void compute_class_weights(rg_noise *noise)
{
    const rg_counts *anchors = &noise->anchors;
    double error_weight = 0.5, total_weight = 1;
    for (size_t true_class = 0; true_class < noise->classes; true_class++) {
        rg_anchor_class *anchor_class = &noise->anchor_classes[true_class];
        size_t max_other_count = 0;
        for (uint32_t i = anchors->start[true_class]; i < anchors->start[true_class + 1]; i++)
            if ((size_t)anchors->entries[i].label != true_class)
                max_other_count = rg_max(max_other_count, anchors->entries[i].count);
        anchor_class->weight = fmax(1 - max_other_count / (anchor_class->matching_count + 1.0), 0);
        error_weight += anchor_class->weight * (anchor_class->size - anchor_class->matching_count);
        total_weight += anchor_class->weight * anchor_class->size;
    }
    noise->rate = error_weight / total_weight;
    noise->anchor_weight = total_weight;
}

/* log(Gamma(start + count) / Gamma(start)) */
static double compute_log_rising_factorial(double start, double count)
{
    int sign = 0;
    return lgamma_r(start + count, &sign) - lgamma_r(start, &sign);
}

static double compute_log_likelihood(const rg_noise *noise, double concentration)
{
    const rg_counts *anchors = &noise->anchors;
    double sum = 0;
    for (int32_t true_class = 0; (size_t)true_class < noise->classes; true_class++) {
        rg_anchor_class anchor_class = noise->anchor_classes[true_class];
        if (anchor_class.size == 0 || anchor_class.weight == 0)
            continue;
        sum -= compute_log_rising_factorial(concentration, anchor_class.weight * anchor_class.size);
        for (uint32_t i = anchors->start[true_class]; i < anchors->start[true_class + 1]; i++)
            sum += compute_log_rising_factorial(
                concentration *
                    get_uniform_probability(noise, true_class, anchors->entries[i].label),
                anchor_class.weight * anchors->entries[i].count);
    }
    return sum;
}

static void choose_concentration(rg_noise *noise)
{
    double best = -INFINITY;
    for (size_t concentration = MAX_CONCENTRATION; concentration >= MIN_CONCENTRATION;
         concentration /= 2) {
        double likelihood = compute_log_likelihood(noise, concentration);
        if (likelihood > best) {
            best = likelihood;
            noise->concentration = concentration;
        }
    }
}

static bool estimate_noise(rg_noise *noise, const ranked_estimates *r, double fraction)
{
    noise->classes = r->items->classes;
    noise->anchor_classes = rg_allocate_zeros(noise->classes, sizeof *noise->anchor_classes);
    if (!noise->anchor_classes || !count_anchors(noise, r, fraction))
        return false;
    compute_class_weights(noise);
    return true;
}

/* Where the data hardly determine the class, overlap reaches the anchors too. If it misclassifies
 * a fraction e of the items, it misclassifies about e^2 of the anchors. With a true error rate t,
 * the accuracy is then (1 - t)(1 - e) on all items and (1 - t)(1 - e^2) on the anchors. */
static double compute_min_rate(const rg_noise *noise, const ranked_estimates *r)
{
    double labelled_count = 0, matching_count = 0;
    for (size_t v = 0; v < r->count / RG_ESTIMATES_PER_ITEM; v++) {
        int32_t label = r->items->label[v];
        labelled_count += label != RGRAPH_NONE;
        matching_count +=
            label != RGRAPH_NONE && label == r->estimates[v * RG_ESTIMATES_PER_ITEM].label;
    }
    double accuracy = (matching_count + 0.5) / (labelled_count + 1);
    double overlap = fmax((1 - noise->rate) / accuracy - 1, 0);
    double rate = overlap < 1 ? 1 - (1 - noise->rate) / (1 - overlap * overlap) : 0;
    double standard_error = sqrt(noise->rate * (1 - noise->rate) / noise->anchor_weight);
    return fmax(rate - r->items->parameters->rate_tolerance * standard_error, 0);
}

rgraph_status rg_noise_estimate(rg_noise *noise, const rg_items *items,
                                const rg_class_estimate *estimates, size_t count)
{
    ranked_estimates ranked = {items, estimates, .count = count * RG_ESTIMATES_PER_ITEM};
    rg_noise narrow = {}, wide = {};
    bool estimated = rank_estimates(&ranked) &&
                     estimate_noise(&narrow, &ranked, items->parameters->anchor_fraction) &&
                     estimate_noise(&wide, &ranked, 1 - items->parameters->anchor_fraction);
    double standard_error = sqrt(wide.rate * (1 - wide.rate) / narrow.anchor_weight);
    bool uses_wide = wide.rate <= narrow.rate + items->parameters->rate_tolerance * standard_error;
    if (estimated)
        narrow.min_rate = wide.min_rate = compute_min_rate(&narrow, &ranked);
    *noise = uses_wide ? wide : narrow;
    rg_noise_clear(uses_wide ? &narrow : &wide);
    if (estimated)
        choose_concentration(noise);
    free(ranked.indices);
    free(ranked.keys);
    return estimated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}
