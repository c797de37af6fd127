/* librgraph: outlier detection by sparse self-representation and a random walk.
 *
 * The method is R-graph: You, Robinson and Vidal, "Provable Self-Representation Based Outlier
 * Detection in a Union of Subspaces", CVPR 2017.
 *
 * rgraph_detect() does a whole detection on the calling thread. To use more threads, or to store
 * and share unfinished work, drive an rgraph_detection phase by phase. The library starts no
 * thread, does no I/O and keeps no global state. Every *_free function accepts NULL. */
#ifndef RGRAPH_RGRAPH_H
#define RGRAPH_RGRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L
#define RGRAPH_NODISCARD [[nodiscard]]
#else
#define RGRAPH_NODISCARD
#endif

typedef enum RGRAPH_NODISCARD rgraph_status {
    RGRAPH_OK,
    RGRAPH_BAD_ARGUMENT,
    RGRAPH_TOO_FEW_ROWS,
    RGRAPH_OUT_OF_MEMORY,
    RGRAPH_OVER_BUDGET, /* the graph exceeded rgraph_params.memory_limit */
    RGRAPH_CANCELED,
    RGRAPH_BAD_BYTES,    /* corrupt, or saved for other data */
    RGRAPH_NO_CLUSTERS,  /* the eigensolver failed */
    RGRAPH_NEWER_FORMAT, /* saved by a later release */
} rgraph_status;

const char *rgraph_status_message(rgraph_status status);

/* The vector kernels in use: "avx512", "avx2" or "plain". RGRAPH_KERNELS forces one. */
const char *rgraph_kernels_name(void);

/* Matrices ------------------------------------------------------------------------------------ */

typedef enum rgraph_dtype {
    RGRAPH_UINT8,
    RGRAPH_INT8,
    RGRAPH_UINT16,
    RGRAPH_INT16,
    RGRAPH_UINT32,
    RGRAPH_INT32,
    RGRAPH_UINT64,
    RGRAPH_INT64,
    RGRAPH_FLOAT16,
    RGRAPH_FLOAT32,
    RGRAPH_FLOAT64,
    RGRAPH_DTYPE_COUNT,
} rgraph_dtype;

#define RGRAPH_MIN_ROWS 3
#define RGRAPH_MAX_ROWS INT32_MAX

/* A view of row-major values in the host's byte order, aligned for their type. The caller owns
 * them. A row that contains a NaN or an infinity is excluded: it keeps its index and scores NaN. */
typedef struct rgraph_matrix {
    rgraph_dtype dtype;
    size_t rows, cols;
    const void *values;
} rgraph_matrix;

size_t rgraph_dtype_size(rgraph_dtype dtype);
const char *rgraph_dtype_name(rgraph_dtype dtype); /* as in NumPy: "uint8", "float32" */
void rgraph_matrix_row(const rgraph_matrix *matrix, size_t row, double *values);

/* Tables -------------------------------------------------------------------------------------- */

#define RGRAPH_NONE (-1)

typedef enum rgraph_column_type {
    RGRAPH_COLUMN_NUMBER,
    RGRAPH_COLUMN_CATEGORY, /* a cell is its level's index; any other number is an unknown level */
    RGRAPH_COLUMN_DATE,     /* a cell is in days since 1970-01-01, with the time as a fraction */
} rgraph_column_type;

typedef struct rgraph_column {
    const char *name; /* or NULL */
    rgraph_column_type type;
    uint32_t level_count;
    const char *const *levels; /* their names, or NULL */
} rgraph_column;

typedef struct rgraph_labels {
    const int32_t *of_row;    /* each row's class or RGRAPH_NONE; NULL if no row has a label */
    uint32_t count;           /* of classes */
    const char *const *names; /* or NULL */
} rgraph_labels;

typedef struct rgraph_source_column rgraph_source_column; /* see source.h */

/* A matrix with column metadata. The caller owns all of it. A table with only `matrix` set is
 * equivalent to that matrix. */
typedef struct rgraph_table {
    rgraph_matrix matrix;
    const rgraph_column *columns; /* NULL if all are unnamed numbers */
    const bool *ignored_columns;  /* one for each column, or NULL */
    const bool *left_out_rows;    /* one for each row, or NULL. They score NaN */
    /* NaN is a missing value and an infinity an invalid one. Only all-NaN rows are excluded. */
    bool keeps_gaps;
    size_t image_shape[3]; /* height, width and channels if the rows are images, else zeros */
    rgraph_labels labels;
    /* Every column of the table's file, in its order. Matrices and images have none. */
    const rgraph_source_column *source_columns;
    size_t source_column_count;
    /* For each row, a row that it is known to duplicate, or itself. NULL if none is known. */
    const uint32_t *duplicate_groups;
    /* For each row, or NULL. Of a set of duplicates, the original is the first with the highest. */
    const float *original_priority;
} rgraph_table;

/* Parameters ---------------------------------------------------------------------------------- */

typedef enum rgraph_method {
    RGRAPH_METHOD_AUTO,   /* the walk, combined with other evidence */
    RGRAPH_METHOD_RGRAPH, /* the walk alone, as published */
    RGRAPH_METHOD_L1,
    RGRAPH_METHOD_COP,
    RGRAPH_METHOD_TSC,
} rgraph_method;

#define RGRAPH_CONTAMINATION_AUTO (-1.0)
#define RGRAPH_CLUSTERS_AUTO (-1)
#define RGRAPH_MAX_CLUSTERS 256

typedef struct rgraph_params {
    rgraph_method method;
    double alpha;          /* above 1; INFINITY selects the noise-free form */
    double lambda;         /* in (0, 1] */
    uint32_t steps;        /* of the walk; at least 1 */
    bool merge_duplicates; /* exact and near duplicates enter the graph once */
    double contamination;  /* fraction to flag, in [0, 1], or RGRAPH_CONTAMINATION_AUTO */
    int32_t clusters;      /* 0 for none, a count, or RGRAPH_CLUSTERS_AUTO */
    bool approximate;      /* solve each row against a subset of the data */
    size_t memory_limit;   /* maximum size of the graph in bytes; 0 for no limit */
} rgraph_params;

rgraph_params rgraph_default_params(void);

/* The alpha at which a method works best. */
double rgraph_default_alpha(rgraph_method method);

/* Whether data of this shape is large enough that `approximate` should be set. */
bool rgraph_should_approximate(size_t rows, size_t cols);

/* NULL if the parameters are valid, else a message that names the invalid one. */
const char *rgraph_params_fault(const rgraph_params *params);

/* An estimate of a detection's peak memory in bytes, excluding the caller's matrix. */
size_t rgraph_memory_need(size_t rows, size_t cols, const rgraph_params *params, size_t threads);

/* The additional bytes required for a table with labels. */
size_t rgraph_labels_memory_need(size_t rows, size_t cols);

/* How many columns a table has once it is encoded: the `cols` to give the functions above. */
size_t rgraph_encoded_cols(const rgraph_column *columns, size_t cols);

/* Results ------------------------------------------------------------------------------------- */

typedef struct rgraph_term {
    uint32_t row;
    float weight;
} rgraph_term;

/* Row j is represented by terms[start[j]] up to terms[start[j + 1]], in ascending order of row. */
typedef struct rgraph_graph {
    uint64_t *start;
    rgraph_term *terms;
} rgraph_graph;

/* The components of a score, each a weighted z-score: 0 for a typical row, higher for an outlying
 * one. The score increases with their sum, and is 1/2 at RGRAPH_FLAGGING_POINTS. The automatic
 * threshold is never below that. */
typedef enum rgraph_evidence {
    RGRAPH_EVIDENCE_WALK,     /* it gets less walk mass than the rows that represent it */
    RGRAPH_EVIDENCE_FIT,      /* other rows represent it badly */
    RGRAPH_EVIDENCE_DISTANCE, /* it lies far from its neighbours */
    RGRAPH_EVIDENCE_LENGTH,   /* vectors: it is many times longer or shorter than other rows */
    RGRAPH_EVIDENCE_WHITENED, /* vectors, large tables: it breaks relations between columns */
    RGRAPH_EVIDENCE_CELL,     /* a cell is improbable, given its column or its row */

    /* The one measure of each other method. */
    RGRAPH_EVIDENCE_MASS,
    RGRAPH_EVIDENCE_WEIGHT,
    RGRAPH_EVIDENCE_MEAN_COHERENCE,
    RGRAPH_EVIDENCE_COHERENCE,

    RGRAPH_EVIDENCE_ANGLE, /* auto, vectors: it is nearly orthogonal even to its neighbours */
    RGRAPH_EVIDENCE_COUNT,
} rgraph_evidence;

#define RGRAPH_FLAGGING_POINTS 5

const char *rgraph_evidence_name(rgraph_evidence evidence);

typedef enum rgraph_warning {
    RGRAPH_WARNING_UNCONVERGED,
    RGRAPH_WARNING_NO_STRUCTURE,
    RGRAPH_WARNING_SWAMPING_COLUMN, /* see rgraph_result.swamping_column */
    RGRAPH_WARNING_STANDARDISED,    /* only in a result of 0.1.0 */
    RGRAPH_WARNING_MOSTLY_COPIES,
    RGRAPH_WARNING_FEW_ROWS,
    RGRAPH_WARNING_TIED_SCORES, /* see rgraph_result.tied */
    RGRAPH_WARNING_LABELS_UNPREDICTABLE,
    RGRAPH_WARNING_LABELS_CONTINUOUS,
    RGRAPH_WARNING_PLACEHOLDER_VALUES, /* see rgraph_find_placeholder() */
    RGRAPH_WARNING_COUNT,
} rgraph_warning;

const char *rgraph_warning_name(rgraph_warning warning);
const char *rgraph_warning_message(rgraph_warning warning);

/* Compares an approximate graph with the exact one, on random rows that are solved again
 * exactly. */
typedef struct rgraph_audit {
    uint32_t rows;        /* 0 after an exact search */
    double optimal_share; /* the fraction of those rows that no other row could improve */
    double mean_gap;      /* their objective's relative excess over the optimum */
    double worst_gap;
} rgraph_audit;

/* Read-only. Every array has one entry for each row. */
typedef struct rgraph_result {
    size_t rows, cols;
    rgraph_params params;
    double *score;     /* in [0, 1], higher is more outlying; NaN for an excluded row */
    double threshold;  /* a row is an outlier exactly when score > threshold */
    uint32_t *ranking; /* rows by descending score, ties by row, excluded rows last */
    double *walk_mass; /* a merged row has the mass of its node */
    float *evidence[RGRAPH_EVIDENCE_COUNT];
    int32_t *duplicate_of; /* the original that this row duplicates, or RGRAPH_NONE */
    int32_t *node;         /* this row's representative in the graph; RGRAPH_NONE if excluded */
    /* The largest absolute cosine with another row of the graph. An approximate search may build a
     * large table's graph on a sample. The other rows then have NaN, no terms and no walk mass. */
    float *coherence;
    int32_t *cluster; /* 0 is the largest, RGRAPH_NONE an outlier; NULL unless requested */
    uint32_t clusters;
    rgraph_graph graph;
    size_t scored;      /* rows that were not excluded */
    size_t duplicates;  /* rows that duplicate another */
    size_t unconverged; /* rows whose representation is not proven optimal */
    uint32_t warnings;  /* bit w is set for rgraph_warning w */
    int32_t swamping_column;
    rgraph_audit audit;
    uint32_t measures; /* bit e is set if evidence[e] is part of the score; the others are zero */
    size_t tied;       /* rows requested by `contamination` but not flagged because of a tie */
    struct rgraph_label_review *labels;     /* see labels.h; NULL if the table had no labels */
    struct rgraph_calibration *calibration; /* private */
} rgraph_result;

void rgraph_result_free(rgraph_result *result);

/* The result's size in memory, in bytes. */
size_t rgraph_result_memory(const rgraph_result *result);

/* Passes the result to `write` in chunks, and stops with RGRAPH_CANCELED if that returns false. */
typedef bool rgraph_writer(void *context, const void *bytes, size_t size);
rgraph_status rgraph_result_save(const rgraph_result *result, rgraph_writer *write, void *context);
rgraph_status rgraph_result_load(const void *bytes, size_t size, rgraph_result **result);

/* The lowest threshold that flags at most the fraction `share` of the scored rows. */
double rgraph_threshold_for_share(const rgraph_result *result, double share);

/* The number of rows that score above `threshold`. They are a prefix of the ranking. */
size_t rgraph_count_above(const rgraph_result *result, double threshold);

/* A placeholder is a repeated value that lies apart from the rest of its column, such as -999, and
 * is treated as missing. Writes the most frequent one of `column` to `value`, and returns the
 * number of rows that have it, or 0 if there is none. */
size_t rgraph_find_placeholder(const rgraph_result *result, size_t column, double *value);

/* Detection ----------------------------------------------------------------------------------- */

rgraph_status rgraph_detect(const rgraph_matrix *matrix, const rgraph_params *params,
                            rgraph_result **result);
rgraph_status rgraph_detect_table(const rgraph_table *table, const rgraph_params *params,
                                  rgraph_result **result);

/* A detection is a series of phases, each a set of independent tiles. The tiles of a phase may run
 * in any order on any threads; the result depends on neither. */
typedef struct rgraph_detection rgraph_detection;

typedef struct rgraph_phase {
    const char *name;
    size_t tiles;    /* 0 once the detection is complete */
    bool portable;   /* its tiles can be exported. True of at most one phase, the longest */
    double from, to; /* the approximate fraction of all work done before and after it */
} rgraph_phase;

/* Returns quickly. All that the matrix or the table points to must outlive the detection. */
rgraph_status rgraph_detection_create(const rgraph_matrix *matrix, const rgraph_params *params,
                                      rgraph_detection **detection);
rgraph_status rgraph_detection_create_table(const rgraph_table *table, const rgraph_params *params,
                                            rgraph_detection **detection);
void rgraph_detection_free(rgraph_detection *detection);

/* Returns quickly. Call it first, and again when each tile of the phase has been run or
 * imported. */
rgraph_phase rgraph_next_phase(rgraph_detection *detection);

/* After a failure the detection can only be freed, once its other tiles have returned. */
rgraph_status rgraph_run_tile(rgraph_detection *detection, size_t tile);

/* Makes running and later tiles return RGRAPH_CANCELED soon. Safe from any thread. */
void rgraph_cancel(rgraph_detection *detection);

/* Serializes a finished tile of the portable phase; the caller frees `bytes` with free(). Another
 * detection of the same matrix and parameters can import them in that phase instead of running the
 * tile. Both may run concurrently with other tiles. A tile whose import returned RGRAPH_BAD_BYTES
 * can still be run. */
rgraph_status rgraph_export_tile(const rgraph_detection *detection, size_t tile, void **bytes,
                                 size_t *size);
rgraph_status rgraph_import_tile(rgraph_detection *detection, size_t tile, const void *bytes,
                                 size_t size);

/* Transfers ownership of a complete detection's result to the caller. */
rgraph_result *rgraph_take_result(rgraph_detection *detection);

/* After a detection --------------------------------------------------------------------------- */

#define RGRAPH_EXPLAINED_MOST 20

/* A cell's value and its prediction. `value`, `expected` and `typical` are in the column's own
 * units, so for a category they are level indices. */
typedef struct rgraph_deviation {
    uint32_t column;
    double value;
    double expected;  /* what the row's other cells predict */
    double departure; /* value - expected, in units of the column's typical error */
    double typical;   /* the column's median, or its most frequent level */
} rgraph_deviation;

typedef enum rgraph_reason_kind {
    RGRAPH_REASON_NONE,       /* the row has no score, or is not outlying */
    RGRAPH_REASON_INVALID,    /* the cell is infinite */
    RGRAPH_REASON_EXTREME,    /* the cell is far from the rest of its column */
    RGRAPH_REASON_RARE_LEVEL, /* the cell's level is rare, or unknown */
    RGRAPH_REASON_MISMATCH,   /* the cell is typical of its column, but not given its row */
    RGRAPH_REASON_WHOLE_ROW,  /* not attributable to one cell */
    RGRAPH_REASON_REVIEWS,    /* a new row resembles confirmed outliers: see reviews.h */
} rgraph_reason_kind;

#define RGRAPH_PREDICTORS_MOST 3

/* The main reason for a row's score. */
typedef struct rgraph_reason {
    rgraph_reason_kind kind;
    rgraph_deviation cell;    /* WHOLE_ROW: the worst cell of a table or image, else all zeros */
    rgraph_evidence evidence; /* the strongest */
    size_t level_rows;        /* RARE_LEVEL: how many fitted rows have this level */
    size_t predictor_count;   /* of the columns that mainly determine `expected`. May be 0 */
    uint32_t predictors[RGRAPH_PREDICTORS_MOST];
} rgraph_reason;

/* Each list has at most RGRAPH_EXPLAINED_MOST entries, the largest first. */
typedef struct rgraph_explanation {
    size_t rank; /* 1 for the most outlying row */
    size_t represented_by_count, used_by_count, copy_count, deviation_count;
    size_t represented_by_total, used_by_total, copy_total;
    rgraph_term represented_by[RGRAPH_EXPLAINED_MOST];
    rgraph_term used_by[RGRAPH_EXPLAINED_MOST];
    uint32_t copies[RGRAPH_EXPLAINED_MOST];
    rgraph_deviation deviations[RGRAPH_EXPLAINED_MOST];
    rgraph_reason reason;
} rgraph_explanation;

rgraph_status rgraph_explain(const rgraph_matrix *matrix, const rgraph_result *result, size_t row,
                             rgraph_explanation *explanation);

/* Writes one reason for each of `rows`. Most efficient with a few hundred rows per call. */
rgraph_status rgraph_find_reasons(const rgraph_matrix *matrix, const rgraph_result *result,
                                  const uint32_t *rows, size_t count, rgraph_reason *reasons);

typedef struct rgraph_metrics {
    double auc, average_precision;
    double precision, recall, f1;      /* as flagged */
    double best_f1, best_f1_threshold; /* flagging score > best_f1_threshold gives best_f1 */
} rgraph_metrics;

/* Evaluates the scored rows against `is_outlier`. RGRAPH_BAD_ARGUMENT unless both classes occur. */
rgraph_status rgraph_evaluate(const rgraph_result *result, const bool *is_outlier,
                              rgraph_metrics *metrics);

/* Models -------------------------------------------------------------------------------------- */

/* Scores new rows against reference rows; see also model.h. Immutable, so threads may share it. */
typedef struct rgraph_model rgraph_model;

/* The memory that a model keeps. Creating it also needs that of a detection. */
size_t rgraph_model_memory_need(const rgraph_result *result);

/* Repeats the detection of `result` with some rows held out, which then calibrate the p-values. All
 * that the matrix or the table points to must outlive the model. */
rgraph_status rgraph_model_create(const rgraph_matrix *matrix, const rgraph_result *result,
                                  rgraph_model **model);
rgraph_status rgraph_model_create_table(const rgraph_table *table, const rgraph_result *result,
                                        rgraph_model **model);
void rgraph_model_free(rgraph_model *model);

/* Writes one self-contained file. `notes` are opaque bytes that are stored with it. */
rgraph_status rgraph_model_save(const rgraph_model *model, const void *notes, size_t notes_size,
                                rgraph_writer *write, void *context);

/* An upper bound on the memory to load `bytes`, excluding them and the detection that refits a file
 * of 0.2.0. 0 if they are not a model. */
size_t rgraph_model_load_need(const void *bytes, size_t size);

/* Validates all input. `bytes` must be aligned as by malloc(), and must outlive the model. */
rgraph_status rgraph_model_load(const void *bytes, size_t size, rgraph_model **model);

const void *rgraph_model_notes(const rgraph_model *model, size_t *size);

/* The reference rows. New rows must have the same columns, and the same indices for levels. */
const rgraph_table *rgraph_model_table(const rgraph_model *model);

/* The result that the model scores against, with the matching threshold. Held-out rows are
 * excluded from it. */
const rgraph_result *rgraph_model_result(const rgraph_model *model);

/* A row scores above this exactly when its p-value is at most `false_alarm_rate`. */
double rgraph_model_threshold(const rgraph_model *model, double false_alarm_rate);

/* The number n of reference rows behind the p-values. The minimum p-value is 1 / (n + 1). */
size_t rgraph_model_calibration_rows(const rgraph_model *model);

/* Output arrays for new rows. Each has one entry per row, or is NULL to skip that output. */
typedef struct rgraph_outputs {
    double *score;     /* on the result's scale; other new rows matter only to its dates */
    double *walk_mass; /* estimated */
    double *p_value;   /* the probability that an inlier scores at least as high */
    rgraph_reason *reason;
    int32_t *suggested_label; /* a class, or RGRAPH_NONE */
} rgraph_outputs;

/* Scores new rows on the calling thread. */
rgraph_status rgraph_model_score(const rgraph_model *model, const rgraph_matrix *rows,
                                 double *score, double *walk_mass);

/* The same as tiles, which may run in any order on any threads. The model, the rows' values and the
 * outputs' arrays must outlive the batch. */
typedef struct rgraph_batch rgraph_batch;

rgraph_status rgraph_batch_create(const rgraph_model *model, const rgraph_matrix *rows,
                                  const rgraph_outputs *outputs, rgraph_batch **batch);
size_t rgraph_batch_tiles(const rgraph_batch *batch);
rgraph_status rgraph_batch_run_tile(rgraph_batch *batch, size_t tile);
void rgraph_batch_cancel(rgraph_batch *batch); /* safe from any thread */
void rgraph_batch_free(rgraph_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
