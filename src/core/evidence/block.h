/* The inputs of the measures for a block of fitted or new rows. */
#ifndef CORE_EVIDENCE_BLOCK_H
#define CORE_EVIDENCE_BLOCK_H

#include "common/span.h"
#include "core/evidence/reference.h"

constexpr int RG_MAX_BLOCK_ROWS = 128;

/* The input of the measures that read cells. */
typedef struct rg_block {
    const rg_reference *reference;
    size_t count;
    double *values;  /* count x features */
    float *points;   /* count x dims, with missing values imputed */
    float *products; /* with the landmarks */
    struct {
        bool is_scored, has_missing;
        size_t wrong_count;  /* from rg_encoder_select(), or 1 for a blank record */
        size_t sample_index; /* from rg_find_sample_index() */
        float squared_norm;  /* of the point, plus its errors in constant columns */
    } rows[RG_MAX_BLOCK_ROWS];
    double *cells; /* private: scratch for one row */
} rg_block;

/* The number of rows per block for points with `dims` coordinates. */
size_t rg_get_block_row_count(size_t dims);
size_t rg_estimate_block_bytes(size_t rows, size_t dims);

/* Allocates capacity for `rows` rows. Clear the block even if this fails. */
rgraph_status rg_block_init(rg_block *block, const rg_reference *reference, size_t rows);
void rg_block_clear(rg_block *block);

/* Reads and encodes `rows`. `keys` is indexed by matrix row, and is nullptr for new rows. */
void rg_block_read(rg_block *block, const rgraph_matrix *matrix, rg_rows rows,
                   const uint64_t *keys);

/* A row's representation and walk mass in the graph. */
typedef struct rg_graph_row {
    rg_target target;
    const rgraph_term *terms;
    size_t term_count;
    double coherence, objective; /* as in rg_code */
    double mass;                 /* of the walk */
} rg_graph_row;

/* The input of the measures that read the graph. */
typedef struct rg_graph_features {
    const rg_parameters *parameters;
    const rg_index *index;
    const double *walk_mass; /* of the fitted rows */
    const atomic_bool *canceled;
    size_t count;
    rg_graph_row rows[RG_MAX_BLOCK_ROWS];
} rg_graph_features;

#endif
