/* Finds the defects of a batch that are not changes of a distribution: absent and empty columns,
 * repeated and dropped rows, and wrong cells. But for an absent column, and a repeat of an id that
 * is unique in the reference, a defect must be significant given the reference's own. */
#include "common/memory.h"
#include "common/random.h"
#include "common/sort.h"
#include "core/drift/fisher.h"
#include "core/drift/profile.h"
#include "core/prepare/preparation.h"
#include "core/score/faults.h"

#include <math.h>
#include <xxhash.h>

constexpr int REPEAT_TOLERANCE = 2; /* repeats come in groups, so their rate varies more */

constexpr int WRONG_CELL_TOLERANCE = 2; /* the detectors were fitted to the reference */

static_assert(RGRAPH_DEFECT_BYTES_PER_ROW ==
              sizeof(uint64_t) + sizeof(uint32_t) + RG_SORT_BYTES_PER_ITEM);

const char *rgraph_defect_name(rgraph_defect_kind kind)
{
    static const char *const names[RGRAPH_DEFECT_COUNT] = {"column_absent", "column_empty",
                                                           "repeated_keys", "repeated_rows",
                                                           "dropped_rows",  "wrong_cells"};
    return (unsigned)kind < RGRAPH_DEFECT_COUNT ? names[kind] : nullptr;
}

/* Counting ------------------------------------------------------------------------------------ */

typedef struct occurrences {
    size_t count;
    size_t row; /* the first that equals an earlier one */
} occurrences;

/* Hashes all but keys and the columns that a batch may lack. */
static uint64_t hash_row(const rgraph_profile *profile, const rg_row_sample *sample, size_t row)
{
    const rgraph_table *table = sample->table;
    rgraph_matrix_row(&table->matrix, row, sample->row_values);
    for (size_t column = 0; column < table->matrix.cols; column++)
        sample->row_values[column] = profile->is_ignored[column] ? 0 : sample->row_values[column];
    uint64_t hash = XXH3_64bits(sample->row_values, table->matrix.cols * sizeof(double));
    for (size_t column = 0; column < profile->shape.source_count; column++) {
        int32_t index = sample->source_indices[column];
        if (index != RGRAPH_NONE && profile->sources[column].mode == RG_MONITOR_VALUES &&
            table->source_columns[index].entry_count)
            hash = rg_next_random(&hash) ^ rgraph_source_get_code(table, index, row);
    }
    return hash;
}

/* Counts the rows that equal another in source column `index`, or wholly if it is RGRAPH_NONE.
 * Returns false if allocation fails. */
static bool count_repeats(const rgraph_profile *profile, const rg_row_sample *sample, int32_t index,
                          occurrences *repeats)
{
    const rgraph_table *table = sample->table;
    RG_AUTO_FREE uint64_t *keys = rg_allocate(table->matrix.rows, sizeof *keys);
    RG_AUTO_FREE uint32_t *rows = rg_allocate(table->matrix.rows, sizeof *rows);
    if (!keys || !rows)
        return false;
    size_t count = 0;
    for (uint32_t row = 0; row < table->matrix.rows; row++) {
        if (index == RGRAPH_NONE ? table->left_out_rows && table->left_out_rows[row]
                                 : rgraph_source_is_missing(table, index, row))
            continue;
        keys[row] = index == RGRAPH_NONE ? hash_row(profile, sample, row)
                                         : rgraph_source_get_identity(table, index, row);
        rows[count++] = row;
    }
    if (!rg_sort_by_key(rows, count, keys))
        return false;
    *repeats = (occurrences){.row = SIZE_MAX};
    for (size_t i = 1; i < count; i++) {
        if (keys[rows[i]] != keys[rows[i - 1]])
            continue;
        repeats->count += i == 1 || keys[rows[i]] != keys[rows[i - 2]] ? 2 : 1;
        repeats->row = rows[i] < repeats->row ? rows[i] : repeats->row;
    }
    return true;
}

static rg_monitor_mode get_monitor_mode(const rgraph_profile *profile,
                                        const rgraph_source_column *source)
{
    if (source->role == RGRAPH_ROLE_EXCLUDED ||
        (source->feature != RGRAPH_NONE && profile->is_ignored[source->feature]))
        return RG_MONITOR_NONE;
    if (source->role == RGRAPH_ROLE_LABEL || (source->is_row_number && !*source->name))
        return RG_MONITOR_OPTIONAL;
    return !source->entry_count ? RG_MONITOR_PRESENCE
           : source->is_key     ? RG_MONITOR_KEY
                                : RG_MONITOR_VALUES;
}

static bool is_confident_error(const rgraph_cell_error *error)
{
    return error->probability >= (float)RGRAPH_SURE_CELL_PROBABILITY &&
           error->kind != RGRAPH_CELL_DUPLICATE_KEY;
}

static float compute_squared_odds(const rgraph_cell_error *error)
{
    float odds = error->probability / (1 - error->probability);
    return odds * odds;
}

static void measure_cells(const rg_row_sample *sample, size_t column, rg_source_profile *source)
{
    const rgraph_table *table = sample->table;
    int32_t feature = table->source_columns[column].feature;
    source->min = source->max = NAN;
    for (const size_t *row = sample->rows; row < sample->rows + sample->count; row++) {
        double value =
            feature == RGRAPH_NONE ? NAN : rg_read_matrix_cell(&table->matrix, *row, feature);
        source->missing_count += rgraph_source_is_missing(table, column, *row);
        source->invalid_count += isinf(value) != 0;
        source->min = fmin(source->min, isinf(value) ? NAN : value);
        source->max = fmax(source->max, isinf(value) ? NAN : value);
    }
}

bool rg_count_reference_defects(rgraph_profile *profile, const rg_row_sample *sample,
                                const rgraph_result *result)
{
    const rgraph_table *table = sample->table;
    occurrences repeats;
    for (uint32_t column = 0; column < table->source_column_count; column++) {
        rg_source_profile *source = &profile->sources[column];
        source->mode = get_monitor_mode(profile, &table->source_columns[column]);
        source->is_id = table->source_columns[column].role == RGRAPH_ROLE_ID;
        measure_cells(sample, column, source);
        if (source->mode != RG_MONITOR_KEY)
            continue;
        if (!count_repeats(profile, sample, (int32_t)column, &repeats))
            return false;
        source->repeated_count = repeats.count;
    }
    const rgraph_cell_errors *errors = result ? rgraph_result_cell_errors(result) : nullptr;
    profile->shape.checked_rows = result ? result->scored : 0;
    double fault_threshold = result ? rg_find_fault_threshold(result) : 1;
    profile->shape.fault_rows = result ? rgraph_count_above(result, fault_threshold) : 0;
    for (size_t i = 0; errors && i < errors->count; i++) {
        const rgraph_cell_error *error = &errors->items[i];
        /* A gross fault with a known correction does not raise the limit. Others may be valid. */
        if (error->column >= table->source_column_count ||
            (error->is_determined && result->score[error->row] > fault_threshold))
            continue;
        profile->sources[error->column].wrong_count += is_confident_error(error);
        profile->sources[error->column].squared_odds += compute_squared_odds(error);
    }
    if (!count_repeats(profile, sample, RGRAPH_NONE, &repeats))
        return false;
    profile->shape.repeated_rows = repeats.count;
    return true;
}

/* Testing ------------------------------------------------------------------------------------- */

typedef struct inspection {
    const rgraph_profile *profile;
    const rg_row_sample *sample;
    rgraph_defects *defects;
} inspection;

static void add_defect(const inspection *self, rgraph_defect defect)
{
    self->defects->total++;
    if (self->defects->count < RGRAPH_MAX_DEFECTS)
        self->defects->items[self->defects->count++] = defect;
}

/* The level is divided among the columns, unless the reference has no such row: few columns can
 * have a defect so rare that the reference lacks it, and yet frequent enough to occur. */
static bool is_significant(const inspection *self, rg_proportion batch, rg_proportion reference)
{
    double test_count = reference.count ? self->profile->shape.source_count + 1 : 1;
    return rg_compute_fisher_log_tail(batch, reference) <= log(RGRAPH_DRIFT_LEVEL / test_count);
}

static bool is_empty(const rgraph_table *table, size_t index)
{
    size_t row = 0;
    while (row < table->matrix.rows && rgraph_source_is_missing(table, index, row))
        row++;
    return row == table->matrix.rows;
}

static void check_presence(const inspection *self, int32_t column, bool omits_missing)
{
    const rgraph_table *table = self->sample->table;
    const rg_source_profile *source = &self->profile->sources[column];
    int32_t index = self->sample->source_indices[column];
    rg_proportion reference = {source->missing_count, self->profile->shape.sample_rows};
    bool is_absent = index == RGRAPH_NONE;
    if (!is_absent && !is_empty(table, index))
        return;
    if ((is_absent && !(omits_missing && reference.count)) ||
        is_significant(self, (rg_proportion){table->matrix.rows, table->matrix.rows}, reference))
        add_defect(self, (rgraph_defect){.kind = is_absent ? RGRAPH_DEFECT_COLUMN_ABSENT
                                                           : RGRAPH_DEFECT_COLUMN_EMPTY,
                                         .column = column,
                                         .share = 1,
                                         .reference_share = rg_compute_fraction(reference)});
}

/* If a fraction u of n rows is unique, at least u^(m / n) of m > n rows is, by Jensen's inequality.
 * One pair is added to the reference's repeats, since it cannot show a lower rate. The test counts
 * pairs of rows. */
static bool has_excess_repeats(const inspection *self, size_t count, size_t reference_count)
{
    double rows = self->sample->table->matrix.rows, reference_rows = self->profile->shape.rows;
    double unique_fraction = pow(1 - (reference_count + 2) / (reference_rows + 2),
                                 REPEAT_TOLERANCE * fmax(1, rows / reference_rows));
    double pair_count = ceil(reference_rows / 2);
    return is_significant(self, (rg_proportion){floor(count / 2.0), floor(rows / 2)},
                          (rg_proportion){ceil((1 - unique_fraction) * pair_count), pair_count});
}

/* Checks the key `column`, or whole rows if it is RGRAPH_NONE. Returns false if allocation fails.
 */
static bool check_repeats(const inspection *self, int32_t column)
{
    const rgraph_profile *profile = self->profile;
    bool is_key = column != RGRAPH_NONE;
    int32_t index = is_key ? self->sample->source_indices[column] : RGRAPH_NONE;
    size_t rows = self->sample->table->matrix.rows;
    size_t reference_count =
        is_key ? profile->sources[column].repeated_count : profile->shape.repeated_rows;
    occurrences repeats;
    if (rows < 2 || (is_key && index == RGRAPH_NONE))
        return true;
    if (!count_repeats(profile, self->sample, index, &repeats))
        return false;
    bool must_be_unique = is_key && profile->sources[column].is_id && reference_count == 0;
    if (repeats.count &&
        (must_be_unique || has_excess_repeats(self, repeats.count, reference_count)))
        add_defect(self,
                   (rgraph_defect){
                       is_key ? RGRAPH_DEFECT_REPEATED_KEYS : RGRAPH_DEFECT_REPEATED_ROWS, column,
                       repeats.row, (double)repeats.count / rows,
                       rg_compute_fraction((rg_proportion){reference_count, profile->shape.rows})});
    return true;
}

static void check_dropped_rows(const inspection *self)
{
    const rg_row_sample *sample = self->sample;
    const rgraph_profile *profile = self->profile;
    rg_proportion batch = {sample->excluded_count, sample->excluded_count + sample->count};
    rg_proportion reference = {profile->shape.excluded_rows,
                               profile->shape.excluded_rows + profile->shape.sample_rows};
    if (is_significant(self, batch, reference))
        add_defect(self, (rgraph_defect){.kind = RGRAPH_DEFECT_DROPPED_ROWS,
                                         .column = RGRAPH_NONE,
                                         .share = rg_compute_fraction(batch),
                                         .reference_share = rg_compute_fraction(reference)});
}

typedef struct wrong_cells {
    size_t count;
    const rgraph_cell_error *worst;
    bool is_gross; /* `worst` alone fails the batch */
} wrong_cells;

/* A count is never significant for one cell, but its extremeness can be. Returns the number of such
 * cells expected in a clean batch, by extrapolating the reference: with the inverse cube of a
 * number's distance from it, relative to its range, or else the inverse square of the odds. Those
 * of the reference's cells count, and one more at even odds. */
static double estimate_similar_cells(const inspection *self, const rgraph_cell_error *error)
{
    const rgraph_table *table = self->sample->table;
    const rgraph_profile *profile = self->profile;
    const rgraph_source_column *column = &table->source_columns[error->column];
    const rg_source_profile *source = &profile->sources[column->reference];
    double relative_rows = table->matrix.rows / (profile->shape.sample_rows + 1.0);
    if (error->kind == RGRAPH_CELL_INVALID && source->invalid_count)
        return INFINITY;
    if (error->kind == RGRAPH_CELL_RANGE && !error->is_determined &&
        column->feature != RGRAPH_NONE) {
        double value = rg_read_matrix_cell(&table->matrix, error->row, column->feature);
        double distance = fmax(fmax(value - source->max, source->min - value), 0);
        return relative_rows * pow((source->max - source->min) / distance, 3);
    }
    return table->matrix.rows / (profile->shape.checked_rows + 1.0) * profile->shape.source_count *
           (1 + source->squared_odds) / compute_squared_odds(error);
}

/* Returns false if allocation fails. */
static bool check_wrong_cells(const inspection *self, const rgraph_cell_errors *errors)
{
    const rgraph_profile *profile = self->profile;
    const rgraph_table *table = self->sample->table;
    RG_AUTO_FREE wrong_cells *wrong = rg_allocate_zeros(table->source_column_count, sizeof *wrong);
    for (size_t i = 0; wrong && i < errors->count; i++) {
        const rgraph_cell_error *error = &errors->items[i];
        if (error->column >= table->source_column_count ||
            (size_t)table->source_columns[error->column].reference >= profile->shape.source_count)
            continue;
        wrong_cells *cells = &wrong[error->column];
        bool is_gross =
            error->probability > 0.5F && estimate_similar_cells(self, error) <= RGRAPH_DRIFT_LEVEL;
        if (!is_gross && !is_confident_error(error))
            continue;
        if (cells->count++ == 0 ||
            (!cells->is_gross && (is_gross || error->probability > cells->worst->probability)))
            *cells = (wrong_cells){cells->count, error, is_gross};
    }
    for (size_t column = 0; wrong && column < profile->shape.source_count; column++) {
        int32_t index = self->sample->source_indices[column];
        if (index == RGRAPH_NONE || profile->sources[column].mode < RG_MONITOR_VALUES ||
            !wrong[index].count)
            continue;
        rg_proportion batch = {wrong[index].count, table->matrix.rows};
        rg_proportion reference = {profile->sources[column].wrong_count,
                                   profile->shape.checked_rows};
        rg_proportion allowed = {fmin(WRONG_CELL_TOLERANCE * reference.count, reference.total),
                                 reference.total};
        if (is_significant(self, batch, allowed) || wrong[index].is_gross)
            add_defect(self, (rgraph_defect){RGRAPH_DEFECT_WRONG_CELLS, (int32_t)column,
                                             wrong[index].worst->row, rg_compute_fraction(batch),
                                             rg_compute_fraction(reference)});
    }
    return wrong != nullptr;
}

rgraph_status rgraph_find_defects(const rgraph_profile *profile, const rgraph_table *batch,
                                  const rgraph_cell_errors *cell_errors, bool omits_missing,
                                  rgraph_defects *defects)
{
    defects->count = defects->total = 0;
    if (!rg_is_compatible_batch(profile, batch))
        return RGRAPH_BAD_ARGUMENT;
    [[gnu::cleanup(rg_row_sample_clear)]] rg_row_sample sample = {};
    if (!rg_row_sample_init(&sample, batch, profile->shape.source_count, false))
        return RGRAPH_OUT_OF_MEMORY;
    inspection self = {profile, &sample, defects};
    int32_t source_count = batch->source_column_count ? (int32_t)profile->shape.source_count : 0;
    for (int32_t column = 0; column < source_count; column++)
        if (profile->sources[column].mode >= RG_MONITOR_PRESENCE)
            check_presence(&self, column, omits_missing);
    check_dropped_rows(&self);
    for (int32_t column = 0; column < source_count; column++)
        if (profile->sources[column].mode == RG_MONITOR_KEY && !check_repeats(&self, column))
            return RGRAPH_OUT_OF_MEMORY;
    if (defects->total == 0 && !check_repeats(&self, RGRAPH_NONE)) /* each above can cause it */
        return RGRAPH_OUT_OF_MEMORY;
    return !cell_errors || cell_errors->count == 0 || check_wrong_cells(&self, cell_errors)
               ? RGRAPH_OK
               : RGRAPH_OUT_OF_MEMORY;
}
