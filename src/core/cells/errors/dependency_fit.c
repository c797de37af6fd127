/* Screens each pair of columns on a sample of groups, and counts the best pairs on all rows. */
#include "common/memory.h"
#include "core/cells/errors/dependency.h"
#include "core/util/top_k.h"

constexpr size_t MAX_DETERMINANTS = 48;
constexpr size_t MAX_PREFILTERED_PAIRS = 2048;
constexpr double SAMPLE_ROWS = 768;
constexpr double GROUP_ROWS = 32;       /* a larger group has the weight of this many rows */
constexpr double MAX_MISSING_RATIO = 3; /* to a group's values: more missing ones are valid */

rgraph_status rg_sample_groups(rg_column_fit *fit)
{
    const rg_table_fit *parent = fit->parent;
    if (fit->rules->distinct_count < 2 || 2 * fit->rules->distinct_count > fit->rules->rows)
        return RGRAPH_OK;
    double weight = 0;
    RG_FOR_EACH_SLOT(slot, &fit->values)
    weight += slot->count > 1 && slot->total > 0 ? fmin(slot->count, GROUP_ROWS) : 0;
    fit->coverage = 1 - (double)fit->rules->distinct_count / fit->rules->rows;
    for (size_t row = 0, capacity = 0; row < parent->table->matrix.rows; row++) {
        uint64_t key = fit->keys[row];
        if (!key || !rg_is_sampled(key, SAMPLE_ROWS / weight))
            continue;
        rg_slot value = rg_map_get(&fit->values, key);
        if (value.count < 2 || value.total == 0 ||
            !rg_is_sampled(parent->row_keys[row], GROUP_ROWS / value.count))
            continue;
        if (!RG_RESERVE(fit->sample, capacity, fit->sample_count + 1))
            return RGRAPH_OUT_OF_MEMORY;
        fit->sample[fit->sample_count++] = row;
    }
    return RGRAPH_OK;
}

typedef struct pair_counts {
    rg_map pairs;    /* count: rows; total: the last of them; value: the key of its group */
    uint64_t *links; /* by counted row: its pair's key, and then the pair's previous row */
    rg_map groups;   /* as RG_TAG_GROUP */
    rg_map values;   /* of the dependent. count: rows; total: groups */
    double rows, unusable_rows; /* with a group, and those whose dependent is missing or wrong */
} pair_counts;

static void clear_counts(pair_counts *counts)
{
    free(counts->links);
    rg_map_clear(&counts->pairs);
    rg_map_clear(&counts->groups);
    rg_map_clear(&counts->values);
}

static bool is_wrong_value(const rg_column_fit *fit, size_t row)
{
    return fit->value_odds &&
           fit->value_odds[rgraph_source_get_code(fit->parent->table, fit->index, row)] >= 1;
}

/* Counts `rows`, or all rows if rows.rows is nullptr. */
static void count_pairs(rg_column_fit *fit, const rg_column_fit *determinant, rg_rows rows,
                        pair_counts *counts)
{
    uint64_t *links = counts->links = rg_allocate(rows.count, sizeof *links);
    fit->map.failed |= !links;
    for (size_t i = 0; links && i < rows.count; i++) {
        size_t row = rows.rows ? rows.rows[i] : i;
        uint64_t identity = rg_get_fitted_identity(determinant, row);
        links[i] = identity ? rg_make_pair_key(rg_make_group_key(determinant->index, identity),
                                               rg_get_fitted_identity(fit, row))
                            : 0;
    }
    for (size_t i = 0; links && i < rows.count; i++) {
        rg_map_prefetch(&counts->pairs, links[rg_min(i + RG_PREFETCH_ROWS, rows.count - 1)]);
        if (!links[i])
            continue;
        rg_slot *pair = rg_map_insert(&counts->pairs, links[i]);
        links[i] = pair->total;
        pair->total = rows.rows ? rows.rows[i] : i;
        if (pair->count++ == 0)
            pair->value = rg_make_group_key(determinant->index,
                                            rg_get_fitted_identity(determinant, pair->total));
    }
    RG_FOR_EACH_SLOT(pair, &counts->pairs)
    {
        uint64_t identity = rg_get_fitted_identity(fit, pair->total);
        counts->rows += pair->count;
        if (!identity || is_wrong_value(fit, pair->total)) {
            counts->unusable_rows += pair->count;
            continue;
        }
        rg_slot *value = rg_map_insert(&counts->values, rg_make_key(RG_TAG_VALUE, identity));
        value->total++;
        rg_slot *group = rg_map_insert(&counts->groups, pair->value);
        group->total += pair->count;
        if (pair->count > group->count)
            *group = (rg_slot){group->key, identity, pair->count, group->total};
    }
    fit->map.failed |= counts->pairs.failed || counts->groups.failed || counts->values.failed;
}

/* Those up to collision_rate are weighted, so that a few large groups do not decide. */
typedef struct pair_statistics {
    double rows, comparisons, violations; /* a group of n rows makes n - 1 comparisons */
    double isolated, exclusive; /* violations whose value is unique in its group; in no other */
    double collision_rate;
    double single_rows;  /* alone in their group, although their determinant is valid */
    double wrong_rows;   /* whose dependent is misspelt or malformed */
    double missing_rows; /* whose dependent is missing, although their group usually has one */
    double novel_rows;   /* with a valid dependent value that no other row has */
} pair_statistics;

static pair_statistics summarize_pairs(const rg_column_fit *fit, const rg_column_fit *determinant,
                                       pair_counts *counts)
{
    pair_statistics s = {};
    RG_FOR_EACH_SLOT(pair, &counts->pairs)
    {
        uint64_t identity = rg_get_fitted_identity(fit, pair->total);
        rg_slot group = rg_map_get(&counts->groups, pair->value);
        if (!identity || is_wrong_value(fit, pair->total)) {
            s.wrong_rows += identity ? pair->count : 0;
            s.missing_rows +=
                !identity && pair->count <= MAX_MISSING_RATIO * group.total ? pair->count : 0;
            continue;
        }
        rg_slot *value = rg_map_insert(&counts->values, rg_make_key(RG_TAG_VALUE, identity));
        s.novel_rows += value->total == 1 && pair->count == 1;
        if (group.total < 2) {
            s.single_rows += !is_wrong_value(determinant, pair->total);
            continue;
        }
        double weight = fmin(GROUP_ROWS / group.total, 1), rows = weight * pair->count;
        double previous_rows = value->value * 0x1p-16;
        value->value += rows * 0x1p16;
        s.collision_rate += rows * (2 * previous_rows + rows);
        s.rows += rows;
        s.comparisons += rows - (identity == group.value);
        if (identity != group.value) {
            s.violations += rows;
            s.isolated += pair->count == 1 ? rows : 0;
            s.exclusive += value->total == 1 ? rows : 0;
        }
    }
    s.collision_rate /= s.rows * s.rows;
    return s;
}

/* Most dependencies have valid exceptions, so only rare violations are errors. Frequent ones are
 * errors too if groups are large, the dependent has many values, the violations are not values that
 * subdivide their group, and they are either isolated or in a column with many other errors.
 * Missing values count as such errors only if the determinant groups most rows. */
static rg_dependency evaluate_pairs(const rg_column_fit *fit, const rg_column_fit *determinant,
                                    pair_counts *counts, bool is_sample)
{
    const rg_parameters *p = fit->parent->parameters;
    pair_statistics s = summarize_pairs(fit, determinant, counts);
    double violations = s.violations + 1, violation_rate = violations / (s.comparisons + 1);
    double strength = rg_step_down(s.collision_rate,
                                   is_sample ? 2 * p->max_collision_rate : p->max_collision_rate) *
                      rg_step_down(1 - s.comparisons / s.rows, 1 / p->min_group_rows) *
                      rg_step_down(is_sample ? 0 : pow(s.exclusive / violations, 2),
                                   pow(p->max_exclusive_fraction, 2));
    double missing_weight =
        rg_step_down(1 - s.comparisons / (s.rows + s.single_rows), 1 / p->min_group_rows);
    double noisy_rows = s.wrong_rows + missing_weight * s.missing_rows;
    double noise = p->unusable_weight * noisy_rows / counts->rows;
    double scatter = p->isolated_weight * pow(s.isolated / violations, 4);
    double tolerance = p->tolerated_rate + strength * fmax(noise, scatter);
    double relative_rate = violation_rate / (1 - s.collision_rate);
    double confidence = rg_step_down(relative_rate, is_sample ? 2 * tolerance : tolerance);
    confidence *= fmax(fmin(4 * (p->max_violation_rate - violation_rate), 1), 0);
    /* Many missing values in an otherwise clean column mean that it does not apply to those rows.
     */
    double missing_tolerance = fmin(
        p->max_error_rate + 8 * (violation_rate + s.wrong_rows / counts->rows), p->max_noise_rate);
    return (rg_dependency){determinant->index,
                           s.comparisons > 0 && s.collision_rate < 1 ? confidence : 0,
                           rg_step_down(relative_rate, p->tolerated_rate / 2 + strength * noise),
                           rg_step_down(counts->unusable_rows / counts->rows, missing_tolerance),
                           violation_rate,
                           s.collision_rate,
                           s.novel_rows / fmax(counts->rows, 1),
                           fmin(counts->values.count / fmax(counts->groups.count, 1), 1)};
}

/* Stores each group that has a majority, and marks the rows that differ from it. */
static void store_groups(rg_column_fit *fit, const pair_counts *counts)
{
    RG_FOR_EACH_SLOT(pair, &counts->pairs)
    {
        rg_slot group = rg_map_get(&counts->groups, pair->value);
        if (group.count < 2)
            continue;
        if (rg_get_fitted_identity(fit, pair->total) == group.value) {
            *rg_map_insert(&fit->map, group.key) = group;
            if (fit->hashes)
                rg_store_value_text(fit, pair->total);
            else
                rg_map_insert(&fit->map, rg_make_key(RG_TAG_VALUE, group.value))->count +=
                    group.count;
            continue;
        }
        if (pair->count > 1)
            rg_map_insert(&fit->map, pair->key)->count = pair->count;
        for (uint32_t i = 0, row = pair->total; i < pair->count; i++, row = counts->links[row])
            fit->parent->is_suspect[row] = true;
    }
}

rgraph_status rg_fit_dependencies(rg_column_fit *fit)
{
    const rg_table_fit *parent = fit->parent;
    size_t column_count = parent->table->source_column_count;
    size_t max_determinants = rg_min(MAX_DETERMINANTS, MAX_PREFILTERED_PAIRS / column_count);
    rg_top_k best = {.capacity = RG_MAX_DEPENDENCIES + 1};
    for (size_t column = 0, count = 0; column < column_count && count < max_determinants;
         column++) {
        const rg_column_fit *determinant = &parent->columns[column];
        if (column == fit->index || !determinant->sample)
            continue;
        count++;
        [[gnu::cleanup(clear_counts)]] pair_counts counts = {};
        count_pairs(fit, determinant, (rg_rows){determinant->sample, determinant->sample_count},
                    &counts);
        rg_dependency candidate = evaluate_pairs(fit, determinant, &counts, true);
        if (candidate.confidence >= 0.5)
            rg_top_k_insert(&best, column, candidate.confidence * determinant->coverage);
    }
    for (size_t i = 0, count = 0; i < best.count && count < RG_MAX_DEPENDENCIES; i++) {
        const rg_column_fit *determinant = &parent->columns[best.items[i]];
        [[gnu::cleanup(clear_counts)]] pair_counts counts = {};
        count_pairs(fit, determinant, (rg_rows){nullptr, parent->table->matrix.rows}, &counts);
        rg_dependency dependency = evaluate_pairs(fit, determinant, &counts, false);
        if (dependency.confidence >= RGRAPH_MIN_CELL_PROBABILITY) {
            fit->rules->dependencies[count++] = dependency;
            store_groups(fit, &counts);
        }
    }
    return RGRAPH_OK;
}
