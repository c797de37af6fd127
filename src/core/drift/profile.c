#include "core/drift/profile.h"

#include "common/span.h"
#include "core/score/result.h"

#include <math.h>
#include <stdlib.h>

constexpr int QUANTILE_CELLS = 1 << 18; /* sorted to find the edges */
constexpr int MIN_QUANTILE_ROWS = 256;
constexpr int MAX_SOURCE_HISTOGRAMS = 3;

/* An edge lies this far from its quantile, so that rounding to float32 or to 7 digits moves no tied
 * value across it. The first is relative to the quantile, and the second to the column's range. */
constexpr double ROUNDING_MARGIN = 1e-6;
constexpr double MAX_MARGIN = 1e-3;

constexpr double MIN_MODE_FRACTION = 0.1;
constexpr int MIN_MODE_ROWS = 10; /* unless the column is constant */

/* A number advances with time if it increases in this fraction of the pairs of rows whose times
 * differ, of which there must be MIN_ORDERED_PAIRS. */
constexpr double MIN_CONCORDANT_FRACTION = 0.98;
constexpr int MIN_ORDERED_PAIRS = 30;
constexpr int MAX_ROW_PAIRS = 512;
constexpr int MAX_TIME_COLUMNS = 8;

static const rg_file_type profile_type = {"rgraph profile", 1};

/* Bins ---------------------------------------------------------------------------------------- */

size_t rg_find_bin(const rg_histogram *histogram, double value)
{
    if (!isfinite(value))
        return histogram->bin_count + (isnan(value) ? RG_BIN_MISSING : RG_BIN_INVALID);
    if (!rg_has_edges(histogram->quantity.kind)) {
        size_t last = histogram->bin_count - 1;
        return value >= 0 && value < last && value == (size_t)value ? (size_t)value : last;
    }
    size_t bin = 0;
    for (size_t step = RG_NUMBER_BINS / 2; step > 0; step /= 2)
        bin += step * (value > histogram->edges[bin + step - 1]);
    return bin;
}

uint32_t *rg_count_bins(const rgraph_profile *profile, const rg_row_sample *sample)
{
    uint32_t *counts = calloc(profile->shape.counts_length + 1, sizeof *counts);
    const rg_histogram *first = profile->histograms, *end = first + profile->shape.histogram_count;
    for (size_t i = 0; counts && i < sample->count; i++) {
        rgraph_matrix_row(&sample->table->matrix, sample->rows[i], sample->row_values);
        for (const rg_histogram *h = first; h < end; h++) {
            if (h->quantity.kind == RG_QUANTITY_TIME_OF_DAY)
                continue;
            double value = h->quantity.kind <= RG_QUANTITY_DATE
                               ? sample->row_values[h->quantity.column]
                               : rg_measure_quantity(sample, &h->quantity, sample->rows[i]);
            counts[h->count_offset + rg_find_bin(h, value)]++;
        }
    }
    for (const rg_histogram *h = first; counts && h < end; h++)
        if (h->quantity.kind == RG_QUANTITY_TIME_OF_DAY)
            for (size_t i = rg_row_sample_sort(sample, &h->quantity, SIZE_MAX); i-- > 0;)
                counts[h->count_offset + rg_find_bin(h, sample->column_values[i])]++;
    return counts;
}

/* The edges are evenly spaced quantiles. The outer bins hold values outside the reference's range,
 * and a value that spans several quantiles gets its own bin. */
static void compute_bin_edges(rg_histogram *histogram, const double *sorted, size_t count)
{
    const size_t last = RG_NUMBER_BINS - 2;
    double previous = NAN, range = sorted[count - 1] - sorted[0];
    histogram->median = rg_compute_sorted_median(sorted, count);
    for (size_t k = 0; k <= last; k++) {
        double quantile = sorted[k * (count - 1) / last];
        double margin = fmin(ROUNDING_MARGIN * fabs(quantile), range ? MAX_MARGIN * range : NAN);
        bool starts_run = k < last && quantile == sorted[(k + 1) * (count - 1) / last];
        bool is_exclusive = quantile != previous && (k == 0 || starts_run);
        double edge = is_exclusive ? nextafter(quantile - margin, -INFINITY) : quantile + margin;
        histogram->edges[k] = k ? fmax(edge, histogram->edges[k - 1]) : edge;
        previous = quantile;
    }
}

/* Choosing the histograms --------------------------------------------------------------------- */

typedef struct profile_builder {
    rgraph_profile *profile;
    rg_row_sample sample;
    size_t quantile_rows;
    const rg_encoder *encoder; /* or nullptr */
} profile_builder;

/* `level_count` applies to a quantity without edges. */
static void add_histogram(profile_builder *self, rg_quantity quantity, size_t level_count)
{
    rgraph_profile *profile = self->profile;
    rg_histogram *histogram = &profile->histograms[profile->shape.histogram_count++];
    bool has_edges = rg_has_edges(quantity.kind);
    *histogram = (rg_histogram){.quantity = quantity,
                                .bin_count = has_edges ? RG_NUMBER_BINS : level_count,
                                .count_offset = profile->shape.counts_length,
                                .median = NAN};
    profile->shape.counts_length += histogram->bin_count + RG_EXTRA_BINS;
    size_t count =
        has_edges ? rg_row_sample_sort(&self->sample, &quantity, self->quantile_rows) : 0;
    const double *sorted = self->sample.column_values;
    if (count)
        compute_bin_edges(histogram, sorted, count);
    size_t year_count = 0;
    while (year_count < count && rg_is_year(sorted[year_count]))
        year_count++;
    if (quantity.kind == RG_QUANTITY_NUMBER && count && year_count == count)
        histogram->quantity.kind = RG_QUANTITY_YEAR;
}

/* Adds what the score derives from the date `column`, if anything. */
static void add_derived_date(profile_builder *self, uint32_t column)
{
    const rg_encoder *encoder = self->encoder;
    for (size_t f = 0; encoder && f < encoder->shape.domains; f++) {
        const rg_domain *domain = &encoder->domains[f],
                        *base = &encoder->domains[domain->base_feature];
        if (encoder->features[f].column != column)
            continue;
        if (domain->derivation == RG_DERIVE_TIME_OF_DAY)
            add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_TIME_OF_DAY, .column = column},
                          0);
        else if (domain->derivation == RG_DERIVE_INTERVAL)
            add_histogram(
                self,
                (rg_quantity){RG_QUANTITY_DATE_DIFFERENCE, column,
                              .other_column = encoder->features[domain->base_feature].column,
                              .min_date = fmin(domain->new_row_min, base->new_row_min),
                              .max_date = fmax(domain->new_row_max, base->new_row_max)},
                0);
        return;
    }
}

static void add_date(profile_builder *self, uint32_t column)
{
    rg_quantity date = {.kind = RG_QUANTITY_DATE, .column = column};
    size_t count = rg_row_sample_sort(&self->sample, &date, self->quantile_rows);
    const double *sorted = self->sample.column_values;
    if (count && sorted[0] >= 0 && sorted[count - 1] < 1) { /* times with no date */
        add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_NUMBER, .column = column}, 0);
    } else {
        add_histogram(self, date, 1);
        add_derived_date(self, column);
    }
}

static void add_feature(profile_builder *self, uint32_t column)
{
    const rgraph_column *columns = self->sample.table->columns;
    if (columns && columns[column].type == RGRAPH_COLUMN_DATE)
        add_date(self, column);
    else if (columns && columns[column].type == RGRAPH_COLUMN_CATEGORY)
        add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_LEVEL, .column = column},
                      (size_t)columns[column].level_count + 1);
    else
        add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_NUMBER, .column = column}, 0);
}

static bool increases_with_time(const rg_row_sample *sample, const rg_quantity *number,
                                const rg_quantity *time)
{
    size_t half = sample->count / 2, pair_count = rg_min(half, MAX_ROW_PAIRS);
    size_t ordered_count = 0, exception_count = 0;
    for (size_t i = 0; i < pair_count; i++) {
        size_t index = rg_sample_item(half, pair_count, i, 0);
        size_t a = sample->rows[index], b = sample->rows[half + index];
        double interval =
            rg_measure_quantity(sample, time, b) - rg_measure_quantity(sample, time, a);
        double increase =
            rg_measure_quantity(sample, number, b) - rg_measure_quantity(sample, number, a);
        if (interval == 0 || !isfinite(interval * increase))
            continue;
        ordered_count++;
        exception_count += interval * increase <= 0;
        if (exception_count > (1 - MIN_CONCORDANT_FRACTION) * pair_count)
            return false;
    }
    return ordered_count >= MIN_ORDERED_PAIRS &&
           exception_count <= (1 - MIN_CONCORDANT_FRACTION) * ordered_count;
}

/* A serial number or an odometer reading advances with a date or a year, and is tested like one. */
static void mark_advancing_numbers(rgraph_profile *profile, const rg_row_sample *sample)
{
    rg_histogram *first = profile->histograms, *end = first + profile->shape.histogram_count;
    rg_quantity times[MAX_TIME_COLUMNS];
    size_t time_count = 0;
    for (const rg_histogram *h = first; h < end && time_count < MAX_TIME_COLUMNS; h++)
        if (h->quantity.kind == RG_QUANTITY_DATE || h->quantity.kind == RG_QUANTITY_YEAR)
            times[time_count++] = h->quantity;
    for (rg_histogram *h = first; h < end; h++)
        for (size_t i = 0; i < time_count && h->quantity.kind == RG_QUANTITY_NUMBER; i++)
            if (increases_with_time(sample, &h->quantity, &times[i]))
                h->quantity.kind = RG_QUANTITY_YEAR;
}

/* A constant date may advance. Any other constant is compared only by its hash, since its
 * notation may change. */
static void add_source_column(profile_builder *self, uint32_t column)
{
    const rg_row_sample *sample = &self->sample;
    const rgraph_source_column *source = &sample->table->source_columns[column];
    size_t count = rg_row_sample_sort(
        sample, &(rg_quantity){.kind = RG_QUANTITY_HASH, .column = column}, SIZE_MAX);
    double fraction = 0;
    uint64_t mode_hash =
        count ? sample->column_values[rg_find_sorted_mode(sample->column_values, count, &fraction)]
              : 0;
    if (count == 0 || source->type == RGRAPH_SOURCE_DATE) {
        add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_PRESENCE, .column = column}, 1);
        return;
    }
    /* Serial numbers that pass through the range of years have no mode. */
    bool has_mode = fraction >= MIN_MODE_FRACTION && fraction * count >= MIN_MODE_ROWS &&
                    !rg_is_year_hash(mode_hash);
    if (fraction == 1 || has_mode)
        add_histogram(self, (rg_quantity){RG_QUANTITY_IS_MODE, column, .mode_hash = mode_hash}, 2);
    if (fraction == 1 || source->role == RGRAPH_ROLE_LABEL)
        return;
    add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_FORM, .column = column}, RG_FORM_COUNT);
    add_histogram(self, (rg_quantity){.kind = RG_QUANTITY_LENGTH, .column = column}, 0);
}

/* The profile --------------------------------------------------------------------------------- */

static size_t count_max_histograms(const rgraph_table *reference)
{
    size_t count = reference->matrix.cols;
    for (size_t column = 0; reference->columns && column < reference->matrix.cols; column++)
        count += reference->columns[column].type == RGRAPH_COLUMN_DATE;
    for (size_t column = 0; column < reference->source_column_count; column++)
        if (reference->source_columns[column].feature == RGRAPH_NONE)
            count += MAX_SOURCE_HISTOGRAMS;
    return count;
}

size_t rgraph_profile_memory_need(const rgraph_table *reference)
{
    size_t count = count_max_histograms(reference);
    size_t counts_length = count * (RG_NUMBER_BINS + RG_EXTRA_BINS);
    for (size_t column = 0; reference->columns && column < reference->matrix.cols; column++)
        counts_length += reference->columns[column].level_count;
    return sizeof(rgraph_profile) + count * sizeof(rg_histogram) +
           counts_length * sizeof(uint32_t) + reference->matrix.cols +
           reference->source_column_count * sizeof(rg_source_profile) +
           reference->matrix.rows * RGRAPH_DEFECT_BYTES_PER_ROW;
}

static rg_arrays list_arrays(rgraph_profile *profile)
{
    rg_arrays list = {};
    RG_RECORD(&list, "shape", profile->shape);
    RG_ARRAY(&list, "histograms", profile->histograms, profile->shape.histogram_count);
    RG_ARRAY(&list, "counts", profile->counts, profile->shape.counts_length);
    RG_ARRAY(&list, "sources", profile->sources, profile->shape.source_count);
    RG_ARRAY(&list, "ignored", profile->is_ignored, profile->shape.cols);
    return list;
}

static bool fill_profile(rgraph_profile *profile, const rgraph_table *reference,
                         const rgraph_result *result)
{
    size_t cols = reference->matrix.cols, source_count = reference->source_column_count;
    [[gnu::cleanup(rg_row_sample_clear)]] rg_row_sample sample = {};
    profile->shape.rows = reference->matrix.rows;
    profile->shape.cols = cols;
    profile->shape.source_count = source_count;
    profile->shape.histogram_count = count_max_histograms(reference);
    rg_arrays arrays = list_arrays(profile);
    if (rg_arrays_allocate(&arrays) || !rg_row_sample_init(&sample, reference, source_count, true))
        return false;
    profile->shape.histogram_count = 0;
    profile->shape.sample_rows = sample.count;
    profile->shape.excluded_rows = sample.excluded_count;
    profile_builder builder = {profile, sample, rg_max(QUANTILE_CELLS / cols, MIN_QUANTILE_ROWS),
                               result ? &rg_get_reference(result)->encoder : nullptr};
    for (uint32_t column = 0; column < cols; column++) {
        profile->is_ignored[column] =
            reference->ignored_columns && reference->ignored_columns[column];
        if (!profile->is_ignored[column])
            add_feature(&builder, column);
    }
    mark_advancing_numbers(profile, &sample);
    if (!rg_count_reference_defects(profile, &sample, result))
        return false;
    for (uint32_t column = 0; column < source_count; column++) {
        const rgraph_source_column *source = &reference->source_columns[column];
        if (source->feature == RGRAPH_NONE && source->entry_count &&
            profile->sources[column].mode != RG_MONITOR_NONE)
            add_source_column(&builder, column);
    }
    profile->counts = rg_count_bins(profile, &sample);
    return profile->counts != nullptr;
}

rgraph_status rgraph_profile_create(const rgraph_table *reference, rgraph_profile **profile)
{
    return rgraph_profile_create_with_result(reference, nullptr, profile);
}

rgraph_status rgraph_profile_create_with_result(const rgraph_table *reference,
                                                const rgraph_result *result,
                                                rgraph_profile **profile)
{
    *profile = nullptr;
    if (reference->matrix.cols == 0 || (result && result->cols != reference->matrix.cols) ||
        (unsigned)reference->matrix.dtype >= RGRAPH_DTYPE_COUNT)
        return RGRAPH_BAD_ARGUMENT;
    rgraph_profile *created = calloc(1, sizeof *created);
    if (created && fill_profile(created, reference, result))
        *profile = created;
    else
        rgraph_profile_free(created);
    return *profile ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rgraph_profile_free(rgraph_profile *profile)
{
    if (!profile)
        return;
    rg_arrays arrays = list_arrays(profile);
    rg_arrays_free(&arrays);
    free(profile);
}

/* Saving and loading -------------------------------------------------------------------------- */

static size_t list_sections(const rgraph_profile *profile, rg_section sections[RG_MAX_ARRAYS])
{
    rg_arrays arrays = list_arrays((rgraph_profile *)profile);
    return rg_arrays_to_sections(&arrays, sections);
}

size_t rgraph_profile_get_size(const rgraph_profile *profile)
{
    rg_section sections[RG_MAX_ARRAYS];
    return rg_sections_get_size(sections, list_sections(profile, sections));
}

rgraph_status rgraph_profile_save(const rgraph_profile *profile, rgraph_writer *write,
                                  void *context)
{
    rg_section sections[RG_MAX_ARRAYS];
    size_t count = list_sections(profile, sections);
    return rg_sections_write(profile_type, sections, count, write, context);
}

static bool is_valid_histogram(const rgraph_profile *profile, const rg_histogram *histogram,
                               size_t count_offset)
{
    const rg_quantity *quantity = &histogram->quantity;
    size_t cols = profile->shape.cols;
    return quantity->kind < RG_QUANTITY_COUNT &&
           quantity->column <
               (rg_is_feature_quantity(quantity) ? cols : profile->shape.source_count) &&
           (quantity->kind != RG_QUANTITY_DATE_DIFFERENCE || quantity->other_column < cols) &&
           (!rg_has_edges(quantity->kind) || histogram->bin_count == RG_NUMBER_BINS) &&
           histogram->bin_count > 0 && histogram->bin_count < profile->shape.counts_length &&
           histogram->count_offset == count_offset;
}

static bool is_valid_profile(const rgraph_profile *profile)
{
    size_t count_offset = 0;
    for (size_t k = 0; k < profile->shape.histogram_count; k++) {
        if (!is_valid_histogram(profile, &profile->histograms[k], count_offset))
            return false;
        count_offset += profile->histograms[k].bin_count + RG_EXTRA_BINS;
    }
    return count_offset == profile->shape.counts_length;
}

static rgraph_status load_profile(rgraph_profile *profile, const rg_sections *file, size_t cols,
                                  size_t source_column_count)
{
    if (!rg_sections_read(file, "shape", &profile->shape, sizeof profile->shape) ||
        profile->shape.cols != cols || profile->shape.source_count > source_column_count ||
        profile->shape.histogram_count > file->size || profile->shape.counts_length > file->size)
        return RGRAPH_BAD_BYTES;
    rg_arrays arrays = list_arrays(profile);
    rgraph_status status = rg_arrays_load(&arrays, file);
    return status || is_valid_profile(profile) ? status : RGRAPH_BAD_BYTES;
}

rgraph_status rgraph_profile_load(const void *bytes, size_t size, size_t cols,
                                  size_t source_column_count, rgraph_profile **profile)
{
    *profile = nullptr;
    rg_sections file;
    rgraph_status status = rg_sections_open(profile_type, bytes, size, &file);
    if (status)
        return status;
    rgraph_profile *loaded = calloc(1, sizeof *loaded);
    status = loaded ? load_profile(loaded, &file, cols, source_column_count) : RGRAPH_OUT_OF_MEMORY;
    if (status)
        rgraph_profile_free(loaded);
    else
        *profile = loaded;
    return status;
}
