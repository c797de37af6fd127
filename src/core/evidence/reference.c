#include "core/evidence/reference.h"

#include "common/sort.h"
#include "core/util/vector.h"

static void list_sample_arrays(rg_reference *r, rg_arrays *list)
{
    RG_RECORD(list, "sample", r->sample);
    RG_ARRAY(list, "sample.keys", r->sample_keys, r->sample.count);
    RG_ARRAY(list, "sample.places", r->indices_by_key, r->sample.count);
    rg_landmarks_list_arrays(&r->landmarks, &r->encoder, list);
    rg_cells_list_arrays(&r->cells, &r->encoder, list);
}

void rg_reference_list_arrays(rg_reference *r, rg_arrays *list)
{
    rg_encoder_list_arrays(&r->encoder, list);
    list_sample_arrays(r, list);
}

void rg_reference_clear(rg_reference *r)
{
    rg_arrays arrays = {};
    rg_reference_list_arrays(r, &arrays);
    rg_arrays_free(&arrays);
}

bool rg_reference_is_valid_shape(const rg_reference *r, size_t cols)
{
    size_t stride = r->landmarks.shape.stride;
    return r->encoder.shape.cols == cols && stride > 0 && stride <= RG_MAX_LANDMARKS &&
           r->landmarks.shape.count <= stride &&
           r->landmarks.shape.whitener_size <= r->landmarks.shape.count &&
           stride % RG_GROUP_COUNT == 0 && rg_cells_is_valid_shape(&r->cells, &r->encoder) &&
           (r->encoder.shape.is_table || r->encoder.shape.levels == 0) &&
           (r->encoder.shape.levels > 0 || r->encoder.shape.dims == r->encoder.shape.features);
}

bool rg_reference_is_valid(const rg_reference *r)
{
    for (size_t i = 0; i < r->sample.count; i++)
        if (r->indices_by_key[i] >= r->sample.count)
            return false;
    return rg_encoder_is_valid(&r->encoder) && rg_cells_is_valid(&r->cells, &r->encoder);
}

size_t rg_find_sample_index(const rg_reference *r, uint64_t key)
{
    size_t low = 0, high = r->sample.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (r->sample_keys[r->indices_by_key[middle]] < key)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < r->sample.count && r->sample_keys[r->indices_by_key[low]] == key;
    return found ? r->indices_by_key[low] : SIZE_MAX;
}

static double encode_direction(const void *context, size_t row, void *scratch, float *direction)
{
    const rg_directions *directions = context;
    const rg_encoder *encoder = &directions->reference->encoder;
    const rg_parameters *parameters = &directions->reference->parameters;
    double *values = scratch, *vector = values + encoder->shape.cols;
    rg_encoder_read(encoder, directions->matrix, row, values);
    if (!encoder->shape.standardised && !encoder->shape.levels &&
        rg_are_all_finite(values, encoder->shape.features))
        return rg_encode_direction(encoder, parameters, values, nullptr, vector, direction);
    float *point = direction; /* may alias: it is read before `direction` is written */
    rg_encode_point(encoder, values, point);
    rg_impute_missing(&directions->reference->landmarks, encoder->shape.dims, point);
    return rg_encode_direction(encoder, parameters, values, point, vector, direction);
}

rg_source rg_make_direction_source(const rg_directions *directions)
{
    size_t dims = directions->reference->encoder.shape.dims;
    return (rg_source){
        .rows = directions->matrix->rows,
        .dims = dims,
        .encode = encode_direction,
        .context = directions,
        .scratch_bytes = (directions->matrix->cols + dims) * sizeof(double),
    };
}

static rgraph_status store_sample(void *state, size_t)
{
    rg_reference_fit *fit = state;
    rg_reference *r = fit->reference;
    rg_cell_fit_clear(&fit->cells);
    r->sample.count = fit->preparation.sample_count;
    rg_arrays arrays = {};
    rg_reference_list_arrays(r, &arrays);
    if (rg_arrays_allocate(&arrays))
        return RGRAPH_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < r->sample.count; i++) {
        r->sample_keys[i] = fit->preparation.keys[fit->preparation.sample[i]];
        r->indices_by_key[i] = i;
    }
    if (!rg_sort_by_key(r->indices_by_key, r->sample.count, r->sample_keys))
        return RGRAPH_OUT_OF_MEMORY;
    return rg_landmarks_fit(&r->landmarks, &fit->preparation, fit->whitens_table);
}

static void schedule_sample_stages(rg_schedule *schedule, rg_reference_fit *fit)
{
    static const rg_stage sampling[] = {{.name = "prepare", .run = store_sample}, {}};
    rg_schedule_add(schedule, rg_cell_stages, &fit->cells);
    rg_schedule_add(schedule, sampling, fit);
}

void rg_schedule_reference_fit(rg_schedule *schedule, rg_reference_fit *fit,
                               const rgraph_table *table, rgraph_method method,
                               rg_reference *reference)
{
    reference->parameters = rg_default_parameters;
    fit->reference = reference;
    fit->preparation.table = table;
    fit->preparation.parameters = &reference->parameters;
    fit->preparation.uses_raw_values = method != RGRAPH_METHOD_AUTO;
    fit->preparation.encoder = &reference->encoder;
    fit->cells = (rg_cell_fit){.preparation = &fit->preparation, .cells = &reference->cells};
    rg_schedule_add(schedule, rg_column_stages, &fit->preparation);
    rg_schedule_add(schedule, rg_order_stages, &fit->preparation);
    rg_schedule_add(schedule, rg_scaling_stages, &fit->preparation);
    rg_schedule_add(schedule, rg_data_kind_stages, &fit->preparation);
    rg_schedule_add(schedule, rg_domain_stages, &fit->preparation);
    schedule_sample_stages(schedule, fit);
}

rgraph_status rg_reference_resample(rg_reference_fit *fit, const bool *is_eligible)
{
    rg_preparation *p = &fit->preparation;
    p->sample_count = 0;
    for (size_t position = 0; position < p->scored_count && p->sample_count < RG_MAX_SAMPLE_ROWS;
         position++)
        if (is_eligible[p->order[position]])
            p->sample[p->sample_count++] = p->order[position];
    rg_arrays arrays = {};
    list_sample_arrays(fit->reference, &arrays);
    rg_arrays_free(&arrays);
    fit->reference->cells = (rg_cells){};
    fit->reference->landmarks = (rg_landmarks){};
    rg_schedule schedule = {};
    schedule_sample_stages(&schedule, fit);
    return rg_schedule_run(&schedule);
}

void rg_reference_fit_clear(rg_reference_fit *fit)
{
    rg_cell_fit_clear(&fit->cells);
    rg_preparation_clear(&fit->preparation);
}

size_t rg_estimate_reference_fit_bytes(size_t rows, size_t cols)
{
    return rg_estimate_preparation_bytes(rows, cols) + rg_estimate_landmarks_bytes(rows, cols) +
           rg_estimate_cell_fit_bytes(rows, cols);
}
