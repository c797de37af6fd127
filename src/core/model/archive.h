/* Serializes a result as sections, in its own file or within a model file. */
#ifndef CORE_MODEL_ARCHIVE_H
#define CORE_MODEL_ARCHIVE_H

#include "core/labels/review.h"
#include "core/score/result.h"

/* A result's scalars. Every field has eight bytes, so there is no padding. The result of 0.1.0
 * starts with the same fields, up to max_suboptimality. */
typedef struct rg_result_header {
    uint64_t rows, cols, terms;
    uint64_t method, steps, merge_duplicates, approximate, memory_limit;
    int64_t requested_clusters, swamping_column;
    double alpha, lambda, contamination, threshold;
    uint64_t clusters, scored, duplicates, unconverged, warnings, unused, audit_rows;
    double optimal_fraction, mean_suboptimality, max_suboptimality;
    uint64_t measures, tied;
} rg_result_header;

/* The sections of a result that are not views of its memory. */
typedef struct rg_result_records {
    rg_result_header header;
    rg_named_parameter parameters[RG_PARAMETER_COUNT];
} rg_result_records;

constexpr int RG_MAX_RESULT_SECTIONS = 1 + RG_MAX_ARRAYS + RG_REVIEW_SECTIONS;

/* Fills `records`, writes views of it and of the result to `sections`, and returns their number. */
size_t rg_list_result_sections(const rgraph_result *result, rg_result_records *records,
                               rg_section *sections);

/* Validates all input: every index in an accepted result is in range. */
rgraph_status rg_result_load_sections(const rg_sections *file, rgraph_result **result);

/* The steps of loading. The first creates a result without arrays, for a file of `size` bytes. */
rgraph_status rg_result_create_from_header(const rg_result_header *header, size_t size,
                                           rgraph_result **result);
bool rg_result_is_valid(const rgraph_result *result, size_t term_count);

#endif
