/* Connects the modules of a detection, and runs their stages as the public phases. */
#include "core/pipeline/detection.h"

#include "common/memory.h"
#include "core/cluster/clusters.h"
#include "core/labels/labels.h"
#include "core/pipeline/pilot.h"
#include "core/score/originals.h"
#include "core/score/records.h"
#include "core/score/scoring.h"

#include <stdlib.h>

struct rgraph_detection {
    rgraph_table table;
    rgraph_params params;
    atomic_bool *canceled, own_canceled;
    rg_schedule schedule;
    rgraph_result *result;

    rg_reference_fit reference;
    rg_pilot pilot;
    rg_directions directions;
    rg_graph_input graph_input;
    rg_graph_output graph;
    rg_graph_builder *builder;
    rg_scoring scoring;
    rg_labelling labelling;
    rg_records records;
};

size_t rgraph_memory_need(size_t rows, size_t cols, const rgraph_params *params, size_t threads)
{
    const size_t bytes_per_row = 80; /* the result's arrays, and the graph's output */
    return rows * bytes_per_row + rg_estimate_reference_fit_bytes(rows, cols) +
           rg_estimate_graph_bytes(rows, cols, threads) +
           rg_estimate_scoring_bytes(rows, cols, threads) +
           (params->clusters ? rg_estimate_cluster_bytes(rows) : 0);
}

size_t rgraph_labels_memory_need(size_t rows, size_t cols)
{
    return rg_estimate_labelling_bytes(rows, cols);
}

/* Allocates the result's arrays and sets the graph's input and output. Needs the fitted encoder. */
static rgraph_status connect_modules(void *state, size_t)
{
    rgraph_detection *d = state;
    rgraph_result *result = d->result;
    const rg_preparation *prepared = &d->reference.preparation;
    result->scored = prepared->scored_count;
    result->measures |= rg_select_measures(d->params.method, prepared->encoder->shape.is_table);
    if (d->pilot.is_graph_redundant) {
        d->graph_input.sample_size = RG_MAX_SAMPLE_ROWS;
        result->measures = RG_MEASURES_WITHOUT_GRAPH;
        result->calibration->rule.reliability = d->pilot.reliability;
        d->scoring.whitened_factor = d->pilot.whitened_factor;
    }
    if (rg_result_allocate(result))
        return RGRAPH_OUT_OF_MEMORY;
    d->graph_input.source = rg_make_direction_source(&d->directions);
    d->graph_input.hashes = prepared->keys;
    d->graph_input.order = (rg_rows){prepared->order, prepared->scored_count};
    d->graph = (rg_graph_output){
        .node = result->node,
        .duplicate_of = result->duplicate_of,
        .log_length = rg_allocate(result->rows, sizeof(double)),
        .coherence = result->coherence,
        .objective = rg_allocate(result->rows, sizeof(float)),
        .walk_mass = result->walk_mass,
        .graph = &result->graph,
    };
    bool allocated = d->graph.log_length && d->graph.objective;
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static rgraph_status store_totals(void *state, size_t)
{
    const rgraph_detection *d = state;
    d->result->duplicates = d->graph.duplicates;
    d->result->unconverged = d->graph.unconverged;
    d->result->audit = d->graph.audit;
    return RGRAPH_OK;
}

static size_t count_cluster_tiles(const void *state)
{
    const rgraph_detection *d = state;
    return d->params.clusters != 0;
}

static rgraph_status cluster_inliers(void *state, size_t)
{
    const rgraph_detection *d = state;
    rgraph_result *result = d->result;
    RG_AUTO_FREE bool *inlier = rg_allocate(result->rows, sizeof *inlier);
    if (!inlier)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++)
        inlier[row] = result->score[row] <= result->threshold;
    rg_cluster_input input = {
        .rows = result->rows,
        .graph = result->graph,
        .node = result->node,
        .duplicate_of = result->duplicate_of,
        .inlier = inlier,
        .order = d->graph_input.order,
        .index = d->graph.index,
        .requested_count = d->params.clusters,
        .canceled = d->canceled,
    };
    return rg_find_clusters(&input, result->cluster, &result->clusters);
}

static const rg_stage connection_stages[] = {{.name = "prepare", .run = connect_modules}, {}};
static const rg_stage totals_stages[] = {{.name = "scoring", .run = store_totals}, {}};
static const rg_stage cluster_stages[] = {
    {.name = "clustering", .run = cluster_inliers, .count_tiles = count_cluster_tiles},
    {},
};

static bool schedule_stages(rgraph_detection *d)
{
    const rgraph_table *table = &d->table;
    size_t dims = rgraph_encoded_cols(table->columns, table->matrix.cols);
    d->directions = (rg_directions){rg_get_reference(d->result), &table->matrix};
    d->pilot = (rg_pilot){&d->reference.preparation, &d->params, .canceled = d->canceled};
    d->reference.whitens_table = rg_may_need_pilot(table, &d->params);
    d->graph_input = (rg_graph_input){
        .params = &d->params,
        .canceled = d->canceled,
        .source = {.rows = table->matrix.rows, .dims = dims},
        .images = table->image_shape[0] > 0,
    };
    d->scoring = (rg_scoring){&d->reference, &d->graph.index,      &d->graph.objective,
                              d->canceled,   .whitened_factor = 1, .result = d->result};
    d->labelling = (rg_labelling){table, &d->graph_input, &d->graph, .result = &d->result};
    d->records = (rg_records){table, .result = d->result};

    rg_schedule *schedule = &d->schedule;
    rg_schedule_reference_fit(schedule, &d->reference, table, d->params.method,
                              rg_get_reference(d->result));
    rg_schedule_pilot(schedule, &d->pilot);
    rg_schedule_add(schedule, connection_stages, d);
    rg_schedule_add_auxiliary(schedule, &rg_cell_measure_stage, &d->scoring);
    d->builder = rg_schedule_graph(schedule, &d->graph_input, &d->graph);
    rg_schedule_add(schedule, totals_stages, d);
    rg_schedule_scoring(schedule, &d->scoring);
    rg_schedule_add(schedule, rg_known_duplicate_stages, &d->records);
    rg_schedule_add(schedule, rg_label_stages, &d->labelling);
    rg_schedule_add(schedule, cluster_stages, d);
    rg_schedule_add(schedule, rg_record_stages, &d->records);
    rg_schedule_add(schedule, rg_original_stages, &d->records);
    return d->builder;
}

static rgraph_status create_detection(const rgraph_table *table, const rgraph_params *params,
                                      atomic_bool *canceled, rgraph_detection **detection)
{
    const rgraph_matrix *matrix = &table->matrix;
    *detection = nullptr;
    if ((unsigned)matrix->dtype >= RGRAPH_DTYPE_COUNT || matrix->rows > RGRAPH_MAX_ROWS ||
        matrix->cols < 1 || matrix->cols > INT32_MAX / 2 || rgraph_params_fault(params))
        return RGRAPH_BAD_ARGUMENT;
    if (matrix->rows < RGRAPH_MIN_ROWS)
        return RGRAPH_TOO_FEW_ROWS;
    rgraph_detection *created = calloc(1, sizeof *created);
    if (!created)
        return RGRAPH_OUT_OF_MEMORY;
    created->canceled = canceled ? canceled : &created->own_canceled;
    created->table = *table;
    created->params = *params;
    created->result = rg_result_create(matrix->rows, matrix->cols, params);
    if (!created->result || rg_schema_init(&created->result->calibration->schema, table) ||
        !schedule_stages(created)) {
        rgraph_detection_free(created);
        return RGRAPH_OUT_OF_MEMORY;
    }
    *detection = created;
    return RGRAPH_OK;
}

void rg_detection_add_whitened_measure(rgraph_detection *detection)
{
    detection->result->measures |= 1U << RGRAPH_EVIDENCE_WHITENED;
    detection->reference.whitens_table = true;
}

rgraph_status rgraph_detection_create_table(const rgraph_table *table, const rgraph_params *params,
                                            rgraph_detection **detection)
{
    return create_detection(table, params, nullptr, detection);
}

rgraph_status rgraph_detection_create(const rgraph_matrix *matrix, const rgraph_params *params,
                                      rgraph_detection **detection)
{
    return rgraph_detection_create_table(&(rgraph_table){.matrix = *matrix}, params, detection);
}

void rgraph_detection_free(rgraph_detection *detection)
{
    if (!detection)
        return;
    rg_records_clear(&detection->records);
    rg_labelling_clear(&detection->labelling);
    rg_scoring_clear(&detection->scoring);
    rg_graph_builder_free(detection->builder);
    free(detection->graph.log_length);
    free(detection->graph.objective);
    rg_pilot_clear(&detection->pilot);
    rg_reference_fit_clear(&detection->reference);
    rgraph_result_free(detection->result);
    free(detection);
}

rgraph_phase rgraph_next_phase(rgraph_detection *detection)
{
    return rg_schedule_next_phase(&detection->schedule);
}

rgraph_status rgraph_run_tile(rgraph_detection *detection, size_t tile)
{
    return *detection->canceled ? RGRAPH_CANCELED
                                : rg_schedule_run_tile(&detection->schedule, tile);
}

void rgraph_cancel(rgraph_detection *detection)
{
    *detection->canceled = true;
}

rgraph_status rgraph_export_tile(const rgraph_detection *detection, size_t tile, void **bytes,
                                 size_t *size)
{
    return rg_schedule_export_tile(&detection->schedule, tile, bytes, size);
}

rgraph_status rgraph_import_tile(rgraph_detection *detection, size_t tile, const void *bytes,
                                 size_t size)
{
    return rg_schedule_import_tile(&detection->schedule, tile, bytes, size);
}

rgraph_result *rgraph_take_result(rgraph_detection *detection)
{
    if (!rg_schedule_is_complete(&detection->schedule))
        return nullptr;
    rgraph_result *result = detection->result;
    detection->result = nullptr;
    return result;
}

rgraph_status rg_nested_detection_init(rg_nested_detection *nested, const rgraph_table *table,
                                       const rgraph_params *params, atomic_bool *canceled)
{
    rgraph_status status = create_detection(table, params, canceled, &nested->detection);
    nested->schedule = status ? nullptr : &nested->detection->schedule;
    return status;
}

void rg_nested_detection_clear(rg_nested_detection *nested)
{
    rgraph_detection_free(nested->detection);
    *nested = (rg_nested_detection){};
}

rgraph_status rgraph_detect_table(const rgraph_table *table, const rgraph_params *params,
                                  rgraph_result **result)
{
    rgraph_detection *detection = nullptr;
    rgraph_status status = rgraph_detection_create_table(table, params, &detection);
    if (!status)
        status = rg_schedule_run(&detection->schedule);
    *result = status ? nullptr : rgraph_take_result(detection);
    rgraph_detection_free(detection);
    return status;
}

rgraph_status rgraph_detect(const rgraph_matrix *matrix, const rgraph_params *params,
                            rgraph_result **result)
{
    return rgraph_detect_table(&(rgraph_table){.matrix = *matrix}, params, result);
}
