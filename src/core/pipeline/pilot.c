#include "core/pipeline/pilot.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/select.h"
#include "core/score/result.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t DECOY_COUNT = RG_MAX_SAMPLE_ROWS / 16;

/* Flags may change on a quarter of the decoys. Each sampled row stands for many of the table's. */
constexpr size_t MAX_CHANGED_DECOYS = DECOY_COUNT / 4;
constexpr size_t MAX_CHANGED_ROWS = 6;

/* The top of the sample's ranking may lose MISSES_PER_DOUBLING rows for each doubling of the table,
 * since a larger table's first rows are more extreme, and so more stable. */
constexpr size_t TOP_COUNT = 128;
constexpr size_t MISSES_PER_DOUBLING = 12;
constexpr size_t MAX_MISSES = TOP_COUNT / 3;

/* A sample's codes have fewer terms than the whole table's, so it overstates the reliability. */
constexpr double RELIABILITY_RATIO = 0.7;

constexpr double MAX_FITTED_Z = 4 * RGRAPH_FLAGGING_POINTS; /* limits one row's influence */

void rg_pilot_clear(rg_pilot *pilot)
{
    rg_nested_detection_clear(&pilot->nested);
    free(pilot->cells);
    pilot->cells = nullptr;
}

/* Labels and clusters come from the graph. With few rows, the pilot saves too little. */
bool rg_may_need_pilot(const rgraph_table *table, const rgraph_params *params)
{
    return params->approximate && params->method == RGRAPH_METHOD_AUTO && !params->clusters &&
           !table->labels.of_row &&
           rgraph_should_approximate(table->matrix.rows, table->matrix.cols);
}

static size_t count_pilot_tiles(const void *state)
{
    const rg_pilot *pilot = state;
    const rg_preparation *p = pilot->preparation;
    return rg_may_need_pilot(p->table, pilot->params) && p->encoder->shape.is_table &&
           p->sample_count == RG_MAX_SAMPLE_ROWS;
}

static rgraph_status start_pilot(void *state, size_t)
{
    rg_pilot *pilot = state;
    const rg_preparation *p = pilot->preparation;
    size_t cols = p->table->matrix.cols, rows = RG_MAX_SAMPLE_ROWS + DECOY_COUNT;
    double *cells = pilot->cells = rg_allocate(rows, cols * sizeof *cells);
    if (!cells)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < RG_MAX_SAMPLE_ROWS; i++)
        rgraph_matrix_row(&p->table->matrix, p->sample[i], cells + i * cols);
    uint64_t random = 0;
    for (size_t i = RG_MAX_SAMPLE_ROWS; i < rows; i++)
        for (size_t c = 0; c < cols; c++)
            cells[i * cols + c] = cells[rg_next_random(&random) % RG_MAX_SAMPLE_ROWS * cols + c];

    rgraph_table table = {{RGRAPH_FLOAT64, rows, cols, cells},
                          p->table->columns,
                          p->table->ignored_columns,
                          .keeps_gaps = p->table->keeps_gaps};
    rgraph_params params = *pilot->params;
    params.approximate = false;
    rgraph_status status =
        rg_nested_detection_init(&pilot->nested, &table, &params, pilot->canceled);
    if (!status)
        rg_detection_add_whitened_measure(pilot->nested.detection);
    return status;
}

static double get_graph_evidence(const rgraph_result *result, size_t row)
{
    return result->evidence[RGRAPH_EVIDENCE_WALK][row] + result->evidence[RGRAPH_EVIDENCE_FIT][row];
}

static double fit_whitened_factor(const rgraph_result *result)
{
    double product_sum = 0, square_sum = 0;
    for (size_t rank = 0; rank < result->scored; rank++) {
        uint32_t row = result->ranking[rank];
        double whitened = result->evidence[RGRAPH_EVIDENCE_WHITENED][row];
        product_sum += whitened * fmin(get_graph_evidence(result, row), MAX_FITTED_Z);
        square_sum += whitened * whitened;
    }
    return product_sum > 0 ? product_sum / square_sum : 0;
}

/* Compares each row's weighted z with the graph's evidence, and with the fit of `whitened`. */
static bool is_graph_redundant(const rgraph_result *result, double whitened_factor,
                               size_t table_rows)
{
    size_t changed_rows = 0, changed_decoys = 0, shared_count = 0;
    rg_ranked with_graph[RG_MAX_SAMPLE_ROWS], without_graph[RG_MAX_SAMPLE_ROWS];
    for (uint32_t row = 0; row < result->rows; row++) {
        double common_z = result->evidence[RGRAPH_EVIDENCE_DISTANCE][row] +
                          result->evidence[RGRAPH_EVIDENCE_CELL][row];
        double z = common_z + get_graph_evidence(result, row);
        double fitted_z =
            common_z + whitened_factor * result->evidence[RGRAPH_EVIDENCE_WHITENED][row];
        bool is_changed = (z > RGRAPH_FLAGGING_POINTS) != (fitted_z > RGRAPH_FLAGGING_POINTS);
        changed_decoys += is_changed && row >= RG_MAX_SAMPLE_ROWS;
        if (row < RG_MAX_SAMPLE_ROWS) {
            changed_rows += is_changed;
            with_graph[row] = rg_make_ranked(fmax(z, 0), row);
            without_graph[row] = rg_make_ranked(fmax(fitted_z, 0), row);
        }
    }
    rg_ranked_select(with_graph, RG_MAX_SAMPLE_ROWS, TOP_COUNT - 1);
    rg_ranked_select(without_graph, RG_MAX_SAMPLE_ROWS, TOP_COUNT - 1);
    for (size_t i = 0; i < TOP_COUNT; i++)
        for (size_t j = 0; j < TOP_COUNT; j++)
            shared_count +=
                rg_ranked_get_item(with_graph[i]) == rg_ranked_get_item(without_graph[j]);
    double doublings = log2((double)table_rows / (4 * RG_MAX_SAMPLE_ROWS));
    return changed_rows <= MAX_CHANGED_ROWS && changed_decoys <= MAX_CHANGED_DECOYS &&
           TOP_COUNT - shared_count <= fmin(MISSES_PER_DOUBLING * doublings, MAX_MISSES);
}

static rgraph_status evaluate_pilot(void *state, size_t)
{
    rg_pilot *pilot = state;
    rgraph_result *result = rgraph_take_result(pilot->nested.detection);
    pilot->whitened_factor = fit_whitened_factor(result);
    pilot->is_graph_redundant =
        is_graph_redundant(result, pilot->whitened_factor, pilot->preparation->scored_count);
    pilot->reliability = RELIABILITY_RATIO * result->calibration->rule.reliability;
    rgraph_result_free(result);
    rg_pilot_clear(pilot);
    return RGRAPH_OK;
}

static const rg_stage start_stages[] = {
    {.name = "prepare", .run = start_pilot, .count_tiles = count_pilot_tiles},
    {},
};
static const rg_stage evaluation_stages[] = {
    {.name = "prepare", .run = evaluate_pilot, .count_tiles = count_pilot_tiles},
    {},
};

void rg_schedule_pilot(rg_schedule *schedule, rg_pilot *pilot)
{
    rg_schedule_add(schedule, start_stages, pilot);
    rg_schedule_add_nested(schedule, "prepare", &pilot->nested.schedule);
    rg_schedule_add(schedule, evaluation_stages, pilot);
}
