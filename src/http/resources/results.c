/* A finished job's graph, and the evaluation of its scores against known outliers. */
#include "http/resources/resources.h"

#include "analysis/write/matrix_market.h"

void set_attachment_filename(request *req, const char *name, const char *extension)
{
    reply_add_header(req, "Content-Disposition", "attachment; filename=\"%s.%s\"", name, extension);
}

void get_graph(request *req)
{
    const cache_view *view;
    if (open_result(req, CACHE_IDS, &view) != OPEN_READY)
        return;
    set_attachment_filename(req, "graph", "mtx");
    reply_stream(req, MHD_HTTP_OK, matrix_market_create_stream(view->result));
}

void post_evaluate(request *req)
{
    const cache_view *view;
    if (open_result(req, CACHE_IDS, &view) != OPEN_READY)
        return;
    upload_body body = request_get_body(req);
    g_autofree bool *labels =
        upload_read_labels(&body, &req->options->limits, view->result->rows, &req->error);
    if (!labels)
        return;

    rgraph_metrics evaluation;
    rgraph_status status = rgraph_evaluate(view->result, labels, &evaluation);
    if (status == RGRAPH_BAD_ARGUMENT)
        problem_set(&req->error, PROBLEM_BAD_DATA,
                    "The labels of the scored rows must include both an outlier (1) and an inlier "
                    "(0).");
    else if (check_status(status, &req->error))
        reply_json(req, MHD_HTTP_OK,
                   json_pack("{s:f, s:f, s:f, s:f, s:f, s:f, s:f}", "auc", evaluation.auc,
                             "average_precision", evaluation.average_precision, "precision",
                             evaluation.precision, "recall", evaluation.recall, "f1", evaluation.f1,
                             "best_f1", evaluation.best_f1, "best_f1_threshold",
                             evaluation.best_f1_threshold));
}
