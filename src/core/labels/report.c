#include "core/labels/report.h"

#include "common/memory.h"
#include "core/labels/classes.h"
#include "core/labels/review.h"
#include "core/score/result.h"
#include "core/util/top_k.h"

#include <math.h>
#include <rgraph/source.h>

static rg_label_prediction get_row_prediction(const rg_items *items,
                                              rg_label_predictions predictions, size_t row,
                                              int32_t label)
{
    int32_t item = items->row_to_item[row];
    if (item == RGRAPH_NONE)
        return (rg_label_prediction){
            .score = NAN, .suggested = RGRAPH_NONE, .predicted = RGRAPH_NONE};
    if (label == RGRAPH_NONE)
        return predictions.unlabelled[item];
    return predictions
        .labelled[rg_counts_find(&items->given_labels, item, label) - items->given_labels.entries];
}

static void keep_label(int32_t given, rg_label_prediction *prediction)
{
    prediction->suggested = given;
    prediction->score = fminf(prediction->score, 0.5f);
    prediction->is_wrong = false;
}

/* Revises `prediction` by the position of a row that has another suggestion than its label. A tiny
 * class has too few rows to predict itself, so it is real if it lies apart, and wrong if it lies
 * inside another. An outlier's neighbours are distant, so only a confident prediction counts. */
static rgraph_label_issue find_issue(const rgraph_result *result, const rg_class_summary *classes,
                                     size_t row, int32_t given, rg_label_prediction *prediction)
{
    const rg_parameters *p = classes->parameters;
    int32_t other = prediction->suggested;
    if (other != given && other != RGRAPH_NONE) {
        double z = rg_sum_weighted_z(result, row);
        bool is_apart = rg_lies_apart(classes, other, z);
        bool is_tiny = given != RGRAPH_NONE && rg_is_tiny_class(classes, given, other);
        if (is_tiny && is_apart) {
            keep_label(given, prediction);
        } else if (is_tiny) {
            prediction->is_wrong |=
                prediction->confidence > p->inside_probability && prediction->score > 0.5f;
        } else if (is_apart && result->score[row] > result->threshold &&
                   prediction->confidence <= p->confident_probability &&
                   (given == RGRAPH_NONE || rg_lies_apart(classes, given, z))) {
            prediction->suggested = RGRAPH_NONE;
            return RGRAPH_LABEL_NO_CLASS;
        }
    }
    return prediction->is_wrong       ? RGRAPH_LABEL_WRONG
           : prediction->has_conflict ? RGRAPH_LABEL_CONFLICT
                                      : RGRAPH_LABEL_NO_ISSUE;
}

/* A cell that the label predicts does not count, since a wrong label would explain its report. */
static bool has_wrong_feature(const rgraph_result *result, const rgraph_table *table, size_t row)
{
    size_t count;
    const rgraph_cell_error *errors =
        rgraph_find_cell_errors(rgraph_result_cell_errors(result), row, &count);
    for (size_t i = 0; i < count; i++) {
        int32_t feature = table->source_columns[errors[i].column].feature,
                predictor = errors[i].predictors[0];
        if (errors[i].probability > 0.5f && feature != RGRAPH_NONE &&
            !(table->ignored_columns && table->ignored_columns[feature]) &&
            (predictor == RGRAPH_NONE ||
             table->source_columns[predictor].role != RGRAPH_ROLE_LABEL))
            return true;
    }
    return false;
}

static bool fill_rows(rgraph_result *result, const rgraph_table *table, const rg_items *items,
                      rg_label_predictions predictions, double noise_rate)
{
    rgraph_label_review *review = result->labels;
    const rgraph_labels *labels = &table->labels;
    const int32_t *given = labels->of_row;
    [[gnu::cleanup(rg_class_summary_clear)]] rg_class_summary classes;
    if (!rg_class_summary_init(&classes, items->parameters, labels->count))
        return false;
    for (size_t row = 0; row < result->rows; row++) {
        rg_label_prediction prediction = get_row_prediction(items, predictions, row, given[row]);
        if (!isnan(prediction.score))
            rg_class_summary_add(&classes, given[row], prediction.predicted,
                                 rg_sum_weighted_z(result, row));
    }
    review->agreement = rg_compute_agreement(&classes);
    uint32_t warnings = rg_find_label_warnings(&classes, labels, noise_rate,
                                               rg_get_reference(result)->encoder.shape.is_table);
    result->warnings |= warnings;
    for (size_t row = 0; row < result->rows; row++) {
        rg_label_prediction prediction = get_row_prediction(items, predictions, row, given[row]);
        /* Wrong features are no evidence against a label. */
        bool has_wrong_cell = has_wrong_feature(result, table, row);
        if (has_wrong_cell && !isnan(prediction.score))
            keep_label(given[row], &prediction);
        review->issue[row] = warnings || (has_wrong_cell && !prediction.has_conflict)
                                 ? RGRAPH_LABEL_NO_ISSUE
                                 : find_issue(result, &classes, row, given[row], &prediction);
        review->score[row] = prediction.score;
        review->suggested[row] = prediction.suggested;
    }
    return true;
}

static void list_top_confusions(const rg_counts *counts, rgraph_label_review *review)
{
    rg_top_k most_frequent = {.capacity = RGRAPH_CONFUSIONS_MOST};
    for (uint32_t i = 0; i < counts->start[review->classes]; i++)
        rg_top_k_insert(&most_frequent, i, counts->entries[i].count);
    for (size_t k = 0; k < most_frequent.count; k++) {
        int32_t given = 0;
        while (counts->start[given + 1] <= most_frequent.items[k])
            given++;
        rg_count found = counts->entries[most_frequent.items[k]];
        review->confusions[k] = (rgraph_confusion){given, found.label, found.count};
    }
    review->confusion_count = most_frequent.count;
}

static bool count_confusions(const rgraph_result *result, const int32_t *given)
{
    rgraph_label_review *review = result->labels;
    RG_AUTO_FREE uint64_t *pairs =
        rg_allocate(review->issue_rows[RGRAPH_LABEL_WRONG], sizeof *pairs);
    if (!pairs)
        return false;
    size_t size = 0;
    for (size_t row = 0; row < result->rows; row++)
        if (review->issue[row] == RGRAPH_LABEL_WRONG)
            pairs[size++] = rg_pack_pair(given[row], review->suggested[row]);
    [[gnu::cleanup(rg_counts_clear)]] rg_counts counts = {};
    if (!rg_counts_init(&counts, review->classes, pairs, size))
        return false;
    list_top_confusions(&counts, review);
    return true;
}

rgraph_status rg_report_labels(rgraph_result *result, const rgraph_table *table,
                               const rg_items *items, rg_label_predictions predictions,
                               double noise_rate)
{
    rgraph_label_review *review = result->labels =
        rg_review_create(result->rows, table->labels.count);
    bool is_complete = review && fill_rows(result, table, items, predictions, noise_rate) &&
                       rg_review_summarise(review, result->rows) &&
                       count_confusions(result, table->labels.of_row);
    return is_complete ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}
