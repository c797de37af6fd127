/* The walk starts with plain steps, and ends early if it converges. Otherwise it tries a series.
 *
 * With Q = P^s, the remaining n s steps add z (P + ... + P^s), where z = mass (1 + Q + ... +
 * Q^(n-1)). A Chebyshev series gives z in about 5 sqrt(n) terms if Q's eigenvalues are nearly real,
 * as they are if most edges are reciprocal. Convergence is tested on the terms themselves. If it
 * fails, plain steps resume, and then a longer stride s shrinks the complex eigenvalues.
 *
 * A large chain takes one step in each phase, split into tiles. A small one takes many steps in one
 * tile, since a phase would cost more than the step. */
#include "core/graph/walk.h"

#include "common/memory.h"
#include "core/graph/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int TERMS_PER_TILE = 1 << 18;
constexpr int TERMS_PER_SINGLE_TILE = 1 << 25;
constexpr int PLAIN_STEPS_PER_STRIDE = 12; /* before a series is tried */
constexpr int INITIAL_STRIDE = 2;
constexpr int ARRAY_COUNT = 7;

constexpr double MIN_MASS = 1e-200;            /* flushed to zero, to avoid subnormals */
constexpr double CONVERGENCE_TOLERANCE = 1e-5; /* the relative error allowed in ending early */
constexpr double SERIES_TOLERANCE = 1e-6; /* last term / total; the rest sum to a few times it */
constexpr double MAX_TERM_GROWTH = 1e6;   /* above it, rounding dominates the series */

/* Multiplies both tolerances for an approximate graph, whose masses are several percent off. */
constexpr double APPROXIMATE_TOLERANCE_FACTOR = 1000;

void rg_walk_clear(rg_walk *walk)
{
    rg_chain_clear(&walk->chain);
    free(walk->memory);
    free(walk->series.coefficients);
    free(walk->mean_mass);
}

static void swap_arrays(double **a, double **b)
{
    double *saved = *a;
    *a = *b;
    *b = saved;
}

static const double *get_step_source(const rg_walk *walk)
{
    const rg_walk_series *series = &walk->series;
    return !series->coefficients ? walk->mass : series->steps ? series->partial : series->current;
}

static void begin_step(rg_walk *walk)
{
    walk->restart = rg_chain_compute_restart(&walk->chain, get_step_source(walk));
    walk->changing = false;
}

static void add_plain_step(rg_walk *walk, rg_span states)
{
    /* Tests whether this step's change, extrapolated to the last step, affects a mean mass. */
    double tolerance = walk->tolerance_factor * CONVERGENCE_TOLERANCE / (double)walk->steps_left /
                       (double)(walk->steps_taken + 1);
    double *restrict next = walk->next, *restrict total = walk->total;
    bool changing = false;
    for (size_t state = states.first; state < states.end; state++) {
        next[state] = next[state] > MIN_MASS ? next[state] : 0;
        total[state] += next[state];
        changing |= fabs(next[state] - walk->mass[state]) > tolerance * total[state];
    }
    if (changing)
        walk->changing = true;
}

/* T_(k+1) = 2 Q T_k - T_(k-1), which overwrites T_(k-1). */
static void add_term(rg_walk *walk, rg_span states)
{
    const rg_walk_series *series = &walk->series;
    double coefficient = series->coefficients[series->term + 1], factor = series->term ? 2 : 1;
    double *restrict previous = series->previous, *restrict sum = series->sum;
    const double *next = walk->next, *total = walk->total;
    double tolerance = walk->tolerance_factor * SERIES_TOLERANCE, excess = 0, growth = 0;
#pragma omp simd reduction(max : excess, growth)
    for (size_t state = states.first; state < states.end; state++) {
        double value = previous[state] = factor * next[state] - previous[state];
        sum[state] += coefficient * value;
        double state_excess = coefficient * fabs(value) - tolerance * (total[state] + sum[state]);
        double state_growth = fabs(value) - MAX_TERM_GROWTH * total[state];
        excess = state_excess > excess ? state_excess : excess;
        growth = state_growth > growth ? state_growth : growth;
    }
    if (excess > 0)
        walk->changing = true;
    if (growth > 0)
        walk->diverged = true;
}

static void take_step(rg_walk *walk, rg_span states)
{
    rg_chain_step(&walk->chain, get_step_source(walk), walk->restart, states, walk->next);
    if (!walk->series.coefficients)
        add_plain_step(walk, states);
    else if (walk->series.steps + 1 == walk->series.stride)
        add_term(walk, states);
}

static size_t count_series_steps(size_t steps_left, size_t stride)
{
    return stride * rg_series_estimate_length(steps_left / stride);
}

static bool is_series_faster(size_t steps_left, size_t stride)
{
    return stride > 0 && steps_left >= stride &&
           2 * count_series_steps(steps_left, stride) < steps_left;
}

/* If the coefficients cannot be allocated, plain steps continue. */
static void begin_series(rg_walk *walk)
{
    rg_walk_series *series = &walk->series;
    size_t powers = walk->steps_left / series->stride;
    series->length = 2 * rg_series_estimate_length(powers);
    series->coefficients = rg_series_compute_coefficients(powers, series->length);
    series->term = series->steps = 0;
    series->was_changing = true;
    walk->diverged = false;
    for (size_t state = 0; series->coefficients && state < walk->chain.state_count; state++) {
        series->previous[state] = 0;
        series->current[state] = walk->mass[state];
        series->sum[state] = series->coefficients[0] * walk->mass[state];
    }
}

static void end_series_step(rg_walk *walk)
{
    rg_walk_series *series = &walk->series;
    if (++series->steps < series->stride) {
        swap_arrays(&series->partial, &walk->next);
        return;
    }
    swap_arrays(&series->previous, &series->current);
    series->steps = 0;
    series->term++;
    /* The last coefficients are small even if the terms diverge, so they prove nothing. */
    bool failed = walk->diverged || series->term > series->length * 7 / 8;
    bool converged = !failed && !walk->changing && !series->was_changing;
    series->was_changing = walk->changing;
    if (converged) {
        swap_arrays(&walk->mass, &series->sum);
        walk->steps_left = series->stride;
    }
    if (converged || failed) {
        free(series->coefficients);
        series->coefficients = nullptr;
        series->stride *= 2;
    }
}

/* Returns false once the walk is complete. */
static bool end_step(rg_walk *walk)
{
    size_t stride = walk->series.stride;
    if (walk->series.coefficients) {
        end_series_step(walk);
        return true;
    }
    swap_arrays(&walk->mass, &walk->next);
    walk->steps_taken++;
    if (--walk->steps_left == 0 || !walk->changing)
        return false;
    if (walk->steps_taken >= PLAIN_STEPS_PER_STRIDE * stride &&
        is_series_faster(walk->steps_left, stride) && walk->steps_left % stride == 0)
        begin_series(walk);
    return true;
}

static size_t get_step_cost(const rg_chain *chain)
{
    return 4 * chain->state_count + chain->inflows.start[chain->state_count];
}

static rgraph_status start_walk(void *state, size_t)
{
    rg_walk *walk = state;
    const rg_index *index = walk->batches->nodes->index;
    rg_rows nodes = rg_get_all_members(&index->partitions);
    walk->mean_mass = rg_allocate(index->count, sizeof(double));
    walk->memory = rg_allocate(nodes.count, ARRAY_COUNT * sizeof(double));
    if (!walk->mean_mass || !walk->memory ||
        rg_chain_init(&walk->chain, walk->batches->codes, index->count, nodes))
        return RGRAPH_OUT_OF_MEMORY;
    rg_walk_series *series = &walk->series;
    double **arrays[ARRAY_COUNT] = {&walk->mass,       &walk->next,      &walk->total,
                                    &series->previous, &series->current, &series->partial,
                                    &series->sum};
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        *arrays[i] = walk->memory + i * nodes.count;
    for (size_t i = 0; i < nodes.count; i++) {
        walk->mass[i] = 1 / (double)nodes.count;
        walk->total[i] = 0;
    }
    walk->tolerance_factor = walk->batches->route_count ? APPROXIMATE_TOLERANCE_FACTOR : 1;
    series->stride = INITIAL_STRIDE;
    walk->steps_left = index->params->steps;
    walk->tile_count = 2 * (get_step_cost(&walk->chain) / TERMS_PER_TILE);
    walk->tile_count += walk->tile_count == 0;
    begin_step(walk);
    return RGRAPH_OK;
}

static size_t count_step_tiles(const void *state)
{
    return ((const rg_walk *)state)->tile_count;
}

static size_t get_steps_per_phase(double cost)
{
    return cost < TERMS_PER_TILE ? (size_t)(TERMS_PER_SINGLE_TILE / cost) : 1;
}

/* The phase's last step is ended by continue_walk(), which runs after all tiles are done. */
static rgraph_status take_steps(void *state, size_t tile)
{
    rg_walk *walk = state;
    size_t states = walk->chain.state_count;
    rg_span span = {tile * states / walk->tile_count, (tile + 1) * states / walk->tile_count};
    take_step(walk, span);
    for (size_t steps = get_steps_per_phase((double)get_step_cost(&walk->chain));
         steps > 1 && (walk->series.coefficients || (walk->steps_left > 1 && walk->changing));
         steps--) {
        end_step(walk);
        begin_step(walk);
        take_step(walk, span);
    }
    return RGRAPH_OK;
}

static bool continue_walk(void *state)
{
    bool more = end_step(state);
    begin_step(state);
    return more;
}

static double estimate_step_cost(const rg_walk *walk)
{
    const rg_nodes *nodes = walk->batches->nodes;
    if (walk->tile_count)
        return (double)get_step_cost(&walk->chain);
    return (double)nodes->count *
           (4 + rg_estimate_term_count(&nodes->index->dictionary, nodes->index->params));
}

static double estimate_steps(const rg_walk *walk)
{
    const rg_walk_series *series = &walk->series;
    const rgraph_params *params = walk->batches->nodes->index->params;
    size_t steps_left = walk->tile_count ? walk->steps_left : params->steps;
    size_t stride = walk->tile_count ? series->stride : INITIAL_STRIDE;
    if (!is_series_faster(steps_left, stride))
        return (double)steps_left;
    double series_steps = (double)count_series_steps(steps_left, stride);
    if (series->coefficients)
        return fmax(series_steps - (double)(series->term * stride), series_steps / 16);
    return series_steps +
           fmax(0, (double)(PLAIN_STEPS_PER_STRIDE * stride) - (double)walk->steps_taken);
}

static double estimate_remaining_phases(const void *state)
{
    return estimate_steps(state) / (double)get_steps_per_phase(estimate_step_cost(state));
}

static double estimate_phase_seconds(const void *state)
{
    return 5e-10 * estimate_step_cost(state) * estimate_steps(state) /
           fmax(estimate_remaining_phases(state), 1);
}

/* Each skipped step would have added the converged mass. Dividing by the sum, rather than by T,
 * cancels the drift in total mass that the rounded transition weights cause. */
static rgraph_status compute_mean_mass(void *state, size_t)
{
    rg_walk *walk = state;
    const rg_chain *chain = &walk->chain;
    double sum = 0;
    for (size_t i = 0; i < chain->state_count; i++)
        sum += walk->total[i] += (double)walk->steps_left * walk->mass[i];
    for (size_t i = 0; i < chain->state_count; i++)
        walk->mean_mass[chain->rows[i]] = walk->total[i] / sum;
    rg_chain_clear(&walk->chain);
    free(walk->memory);
    walk->memory = nullptr;
    return RGRAPH_OK;
}

const rg_stage rg_walk_stages[] = {
    {.name = "walk", .run = start_walk},
    {.name = "walk",
     .run = take_steps,
     .count_tiles = count_step_tiles,
     .should_repeat = continue_walk,
     .estimate_seconds = estimate_phase_seconds,
     .estimate_iterations = estimate_remaining_phases},
    {.name = "walk", .run = compute_mean_mass},
    {},
};
