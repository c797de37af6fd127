/* Cells that differ from the mode of their group, or lack it. */
#include "core/cells/errors/dependency.h"

constexpr double MAX_EDIT_FRACTION = 0.6; /* of a value's length: the distance of a similar one */

/* The group of the rows whose determinant is `identity`. Its key is 0 if there is none. */
static inline rg_slot get_group(const rg_checked_cell *dependent, const rg_dependency *dependency,
                                uint64_t identity)
{
    return dependency->confidence > 0 && identity
               ? rg_map_get(&dependent->map, rg_make_group_key(dependency->determinant, identity))
               : (rg_slot){};
}

/* The probability of the dependent's value, if the determinant is `identity`. */
static double compute_likelihood(const rg_checked_cell *dependent, const rg_dependency *dependency,
                                 uint64_t identity)
{
    rg_slot group = get_group(dependent, dependency, identity);
    return !group.key ? dependency->collision_rate
           : group.value == dependent->identity
               ? 1 - dependency->violation_rate
               : dependency->violation_rate * dependency->collision_rate;
}

double rg_compute_context_ratio(const rg_row_check *check, size_t column, uint64_t identity)
{
    double log_ratio = 0, max_log_ratio = log(check->parameters->max_context_ratio);
    for (size_t other = 0; identity && other < check->rules->shape.column_count; other++) {
        const rg_checked_cell *dependent = &check->cells[other];
        for (size_t i = 0; dependent->identity && i < RG_MAX_DEPENDENCIES; i++) {
            const rg_dependency *d = &check->rules->columns[other].dependencies[i];
            if (d->confidence > 0 && d->determinant == column)
                log_ratio += d->confidence *
                             log(compute_likelihood(dependent, d, identity) /
                                 compute_likelihood(dependent, d, check->cells[column].identity));
        }
    }
    return exp(fmin(log_ratio, max_log_ratio));
}

/* Whether a typing error, or another case, could have turned the suggestion into the cell's text.
 */
static bool is_similar(const rg_row_check *check, size_t column, const rg_finding *finding)
{
    if (!finding->suggestion) /* a number */
        return true;
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    const char *cell_text =
        rgraph_source_get_text(check->table, check->cells[column].source, check->row.index, buffer);
    if (rg_hash_folded_text(cell_text) == rg_hash_folded_text(finding->suggestion))
        return true;
    rg_char_buffer buffers[2];
    rg_chars text = rg_decode_text(cell_text, buffers[0]);
    rg_chars suggestion = rg_decode_text(finding->suggestion, buffers[1]);
    return suggestion.length > 0 &&
           rg_is_within_distance(text, suggestion, MAX_EDIT_FRACTION * suggestion.length);
}

/* The rows of `group` that have the cell's value, including the checked one. */
static double count_pair_rows(const rg_row_check *check, const rg_checked_cell *cell, rg_slot group)
{
    return rg_max(
        rg_map_get(&cell->map, rg_make_pair_key(group.key, cell->identity)).count + !check->fit, 1);
}

/* A value that recurs more often than errors do indicates that the group has several valid values.
 * One row against one is no majority, even if the checked cell is missing. */
static double compute_probability(const rg_row_check *check, const rg_checked_cell *cell,
                                  const rg_dependency *dependency, rg_slot group)
{
    double count = cell->identity ? count_pair_rows(check, cell, group) : 1;
    return check->parameters->max_rule_probability * dependency->confidence *
           fmax(1 - pow(count / group.count, 2) / 2, 0) *
           (cell->identity
                ? rg_step_down(count - 1, 2 * dependency->violation_rate * group.total + 1)
                : dependency->missing_confidence);
}

/* Whether another cell of the row differs from its group under the same determinant, which two
 * independent errors would seldom cause. */
static bool has_second_violation(const rg_row_check *check, size_t column, size_t determinant)
{
    for (size_t other = 0; other < check->rules->shape.column_count; other++) {
        const rg_checked_cell *cell = &check->cells[other];
        for (size_t i = 0; other != column && cell->identity && i < RG_MAX_DEPENDENCIES; i++) {
            const rg_dependency *d = &check->rules->columns[other].dependencies[i];
            if (d->determinant != determinant || cell->finding.odds >= 1)
                continue;
            rg_slot group = get_group(cell, d, check->cells[determinant].identity);
            if (group.key && group.value != cell->identity)
                return true;
        }
    }
    return false;
}

/* A typing error resembles the true value and occurs in no other group. Any other violation could
 * be a valid exception, unless the dependency is exact. It probably is one if its value is new, in
 * a column that has many such. */
static rg_finding check_dependency(const rg_row_check *check, size_t column,
                                   const rg_dependency *dependency, rg_slot group)
{
    const rg_parameters *p = check->parameters;
    const rg_checked_cell *cell = &check->cells[column];
    rg_finding finding = {
        rg_probability_to_odds(compute_probability(check, cell, dependency, group)),
        rg_make_cell_error(cell->identity ? RGRAPH_CELL_DEPENDENCY : RGRAPH_CELL_MISSING),
        .identity = group.value};
    finding.suggestion = rg_map_get_text(
        &cell->map, rg_map_get(&cell->map, rg_make_key(RG_TAG_VALUE, group.value)).value);
    if (!finding.suggestion)
        finding.error.expected_number = rg_identity_to_number(group.value);
    finding.error.predictors[0] = (int32_t)dependency->determinant;
    finding.error.support = group.count;
    finding.error.total = group.total;
    double ratio = rg_compute_context_ratio(check, column, group.value);
    finding.odds *= fmin(ratio, 1);
    double row_count =
        rg_map_get(&cell->map, rg_make_key(RG_TAG_VALUE, cell->identity)).count + !check->fit;
    bool resembles = is_similar(check, column, &finding);
    bool is_new = cell->identity && row_count <= count_pair_rows(check, cell, group);
    finding.priority = ratio * (resembles ? p->max_context_ratio : 1);
    if (is_new && !resembles)
        finding.odds =
            fmin(finding.odds,
                 rg_probability_to_odds(rg_step_down(dependency->novelty_rate, p->max_error_rate)));
    bool is_typo = cell->finding.odds >= 1 || (is_new && resembles && finding.suggestion);
    /* The rest of a small group may be wrong instead of a cell that could be valid. */
    finding.suggestion_risk =
        1 - (is_typo || !cell->identity ? (group.count + 1.0) / (group.total + 1)
                                        : group.count / (group.total + 2.0));
    if (is_typo) {
        if (cell->finding.odds < 1)
            finding.suggestion_risk =
                fmax(finding.suggestion_risk,
                     rg_estimate_typo_free_probability(p, &check->rules->columns[column]));
        return finding;
    }
    double exactness = dependency->exactness;
    if (cell->identity && has_second_violation(check, column, dependency->determinant)) {
        finding.error.alternatives[0] = finding.error.predictors[0];
        exactness = 0;
    }
    /* If exceptions may be valid, agreement among the other rows counts for less. */
    finding.odds = fmin(finding.odds, pow(finding.odds, (1 + 2 * exactness) / 3)) *
                   (exactness + (1 - exactness) * rg_step_down(p->min_group_rows, group.count));
    /* Only a mix-up in a one-to-one dependency justifies replacing a well-formed value. */
    if (cell->identity && !isinf(rg_identity_to_number(cell->identity)))
        exactness *= is_new ? 0 : dependency->injectivity;
    finding.suggestion_risk = 1 - exactness * (1 - finding.suggestion_risk);
    return finding;
}

/* The odds of a violation fall with those that its determinant is wrong. If two cells contradict
 * only each other, the likelier one is reported. */
static void resolve_conflict(rg_row_check *check, size_t column, rg_finding *finding)
{
    rg_checked_cell *determinant = &check->cells[finding->error.predictors[0]];
    double determinant_odds = determinant->finding.odds;
    rg_finding *converse = nullptr;
    for (rg_finding *other = determinant->violations;
         other < determinant->violations + RG_MAX_DEPENDENCIES; other++) {
        if (other->odds > 0 && other->error.predictors[0] == (int32_t)column)
            converse = other;
        else
            determinant_odds += other->odds;
    }
    if (determinant_odds >= 1) {
        finding->odds /= 1 + determinant_odds;
    } else if (converse) {
        double ratio = (finding->odds + check->cells[column].finding.odds) * finding->priority /
                       (converse->odds * converse->priority);
        rg_finding *kept = ratio >= 1 ? finding : converse;
        (ratio >= 1 ? converse : finding)->odds = 0;
        if (fmax(ratio, 1 / ratio) < check->parameters->alternative_ratio)
            kept->error.alternatives[0] = kept->error.predictors[0];
    }
}

/* Whether the determinant is a date, and the previous or the next day has the cell's value. The
 * value may then have changed in the course of the day. */
static bool is_transition(const rg_row_check *check, const rg_checked_cell *cell,
                          const rg_dependency *dependency)
{
    const rg_checked_cell *determinant = &check->cells[dependency->determinant];
    const rgraph_source_column *source = &check->table->source_columns[determinant->source];
    if (!cell->identity || source->type != RGRAPH_SOURCE_DATE || !rg_is_numeric_feature(source))
        return false;
    double day = rg_identity_to_number(determinant->identity);
    return get_group(cell, dependency, rg_number_to_identity(day - 1)).value == cell->identity ||
           get_group(cell, dependency, rg_number_to_identity(day + 1)).value == cell->identity;
}

static void check_dependencies(rg_row_check *check)
{
    size_t column_count = check->rules->shape.column_count;
    for (size_t column = 0; column < column_count; column++) {
        rg_checked_cell *cell = &check->cells[column];
        for (size_t i = 0; cell->source != RGRAPH_NONE && i < RG_MAX_DEPENDENCIES; i++) {
            const rg_dependency *d = &check->rules->columns[column].dependencies[i];
            rg_slot group = get_group(cell, d, check->cells[d->determinant].identity);
            cell->violations[i].odds = 0;
            if (group.key && group.value != cell->identity && !is_transition(check, cell, d))
                cell->violations[i] = check_dependency(check, column, d, group);
        }
    }
    for (size_t column = 0; column < column_count; column++)
        for (size_t i = 0; i < RG_MAX_DEPENDENCIES; i++)
            if (check->cells[column].violations[i].odds > 0)
                resolve_conflict(check, column, &check->cells[column].violations[i]);
    for (size_t column = 0; column < column_count; column++)
        for (size_t i = 0; i < RG_MAX_DEPENDENCIES; i++)
            if (check->cells[column].violations[i].odds > 0)
                rg_add_finding(&check->cells[column].finding, check->cells[column].violations[i]);
}

const rg_detector rg_dependency_detector = {rg_sample_groups, rg_fit_dependencies,
                                            .check_row = check_dependencies};
