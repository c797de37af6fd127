#include "core/model/archive.h"

#include "common/sort.h"
#include "core/model/old_formats.h"

#include <math.h>

static const rg_file_type result_file = {"rgraph result", 3};

static rg_result_header make_header(const rgraph_result *r)
{
    return (rg_result_header){
        .rows = r->rows,
        .cols = r->cols,
        .terms = r->graph.start[r->rows],
        .method = r->params.method,
        .steps = r->params.steps,
        .merge_duplicates = r->params.merge_duplicates,
        .approximate = r->params.approximate,
        .memory_limit = r->params.memory_limit,
        .requested_clusters = r->params.clusters,
        .swamping_column = r->swamping_column,
        .alpha = r->params.alpha,
        .lambda = r->params.lambda,
        .contamination = r->params.contamination,
        .threshold = r->threshold,
        .clusters = r->clusters,
        .scored = r->scored,
        .duplicates = r->duplicates,
        .unconverged = r->unconverged,
        .warnings = r->warnings,
        .audit_rows = r->audit.rows,
        .optimal_fraction = r->audit.optimal_share,
        .mean_suboptimality = r->audit.mean_gap,
        .max_suboptimality = r->audit.worst_gap,
        .measures = r->measures,
        .tied = r->tied,
    };
}

size_t rg_list_result_sections(const rgraph_result *result, rg_result_records *records,
                               rg_section *sections)
{
    records->header = make_header(result);
    rg_parameters_save(rg_get_parameters(result), records->parameters);
    rg_arrays arrays = {};
    RG_RECORD(&arrays, "result", records->header);
    RG_RECORD(&arrays, "parameters", records->parameters);
    rg_result_list_arrays((rgraph_result *)result, records->header.terms, &arrays);
    size_t count = rg_arrays_to_sections(&arrays, sections);
    return count + rg_list_review_sections(result->labels, result->rows, sections + count);
}

rgraph_status rgraph_result_save(const rgraph_result *result, rgraph_writer *write, void *context)
{
    rg_result_records records;
    rg_section sections[RG_MAX_RESULT_SECTIONS];
    size_t count = rg_list_result_sections(result, &records, sections);
    return rg_sections_write(result_file, sections, count, write, context);
}

static rgraph_params read_params(const rg_result_header *header)
{
    return (rgraph_params){
        .method = (rgraph_method)header->method,
        .alpha = header->alpha,
        .lambda = header->lambda,
        .steps = header->steps,
        .merge_duplicates = header->merge_duplicates,
        .contamination = header->contamination,
        .clusters = (int32_t)header->requested_clusters,
        .approximate = header->approximate,
        .memory_limit = header->memory_limit,
    };
}

/* Whether `value` is RGRAPH_NONE or an index below `end`. */
static bool is_none_or_below(int64_t value, uint64_t end)
{
    return value == RGRAPH_NONE || (uint64_t)value < end;
}

/* The bounds on `size` keep a forged header from causing allocations far larger than the file. */
static bool is_valid_shape(const rg_result_header *h, size_t size)
{
    return h->rows <= RGRAPH_MAX_ROWS && h->rows <= size / 32 && h->cols > 0 &&
           h->cols <= INT32_MAX / 2 && h->terms <= size / sizeof(rgraph_term);
}

static bool is_valid_summary(const rg_result_header *h)
{
    return h->scored >= RGRAPH_MIN_ROWS && h->scored <= h->rows && h->duplicates < h->scored &&
           h->unconverged <= h->scored && h->clusters <= RGRAPH_MAX_CLUSTERS &&
           h->warnings >> RGRAPH_WARNING_COUNT == 0 && h->measures >> RGRAPH_EVIDENCE_COUNT == 0 &&
           is_none_or_below(h->swamping_column, h->cols) && h->threshold >= 0 && h->threshold <= 1;
}

rgraph_status rg_result_create_from_header(const rg_result_header *h, size_t size,
                                           rgraph_result **result)
{
    rgraph_params params = read_params(h);
    if (rgraph_params_fault(&params) || !is_valid_shape(h, size) || !is_valid_summary(h))
        return RGRAPH_BAD_BYTES;
    rgraph_result *r = *result = rg_result_create(h->rows, h->cols, &params);
    if (!r)
        return RGRAPH_OUT_OF_MEMORY;
    r->threshold = h->threshold;
    r->clusters = h->clusters;
    r->scored = h->scored;
    r->duplicates = h->duplicates;
    r->unconverged = h->unconverged;
    r->warnings = h->warnings;
    r->swamping_column = (int32_t)h->swamping_column;
    r->audit = (rgraph_audit){h->audit_rows, h->optimal_fraction, h->mean_suboptimality,
                              h->max_suboptimality};
    r->measures = h->measures;
    r->tied = h->tied;
    return RGRAPH_OK;
}

static bool is_valid_row(const rgraph_result *r, size_t row)
{
    int32_t node = r->node[row];
    if (!is_none_or_below(node, r->rows) || !is_none_or_below(r->duplicate_of[row], r->rows) ||
        (r->cluster && !is_none_or_below(r->cluster[row], r->clusters)))
        return false;
    if (node == RGRAPH_NONE)
        return isnan(r->score[row]);
    return r->node[node] == node && r->score[row] >= 0 && r->score[row] <= 1 &&
           isfinite(r->walk_mass[row]) &&
           (isfinite(r->coherence[row]) || (rg_has_sampled_graph(r) && isnan(r->coherence[row]) &&
                                            r->graph.start[row] == r->graph.start[row + 1]));
}

/* A strictly ordered ranking of r->rows entries contains each row exactly once. */
static bool is_valid_rank(const rgraph_result *r, size_t rank)
{
    uint32_t row = r->ranking[rank];
    return row < r->rows && (r->node[row] != RGRAPH_NONE) == (rank < r->scored) &&
           (rank == 0 || rg_score_ranks_before(r->score, r->ranking[rank - 1], row));
}

bool rg_result_is_valid(const rgraph_result *r, size_t term_count)
{
    bool valid = r->graph.start[0] == 0 && r->graph.start[r->rows] == term_count;
    for (size_t i = 0; valid && i < r->rows; i++)
        valid =
            is_valid_row(r, i) && is_valid_rank(r, i) && r->graph.start[i] <= r->graph.start[i + 1];
    for (const rgraph_term *term = r->graph.terms; valid && term_count-- > 0; term++)
        valid = term->row < r->rows && rg_is_node(r, term->row) && isfinite(term->weight);
    return valid;
}

static bool has_valid_records(const rgraph_result *r)
{
    const rg_reference *reference = rg_get_reference(r);
    const struct rgraph_calibration *c = r->calibration;
    uint64_t counts =
        c->cell_rules.shape.column_count | c->cell_rules.shape.slot_count | c->cell_errors.count;
    uint32_t measures = rg_select_measures(r->params.method, reference->encoder.shape.is_table);
    if (reference->landmarks.shape.whitener_size)
        measures |= 1U << RGRAPH_EVIDENCE_WHITENED;
    else
        measures &= ~(1U << RGRAPH_EVIDENCE_WHITENED);
    return counts <= UINT32_MAX && rg_reference_is_valid_shape(reference, r->cols) &&
           (r->measures & ~measures) == 0;
}

/* Lists the arrays that the file must have. */
static rg_arrays list_saved_arrays(const rg_sections *file, size_t term_count, rgraph_result *r)
{
    rg_arrays arrays = {};
    rg_result_list_arrays(r, term_count, &arrays);
    for (size_t i = 0; rg_is_0_2_0_file(file) && i < arrays.count; i++)
        if (arrays.items[i].address == &r->calibration->schema.shape)
            arrays.items[i].size = 0;
    return arrays;
}

static rgraph_status load_arrays(const rg_sections *file, size_t term_count, rgraph_result *r)
{
    struct rgraph_calibration *c = r->calibration;
    c->is_converted = rg_is_0_2_0_file(file) || !rg_sections_find(file, "rule").bytes;
    rg_arrays arrays = list_saved_arrays(file, term_count, r);
    if (rg_arrays_load_records(&arrays, file) || !(c->is_converted || has_valid_records(r)) ||
        !rg_parameters_load(rg_sections_find(file, "parameters"), &c->reference.parameters))
        return RGRAPH_BAD_BYTES;
    arrays = list_saved_arrays(file, term_count, r);
    rgraph_status status = rg_arrays_load(&arrays, file);
    if (!status && rg_is_0_2_0_file(file))
        status = rg_load_0_2_0_schema(file, r->cols, &c->schema);
    if (status)
        return status;
    if (!rg_result_is_valid(r, term_count) || !rg_schema_is_valid(&c->schema, r->cols) ||
        !rg_cell_rules_is_valid(&c->cell_rules) ||
        !rg_cell_errors_is_valid(&c->cell_errors, r->rows, c->cell_rules.shape.column_count) ||
        !(c->is_converted || rg_reference_is_valid(&c->reference)))
        return RGRAPH_BAD_BYTES;
    status = rg_result_allocate(r);
    return status ? status : rg_review_load(file, r->rows, &r->labels);
}

rgraph_status rg_result_load_sections(const rg_sections *file, rgraph_result **result)
{
    rg_result_header header;
    *result = nullptr;
    if (!rg_sections_read(file, "result", &header, sizeof header))
        return RGRAPH_BAD_BYTES;
    rgraph_status status = rg_result_create_from_header(&header, file->size, result);
    if (!status)
        status = load_arrays(file, header.terms, *result);
    if (status) {
        rgraph_result_free(*result);
        *result = nullptr;
    }
    return status;
}

rgraph_status rgraph_result_load(const void *bytes, size_t size, rgraph_result **result)
{
    rg_sections file;
    *result = nullptr;
    rgraph_status status = rg_sections_open(result_file, bytes, size, &file);
    if (status == RGRAPH_BAD_BYTES)
        return rg_load_0_1_0_result(bytes, size, result);
    return status ? status : rg_result_load_sections(&file, result);
}
