/* The service's own routes: health probes, metrics, the OpenAPI document and the dashboard. */
#include "http/resources/resources.h"

#include "analysis/params.h"
#include "http/metrics.h"
#include "images/network.h"

extern const web_file openapi_files[];

void get_service(request *req)
{
    const upload_limits *limits = &req->options->limits;
    reply_json(req, MHD_HTTP_OK,
               json_pack("{s:s, s:s, s:s?, s:s?, s:{s:I, s:I, s:I, s:i}}", "version",
                         RGRAPHD_VERSION, "auth", http_auth_names[req->options->auth], "name",
                         req->owner, "embedding_model", network_get_name(), "limits", "body_bytes",
                         (json_int_t)limits->bytes, "rows", (json_int_t)limits->rows, "columns",
                         (json_int_t)limits->cols, "steps", PARAMS_MAX_STEPS));
}

void get_livez(request *req)
{
    reply_json(req, MHD_HTTP_OK, json_pack("{s:s}", "status", "ok"));
}

/* The route is public, so the database's error message is not exposed. */
void get_readyz(request *req)
{
    if (request_is_draining(req))
        problem_set(&req->error, PROBLEM_UNAVAILABLE, "The service is stopping.");
    else if (!store_ping(req->options->store, &req->error))
        problem_set(&req->error, PROBLEM_UNAVAILABLE,
                    "The database is unreachable, read-only or out of disk space.");
    else
        get_livez(req);
}

void get_metrics(request *req)
{
    reply_text(req, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
               metrics_format_text(req));
}

void get_openapi(request *req)
{
    reply_file(req, &openapi_files[0]);
}

void get_dashboard_file(request *req)
{
    const web_file *file = web_find_file(routes_strip_prefix(req->options->path_prefix, req->path));
    if (file)
        reply_file(req, file);
    else
        problem_set(&req->error, PROBLEM_NOT_FOUND, "The dashboard has no file %s.", req->path);
}
