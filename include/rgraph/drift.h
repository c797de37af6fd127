/* Checks a batch of new rows against a model's reference: for drift, and for defects such as an
 * absent column. A batch passes if it has neither.
 *
 * The tests assume that the rows of a clean batch are drawn at random, like those of the reference.
 * The false alarm rate of drift is then at most about RGRAPH_DRIFT_LEVEL, for any number of rows
 * and columns. Dates are expected to advance, so their values are not compared, but their times of
 * day and their differences are. */
#ifndef RGRAPH_DRIFT_H
#define RGRAPH_DRIFT_H

#include <rgraph/cells.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RGRAPH_DRIFT_LEVEL 0.001
#define RGRAPH_MOVED_MOST 20
#define RGRAPH_MAX_DEFECTS 20
#define RGRAPH_SURE_CELL_PROBABILITY 0.95

/* Profiles ------------------------------------------------------------------------------------ */

/* The distribution of each column of a reference, source columns included. It holds counts and
 * hashes, and no text. Immutable, so threads may share it. */
typedef struct rgraph_profile rgraph_profile;

/* The peak memory to create a profile, in bytes. */
size_t rgraph_profile_memory_need(const rgraph_table *reference);

/* The profile keeps no pointer into `reference`. */
rgraph_status rgraph_profile_create(const rgraph_table *reference, rgraph_profile **profile);

/* Also profiles the times of day and the differences between dates that `result` scores, and its
 * rate of wrong cells. `result` must have been fitted to some or all rows of `reference`. */
rgraph_status rgraph_profile_create_with_result(const rgraph_table *reference,
                                                const rgraph_result *result,
                                                rgraph_profile **profile);
void rgraph_profile_free(rgraph_profile *profile);

/* The profile's size in memory, in bytes. */
size_t rgraph_profile_get_size(const rgraph_profile *profile);

rgraph_status rgraph_profile_save(const rgraph_profile *profile, rgraph_writer *write,
                                  void *context);

/* Validates all input. The reference must have had `cols` features and `source_column_count` source
 * columns. */
rgraph_status rgraph_profile_load(const void *bytes, size_t size, size_t cols,
                                  size_t source_column_count, rgraph_profile **profile);

/* Drift --------------------------------------------------------------------------------------- */

typedef enum rgraph_change {
    RGRAPH_CHANGE_HIGHER,
    RGRAPH_CHANGE_LOWER,
    RGRAPH_CHANGE_WIDER,
    RGRAPH_CHANGE_NARROWER,
    RGRAPH_CHANGE_SHAPE,  /* the frequency of a range of values has changed */
    RGRAPH_CHANGE_STUCK,  /* one value has become dominant */
    RGRAPH_CHANGE_LEVELS, /* the frequency of a level of a category has changed */
    RGRAPH_CHANGE_GAPS,
    RGRAPH_CHANGE_INVALID,  /* more cells are infinite: not a number, or not a date */
    RGRAPH_CHANGE_VANISHED, /* many levels no longer occur */
    RGRAPH_CHANGE_TIME_OF_DAY,
    RGRAPH_CHANGE_DATE_DIFFERENCE, /* column - other_column */

    /* Only of source columns that are not features. */
    RGRAPH_CHANGE_MODE,    /* the frequency of the reference's most frequent text has changed */
    RGRAPH_CHANGE_SHORTER, /* the texts are shorter */
    RGRAPH_CHANGE_FORM,    /* the texts consist of other classes of characters */
    RGRAPH_CHANGE_COUNT,
} rgraph_change;

/* "higher", "stuck" and so on; NULL for any other value. */
const char *rgraph_change_name(rgraph_change change);

typedef struct rgraph_moved_column {
    uint32_t column;
    rgraph_change change;
    double p_value; /* corrected for the number of tests */
    /* STUCK and LEVELS: the value or the level, where level_count stands for all unknown ones.
     * VANISHED: the number of levels. INVALID, MODE and FORM: a row of the batch that shows the
     * change. Otherwise the batch's median, in days for dates and in characters for texts. */
    double value;
    double reference_median; /* of a numeric column */
    /* The fraction of cells that equal `value`, are like those of that row, or are missing. For a
     * stuck number, reference_share is an upper bound. */
    double share, reference_share;
    uint32_t other_column;
} rgraph_moved_column;

typedef struct rgraph_drift {
    bool drifted;   /* p_value <= RGRAPH_DRIFT_LEVEL */
    double p_value; /* upper bound on the probability that a clean batch differs as much */
    size_t moved_count, moved_total;
    rgraph_moved_column moved[RGRAPH_MOVED_MOST]; /* features, the most significant first */
    /* The same for the other columns. Here `column` indexes the reference's source columns. */
    size_t moved_source_count, moved_source_total;
    rgraph_moved_column moved_source[RGRAPH_MOVED_MOST];
    bool has_excess_outliers;
} rgraph_drift;

/* `batch` must have the reference's columns and levels. Its rows' `p_values`, which may be NULL,
 * add a test for an excess of outliers. `calibration_rows` is the number of reference rows that the
 * p-values were computed from. */
rgraph_status rgraph_find_drift(const rgraph_profile *profile, const rgraph_table *batch,
                                const double *p_values, size_t calibration_rows,
                                rgraph_drift *drift);

/* Defects ------------------------------------------------------------------------------------- */

typedef enum rgraph_defect_kind {
    RGRAPH_DEFECT_COLUMN_ABSENT,
    RGRAPH_DEFECT_COLUMN_EMPTY,
    RGRAPH_DEFECT_REPEATED_KEYS,
    RGRAPH_DEFECT_REPEATED_ROWS, /* equal but for keys, row numbers and labels */
    RGRAPH_DEFECT_DROPPED_ROWS,  /* excluded from scoring */
    RGRAPH_DEFECT_WRONG_CELLS,   /* with at least RGRAPH_SURE_CELL_PROBABILITY */
    RGRAPH_DEFECT_COUNT,
} rgraph_defect_kind;

/* "column_absent" and so on; NULL for any other value. */
const char *rgraph_defect_name(rgraph_defect_kind kind);

typedef struct rgraph_defect {
    rgraph_defect_kind kind;
    int32_t column;                /* a source column of the reference, or RGRAPH_NONE */
    size_t row;                    /* of the batch: an example of a repeat or a wrong cell */
    double share, reference_share; /* the fraction of rows that have the defect */
} rgraph_defect;

typedef struct rgraph_defects {
    size_t count, total;
    rgraph_defect items[RGRAPH_MAX_DEFECTS];
} rgraph_defects;

/* The temporary bytes per row that rgraph_find_defects() allocates. */
#define RGRAPH_DEFECT_BYTES_PER_ROW 36

/* Lists the defects that the reference's own rates do not explain. Set `omits_missing` if the
 * batch's format may omit a column whose values are all missing, as JSON records may. The
 * batch's `cell_errors` may be NULL. */
rgraph_status rgraph_find_defects(const rgraph_profile *profile, const rgraph_table *batch,
                                  const rgraph_cell_errors *cell_errors, bool omits_missing,
                                  rgraph_defects *defects);

#ifdef __cplusplus
}
#endif

#endif
