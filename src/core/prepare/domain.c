/* Fits the domain of each feature of a table to the sample. */
#include "core/prepare/preparation.h"

#include "common/random.h"
#include "common/span.h"
#include "core/prepare/column_scale.h"

constexpr int MAX_BASE_CANDIDATES = 8; /* keeps the search linear in the number of date columns */
constexpr double SECONDS_PER_DAY = 86400;

/* The edge of a column of dates is its outermost distinct ones. */
constexpr int EDGE_DATES = 32;
constexpr double MIN_EDGE_FRACTION = 1.0 / 16; /* of the span: a lower bound on the edge's width */
constexpr int EDGE_WIDTHS = 4;                 /* in the margin of the valid dates */

constexpr int MIN_BATCH_DATES = 10; /* fewer do not determine a period */

static bool is_date(const rg_preparation *p, size_t f)
{
    return rg_is_date_column(p->table, p->encoder->features[f].column);
}

/* Returns NaN unless the cell is valid. */
static double read_valid_cell(const rg_preparation *p, size_t row, size_t f)
{
    double cell = rg_read_matrix_cell(&p->table->matrix, row, p->encoder->features[f].column);
    return rg_classify_cell(&p->encoder->domains[f], cell, false) == RG_CELL_VALID ? cell : NAN;
}

double rg_read_feature(const rg_preparation *p, size_t row, size_t f)
{
    if (!p->encoder->shape.domains)
        return rg_read_matrix_cell(&p->table->matrix, row, p->encoder->features[f].column);
    const rg_domain *domain = &p->encoder->domains[f];
    return rg_derive_value(domain, read_valid_cell(p, row, f),
                           read_valid_cell(p, row, domain->base_feature));
}

/* Writes the sample's valid cells in ascending order, and returns their number. */
static size_t sort_valid_cells(const rg_preparation *p, size_t f, double *sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < p->sample_count; i++) {
        sorted[count] = read_valid_cell(p, p->sample[i], f);
        count += !isnan(sorted[count]);
    }
    rg_sort_values(sorted, count);
    return count;
}

/* The dates that no gap longer than their span separates from the central ones. */
static rg_span find_date_bulk(const rg_parameters *parameters, const double *sorted, size_t count)
{
    size_t trimmed = rg_min(ceil((1 - parameters->cap_quantile) * count), (count - 1) / 2);
    return rg_extend_bulk(sorted, count, (rg_span){trimmed, count - trimmed}, 1,
                          parameters->min_date_margin);
}

/* Returns the limit of the valid dates beyond the end of `bulk` in `direction`, which is 1 or -1.
 * The margin is the bulk's span where the dates thin out gradually, and less where they end
 * abruptly, as those of a period do. Only a rare fraction of the bulk can be beyond the limit. */
static double find_date_limit(const rg_parameters *parameters, const double *sorted, rg_span bulk,
                              ptrdiff_t direction)
{
    ptrdiff_t count = (ptrdiff_t)(bulk.end - bulk.first);
    const double *dates = direction > 0 ? &sorted[bulk.first] : &sorted[bulk.end - 1];
    double span = sorted[bulk.end - 1] - sorted[bulk.first];
    ptrdiff_t rare_count = (ptrdiff_t)(parameters->rare_fraction * count);
    double min_width =
        MIN_EDGE_FRACTION * (sorted[bulk.end - 1 - rare_count] - sorted[bulk.first + rare_count]);
    for (ptrdiff_t i = count - 1 - rare_count;; i++) {
        double date = dates[direction * i];
        ptrdiff_t inner = i;
        for (int distinct_count = 0; inner > 0 && distinct_count < EDGE_DATES; inner--)
            distinct_count += dates[direction * inner] != dates[direction * (inner - 1)];
        double edge_width = fmax(fabs(date - dates[direction * inner]), min_width);
        double margin = fmax(fmin(EDGE_WIDTHS * edge_width, span), parameters->min_date_margin);
        if (i == count - 1 || fabs(dates[direction * (i + 1)] - date) > margin)
            return rg_clamp(date + direction * margin, DBL_MAX);
    }
}

/* New rows may be a span earlier than the sample's, and years later. */
static void fit_date_range(const rg_parameters *parameters, const double *sorted, size_t count,
                           rg_domain *domain)
{
    rg_span bulk = find_date_bulk(parameters, sorted, count);
    double first = sorted[bulk.first], last = sorted[bulk.end - 1];
    domain->min = find_date_limit(parameters, sorted, bulk, -1);
    domain->max = find_date_limit(parameters, sorted, bulk, 1);
    domain->new_row_min = fmax(fmin(domain->min, first - (last - first)), -DBL_MAX);
    domain->new_row_max = fmax(domain->max, last + parameters->max_days_ahead);
}

/* A batch may cover a much shorter period than the fitted rows, so its margin is at least a third
 * of their valid range, which is their span or less. */
void rg_fit_batch_domains(const rg_parameters *parameters, const rg_encoder *encoder,
                          const rgraph_matrix *batch, rg_domain *domains)
{
    size_t sample_count = rg_min(batch->rows, RG_MAX_SAMPLE_ROWS);
    for (size_t f = 0; f < encoder->shape.domains; f++) {
        rg_domain *domain = &domains[f];
        *domain = encoder->domains[f];
        double sorted[RG_MAX_SAMPLE_ROWS];
        size_t count = 0;
        for (size_t i = 0; domain->derivation != RG_DERIVE_IDENTITY && i < sample_count; i++) {
            size_t row = rg_sample_item(batch->rows, sample_count, i, 0);
            double cell = rg_read_matrix_cell(batch, row, encoder->features[f].column);
            if (!isnan(cell) && rg_classify_cell(domain, cell, true) == RG_CELL_VALID)
                sorted[count++] = cell;
        }
        if (count < MIN_BATCH_DATES)
            continue;
        rg_sort_values(sorted, count);
        rg_span bulk = find_date_bulk(parameters, sorted, count);
        double first = sorted[bulk.first], last = sorted[bulk.end - 1];
        double margin = fmax(last - first, (domain->max - domain->min) / 3);
        domain->new_row_min = fmax(domain->new_row_min, fmin(domain->min, first - margin));
        domain->new_row_max = fmin(domain->new_row_max, fmax(domain->max, last + margin));
    }
}

/* The day starts opposite the circular mean of the times, so that few of them wrap. */
static void fit_time_of_day(const rg_parameters *parameters, const double *dates, size_t count,
                            rg_domain *domain)
{
    double sine = 0, cosine = 0;
    size_t timed_count = 0;
    for (size_t i = 0; i < count; i++) {
        double time = dates[i] - floor(dates[i]);
        sine += sin(2 * M_PI * time);
        cosine += cos(2 * M_PI * time);
        timed_count += fabs(remainder(dates[i] - dates[count / 2], 1)) * SECONDS_PER_DAY > 0.5;
    }
    domain->day_start = atan2(-sine, -cosine) / (2 * M_PI);
    domain->derivation =
        timed_count > parameters->rare_fraction * count ? RG_DERIVE_TIME_OF_DAY : RG_DERIVE_ZERO;
}

static rgraph_status fit_domain(void *state, size_t f)
{
    const rg_preparation *p = state;
    rg_domain *domain = &p->encoder->domains[f];
    *domain = (rg_domain){-DBL_MAX, DBL_MAX, -DBL_MAX, DBL_MAX, .base_feature = f};
    if (p->encoder->features[f].level_count) {
        *domain = (rg_domain){
            -INFINITY,        INFINITY, -INFINITY, INFINITY, 2 * p->encoder->half_centre[f],
            .base_feature = f};
        return RGRAPH_OK;
    }
    double sorted[RG_MAX_SAMPLE_ROWS];
    size_t count = sort_valid_cells(p, f, sorted);
    rg_find_placeholders(p, f, sorted, count);
    if (domain->placeholder_count)
        count = sort_valid_cells(p, f, sorted);
    domain->median = count ? sorted[(count - 1) / 2] : 0;
    if (is_date(p, f) && count)
        fit_date_range(p->parameters, sorted, count, domain);
    if (is_date(p, f))
        fit_time_of_day(p->parameters, sorted, count, domain);
    return RGRAPH_OK;
}

/* The scale of the interval between dates `a` and `b`, relative to the larger of their own scales.
 * It exceeds 1 for independent dates, whose interval changes when only one of them advances. */
static double compute_interval_ratio(const rg_preparation *p, size_t a, size_t b)
{
    double values[3][RG_MAX_SAMPLE_ROWS], scales[3];
    uint32_t indices[RG_MAX_SAMPLE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < p->sample_count; i++) {
        values[0][count] = read_valid_cell(p, p->sample[i], a) / 4;
        values[1][count] = read_valid_cell(p, p->sample[i], b) / 4;
        values[2][count] = values[0][count] - values[1][count];
        indices[count] = count;
        count += !isnan(values[2][count]);
    }
    for (size_t k = 0; k < 3; k++)
        scales[k] = rg_estimate_column_scale(p->parameters, values[k], indices, count).scale;
    return scales[2] / fmax(scales[0], scales[1]);
}

/* Gives each date the base with the least variable interval. Dates with a time come first, so that
 * a time of day is among the features. */
static rgraph_status link_dates(void *state, size_t)
{
    const rg_preparation *p = state;
    rg_domain *domains = p->encoder->domains;
    size_t candidates[MAX_BASE_CANDIDATES], date_count = 0;
    for (rg_derivation pass = RG_DERIVE_TIME_OF_DAY; pass <= RG_DERIVE_ZERO; pass++) {
        for (size_t f = 0; f < p->encoder->shape.domains; f++) {
            if (domains[f].derivation != pass)
                continue;
            double min_ratio = 1;
            for (size_t k = 0; k < rg_min(date_count, MAX_BASE_CANDIDATES); k++) {
                size_t base = candidates[k];
                if (base > f && domains[base].derivation == RG_DERIVE_INTERVAL)
                    continue;
                double ratio = compute_interval_ratio(p, f, base);
                if (ratio < min_ratio) {
                    min_ratio = ratio;
                    domains[f].derivation = RG_DERIVE_INTERVAL;
                    domains[f].base_feature = base;
                }
            }
            candidates[date_count++ % MAX_BASE_CANDIDATES] = f;
        }
    }
    return RGRAPH_OK;
}

static size_t count_domain_tiles(const void *state)
{
    const rg_preparation *p = state;
    return p->encoder->shape.domains;
}

static rgraph_status rescale_feature(void *state, size_t f)
{
    const rg_preparation *p = state;
    if (p->encoder->domains[f].placeholder_count || p->encoder->features[f].long_tails ||
        is_date(p, f))
        rg_scale_number(p, f);
    return RGRAPH_OK;
}

const rg_stage rg_domain_stages[] = {
    {.name = "prepare", .run = fit_domain, .count_tiles = count_domain_tiles},
    {.name = "prepare", .run = link_dates},
    {.name = "prepare", .run = rescale_feature, .count_tiles = count_domain_tiles},
    {},
};
