/* An rgraph_label_review: its memory, its totals and its saved form. */
#ifndef CORE_LABELS_REVIEW_H
#define CORE_LABELS_REVIEW_H

#include "common/sections.h"

#include <rgraph/labels.h>

constexpr int RG_REVIEW_BYTES_PER_ROW = 13;
constexpr int RG_REVIEW_SECTIONS = 13; /* at most */

/* The arrays are uninitialised. Returns nullptr if allocation fails. */
[[nodiscard]] rgraph_label_review *rg_review_create(size_t rows, uint32_t classes);
void rg_review_free(rgraph_label_review *review);

/* 0 if `review` is nullptr. */
size_t rg_count_review_bytes(const rgraph_label_review *review, size_t rows);

/* Derives the ranking and the row counts from the arrays. Returns false if allocation fails. */
[[nodiscard]] bool rg_review_summarise(rgraph_label_review *review, size_t rows);

/* Lists views of the review, and returns how many: 0 if it is nullptr. */
size_t rg_list_review_sections(const rgraph_label_review *review, size_t rows,
                               rg_section *sections);

/* Validates all input. Sets `review` to nullptr and returns RGRAPH_OK if the file has no review.
 * The caller must check that `classes` matches the labels that the review is used with. */
rgraph_status rg_review_load(const rg_sections *file, size_t rows, rgraph_label_review **review);

#endif
