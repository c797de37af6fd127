/* Fits the rule that turns each measure into a weighted z-score, and applies it.
 *
 * Outliers would mask themselves by inflating a measure's centre and scale. The scale is therefore
 * that of the lower half, and both are fitted a second time to the rows that look like inliers. */
#include "core/score/scoring.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "core/graph/masses.h"

#include <math.h>

constexpr size_t MAX_SAMPLE_ROWS = 1 << 13;

typedef struct row_sample {
    size_t count;
    uint32_t rows[MAX_SAMPLE_ROWS];
    double values[MAX_SAMPLE_ROWS]; /* scratch */
} row_sample;

/* The row that holds measure `kind` of `row`: a graph measure is computed for nodes only. */
static size_t get_measured_row(const rgraph_result *result, size_t kind, size_t row)
{
    return rg_measures[kind].measure_graph ? (size_t)result->node[row] : row;
}

/* Fills sample->values with the rows' finite values of measure `kind`, and returns their number. A
 * node's value is listed once, however many rows it merges. */
static size_t gather_measure(const rgraph_result *result, size_t kind, row_sample *sample)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        uint32_t row = sample->rows[i];
        if (get_measured_row(result, kind, row) == row && isfinite(result->evidence[kind][row]))
            sample->values[count++] = result->evidence[kind][row];
    }
    return count;
}

/* The graph is reliable if the rows lie in subspaces, which has two indicators. A row then has far
 * fewer terms than numeric features; categories give few terms without any subspace. And the walk
 * mass is nearly uniform among inliers, where otherwise it concentrates in a few rows: the lowest
 * quantiles show that, unaffected by outliers. */
static double estimate_reliability(const rg_scoring *s, row_sample *sample)
{
    const rgraph_result *result = s->result;
    const rg_parameters *p = rg_get_parameters(result);
    size_t count = gather_measure(result, RGRAPH_EVIDENCE_WALK, sample);
    double walk_scale = rg_compute_walk_scale(p, sample->values, count);
    double mean_terms =
        (double)result->graph.start[result->rows] / rg_index_get_nodes(*s->index).count;
    const rg_encoder *encoder = &rg_get_reference(result)->encoder;
    size_t number_count = 0;
    for (size_t f = 0; f < encoder->shape.features; f++)
        number_count += encoder->features[f].level_count == 0;
    double sparsity =
        mean_terms > 0 ? fmax(number_count - mean_terms, 0) / encoder->shape.features : 0;
    return sparsity / (1 + pow(walk_scale / p->unreliable_walk_scale, p->walk_scale_exponent));
}

static double estimate_cosine(const rgraph_result *result, row_sample *sample)
{
    size_t count = gather_measure(result, RGRAPH_EVIDENCE_ANGLE, sample);
    return 1 / sqrt(fmax(rg_compute_median(sample->values, count), 1));
}

static void fit_normalizations(const rg_scoring *s, row_sample *sample)
{
    const rgraph_result *result = s->result;
    const rg_parameters *p = rg_get_parameters(result);
    rg_score_rule *rule = &result->calibration->rule;
    if (!rg_has_sampled_graph(result))
        rule->reliability = estimate_reliability(s, sample);
    rg_data_properties data = {rg_get_reference(result)->encoder.shape.is_table, rule->reliability,
                               estimate_cosine(result, sample), s->whitened_factor};
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++) {
        if (!rg_uses_measure(result, kind))
            continue;
        rg_weighting weighting = rg_get_weighting(p, kind, data);
        size_t count = gather_measure(result, kind, sample);
        double centre = rg_compute_median(sample->values, count);
        double scale = centre - rg_compute_quantile(sample->values, count, p->low_quantile);
        rule->normalizations[kind] = (rg_normalization){
            .centre = centre,
            .scale = hypot(scale, weighting.min_scale),
            .weight = count ? weighting.weight : 0,
            .low_dead_zone = weighting.low_dead_zone,
            .high_dead_zone = weighting.high_dead_zone,
        };
    }
}

/* A node that merges many rows looks isolated in the graph, but is not. Its weighted z-score is
 * multiplied by the probability that a group of landmarks contains none of its other rows. */
static float normalize_value(const rg_scoring *s, size_t kind, size_t measured_row)
{
    const rgraph_result *result = s->result;
    const rg_parameters *p = rg_get_parameters(result);
    float weighted_z = rg_compute_weighted_z(p, &result->calibration->rule.normalizations[kind],
                                             result->evidence[kind][measured_row]);
    if (result->params.method == RGRAPH_METHOD_AUTO && rg_measures[kind].measure_graph &&
        s->group_sizes[measured_row] > 1)
        weighted_z *=
            pow(1 - (s->group_sizes[measured_row] - 1.0) / s->counted_rows, p->merged_exponent);
    return weighted_z;
}

static void keep_inliers(const rg_scoring *s, row_sample *sample)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        double sum = 0;
        for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
            if (rg_uses_measure(s->result, kind))
                sum += normalize_value(s, kind, get_measured_row(s->result, kind, sample->rows[i]));
        if (sum <= rg_get_parameters(s->result)->max_inlier_z)
            sample->rows[count++] = sample->rows[i];
    }
    sample->count = count;
}

static rgraph_status fit_rule(void *state, size_t)
{
    const rg_scoring *s = state;
    const uint32_t *order = s->fit->preparation.order;
    RG_AUTO_FREE row_sample *sample = rg_allocate(1, sizeof *sample);
    if (!sample)
        return RGRAPH_OUT_OF_MEMORY;
    sample->count = 0;
    for (size_t i = 0; i < s->result->scored && sample->count < MAX_SAMPLE_ROWS; i++)
        if (s->is_counted[order[i]])
            sample->rows[sample->count++] = order[i];
    fit_normalizations(s, sample);
    keep_inliers(s, sample);
    if (sample->count > 0)
        fit_normalizations(s, sample);
    return RGRAPH_OK;
}

static void normalize_nodes(const rg_scoring *s, size_t kind)
{
    const rgraph_result *result = s->result;
    float *evidence = result->evidence[kind];
    rg_rows nodes = rg_index_get_nodes(*s->index);
    for (size_t i = 0; i < nodes.count; i++)
        evidence[nodes.rows[i]] = normalize_value(s, kind, nodes.rows[i]);
    for (size_t row = 0; row < result->rows; row++)
        evidence[row] = result->node[row] == RGRAPH_NONE ? NAN : evidence[result->node[row]];
}

/* Exact duplicates, which are adjacent in key order, get equal values despite rounding. */
static void normalize_rows(const rg_scoring *s, size_t kind)
{
    const rg_preparation *p = &s->fit->preparation;
    float *evidence = s->result->evidence[kind];
    for (size_t row = 0; row < s->result->rows; row++)
        evidence[row] = p->keys[row] ? normalize_value(s, kind, row) : NAN;
    for (size_t position = 1; position < p->scored_count; position++)
        if (p->keys[p->order[position]] == p->keys[p->order[position - 1]])
            evidence[p->order[position]] = evidence[p->order[position - 1]];
}

static size_t count_measure_tiles(const void *)
{
    return RGRAPH_EVIDENCE_COUNT;
}

static rgraph_status normalize_measure(void *state, size_t kind)
{
    const rg_scoring *s = state;
    if (rg_uses_measure(s->result, kind))
        (rg_measures[kind].measure_graph ? normalize_nodes : normalize_rows)(s, kind);
    return RGRAPH_OK;
}

const rg_stage rg_normalization_stages[] = {
    {.name = "scoring", .run = fit_rule},
    {.name = "scoring", .run = normalize_measure, .count_tiles = count_measure_tiles},
    {},
};
