/* The solver's atoms: the rows' unit directions, each with an 8-bit sketch for the prefilter. They
 * are in a random order, so any prefix is a sample. */
#ifndef CORE_SEARCH_DICTIONARY_H
#define CORE_SEARCH_DICTIONARY_H

#include "common/span.h"
#include "core/kernels/kernels.h"

#include <rgraph/rgraph.h>

typedef struct rg_dictionary {
    const rg_kernels *kernels;
    size_t rows, cols;
    size_t stride;             /* floats from one direction to the next: cols, padded with zeros */
    float *directions;         /* unit length, or all zero: the rows, and then the pivots */
    float *axis;               /* the rows' dominant direction, or all zero */
    bool is_mixed;             /* vectors are rotated by kernels->mix before they are sketched */
    uint32_t *position_to_row; /* a position indexes `sketches` and `projections` */
    uint32_t *row_to_position; /* for the rows that a search may return */
    rg_sketches sketches;      /* levels is nullptr if the kernels have no prefilter */
    float *basis;              /* projections.length orthonormal rows; see pca.h */
    rg_sketches projections;   /* levels is nullptr unless PCA bounds are used */
    float *gram;               /* the cosines of all pairs of rows, or nullptr */
    bool gram_allowed;         /* the memory estimate includes `gram` */
} rg_dictionary;

/* The number of directions that are allocated for pivots; see partitions.h. */
size_t rg_get_max_pivots(size_t rows);

/* Allocates the directions. `dictionary` must be cleared even after a failure. */
rgraph_status rg_dictionary_init(rg_dictionary *dictionary, size_t rows, size_t cols);
void rg_dictionary_clear(rg_dictionary *dictionary);
size_t rg_estimate_dictionary_bytes(size_t rows, size_t cols);

/* Scales `vector` to unit length, unless it is zero. */
void rg_normalise_direction(const rg_dictionary *dictionary, float *vector);

/* Sets `axis` and `is_mixed` from a sample of the directions. Returns false if out of memory. */
[[nodiscard]] bool rg_dictionary_fit_quantizer(rg_dictionary *dictionary);

static inline bool rg_dictionary_can_prefilter(const rg_dictionary *dictionary)
{
    return dictionary->kernels->prefilter && dictionary->cols <= RG_MAX_PREFILTER_COLS;
}

static inline float *rg_get_direction(const rg_dictionary *dictionary, size_t row)
{
    return dictionary->directions + row * dictionary->stride;
}

static inline float *rg_get_gram_row(const rg_dictionary *dictionary, size_t row)
{
    return dictionary->gram + row * dictionary->rows;
}

/* vector . direction of the row, for a vector of `stride` floats. */
float rg_dictionary_dot(const rg_dictionary *dictionary, const float *vector, size_t row);

/* |a - b|, for vectors of `stride` floats. */
float rg_compute_chord(const rg_dictionary *dictionary, const float *a, const float *b);

/* Returns the cosine of two unit vectors at Euclidean distance `chord`. */
static inline double rg_chord_to_cosine(double chord)
{
    return 1 - chord * chord / 2;
}

/* Returns false if out of memory. */
[[nodiscard]] bool rg_sketches_init(rg_sketches *sketches, size_t rows, size_t length);
void rg_sketches_clear(rg_sketches *sketches);

/* Both sketch a unit vector. `buffer` holds 2 * `stride` floats. See rg_get_margin() for
 * `margin`. */
void rg_sketch_row(const rg_dictionary *dictionary, const float *vector, float *buffer,
                   rg_sketches *sketches, size_t position);
void rg_sketch_query(const rg_dictionary *dictionary, const float *vector, float margin,
                     float *buffer, rg_query *query);

#endif
