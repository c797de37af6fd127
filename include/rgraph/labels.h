/* The review of a table's labels: rgraph_result.labels. Classes are numbered as in the table's
 * rgraph_labels. */
#ifndef RGRAPH_LABELS_H
#define RGRAPH_LABELS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rgraph_label_issue {
    RGRAPH_LABEL_NO_ISSUE,
    RGRAPH_LABEL_WRONG,    /* the row belongs to the suggested class, not to the given one */
    RGRAPH_LABEL_NO_CLASS, /* an outlier that no class represents. It has no suggestion */
    RGRAPH_LABEL_CONFLICT, /* a duplicate has another label, and this one is not WRONG */
    RGRAPH_LABEL_ISSUE_COUNT,
} rgraph_label_issue;

/* "wrong", "no_class" or "conflict"; NULL for any other value. */
const char *rgraph_label_issue_name(rgraph_label_issue issue);

/* The number of rows labelled `given` that are wrong and belong to class `suggested`. */
typedef struct rgraph_confusion {
    int32_t given, suggested;
    uint32_t rows;
} rgraph_confusion;

#define RGRAPH_CONFUSIONS_MOST 20

/* Read-only. Every array but `confusions` has one entry for each row. */
typedef struct rgraph_label_review {
    uint32_t classes;
    /* In [0, 1], higher is more likely wrong. NaN for an unlabelled or excluded row. */
    float *score;
    /* The most probable class: the given one unless there is evidence against it. Also set for
     * unlabelled rows. RGRAPH_NONE for a row that is excluded or belongs to no class. */
    int32_t *suggested;
    uint8_t *issue;    /* an rgraph_label_issue */
    uint32_t *ranking; /* rows by descending score, ties by row, NaN scores last */
    size_t labelled;   /* rows that have a score */
    size_t issue_rows[RGRAPH_LABEL_ISSUE_COUNT]; /* how many rows have each issue */
    /* The fraction of labelled rows whose label the other rows predict. NaN if there are none. */
    double agreement;
    size_t confusion_count;
    rgraph_confusion confusions[RGRAPH_CONFUSIONS_MOST]; /* the most frequent first */
    struct rgraph_label_predictor *predictor;            /* private */
} rgraph_label_review;

#ifdef __cplusplus
}
#endif

#endif
