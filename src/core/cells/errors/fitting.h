/* The stages that fit the detectors to a table's source columns. */
#ifndef CORE_CELLS_ERRORS_FITTING_H
#define CORE_CELLS_ERRORS_FITTING_H

#include "core/cells/errors/detectors.h"
#include "core/prepare/encoder.h"
#include "core/util/stage.h"

typedef struct rg_rule_fit {
    rg_table_fit table;        /* input: `table` and `parameters` */
    const rg_encoder *encoder; /* input, fitted before these stages */
    rg_cell_rules *rules;      /* output; empty for a table without source columns */
} rg_rule_fit;

extern const rg_stage rg_rule_fit_stages[];

void rg_rule_fit_clear(rg_rule_fit *fit);
size_t rg_estimate_rule_fit_bytes(size_t rows, size_t threads);

#endif
