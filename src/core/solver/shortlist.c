#include "core/solver/shortlist.h"

#include "common/memory.h"

#include <stdlib.h>

constexpr int MIN_VIOLATORS = 6; /* to start a round before the other atoms are measured */

/* Below these, prefiltering the list again saves less than sketching the residual costs. */
constexpr int MIN_PREFILTER_COLS = 48;
constexpr int MIN_PREFILTER_ATOMS = 12;

/* Down to this l1, float rounding errors stay far below the tolerance. The residual then needs no
 * doubles, and the working set's incrementally updated correlations need no recomputing. */
constexpr double MIN_FLOAT_L1 = 0.01;

bool rg_residual_init(rg_residual *residual, size_t stride)
{
    *residual = (rg_residual){.values = rg_allocate(stride, sizeof(double)),
                              .direction = rg_allocate(stride, sizeof(float)),
                              .buffer = rg_allocate(2 * stride, sizeof(float)),
                              .sketch = rg_allocate_queries(1, stride)};
    return residual->values && residual->direction && residual->buffer && residual->sketch;
}

void rg_residual_clear(rg_residual *residual)
{
    free(residual->values);
    free(residual->direction);
    free(residual->buffer);
    free(residual->sketch);
}

rgraph_status rg_residual_update(rg_residual *r, rg_solver *solver, const float *target,
                                 size_t listed_count)
{
    rg_working_set *set = &solver->set;
    const rg_dictionary *dictionary = set->dictionary;
    size_t length = dictionary->stride;
    if (rg_solver_reserve(solver, rg_max(set->size, listed_count)))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t slot = 0; slot < set->size; slot++)
        solver->vectors[slot] = rg_get_direction(dictionary, set->rows[slot]);

    if (set->penalty.l1 >= MIN_FLOAT_L1 || set->size == 0) {
        r->norm = dictionary->kernels->compute_residual(target, solver->vectors, set->weights,
                                                        set->size, length, r->direction);
        return RGRAPH_OK;
    }
    for (size_t k = 0; k < length; k++)
        r->values[k] = target[k];
    dictionary->kernels->subtract(r->values, solver->vectors, set->weights, set->size, length);
    r->norm = dictionary->kernels->normalise(r->values, length, r->direction);

    dictionary->kernels->compute_dots(r->direction, solver->vectors, set->size, length,
                                      solver->correlations);
    for (size_t slot = 0; slot < set->size; slot++)
        set->correlations[slot] = solver->correlations[slot] * (float)r->norm;
    return RGRAPH_OK;
}

/* Moves the entries that are not in the working set to the front, and returns their count. */
static size_t exclude_working_set(const rg_solver *solver, rg_ranked *entries, size_t count)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        rg_ranked entry = entries[i];
        entries[i] = entries[kept_count];
        entries[kept_count] = entry;
        kept_count +=
            !rg_working_set_contains(&solver->set, rg_get_entry_row(solver->set.dictionary, entry));
    }
    return kept_count;
}

/* Appends the entries up to `end` to the candidates, and replaces their bounds by their cosines. */
static void measure_up_to(rg_solver *solver, const rg_residual *r, rg_ranked *entries, size_t end)
{
    const rg_dictionary *dictionary = solver->set.dictionary;
    size_t first = solver->count;
    for (size_t i = first; i < end; i++) {
        solver->rows[i] = rg_get_entry_row(dictionary, entries[i]);
        solver->vectors[i] = rg_get_direction(dictionary, solver->rows[i]);
        rg_prefetch(solver->vectors[i], dictionary->stride * sizeof(float));
    }
    dictionary->kernels->compute_dots(r->direction, solver->vectors + first, end - first,
                                      dictionary->stride, solver->correlations + first);
    for (size_t i = first; i < end; i++) {
        entries[i] = rg_make_ranked(fabsf(solver->correlations[i]), rg_ranked_get_item(entries[i]));
        solver->correlations[i] *= (float)r->norm;
    }
    solver->count = end;
}

void rg_measure_atoms(rg_solver *solver, const rg_residual *r, rg_rows atoms)
{
    rg_ranked *entries = solver->violators;
    for (size_t i = 0; i < atoms.count; i++)
        entries[i] = rg_make_ranked(1, solver->set.dictionary->row_to_position[atoms.rows[i]]);
    measure_up_to(solver, r, entries, exclude_working_set(solver, entries, atoms.count));
}

static size_t count_above(const rg_ranked *entries, size_t count, double threshold)
{
    size_t above = 0;
    for (size_t i = 0; i < count; i++)
        above += rg_ranked_get_magnitude(entries[i]) > (float)threshold;
    return above;
}

/* Measures as many of the highest bounds as a round admits, and stops if one of their cosines
 * exceeds all other bounds or if MIN_VIOLATORS violate. Returns true if it measured all entries. */
static bool measure_highest(rg_solver *solver, const rg_residual *r, rg_ranked *entries,
                            size_t count, double threshold)
{
    size_t top_count = rg_solver_get_admission_limit(solver);
    solver->count = 0;
    count = exclude_working_set(solver, entries, count);
    if (top_count < count) {
        rg_ranked_select(entries, count, top_count);
        measure_up_to(solver, r, entries, top_count);
        if (count_above(entries, top_count,
                        fmax(threshold, rg_ranked_get_magnitude(entries[top_count]))) > 0 ||
            (threshold > 0 && count_above(entries, top_count, threshold) >= MIN_VIOLATORS))
            return false;
    }
    measure_up_to(solver, r, entries, count);
    return true;
}

/* Cosines replace the bounds, so a list that has grown with ambiguous atoms can be trimmed. */
void rg_measure_at_anchor(rg_solver *solver, rg_probe *probe, const rg_residual *r,
                          double threshold)
{
    size_t count =
        rg_ranked_partition(probe->list, probe->size, rg_make_ranked((float)threshold, 0));
    if (measure_highest(solver, r, probe->list, count, threshold))
        rg_probe_trim(probe, 2 * probe->requested_count);
}

void rg_measure_after_rotation(rg_solver *solver, const rg_probe *probe, const rg_residual *r,
                               double threshold, double min_bound)
{
    const rg_dictionary *dictionary = solver->set.dictionary;
    uint32_t *positions = solver->rows;
    rg_ranked *entries = solver->violators;
    size_t count = 0, kept_count = 0;
    for (size_t i = 0; i < probe->size; i++) {
        positions[count] = rg_ranked_get_item(entries[count] = probe->list[i]);
        count += rg_ranked_get_magnitude(probe->list[i]) > (float)min_bound;
    }
    /* If the list is too short for a proof, the next scan finds any violator that is missed here.
     */
    bool is_approximate = solver->problem->route_count || probe->cutoff > min_bound;
    if (!dictionary->sketches.levels || (probe->precise && !is_approximate) ||
        dictionary->cols < MIN_PREFILTER_COLS || count < solver->set.size + MIN_PREFILTER_ATOMS) {
        solver->count = 0;
        measure_up_to(solver, r, entries, exclude_working_set(solver, entries, count));
        return;
    }
    float *bounds = solver->correlations;
    rg_sketch_query(dictionary, r->direction, rg_get_margin(dictionary, is_approximate), r->buffer,
                    r->sketch);
    dictionary->kernels->prefilter_pairs(r->sketch, nullptr, &dictionary->sketches,
                                         (rg_rows){positions, count}, bounds);
    for (size_t i = 0; i < count; i++) {
        entries[kept_count] = rg_make_ranked(bounds[i], positions[i]);
        kept_count += bounds[i] > (float)threshold;
    }
    measure_highest(solver, r, entries, kept_count, threshold);
}
