/* The tuned numbers that decide how a row is scored, flagged and explained. A result saves them by
 * name and scores new rows with its own copy, so a change here does not affect a stored model. */
#ifndef CORE_PARAMETERS_H
#define CORE_PARAMETERS_H

#include "common/sections.h"

/* Capacities, which trade run time against sampling noise. A saved result records its own sizes. */
constexpr int RG_GROUP_COUNT = 16;           /* the sample's groups, each giving one neighbour */
constexpr int RG_MAX_LANDMARKS = 512;        /* reference rows for distances in a table */
constexpr int RG_MAX_VECTOR_LANDMARKS = 256; /* the same for vectors, where each costs more */
constexpr int RG_MAX_SAMPLE_ROWS = 2048;     /* rows that cells are predicted from */
constexpr int RG_MAX_ONE_HOT_LEVELS = 8;     /* encoded levels per category */
constexpr int RG_MAX_TABLE_COLUMNS = 2048;   /* numeric data with more is never a table */
constexpr int RG_MAX_REGRESSION_DIMS = 256;  /* a wider table is predicted by neighbours only */

/* The same for the review of labels. */
constexpr int RG_MAX_CANDIDATES = 8;          /* classes evaluated individually per item */
constexpr int RG_MAX_RIDGE_LANDMARKS = 256;   /* of the labels' kernel regression */
constexpr int RG_MIN_RIDGE_LANDMARKS = 96;    /* plus one per dimension */
constexpr int RG_MAX_RIDGE_ITEMS = 8192;      /* to fit the kernel regression */
constexpr int RG_MAX_CLASSIFIER_ITEMS = 4096; /* to fit the classifier's weights */
constexpr int RG_MAX_ANCHOR_ITEMS = 1 << 17;  /* to select anchors from */

/* X(name, default, fallback, meaning). A file that lacks the parameter is loaded with `fallback`,
 * which must reproduce the scores from before the parameter existed. Never change a released name
 * or fallback. */
/* clang-format off */
#define RG_PARAMETERS(X)                                                                           \
    /* Preparation. */                                                                             \
    X(duplicate_weight,      0.25,  0.25,  "in rows, of each additional duplicate of a row")       \
    X(max_group_fraction,    0.125, 0.125, "of the distinct rows: caps a group of duplicates")     \
    X(cap_quantile,          0.95,  0.95,  "caps the deviations that a scale averages")            \
    X(skew_ratio,            2,     2,     "of one tail to the other, if it is long")              \
    X(long_tail_ratio,       1.5,   1.5,   "of a long tail to the IQR, and its largest scale")     \
    X(max_tail_ratio,        50,    50,    "of the tails to the middle half, unless it is a spike")\
    X(max_scaling_z,         18,    18,    "clamps a z-score in a column's root mean square")      \
    X(max_offset,            2,     2,     "in scales: clamps a column's centre for the graph")    \
    X(max_days_ahead,        3652,  3652,  "a new row's date may be this much later")              \
    X(min_date_margin,       31,    31,    "in days: the least margin around the dates")           \
    X(min_placeholder_rows,  3,     3,     "that repeat a placeholder")                            \
    X(placeholder_gap,       3,     3,     "from a placeholder to the others, in their range")     \
    X(gap_values,            100,   100,   "over the distinct values: the gap if they are few")    \
    X(min_zero_gap,          0.45,  0.45,  "low quantile over median, if 0 is impossible")         \
    X(common_fraction,       0.05,  0.05,  "of the rows: a rarer placeholder is an error")         \
    X(min_vector_columns,    50,    50,    "data with fewer features is a table")                  \
    X(min_effective_columns, 16,    16,    "that determine a vector's direction")                  \
    X(min_relative_variance, 0.003, 0.003, "of vectors: variance over squared norm")               \
    X(dominant_fraction,     0.7,   0.7,   "of the squared norm, for a dominant column")           \
    X(min_counted_fraction,  0.75,  0.75,  "of the sample; below it the reference is refitted")    \
                                                                                                   \
    /* Cells. */                                                                                   \
    X(min_log_steps,         10,    10,    "between distinct values, for the log transform")       \
    X(rare_fraction,         0.01,  0.01,  "up to this many zeros or negatives may be errors")     \
    X(knee_factor,           1e-6,  1e-6,  "without zeros, makes asinh equivalent to log")         \
    X(bulk_quantile,         0.9,   0.9,   "bounds the bulk of a column, and of its errors")       \
    X(extreme_z,             6,     6,     "a cell beyond it is excluded from initial fits")       \
    X(min_rows_per_dim,      2,     2,     "sampled, to fit a regression")                         \
    X(regression_rounds,     3,     3,     "of imputing values and dropping outlying rows")        \
    X(regression_ridge,      1e-6,  1e-6,  "small enough to preserve an exact relation")           \
    X(typical_quantile,      0.75,  0.75,  "of the absolute errors: the typical error")            \
    X(local_error_weight,    0.85,  0.85,  "of the neighbours in a cell's typical error")          \
    X(error_degrees,         3,     3,     "of freedom of Student's t, to select a predictor")     \
    X(prior_votes,           0.25,  0.25,  "pseudocount for and against each level")               \
    X(shared_level_rows,     12,    12,    "other rows that halve a rare level's neg_log_p")       \
    X(tail_low_quantile,     0.85,  0.85,  "of the log residuals, to fit their tail")              \
    X(tail_high_quantile,    0.97,  0.97,  "of the log residuals, where their tail starts")        \
    X(min_number_tail_scale, 0.17,  0.17,  "lower bound on the tail scale of a number")            \
    X(min_level_tail_scale,  0.33,  0.33,  "lower bound on the tail scale of a category")          \
    X(gaussian_tail_start,   1.1,   1.1,   "log(1 + 2): twice the typical error")                  \
    X(invalid_neg_log_p,     40,    40,    "of a cell that is outside its domain")                 \
                                                                                                   \
    /* Wrong cells: shared by the detectors. Rates are per row. */                                 \
    X(min_error_rate,        0.001, 0.001, "added to the fitted rate of misspellings")             \
    X(rare_error_rate,       0.01,  0.01,  "a rarer deviation is more likely an error")            \
    X(tolerated_rate,        0.03,  0.03,  "of exceptions to a rule: halves its confidence")       \
    X(max_error_rate,        0.2,   0.2,   "of one kind of error; more are probably valid")        \
    X(max_noise_rate,        0.6,   0.6,   "of missing or malformed values in a column")           \
    X(min_valid_ratio,       2,     2,     "of a valid value's or shape's count to an error's")    \
    X(max_recurrence,        3,     3,     "rows of one wrong value that count as independent")    \
                                                                                                   \
    /* Wrong cells: spelling and patterns. Variants are valid tokens per source. */                \
    X(new_context_ratio,     0.15,  0.15,  "of the odds, if a source is new beside its words")     \
    X(short_variants,        0.3,   0.3,   "valid, that differ in a short word or an ending")      \
    X(letter_variants,       0.02,  0.02,  "valid, that differ inside a longer word")              \
    X(min_shape_rows,        2,     2,     "a valid shape exceeds its errors by this many rows")   \
    X(error_rate_quantile,   0.33,  0.33,  "of the shapes' estimates of the error rate")           \
    X(min_format_values,     16,    16,    "distinct, for a rigid format")                         \
    X(placeholder_ratio,     4,     4,     "bounds placeholders, relative to the error rate")      \
                                                                                                   \
    /* Wrong cells: keys and dependencies. */                                                      \
    X(min_successor_ratio,   5,     5,     "of successors to repeated values, in a sequence")      \
    X(max_collision_rate,    0.04,  0.04,  "of the dependent, in a strong grouping")               \
    X(min_group_rows,        4,     4,     "on average, in a strong grouping")                     \
    X(max_exclusive_fraction, 0.85,  0.85,  "of violations in one group only; likewise")           \
    X(unusable_weight,       5,     5,     "tolerance per missing or malformed dependent")         \
    X(isolated_weight,       0.6,   0.6,   "tolerance if no violation recurs in its group")        \
    X(max_violation_rate,    0.75,  0.75,  "at which a dependency's confidence reaches 0")         \
    X(max_context_ratio,     20,    20,    "the most that a row or a similarity multiplies odds")  \
    X(alternative_ratio,     4,     4,     "a cell this much less probable is no alternative")     \
                                                                                                   \
    /* Wrong cells: numbers, and the score. */                                                     \
    X(min_suspect_z,         1.5,   1.5,   "of `cell` evidence, to check a row's numbers")         \
    X(unexplained_confidence, 0.5,   0.5,   "that a number unlike its neighbours' is an error")    \
    X(max_rule_probability,  0.97,  0.97,  "of an error, from one pattern or dependency")          \
    X(min_suggestion_probability, 0.66,  0.66,  "that a suggestion is the true value")             \
    X(min_replacement_odds,  10,    10,    "of an error, to replace a clean column's value")       \
    X(max_cell_odds,         9999,  9999,  "caps the odds that a cell is wrong")                   \
    X(cell_error_weight,     3,     3,     "in weighted z, of -log P(no cell is wrong)")           \
                                                                                                   \
    /* Measures. Each is normalized as rg_weighting describes. */                                  \
    X(log_epsilon,           1e-3,  1e-3,  "keeps the logarithm of a measure finite")              \
    X(table_trim,            0.1,   0.1,   "of a table's landmarks: the most remote are unused")   \
    X(vector_trim,           0.2,   0.2,   "the same for vectors")                                 \
    X(trimmed_ridge,         300,   300,   "times the square of a trimmed landmark's cost")        \
    X(walk_neighbour_weight, 0.8,   0.8,   "0: absolute walk mass; 1: relative to neighbours")     \
    X(distance_divisor,      20,    20,    "a typical point's norm over the minimum distance")     \
    X(damping_features,      16,    16,    "the feature count that halves the log distance")       \
    X(rank_factor,           3,     3,     "times the squared rank: caps that feature count")      \
    X(whitener_ridge,        0.001, 0.001, "relative to a landmark's squared norm")                \
    X(table_ridge,           0.03,  0.03,  "the same in a table, as a variance in any direction")  \
    X(cosine_offset,         0.05,  0.05,  "keeps the reciprocal of a cosine finite")              \
    X(walk_weight,           1.8,   1.8,   "weight of walk, before the reliability")               \
    X(log_min_scale,         0.35,  0.35,  "min_scale of walk and of whitened")                    \
    X(table_fit_weight,      2.7,   2.7,   "weight of fit in a table, before the reliability")     \
    X(vector_fit_weight,     0.18,  0.18,  "weight of fit for vectors")                            \
    X(fit_min_scale,         0.21,  0.21,  "min_scale of fit")                                     \
    X(table_distance_weight, 1.67,  1.67,  "weight of distance in a table")                        \
    X(vector_distance_weight, 0.85,  0.85,  "weight of distance for vectors")                      \
    X(distance_min_scale,    0.13,  0.13,  "min_scale of distance")                                \
    X(cell_weight,           0.83,  0.83,  "weight of cell")                                       \
    X(whitened_weight,       1.4,   1.4,   "weight of whitened, before the cosine")                \
    X(angle_weight,          2,     2,     "weight of angle")                                      \
    X(angle_min_scale,       2.5,   2.5,   "min_scale of angle")                                   \
    X(extreme_weight,        10,    10,    "weight of length, and of cell for vectors")            \
    X(extreme_min_scale,     0.45,  0.45,  "min_scale of those two")                               \
    X(dead_zone,             2,     2,     "of those two")                                         \
    X(method_weight,         2.5,   2.5,   "weight of the one measure of another method")          \
    X(mass_min_scale,        1.15,  1.15,  "min_scale of mass")                                    \
    X(method_min_scale,      0.02,  0.02,  "min_scale of weight and of mean_coherence")            \
    X(tsc_min_scale,         0.1,   0.1,   "min_scale of coherence")                               \
                                                                                                   \
    /* The score, the threshold and the warnings. */                                               \
    X(low_quantile,          0.05,  0.05,  "of a measure: its scale is measured down to here")     \
    X(max_inlier_z,          2,     2,     "summed: the scales are refitted to rows up to it")     \
    X(walk_quantile,         0.25,  0.25,  "the walk scale is measured from here")                 \
    X(unreliable_walk_scale, 0.43,  0.43,  "a walk scale that halves the reliability")             \
    X(walk_scale_exponent,   4,     4,     "how steeply the reliability falls beyond it")          \
    X(merged_exponent,       16,    16,    "of the discount for a node that merges many rows")     \
    X(low_z,                 -0.5,  -0.5,  "below it a z-score only breaks ties")                  \
    X(low_z_divisor,         16,    16,    "of the part of a z-score below low_z")                 \
    X(score_scale,           2,     2,     "in weighted z: the scale of the arc tangent")          \
    X(bin_ratio,             1.5,   1.5,   "of adjacent bins, in the threshold's histogram")       \
    X(tail_ratio,            1.7,   1.7,   "inliers expected above a bin, per row in it")          \
    X(allowance_fraction,    0.03,  0.03,  "of the rows may be flagged beyond the excess,")        \
    X(allowance_rows,        4,     4,     "and this many more")                                   \
    X(min_reliable_rows,     20,    20,    "fewer rows raise the warning few_rows")                \
    X(min_reliability,       0.3,   0.3,   "a lower one raises the warning no_structure")          \
                                                                                                   \
    /* Labels. */                                                                                  \
    X(label_kernel_decay,    0.3,   0.3,   "about -log(kernel) at the mean squared distance")      \
    X(label_ridge,           0.03,  0.03,  "the penalty of the kernel regression")                 \
    X(label_log_offset,      0.02,  0.02,  "added to a feature before its logarithm")              \
    X(anchor_fraction,       0.2,   0.2,   "of a class, at least")                                 \
    X(rate_tolerance,        2,     2,     "standard errors within which two rates are equal")     \
    X(similar_classes,       10,    10,    "the most classes that one is confused with")           \
    X(duplicates_per_error,  4,     4,     "duplicates that may share one label error")            \
    X(confident_probability, 0.99,  0.99,  "of a confident prediction")                            \
    X(assumed_noise,         0.05,  0.05,  "the label error rate, before it is estimated")         \
    X(reject_probability,    0.003, 0.003, "of the given class: enough for a flag")                \
    X(max_label_noise,       0.35,  0.35,  "a higher error rate counts as class overlap")          \
    X(min_predictability,    0.5,   0.5,   "a lower one raises labels_unpredictable")              \
    X(table_predictability,  0.8,   0.8,   "the same for a table")                                 \
    X(max_decimal_classes,   20,    20,    "more decimal labels raise labels_continuous")          \
    X(min_code_agreement,    0.8,   0.8,   "from it on, decimal labels are class codes")           \
    X(class_prior_rows,      10,    10,    "the weight of all rows in a class's range")            \
    X(inside_probability,    0.9,   0.9,   "of the class that a tiny class's row lies inside")     \
    X(class_range_z,         3,     3,     "in standard deviations: a class's range")              \
                                                                                                   \
    /* New rows, and reasons. */                                                                   \
    X(near_duplicate_ratio,  0.02,  0.02,  "of a node's 1 - coherence, to duplicate it")           \
    X(explained_fraction,    0.1,   0.1,   "this top fraction gets reasons even if unflagged")     \
    X(significant_neg_log_p, 7,     7,     "of a cell: about one in a thousand")                   \
    X(wrong_neg_log_p,       12,    12,    "of a cell that is as likely wrong as right")           \
    X(correction_weight,     1.5,   1.5,   "of the corrected row in attributing an error")         \
    X(alternative_cost,      1.5,   1.5,   "the excess cost up to which a cell is named too")      \
    X(max_exact_error,       0.002, 0.002, "in scales: of a prediction that is suggested")         \
    X(min_correlation,       0.5,   0.5,   "partial, to list a column as a predictor")             \
    X(min_error_scale,       0.5,   0.5,   "in scales: added to a vector cell's typical error")
/* clang-format on */

typedef struct rg_parameters {
#define X(name, ...) double name;
    RG_PARAMETERS(X)
#undef X
} rg_parameters;

constexpr size_t RG_PARAMETER_COUNT = sizeof(rg_parameters) / sizeof(double);

extern const rg_parameters rg_default_parameters;

/* The saved form of one parameter. */
typedef struct rg_named_parameter {
    char name[RG_SECTION_NAME_SIZE];
    double value;
} rg_named_parameter;

void rg_parameters_save(const rg_parameters *parameters,
                        rg_named_parameter saved[RG_PARAMETER_COUNT]);

/* Reads an array of rg_named_parameter, and skips unknown names. Returns false if a value is not
 * finite, or is out of range for a parameter that is converted to an integer for new rows. */
[[nodiscard]] bool rg_parameters_load(rg_section section, rg_parameters *parameters);

#endif
