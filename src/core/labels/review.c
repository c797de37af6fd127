#include "core/labels/review.h"

#include "common/memory.h"
#include "common/sort.h"
#include "core/labels/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *rgraph_label_issue_name(rgraph_label_issue issue)
{
    static const char *const names[RGRAPH_LABEL_ISSUE_COUNT] = {
        [RGRAPH_LABEL_WRONG] = "wrong",
        [RGRAPH_LABEL_NO_CLASS] = "no_class",
        [RGRAPH_LABEL_CONFLICT] = "conflict",
    };
    return (unsigned)issue < RGRAPH_LABEL_ISSUE_COUNT ? names[issue] : nullptr;
}

rgraph_label_review *rg_review_create(size_t rows, uint32_t classes)
{
    rgraph_label_review *review = malloc(sizeof *review);
    if (!review)
        return nullptr;
    *review = (rgraph_label_review){
        .classes = classes,
        .score = rg_allocate(rows, sizeof *review->score),
        .suggested = rg_allocate(rows, sizeof *review->suggested),
        .issue = rg_allocate(rows, sizeof *review->issue),
        .ranking = rg_allocate(rows, sizeof *review->ranking),
    };
    if (review->score && review->suggested && review->issue && review->ranking)
        return review;
    rg_review_free(review);
    return nullptr;
}

void rg_review_free(rgraph_label_review *review)
{
    if (!review)
        return;
    free(review->score);
    free(review->suggested);
    free(review->issue);
    free(review->ranking);
    rg_predictor_free(review->predictor);
    free(review);
}

static rg_arrays list_predictor_arrays(const rgraph_label_review *review)
{
    rg_arrays arrays = {};
    if (review && review->predictor)
        rg_predictor_list_arrays(review->predictor, &arrays);
    return arrays;
}

size_t rg_count_review_bytes(const rgraph_label_review *review, size_t rows)
{
    rg_arrays arrays = list_predictor_arrays(review);
    size_t size = review ? rows * RG_REVIEW_BYTES_PER_ROW : 0;
    for (size_t i = 0; i < arrays.count; i++)
        size += arrays.items[i].size;
    return size;
}

bool rg_review_summarise(rgraph_label_review *review, size_t rows)
{
    RG_AUTO_FREE double *scores = rg_allocate(rows, sizeof *scores);
    if (!scores)
        return false;
    for (size_t row = 0; row < rows; row++) {
        scores[row] = review->score[row];
        review->labelled += !isnan(scores[row]);
        review->issue_rows[review->issue[row]]++;
    }
    return rg_rank_scores(scores, rows, review->ranking);
}

size_t rg_list_review_sections(const rgraph_label_review *review, size_t rows, rg_section *sections)
{
    if (!review)
        return 0;
    const rg_section all[] = {
        {"review.classes", &review->classes, sizeof review->classes},
        {"review.agreement", &review->agreement, sizeof review->agreement},
        {"review.score", review->score, rows * sizeof *review->score},
        {"review.suggested", review->suggested, rows * sizeof *review->suggested},
        {"review.issue", review->issue, rows * sizeof *review->issue},
        {"review.confusions", review->confusions,
         review->confusion_count * sizeof(rgraph_confusion)},
    };
    memcpy(sections, all, sizeof all);
    size_t count = sizeof all / sizeof *all;
    rg_arrays arrays = list_predictor_arrays(review);
    return count + rg_arrays_to_sections(&arrays, sections + count);
}

static bool is_class(const rgraph_label_review *review, int32_t label)
{
    return label >= 0 && (uint32_t)label < review->classes;
}

static bool is_valid_review(const rgraph_label_review *review, size_t rows)
{
    bool valid = !(review->agreement < 0 || review->agreement > 1);
    for (size_t i = 0; i < review->confusion_count; i++)
        valid &= is_class(review, review->confusions[i].given) &&
                 is_class(review, review->confusions[i].suggested);
    for (size_t row = 0; row < rows; row++)
        valid &=
            !(review->score[row] < 0 || review->score[row] > 1) &&
            review->issue[row] < RGRAPH_LABEL_ISSUE_COUNT &&
            (review->suggested[row] == RGRAPH_NONE || is_class(review, review->suggested[row]));
    return valid;
}

/* Fills each view that rg_list_review_sections() lists from the file's section of that name. */
static bool read_sections(const rg_sections *file, size_t rows, rgraph_label_review *review)
{
    review->confusion_count =
        rg_sections_find(file, "review.confusions").size / sizeof(rgraph_confusion);
    if (review->confusion_count > RGRAPH_CONFUSIONS_MOST)
        return false;
    rg_section expected[RG_REVIEW_SECTIONS];
    size_t count = rg_list_review_sections(review, rows, expected);
    for (size_t i = 0; i < count; i++) {
        rg_section found = rg_sections_find(file, expected[i].name);
        if (!found.bytes || found.size != expected[i].size)
            return false;
        memcpy((void *)expected[i].bytes, found.bytes, found.size);
    }
    return is_valid_review(review, rows);
}

rgraph_status rg_review_load(const rg_sections *file, size_t rows, rgraph_label_review **review)
{
    *review = nullptr;
    rg_section issues = rg_sections_find(file, "review.issue");
    if (!issues.bytes)
        return RGRAPH_OK;
    if (issues.size != rows)
        return RGRAPH_BAD_BYTES;
    rgraph_label_review *loaded = rg_review_create(rows, 0);
    rgraph_status status = !loaded                              ? RGRAPH_OUT_OF_MEMORY
                           : !read_sections(file, rows, loaded) ? RGRAPH_BAD_BYTES
                           : !rg_review_summarise(loaded, rows)
                               ? RGRAPH_OUT_OF_MEMORY
                               : rg_predictor_load(file, loaded->classes, &loaded->predictor);
    if (status)
        rg_review_free(loaded);
    else
        *review = loaded;
    return status;
}
