/* /v1/models: publishing, describing, exporting and deleting. */
#include "http/resources/resources.h"

#include "analysis/reviews/outcome.h"
#include "jobs/models.h"
#include "store/reviews.h"

#include <unistd.h>

#define EXAMPLE_BODY                                                                               \
    "{\"job\": ID} to publish a job, {\"version\": N} to roll back, or an exported file"

/* Describing ---------------------------------------------------------------------------------- */

static json_t *version_to_json(const model_version *version)
{
    json_t *document =
        json_pack("{s:I, s:o, s:I}", "version", (json_int_t)version->number, "published_at",
                  time_to_json(version->published_at), "bytes", (json_int_t)version->bytes);
    json_object_update(document, version->description);
    json_object_del(document, "memory");
    return document;
}

static json_t *model_to_json(const model_record *model)
{
    json_t *document =
        json_pack("{s:s, s:o}", "name", model->name, "created_at", time_to_json(model->created_at));
    json_object_update_new(document, version_to_json(model_find_version(model, MODEL_CURRENT)));
    return document;
}

static json_t *model_with_versions_to_json(const model_record *model)
{
    json_t *document = model_to_json(model), *versions = json_array();
    for (unsigned i = 0; i < model->versions->len; i++) {
        const model_version *version = &g_array_index(model->versions, model_version, i);
        if (version->description)
            json_array_append_new(versions, version_to_json(version));
    }
    json_object_set_new(document, "versions", versions);
    return document;
}

/* Takes ownership of `record`. The columns come from the loaded version; if that fails to load and
 * `was_changed` is true, the change is still reported, without them. */
static void reply_with_model(request *req, unsigned status, model_record *record, bool was_changed)
{
    g_autoptr(model_record) model = record;
    model_handle handle;
    if (model && models_open_version(req->options->models, model, MODEL_CURRENT, &req->work,
                                     &handle, &req->error)) {
        request_retain(req, handle.cache_item, (GDestroyNotify)lru_release);
        reply_with_columns(req, status, model_with_versions_to_json(model),
                           &handle.loaded->reference);
    } else if (model && was_changed) {
        req->error = (problem){};
        reply_json(req, status, model_with_versions_to_json(model));
    }
}

void get_model(request *req)
{
    reply_with_model(
        req, MHD_HTTP_OK,
        store_get_model(req->options->store, req->owner, req->target.name, &req->error), false);
}

void get_models(request *req)
{
    store_page page;
    if (query_get_page(req, &page))
        reply_page(req, "models",
                   store_list_models(req->options->store, req->owner, &page, &req->error),
                   (record_converter *)model_to_json, &page);
}

/* Publishing ---------------------------------------------------------------------------------- */

/* A model has no ETag, so no other value of If-None-Match can match. */
static bool is_create_only(const request *req)
{
    g_autofree char *etags = request_join_headers(req, MHD_HTTP_HEADER_IF_NONE_MATCH);
    return g_str_equal(g_strstrip(etags), "*");
}

/* Takes ownership of `file`, which is valid only if `is_complete`. `document` is the request's JSON
 * body, or nullptr for an import. */
static void publish_file(request *req, region *file, bool is_complete, const json_t *document)
{
    store_origin origin;
    json_auto_t *summary = json_pack("[s, O?]", req->target.name, document);
    fingerprint_inputs inputs = {
        .document = summary, .bytes = document ? nullptr : file->bytes, .size = file->size};
    if (is_complete && read_origin(req, inputs, &origin)) {
        origin.is_create_only = is_create_only(req);
        reply_with_model(req, MHD_HTTP_CREATED,
                         models_publish(req->options->models, &origin, req->target.name,
                                        region_steal(file), document ? req->target.id : nullptr,
                                        &req->options->limits, &req->work, &req->error),
                         true);
    }
    region_clear(file);
}

static bool create_model_file(request *req, const cache_view *view, double rate, region *file)
{
    g_auto(stored_reviews) stored = {};
    g_auto(review_set) reviews = {};
    return store_get_reviews(req->options->store, req->target.id, &stored, &req->error) &&
           review_set_init(&reviews, view->table, stored.entries, &req->error) &&
           model_file_create(view->table, view->result, &reviews.core, req->target.id, rate,
                             &req->work, file, &req->error);
}

static void publish_job(request *req, const json_t *document)
{
    const char *job = json_string_value(json_object_get(document, "job"));
    const json_t *rate_json = json_object_get(document, "false_alarm_rate");
    double rate = rate_json ? json_number_value(rate_json) : NAN;
    if (!job || g_strlcpy(req->target.id, job, sizeof req->target.id) >= sizeof req->target.id) {
        problem_set(&req->error, PROBLEM_BAD_PARAMETER, "job must be a job's id.");
        return;
    }
    if (rate_json && !model_rate_is_valid(rate)) {
        problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                    "false_alarm_rate must be a number in (0, 1), such as 0.01.");
        return;
    }
    const cache_view *view;
    if (open_result(req, CACHE_MATRIX, &view) != OPEN_READY)
        return;
    region file = {};
    bool is_complete =
        (rate_json || models_get_current_rate(req->options->models, req->owner, req->target.name,
                                              &rate, &req->error)) &&
        create_model_file(req, view, rate, &file);
    request_release_all(req); /* frees the job's memory for the model */
    publish_file(req, &file, is_complete, document);
}

/* A rollback requires an existing model, so this reports NOT_FOUND or PRECONDITION_FAILED. */
static void reject_create_only_rollback(request *req)
{
    g_autoptr(model_record) model =
        store_get_model(req->options->store, req->owner, req->target.name, &req->error);
    if (model)
        model_report_exists(model->name, &req->error);
}

static void roll_back_model(request *req, const json_t *version)
{
    if (json_integer_value(version) < 1)
        problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                    "version must be an integer of at least 1.");
    else if (is_create_only(req))
        reject_create_only_rollback(req);
    else
        reply_with_model(req, MHD_HTTP_OK,
                         models_roll_back(req->options->models, req->owner, req->target.name,
                                          (uint64_t)json_integer_value(version), &req->error),
                         true);
}

static void import_model(request *req)
{
    const char *encoding = request_get_header(req, MHD_HTTP_HEADER_CONTENT_ENCODING);
    region file = {};
    if (encoding && g_ascii_strcasecmp(encoding, "identity") != 0)
        problem_set(&req->error, PROBLEM_BAD_FORMAT,
                    "Send a model file as it was exported, with no Content-Encoding.");
    else
        publish_file(req, &file,
                     region_load(&file, req->body.fd, &req->error) &&
                         region_charge_budget(&file, &req->error),
                     nullptr);
}

/* curl's default Content-Type is that of a form, so this inspects the body: a model file has a NUL
 * in its first 64 bytes, and JSON never does. */
static bool has_json_body(const request *req)
{
    char first_bytes[64];
    ssize_t size = pread(req->body.fd, first_bytes, sizeof first_bytes, 0);
    return req->body.size <= MAX_DOCUMENT_BYTES && !memchr(first_bytes, '\0', MAX(size, 0));
}

void put_model(request *req)
{
    if (!has_json_body(req)) {
        import_model(req);
        return;
    }
    json_auto_t *document = read_document(req, EXAMPLE_BODY);
    size_t rate_member_count = json_object_get(document, "false_alarm_rate") != nullptr;
    if (json_object_get(document, "job") && json_object_size(document) == 1 + rate_member_count)
        publish_job(req, document);
    else if (json_object_get(document, "version") && json_object_size(document) == 1)
        roll_back_model(req, json_object_get(document, "version"));
    else if (document)
        problem_set(
            &req->error, PROBLEM_BAD_PARAMETER,
            "Send " EXAMPLE_BODY
            ". job allows only the extra member false_alarm_rate, and version allows none.");
}

/* Exporting and deleting ---------------------------------------------------------------------- */

/* Sets `*number` to the option `version`, or to MODEL_CURRENT if it is absent. */
static bool read_version(request *req, uint64_t *number)
{
    size_t requested_version = MODEL_CURRENT;
    bool valid = option_get_count(&req->query, "version", 1, SIZE_MAX, &requested_version);
    *number = requested_version;
    return valid;
}

bool open_model(request *req, model_handle *handle)
{
    uint64_t number;
    return read_version(req, &number) &&
           models_open(req->options->models, req->owner, req->target.name, number, &req->work,
                       handle, &req->error) &&
           request_retain(req, handle->cache_item, (GDestroyNotify)lru_release);
}

void get_model_export(request *req)
{
    model_handle handle;
    if (!open_model(req, &handle))
        return;
    const region *file = &handle.loaded->file;
    g_autofree char *name =
        g_strdup_printf("%s-%" G_GUINT64_FORMAT, req->target.name, handle.number);
    set_attachment_filename(req, name, "rgraph");
    reply_add_header(req, "X-Model-Version", "%" G_GUINT64_FORMAT, handle.number);
    reply_stream(req, MHD_HTTP_OK,
                 stream_from_bytes("application/octet-stream", file->bytes, file->size));
}

void delete_model(request *req)
{
    uint64_t number;
    if (read_version(req, &number) &&
        models_delete(req->options->models, req->owner, req->target.name, number, &req->error))
        reply_empty(req, MHD_HTTP_NO_CONTENT);
}
