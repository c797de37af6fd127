#include "core/drift/sample.h"

#include "common/random.h"
#include "common/span.h"
#include "core/prepare/preparation.h"
#include "core/util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr int REFERENCE_CELLS = 1 << 22;
constexpr int BATCH_CELLS = 1 << 20;
constexpr int MIN_SAMPLE_ROWS = 1024; /* however wide the rows */
constexpr int MAX_SAMPLE_ROWS = 16384;
constexpr int SECONDS_PER_DAY = 86400;
constexpr int DATE_FENCE = 2;           /* in interquartile ranges beyond the quartiles */
constexpr int UNOBSERVED_INTERVALS = 3; /* between rows: the time that a period's ends may lack */

/* Rows ---------------------------------------------------------------------------------------- */

static bool is_excluded(const rgraph_table *table, size_t row, double *values)
{
    if (table->left_out_rows && table->left_out_rows[row])
        return true;
    if (table->keeps_gaps || table->matrix.dtype < RGRAPH_FLOAT16)
        return false;
    rgraph_matrix_row(&table->matrix, row, values);
    for (size_t column = 0; column < table->matrix.cols; column++)
        if (!isfinite(values[column]) &&
            !(table->ignored_columns && table->ignored_columns[column]))
            return true;
    return false;
}

bool rg_row_sample_init(rg_row_sample *sample, const rgraph_table *table, size_t source_count,
                        bool is_reference)
{
    const rgraph_matrix *matrix = &table->matrix;
    size_t cells = is_reference ? REFERENCE_CELLS : BATCH_CELLS;
    size_t size = rg_min(rg_max(cells / matrix->cols, MIN_SAMPLE_ROWS),
                         rg_min(matrix->rows, MAX_SAMPLE_ROWS));
    *sample = (rg_row_sample){.table = table,
                              .rows = malloc((size + 1) * sizeof(size_t)),
                              .source_indices = malloc((source_count + 1) * sizeof(int32_t)),
                              .row_values = malloc(matrix->cols * sizeof(double)),
                              .column_values = malloc((size + 1) * sizeof(double))};
    if (!sample->rows || !sample->source_indices || !sample->row_values || !sample->column_values)
        return false;
    for (size_t i = 0; i < size; i++) {
        size_t row = rg_sample_item(matrix->rows, size, i, 0);
        if (!is_excluded(table, row, sample->row_values))
            sample->rows[sample->count++] = row;
    }
    sample->excluded_count = size - sample->count;
    for (size_t column = 0; column < source_count; column++)
        sample->source_indices[column] = RGRAPH_NONE;
    for (size_t index = 0; index < table->source_column_count; index++) {
        size_t column = is_reference ? index : (size_t)table->source_columns[index].reference;
        if (column < source_count)
            sample->source_indices[column] = (int32_t)index;
    }
    return true;
}

void rg_row_sample_clear(rg_row_sample *sample)
{
    free(sample->rows);
    free(sample->source_indices);
    free(sample->row_values);
    free(sample->column_values);
}

/* Texts --------------------------------------------------------------------------------------- */

/* Excludes the ".0" that a float type appends to an integer. */
static size_t get_text_size(const char *text)
{
    size_t digit_count = strspn(text, "-0123456789");
    return digit_count && strcmp(text + digit_count, ".0") == 0 ? digit_count : strlen(text);
}

/* Returns 53 bits, which a double holds. */
static uint64_t finish_hash(uint64_t state)
{
    return rg_next_random(&state) >> 11;
}

/* Ignores rounding to float32. All years have one hash. */
static uint64_t hash_number(double number)
{
    number = rg_is_year(number) ? RG_MIN_YEAR : number;
    uint64_t bits;
    memcpy(&bits, &(double){number == rint(number) ? number + 0 : (float)number}, sizeof bits);
    return finish_hash(bits);
}

bool rg_is_year_hash(uint64_t hash)
{
    return hash == hash_number(RG_MIN_YEAR);
}

static uint64_t hash_text(const char *text)
{
    static const char *const booleans[] = {"false", "true", "no", "yes"};
    for (size_t i = 0; i < sizeof booleans / sizeof *booleans; i++)
        if (strcasecmp(text, booleans[i]) == 0)
            return hash_number(i % 2);
    char *end = nullptr;
    double number = strtod(text, &end);
    if (end != text && !*end && isfinite(number))
        return hash_number(number);
    return finish_hash(rg_hash_folded_text(text));
}

static double measure_text(const rg_quantity *quantity, const char *text)
{
    if (quantity->kind == RG_QUANTITY_HASH)
        return hash_text(text);
    if (quantity->kind == RG_QUANTITY_IS_MODE)
        return hash_text(text) == quantity->mode_hash;
    size_t length = 0;
    unsigned form = 0;
    for (size_t i = 0, size = get_text_size(text); i < size; i++) {
        length += (text[i] & 0xc0) != 0x80;
        if (text[i] != ' ')
            form |= 1U << (text[i] & 0x80 ? RG_LOWER : rg_classify_char(text[i]));
    }
    return quantity->kind == RG_QUANTITY_LENGTH ? length : form;
}

/* Quantities ---------------------------------------------------------------------------------- */

/* Removes the rounding error of a difference between dates. */
static double round_to_seconds(double days)
{
    return isfinite(days) ? rint(days * SECONDS_PER_DAY) / SECONDS_PER_DAY : NAN;
}

static double get_time_of_day(double date)
{
    return round_to_seconds(date - floor(date));
}

double rg_measure_quantity(const rg_row_sample *sample, const rg_quantity *quantity, size_t row)
{
    const rgraph_table *table = sample->table;
    if (rg_is_feature_quantity(quantity)) {
        double value = rg_read_matrix_cell(&table->matrix, row, quantity->column);
        if (quantity->kind != RG_QUANTITY_DATE_DIFFERENCE)
            return quantity->kind == RG_QUANTITY_TIME_OF_DAY ? get_time_of_day(value) : value;
        double base = rg_read_matrix_cell(&table->matrix, row, quantity->other_column);
        return fmin(value, base) >= quantity->min_date && fmax(value, base) <= quantity->max_date
                   ? round_to_seconds(value - base)
                   : NAN;
    }
    int32_t index = sample->source_indices[quantity->column];
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    if (index == RGRAPH_NONE || rgraph_source_is_missing(table, index, row))
        return NAN;
    return quantity->kind == RG_QUANTITY_PRESENCE
               ? 0
               : measure_text(quantity, rgraph_source_get_text(table, index, row, buffer));
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Replaces sorted `dates` with the times of day of those in the longest run of whole days from the
 * first one, disregarding outlying dates. Returns their number. */
static size_t select_times_of_day(double *dates, size_t count)
{
    double lower = dates[count / 4], upper = dates[count - 1 - count / 4];
    size_t first = 0, last = count - 1, selected_count = 0;
    while (dates[first] < lower - DATE_FENCE * (upper - lower))
        first++;
    while (dates[last] > upper + DATE_FENCE * (upper - lower))
        last--;
    double span = (dates[last] - dates[first]) * (1 + (double)UNOBSERVED_INTERVALS / count);
    double end = dates[first] + floor(span);
    for (size_t i = first; i <= last && dates[i] < end; i++)
        dates[selected_count++] = get_time_of_day(dates[i]);
    return selected_count;
}

size_t rg_row_sample_sort(const rg_row_sample *sample, const rg_quantity *quantity, size_t max_rows)
{
    double *values = sample->column_values;
    size_t size = rg_min(max_rows, sample->count), count = 0;
    if (quantity->kind == RG_QUANTITY_TIME_OF_DAY) {
        count = rg_row_sample_sort(
            sample, &(rg_quantity){.kind = RG_QUANTITY_DATE, .column = quantity->column}, max_rows);
        count = count ? select_times_of_day(values, count) : 0;
    } else {
        for (size_t i = 0; i < size; i++) {
            size_t row = sample->rows[rg_sample_item(sample->count, size, i, 0)];
            values[count] = rg_measure_quantity(sample, quantity, row);
            count += isfinite(values[count]) != 0;
        }
    }
    qsort(values, count, sizeof *values, compare_values);
    return count;
}

size_t rg_find_sorted_mode(const double *sorted, size_t count, double *fraction)
{
    size_t longest = 0, start = 0, mode = 0;
    for (size_t i = 0; i < count; i++) {
        start = sorted[i] == sorted[start] ? start : i;
        if (i + 1 - start > longest) {
            longest = i + 1 - start;
            mode = i;
        }
    }
    *fraction = (double)longest / count;
    return mode;
}
