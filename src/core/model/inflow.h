#ifndef CORE_MODEL_INFLOW_H
#define CORE_MODEL_INFLOW_H

#include "core/model/model.h"

/* Estimates the walk mass that a new row would have if it were added to the graph. */
double rg_estimate_inflow(const rgraph_model *model, const rg_graph_row *row);

/* Sets model->inflow, which the estimate requires, once the model has its index. */
rgraph_status rg_calibrate_inflow(rgraph_model *model);

#endif
