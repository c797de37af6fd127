#include "core/labels/classes.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool rg_class_summary_init(rg_class_summary *summary, const rg_parameters *parameters,
                           size_t classes)
{
    *summary = (rg_class_summary){parameters,
                                  .by_class = rg_allocate_zeros(classes, sizeof(rg_class_totals))};
    return summary->by_class;
}

void rg_class_summary_clear(rg_class_summary *summary)
{
    free(summary->by_class);
    *summary = (rg_class_summary){};
}

static void add_row(rg_class_totals *totals, bool is_confirmed, double z)
{
    totals->given_count++;
    if (is_confirmed) {
        totals->confirmed_count++;
        totals->z_sum += z;
        totals->z_square_sum += z * z;
    }
}

void rg_class_summary_add(rg_class_summary *summary, int32_t given, int32_t predicted, double z)
{
    add_row(&summary->by_class[given], predicted == given, z);
    add_row(&summary->all, predicted == given, z);
    if (predicted != RGRAPH_NONE)
        summary->by_class[predicted].predicted_count++;
}

double rg_compute_agreement(const rg_class_summary *summary)
{
    return summary->all.given_count ? summary->all.confirmed_count / summary->all.given_count : NAN;
}

/* Whether all names are numbers, and some are not integers. */
static bool has_fractional_names(const rgraph_labels *labels)
{
    bool has_fraction = false;
    for (size_t label = 0; labels->names && label < labels->count; label++) {
        const char *name = labels->names[label], *point = strchr(name, '.');
        if (name[strspn(name, "0123456789+-.eE")] || point != strrchr(name, '.'))
            return false;
        has_fraction |= point && point[1 + strspn(point + 1, "0")];
    }
    return has_fraction;
}

/* If the data determined the class, only the noise would disagree with the predictions. The
 * agreement must cover most of the interval from chance to that ceiling.
 *
 * An image's label describes its content, but a table's is often an outcome that its features only
 * influence, whose exceptions look like errors. So a table must come nearer to the ceiling. */
static bool is_predictable(const rg_class_summary *summary, size_t classes, double noise_rate,
                           bool is_table)
{
    const rg_parameters *p = summary->parameters;
    double rows = summary->all.given_count, agreement = rg_compute_agreement(summary),
           expected_agreement = 0;
    for (const rg_class_totals *c = summary->by_class; c < summary->by_class + classes; c++)
        expected_agreement += c->given_count * c->predicted_count / (rows * rows);
    double ceiling = 1 - fmin(noise_rate, p->max_label_noise);
    double min_fraction = is_table ? p->table_predictability : p->min_predictability;
    double standard_error = sqrt(expected_agreement * (1 - expected_agreement) / rows);
    return agreement - expected_agreement >=
           fmax(min_fraction * (ceiling - expected_agreement), p->rate_tolerance * standard_error);
}

uint32_t rg_find_label_warnings(const rg_class_summary *summary, const rgraph_labels *labels,
                                double noise_rate, bool is_table)
{
    double agreement = rg_compute_agreement(summary);
    if (!(agreement < 1))
        return 0;
    if (labels->count >
            fmin(summary->parameters->max_decimal_classes, summary->all.given_count / 2) &&
        agreement < summary->parameters->min_code_agreement && has_fractional_names(labels))
        return 1u << RGRAPH_WARNING_LABELS_CONTINUOUS;
    return is_predictable(summary, labels->count, noise_rate, is_table)
               ? 0
               : 1u << RGRAPH_WARNING_LABELS_UNPREDICTABLE;
}

/* The moments of all classes count as class_prior_rows more rows of each. */
bool rg_lies_apart(const rg_class_summary *summary, int32_t label, double z)
{
    const rg_class_totals *own = &summary->by_class[label], *all = &summary->all;
    double prior_weight = summary->parameters->class_prior_rows / fmax(all->confirmed_count, 1);
    double count = own->confirmed_count + summary->parameters->class_prior_rows;
    double mean = (own->z_sum + prior_weight * all->z_sum) / count;
    double variance = (own->z_square_sum + prior_weight * all->z_square_sum) / count - mean * mean;
    return z > mean + summary->parameters->class_range_z * sqrt(fmax(variance, 0));
}

bool rg_is_tiny_class(const rg_class_summary *summary, int32_t label, int32_t other)
{
    const rg_class_totals *own = &summary->by_class[label];
    return own->given_count - 1 <
               summary->parameters->assumed_noise * summary->by_class[other].given_count &&
           2 * own->confirmed_count < own->given_count;
}
