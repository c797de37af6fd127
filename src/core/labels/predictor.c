/* A new row has the features of a fitted item, and the same classifier. Its votes follow the
 * graph's edges in their own direction only, since no fitted row has an edge to it. */
#include "core/labels/predictor.h"

#include "core/cluster/affinity.h"
#include "core/score/result.h"
#include "core/util/top_k.h"

#include <float.h>
#include <math.h>
#include <rgraph/labels.h>
#include <stdlib.h>

constexpr int MAX_VOTERS = 32; /* the largest terms of a code */

void rg_predictor_list_arrays(rg_label_predictor *predictor, rg_arrays *list)
{
    rg_ridge_model *ridge = &predictor->ridge;
    size_t landmarks = ridge->landmarks.shape.count;
    RG_RECORD(list, "predictor.weights", predictor->classifier);
    RG_RECORD(list, "predictor.kernel", ridge->landmarks.shape);
    RG_RECORD(list, "predictor.classes", ridge->class_count);
    RG_ARRAY(list, "predictor.landmarks", ridge->landmarks.directions,
             landmarks * ridge->landmarks.shape.dims);
    RG_ARRAY(list, "predictor.labels", ridge->labels, ridge->class_count);
    RG_ARRAY(list, "predictor.ridge", ridge->coefficients, ridge->class_count * landmarks);
    RG_ARRAY(list, "predictor.sizes", predictor->sizes.size, predictor->sizes.classes);
}

void rg_predictor_free(rg_label_predictor *predictor)
{
    if (!predictor)
        return;
    rg_arrays arrays = {};
    rg_predictor_list_arrays(predictor, &arrays);
    rg_arrays_free(&arrays);
    free(predictor);
}

rgraph_status rg_predictor_load(const rg_sections *file, size_t classes,
                                rg_label_predictor **predictor)
{
    *predictor = nullptr;
    if (!rg_sections_find(file, "predictor.weights").bytes)
        return RGRAPH_OK;
    rg_label_predictor *loaded = *predictor = calloc(1, sizeof *loaded);
    if (!loaded)
        return RGRAPH_OUT_OF_MEMORY;
    const rg_ridge_model *ridge = &loaded->ridge;
    rg_arrays records = {}, arrays = {};
    loaded->sizes.classes = classes;
    rg_predictor_list_arrays(loaded, &records);
    if (rg_arrays_load_records(&records, file) || ridge->class_count > classes ||
        ridge->landmarks.shape.count > RG_MAX_RIDGE_LANDMARKS ||
        (ridge->class_count > 0 && ridge->landmarks.shape.count == 0))
        return RGRAPH_BAD_BYTES;
    rg_predictor_list_arrays(loaded, &arrays);
    rgraph_status status = rg_arrays_load(&arrays, file);
    for (size_t i = 0; !status && i < ridge->class_count; i++)
        status = (uint32_t)ridge->labels[i] < classes ? RGRAPH_OK : RGRAPH_BAD_BYTES;
    for (size_t label = 0; !status && label < classes; label++)
        loaded->sizes.total += loaded->sizes.size[label];
    return status;
}

/* The votes for the first RG_MAX_TOP_K classes that are reached. */
typedef struct vote_sums {
    const rgraph_label_review *review;
    const int32_t *given;
    size_t count;
    int32_t labels[RG_MAX_TOP_K];
    float sums[2][RG_MAX_TOP_K], totals[2]; /* one and two hops away */
} vote_sums;

/* A row votes for its label unless that is absent or wrong, and else for its suggestion. */
static void add_vote(vote_sums *votes, size_t hop, uint32_t row, float weight)
{
    bool keeps_label =
        votes->given[row] != RGRAPH_NONE && votes->review->issue[row] != RGRAPH_LABEL_WRONG;
    int32_t label = keeps_label ? votes->given[row] : votes->review->suggested[row];
    size_t i = 0;
    while (i < votes->count && votes->labels[i] != label)
        i++;
    if (label == RGRAPH_NONE || i == RG_MAX_TOP_K)
        return;
    votes->count += i == votes->count;
    votes->labels[i] = label;
    votes->sums[hop][i] += weight;
    votes->totals[hop] += weight;
}

static rg_candidates find_voted_classes(const rgraph_result *result, const int32_t *given,
                                        const rg_code *code)
{
    vote_sums votes = {result->labels, given, .totals = {FLT_MIN, FLT_MIN}};
    rgraph_graph graph = result->graph;
    rg_top_k voters = {.capacity = MAX_VOTERS}, top_classes = {.capacity = RG_MAX_CANDIDATES};
    for (size_t i = 0; i < code->size; i++)
        rg_top_k_insert(&voters, code->terms[i].row, fabsf(code->terms[i].weight));
    for (size_t i = 0; i < voters.count; i++)
        add_vote(&votes, 0, voters.items[i], voters.keys[i]);
    for (size_t i = 0; i < voters.count; i++) {
        uint32_t node = voters.items[i];
        double scale = voters.keys[i] / fmax(rg_sum_absolute_weights(graph, node), FLT_MIN);
        for (uint64_t e = graph.start[node]; e < graph.start[node + 1]; e++)
            add_vote(&votes, 1, graph.terms[e].row, scale * fabsf(graph.terms[e].weight));
    }
    for (size_t i = 0; i < votes.count; i++)
        rg_top_k_insert(&top_classes, i,
                        votes.sums[0][i] / votes.totals[0] + votes.sums[1][i] / votes.totals[1]);
    rg_candidates candidates = {.count = top_classes.count};
    for (size_t k = 0; k < top_classes.count; k++) {
        size_t i = top_classes.items[k];
        candidates.list[k] = (rg_candidate){votes.labels[i], top_classes.keys[k] / 2,
                                            votes.sums[1][i] / votes.totals[1], 0};
    }
    return candidates;
}

int32_t rg_suggest_label(const rgraph_result *result, const rgraph_labels *labels, rg_new_row row)
{
    const rg_label_predictor *predictor = result->labels ? result->labels->predictor : nullptr;
    if (!predictor || !labels->of_row || labels->count != predictor->sizes.classes ||
        predictor->sizes.total == 0 || predictor->ridge.landmarks.shape.dims != row.dims)
        return RGRAPH_NONE;
    rg_candidates candidates = find_voted_classes(result, labels->of_row, row.code);
    rg_complete_candidates(&candidates, labels->count);
    rg_ridge_predict_row(&predictor->ridge, row.direction, row.log_length, &candidates);
    rg_choices choices;
    double probability[RG_MAX_CHOICES];
    rg_choices_init(&choices, rg_get_parameters(result), predictor->sizes, &candidates,
                    RGRAPH_NONE);
    rg_classifier_predict(&predictor->classifier, &choices, probability);
    return choices.label[rg_find_argmax(probability, choices.class_count, choices.class_count)];
}
