/* The condition and the message of each warning. Messages say how to fix the cause. */
#include "core/score/warnings.h"

#include "core/score/result.h"

static const struct {
    const char *name, *message;
} warnings[RGRAPH_WARNING_COUNT] = {
    [RGRAPH_WARNING_UNCONVERGED] = {"unconverged",
                                    "Some rows' representations are not proven optimal, so the "
                                    "scores may be slightly off. A lower alpha or lambda helps."},
    [RGRAPH_WARNING_NO_STRUCTURE] = {"no_structure",
                                     "The rows do not lie near subspaces, which this method needs. "
                                     "Use method=auto."},
    [RGRAPH_WARNING_SWAMPING_COLUMN] =
        {"swamping_column", "This column is far larger than all others together. Ignore "
                            "it, or use method=auto, which scales the columns."},
    [RGRAPH_WARNING_STANDARDISED] = {"standardised",
                                     "The graph was built on standardised columns."},
    [RGRAPH_WARNING_MOSTLY_COPIES] = {"mostly_copies",
                                      "More than half of the rows duplicate another row. If they "
                                      "should differ, check the export and the ignored columns."},
    [RGRAPH_WARNING_FEW_ROWS] = {"few_rows", "There are too few rows to estimate typical values. "
                                             "Treat the scores as approximate, or send more rows."},
    [RGRAPH_WARNING_TIED_SCORES] = {"tied_scores",
                                    "Rows with equal scores are flagged together or not at all, so "
                                    "fewer are flagged than contamination requests. Raise it to "
                                    "include them."},
    [RGRAPH_WARNING_LABELS_UNPREDICTABLE] =
        {"labels_unpredictable",
         "The data predict the labels too weakly to show that any is wrong, so none is flagged. "
         "Sort by label_score for the least likely ones, or send more informative features."},
    [RGRAPH_WARNING_LABELS_CONTINUOUS] =
        {"labels_continuous", "The labels are measurements, not classes, so none is flagged. Send "
                              "them as an ordinary column to have them checked."},
    [RGRAPH_WARNING_PLACEHOLDER_VALUES] =
        {"placeholder_values", "A repeated value lies apart from the rest of its column, so it is "
                               "treated as missing. Leave such cells empty, or correct them."},
};

const char *rgraph_warning_name(rgraph_warning warning)
{
    return (unsigned)warning < RGRAPH_WARNING_COUNT ? warnings[warning].name : "unknown";
}

const char *rgraph_warning_message(rgraph_warning warning)
{
    return (unsigned)warning < RGRAPH_WARNING_COUNT ? warnings[warning].message
                                                    : "Unknown warning.";
}

size_t rgraph_find_placeholder(const rgraph_result *result, size_t column, double *value)
{
    const rg_encoder *encoder = &rg_get_reference(result)->encoder;
    size_t row_count = 0;
    for (size_t f = 0; f < encoder->shape.domains; f++) {
        const rg_domain *domain = &encoder->domains[f];
        for (size_t k = 0; encoder->features[f].column == column && k < domain->placeholder_count;
             k++) {
            if (domain->placeholders[k].row_count > row_count) {
                row_count = domain->placeholders[k].row_count;
                *value = domain->placeholders[k].value;
            }
        }
    }
    return row_count;
}

static bool has_placeholders(const rg_encoder *encoder)
{
    for (size_t f = 0; f < encoder->shape.domains; f++)
        if (encoder->domains[f].placeholder_count)
            return true;
    return false;
}

/* Duplicates are normal in categorical data. The default method weights the graph by its
 * reliability, so NO_STRUCTURE does not apply to it. */
void rg_set_warnings(rgraph_result *result)
{
    bool has_few_rows = result->scored < rg_get_parameters(result)->min_reliable_rows;
    bool has_categories = rg_get_reference(result)->encoder.shape.levels > 0;
    const bool applies[RGRAPH_WARNING_COUNT] = {
        [RGRAPH_WARNING_UNCONVERGED] = result->unconverged > 0,
        [RGRAPH_WARNING_NO_STRUCTURE] =
            !has_few_rows && result->params.method == RGRAPH_METHOD_RGRAPH &&
            result->calibration->rule.reliability < rg_get_parameters(result)->min_reliability,
        [RGRAPH_WARNING_SWAMPING_COLUMN] = result->swamping_column != RGRAPH_NONE,
        [RGRAPH_WARNING_MOSTLY_COPIES] = !has_categories && result->duplicates > result->scored / 2,
        [RGRAPH_WARNING_FEW_ROWS] = has_few_rows,
        [RGRAPH_WARNING_TIED_SCORES] = result->tied > 0,
        [RGRAPH_WARNING_PLACEHOLDER_VALUES] = has_placeholders(&rg_get_reference(result)->encoder),
    };
    for (size_t warning = 0; warning < RGRAPH_WARNING_COUNT; warning++)
        result->warnings |= (uint32_t)applies[warning] << warning;
}
