/* A model is a result, the table that it was fitted to, and an index of that table's nodes. */
#ifndef CORE_MODEL_MODEL_H
#define CORE_MODEL_MODEL_H

#include "core/model/held_out.h"
#include "core/reviews/adjustment.h"

struct rgraph_model {
    rgraph_table table;
    const rgraph_result *result;
    rg_index *index;
    int32_t zero_node; /* the node of the fitted rows with no direction, or RGRAPH_NONE */
    struct {
        double factor, exponent; /* mass = factor * (the part that is computed)^exponent */
        double pivot_ratio;      /* of the exact pivot to its estimate */
    } inflow;
    rg_section notes;

    /* Owned, like `index`. Each pointer may be nullptr. */
    rg_held_out held_out;
    rg_adjustment adjustment;
    size_t *first_levels;       /* by column, and one more: its range in `level_row_counts` */
    uint32_t *level_row_counts; /* of the held-out rows */
    rgraph_result *owned_result;
    rg_schema_buffers schema_buffers;
    rgraph_column *columns;
    const char **strings;
};

/* Validates a model file, and returns a model that is not yet indexed. */
rgraph_status rg_model_read(const void *bytes, size_t size, rgraph_model **model);

/* Indexes the nodes and counts the held-out rows' levels. Free the model even if this fails. */
rgraph_status rg_model_index(rgraph_model *model);

/* The number of held-out rows in which `column` has the level with index `value`. */
size_t rg_count_held_out_level_rows(const rgraph_model *model, size_t column, double value);

/* New rows, and where their outputs go. */
typedef struct rg_new_rows {
    const rgraph_model *model;
    const rg_reference *reference; /* the model's, or one with the domains of these rows */
    rgraph_table table;            /* only its matrix and source columns are read */
    rgraph_outputs outputs;
    const uint32_t *rows; /* the row of `table` for each output; nullptr for all rows in order */
    const atomic_bool *canceled;
    rg_error_list *error_lists; /* by tile; nullptr if the rows are those of the model's table */
} rg_new_rows;

/* Writes the outputs in `span`, which has at most rg_get_new_block_row_count() of them. */
rgraph_status rg_score_new_rows(const rg_new_rows *batch, rg_span span);

static inline size_t rg_get_new_block_row_count(const rgraph_model *model)
{
    return rg_get_block_row_count(rg_index_get_dims(model->index));
}

/* Whether `matrix` has a valid dtype and the column count of `result`. */
static inline bool rg_is_compatible_matrix(const rgraph_matrix *matrix, const rgraph_result *result)
{
    return (unsigned)matrix->dtype < RGRAPH_DTYPE_COUNT && matrix->cols == result->cols;
}

/* Finds the reference of the result of `matrix`, and fits it first if `result` is converted. */
rgraph_status rg_open_reference(const rgraph_matrix *matrix, const rgraph_result *result,
                                const rg_reference **reference);

double rg_compute_p_value(const rgraph_model *model, double score);

/* Indexes the nodes of `result`, whose rows are in `matrix`. */
rgraph_status rg_index_nodes(const rgraph_matrix *matrix, const rgraph_result *result,
                             rg_index **index);

#endif
