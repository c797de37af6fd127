#include "analysis/new_rows.h"

#include "analysis/status.h"
#include "analysis/write/batch.h"
#include "analysis/write/json.h"
#include "base/budget.h"
#include "common/sort.h"
#include "images/thumbnail.h"

#include <math.h>

constexpr int MAX_PICTURES = 100;

bool read_false_alarm_rate(const option_set *options, double *rate)
{
    const char *text = option_get_text(options, "false_alarm_rate");
    return !text ||
           (option_get_real(options, "false_alarm_rate", 0, 1, rate) &&
            model_rate_is_valid(*rate)) ||
           problem_set(options->error, PROBLEM_BAD_PARAMETER,
                       "false_alarm_rate must be a number in (0, 1), not '%.100s'.", text);
}

bool new_rows_read_options(new_rows *self, const option_set *options, scores_format default_format)
{
    score_listing *listing = &self->listing;
    self->false_alarm_rate = NAN;
    return listing_read_options(listing, options, default_format) &&
           selection_validate(&listing->selection, &(scored_rows){.are_new = true},
                              options->error) &&
           read_false_alarm_rate(options, &self->false_alarm_rate) &&
           option_get_flag(options, "pictures", &self->with_pictures) &&
           (!self->with_pictures ||
            (listing->selection.limit <= MAX_PICTURES && listing->layout.format == SCORES_JSON) ||
            problem_set(options->error, PROBLEM_BAD_PARAMETER,
                        "pictures needs a JSON reply and a limit of at most %d.", MAX_PICTURES));
}

bool new_rows_parse(new_rows *self, const table *reference, const rgraph_model *model,
                    const struct network *loaded, const upload_body *source,
                    const upload_options *options, const upload_limits *limits, problem *error)
{
    self->model = model;
    self->reference = *reference;
    self->reference.core.ignored_columns = rgraph_model_table(model)->ignored_columns;
    if (self->with_pictures && !table_is_embedded(reference) && !table_has_pictures(reference))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "pictures needs a reference of grey or RGB images.");
    self->parsed = table_is_embedded(reference)
                       ? upload_embed_rows(source, options, limits, &self->reference, loaded,
                                           self->with_pictures ? &self->images : nullptr, error)
                       : upload_read_rows(source, options, limits, &self->reference, error);
    if (self->parsed && reference->core.image_shape[0]) {
        memcpy(self->parsed->core.image_shape, reference->core.image_shape,
               sizeof reference->core.image_shape);
        self->images = *self->parsed;
    }
    return self->parsed != nullptr;
}

void new_rows_clear(new_rows *self)
{
    listing_clear(&self->listing);
    table_free(self->parsed);
    region_clear(&self->outputs);
    rgraph_cell_errors_clear(&self->cell_errors);
    budget_release(&self->reserved_bytes);
    g_free(self->members);
}

/* Scoring ------------------------------------------------------------------------------------- */

/* One allocation holds the scores, walk masses, p-values, suggested labels and ranking. */
static bool allocate_outputs(new_rows *self, rgraph_outputs *outputs, problem *error)
{
    size_t row_count = self->parsed->matrix.rows;
    size_t reason_count = self->listing.layout.explained ? row_count : 0;
    if (!region_resize(&self->outputs, row_count * (3 * sizeof(double) + 2 * sizeof(int32_t)),
                       error) ||
        !region_resize(&self->listing.reasons, reason_count * sizeof(rgraph_reason), error))
        return false;
    double *reals = (double *)self->outputs.bytes;
    int32_t *integers = (int32_t *)(reals + 3 * row_count);
    *outputs = (rgraph_outputs){
        .score = reals,
        .walk_mass = reals + row_count,
        .p_value = reals + 2 * row_count,
        .reason = reason_count ? (rgraph_reason *)self->listing.reasons.bytes : nullptr,
        .suggested_label = self->reference.classes.size ? integers : nullptr};
    self->listing.rows = (scored_rows){.data = self->parsed,
                                       .score = outputs->score,
                                       .walk_mass = outputs->walk_mass,
                                       .p_value = outputs->p_value,
                                       .ranking = (const uint32_t *)integers + row_count,
                                       .cell_errors = &self->cell_errors,
                                       .suggested_label = outputs->suggested_label,
                                       .suggested_classes = self->reference.classes,
                                       .are_new = true};
    return true;
}

static rgraph_status run_tile(void *batch, size_t tile)
{
    return rgraph_batch_run_tile(batch, tile);
}

static void cancel_tiles(void *batch)
{
    rgraph_batch_cancel(batch);
}

static bool list_cell_errors(new_rows *self, const rgraph_batch *batch, problem *error)
{
    rgraph_cell_errors *errors = &self->cell_errors;
    return check_status(rgraph_batch_list_cell_errors(batch, errors), error) &&
           budget_reserve(&self->reserved_bytes,
                          errors->count * (sizeof *errors->items + sizeof *errors->ranking) +
                              errors->text_size,
                          error);
}

bool new_rows_score(new_rows *self, const char *resource_id, const work_context *work,
                    problem *error)
{
    const rgraph_model *model = self->model;
    rgraph_outputs outputs;
    rgraph_batch *batch = nullptr;
    bool is_scored =
        allocate_outputs(self, &outputs, error) &&
        check_status(rgraph_batch_create_table(model, &self->parsed->core, &outputs, &batch),
                     error) &&
        run_checked_tiles(
            work, (tile_set){rgraph_batch_tiles(batch), run_tile, cancel_tiles, batch, resource_id},
            error) &&
        list_cell_errors(self, batch, error);
    rgraph_batch_free(batch);
    self->listing.rows.fitted_row_count = rgraph_model_calibration_rows(model);
    self->listing.rows.threshold = isnan(self->false_alarm_rate)
                                       ? rgraph_model_result(model)->threshold
                                       : rgraph_model_threshold(model, self->false_alarm_rate);
    return is_scored;
}

bool new_rows_check_batch(new_rows *self, const loaded_model *loaded, batch_report *report,
                          json_t *members, problem *error)
{
    double rate = isnan(self->false_alarm_rate) ? loaded->false_alarm_rate : self->false_alarm_rate;
    self->listing.rows.threshold = rgraph_model_threshold(self->model, rate);
    if (!batch_check(loaded, &self->listing.rows, rate, report, error))
        return false;
    json_t *warnings = batch_add_warnings(report, model_build_rate_warnings(self->model, rate));
    json_object_update_new(members, json_pack("{s:o, s:o*}", "batch", batch_report_to_json(report),
                                              "warnings", warnings));
    return true;
}

/* Selecting ----------------------------------------------------------------------------------- */

static bool rank_rows(score_listing *self, problem *error)
{
    size_t count = self->rows.data->matrix.rows;
    if (self->selection.order != ORDER_SCORE && !self->layout.explained)
        return true;
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    return budget_reserve(&reserved_bytes, count * RG_SORT_BYTES_PER_ITEM, error) &&
           (rg_rank_scores(self->rows.score, count, (uint32_t *)self->rows.ranking) ||
            check_status(RGRAPH_OUT_OF_MEMORY, error));
}

/* Replaces self->reasons with the reasons of the page's rows, in page order. */
static bool gather_reasons(score_listing *self, problem *error)
{
    g_auto(region) gathered = {};
    if (!region_resize(&gathered, self->page.count * sizeof(rgraph_reason), error))
        return false;
    rgraph_reason *page_reasons = (rgraph_reason *)gathered.bytes;
    for (size_t index = 0; index < self->page.count; index++)
        page_reasons[index] =
            ((const rgraph_reason *)self->reasons.bytes)[page_get_row(&self->page, index)];
    region_clear(&self->reasons);
    self->reasons = region_steal(&gathered);
    self->page.reasons = page_reasons;
    return true;
}

/* Serializes `object` without its braces and with a trailing comma; nullptr if it is empty. */
static char *serialize_members(json_t *object)
{
    g_autoptr(GString) text = serialize_document(json_incref(object));
    int size = (int)(text->len - strlen("{}\n"));
    return size ? g_strdup_printf("%.*s,", size, text->str + 1) : nullptr;
}

/* Adds "pictures" to `members`: a JPEG file in base64 for each row of the page. */
static bool add_pictures(const new_rows *self, json_t *members, problem *error)
{
    const table *images = &self->images,
                *dataset = table_is_embedded(&self->reference) ? nullptr : &self->reference;
    size_t row_size = images->matrix.cols * rgraph_dtype_size(images->matrix.dtype);
    json_t *pictures = json_array();
    json_object_set_new(members, "pictures", pictures);
    for (size_t index = 0; index < self->listing.page.count; index++) {
        size_t row = page_get_row(&self->listing.page, index), offset = 0;
        size_t size = table_locate_thumbnail(images, row, &offset);
        const char *values = images->matrix.values;
        g_auto(region) file = {};
        if (!size &&
            !thumbnail_append_row(images, dataset, values + row * row_size, &file, &size, error))
            return false;
        g_autofree char *text =
            g_base64_encode((const guchar *)(file.bytes ? file.bytes : values + offset), size);
        json_array_append_new(pictures, json_string(text));
    }
    return true;
}

bool new_rows_select(new_rows *self, json_t *members, problem *error)
{
    score_listing *listing = &self->listing;
    if (!rank_rows(listing, error) ||
        !page_select(&listing->page, &listing->rows, &listing->selection, error) ||
        (self->with_pictures && !add_pictures(self, members, error)))
        return false;
    listing->layout.members = self->members = serialize_members(members);
    bool writes_cells =
        listing->layout.with_values || (listing->layout.explained && self->cell_errors.count > 0);
    if (!writes_cells) { /* free the values early: the client may read slowly */
        region_clear(&self->parsed->memory);
        self->parsed->matrix.values = nullptr;
    }
    return !listing->layout.explained || gather_reasons(listing, error);
}
