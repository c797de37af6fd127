/* All that is fitted before the graph. Fitted and new rows are measured against it. */
#ifndef CORE_EVIDENCE_REFERENCE_H
#define CORE_EVIDENCE_REFERENCE_H

#include "core/cells/fitting.h"
#include "core/evidence/landmarks.h"
#include "core/graph/index.h"

/* Must be zero-initialised. */
typedef struct rg_reference {
    rg_parameters parameters;
    rg_encoder encoder;
    rg_landmarks landmarks;
    rg_cells cells;

    struct {
        uint32_t count;
    } sample;
    uint64_t *sample_keys;    /* by sample index */
    uint32_t *indices_by_key; /* sample indices in ascending order of key */
} rg_reference;

void rg_reference_list_arrays(rg_reference *reference, rg_arrays *list);
void rg_reference_clear(rg_reference *reference);

/* Validate loaded data: the records before they size arrays, and the arrays before they index. */
bool rg_reference_is_valid_shape(const rg_reference *reference, size_t cols);
bool rg_reference_is_valid(const rg_reference *reference);

/* The first sample index of the row with `key`, or SIZE_MAX. Measures exclude that index, so that a
 * sampled row is not compared with itself. */
size_t rg_find_sample_index(const rg_reference *reference, uint64_t key);

static inline rg_cell_model rg_get_cell_model(const rg_reference *reference)
{
    return (rg_cell_model){&reference->cells, &reference->encoder, &reference->parameters};
}

/* The rows of a matrix, encoded as the graph's unit vectors. */
typedef struct rg_directions {
    const rg_reference *reference;
    const rgraph_matrix *matrix;
} rg_directions;

/* `directions` must outlive the source. */
rg_source rg_make_direction_source(const rg_directions *directions);

/* The state of fitting a reference. */
typedef struct rg_reference_fit {
    rg_preparation preparation;
    rg_cell_fit cells;
    rg_reference *reference;
    bool whitens_table; /* input: a table may use the measure `whitened` */
} rg_reference_fit;

/* Adds the stages that fill an empty `reference`. Only RGRAPH_METHOD_AUTO rescales or drops columns
 * for the graph. */
void rg_schedule_reference_fit(rg_schedule *schedule, rg_reference_fit *fit,
                               const rgraph_table *table, rgraph_method method,
                               rg_reference *reference);

/* Refits all but the encoder, on the calling thread, to a sample of the eligible rows. */
rgraph_status rg_reference_resample(rg_reference_fit *fit, const bool *is_eligible);

void rg_reference_fit_clear(rg_reference_fit *fit);
size_t rg_estimate_reference_fit_bytes(size_t rows, size_t cols);

#endif
