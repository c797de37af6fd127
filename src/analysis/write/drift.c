#include "analysis/write/drift.h"

#include "analysis/write/reason.h"
#include "table/describe.h"

#include <math.h>
#include <rgraph/source.h>

/* Uses enough digits to avoid rounding `fraction` to 0% or 100%. */
static void append_percent(double fraction, GString *out)
{
    bool needs_decimals = (fraction > 0 && fraction < 0.095) || (fraction > 0.995 && fraction < 1);
    g_string_append_printf(out,
                           !needs_decimals  ? "%.0f%%"
                           : fraction < 0.5 ? "%.2g%%"
                                            : "%.5g%%",
                           100 * fraction);
}

void drift_append_fractions(double fraction, double reference_fraction, const char *bound,
                            GString *out)
{
    g_string_append(out, " in ");
    append_percent(fraction, out);
    g_string_append_printf(out, " of the rows, against %s", reference_fraction > 0 ? bound : "");
    append_percent(reference_fraction, out);
    g_string_append(out, " in the reference");
}

void drift_append_cell(const batch_report *report, size_t row, size_t column, GString *out)
{
    const rgraph_table *batch = &report->rows->data->core;
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    for (size_t index = 0; index < batch->source_column_count; index++)
        if ((size_t)batch->source_columns[index].reference == column)
            reason_append_quoted(rgraph_source_get_text(batch, index, row, buffer), out);
}

/* The shares are those above the value at which the batch differs most. If that lies in a tail of
 * both, or if there are ties, the medians do not reflect the shift. */
static void append_shift(const table *data, const rgraph_moved_column *drifted, GString *out)
{
    constexpr double tail_fraction = 0.2;
    bool is_higher = drifted->change == RGRAPH_CHANGE_HIGHER;
    bool is_low_tail = fmin(drifted->share, drifted->reference_share) > 1 - tail_fraction,
         is_high_tail = fmax(drifted->share, drifted->reference_share) < tail_fraction;
    g_autoptr(GString) current_median = g_string_new(nullptr),
                       reference_median = g_string_new(nullptr);
    reason_append_value(data, drifted->column, drifted->value, current_median);
    reason_append_value(data, drifted->column, drifted->reference_median, reference_median);
    if (!is_low_tail && !is_high_tail && !g_string_equal(current_median, reference_median) &&
        is_higher == (drifted->value > drifted->reference_median))
        g_string_append_printf(out, " is %s: its median is %s, against %s in the reference",
                               is_higher ? "higher" : "lower", current_median->str,
                               reference_median->str);
    else
        g_string_append_printf(out, " has %s values than in the reference",
                               is_higher ? (is_low_tail ? "fewer low" : "more high")
                                         : (is_high_tail ? "fewer high" : "more low"));
}

static void append_shape(const table *data, const rgraph_moved_column *drifted, GString *out)
{
    g_string_append(out, " has another distribution than in the reference: its median is ");
    reason_append_value(data, drifted->column, drifted->value, out);
    g_string_append(out, ", against ");
    reason_append_value(data, drifted->column, drifted->reference_median, out);
}

static void append_value(const table *data, const rgraph_moved_column *drifted, GString *out)
{
    bool is_category = table_get_feature(data, drifted->column)->type == TYPE_CATEGORY;
    g_string_append(out, " is ");
    if (is_category && !table_get_level(data, drifted->column, drifted->value))
        g_string_append(out, "an unknown level");
    else
        reason_append_value(data, drifted->column, drifted->value, out);
    drift_append_fractions(drifted->share, drifted->reference_share, is_category ? "" : "at most ",
                           out);
}

static void append_invalid(const batch_report *report, const rgraph_moved_column *drifted,
                           GString *out)
{
    bool is_date = table_get_feature(report->reference, drifted->column)->type == TYPE_DATE;
    const char *text = table_get_invalid_text(report->rows->data, drifted->value, drifted->column);
    g_string_append_printf(out, " is not a %s",
                           is_date ? "date"
                           : text  ? "number"
                                   : "finite number");
    drift_append_fractions(drifted->share, drifted->reference_share, "", out);
    if (text) {
        g_string_append(out, ": for one, ");
        reason_append_quoted(text, out);
    }
}

static void append_vanished(const table *data, const rgraph_moved_column *drifted, GString *out)
{
    g_string_append_printf(out, " lacks %.0f of its %u levels, which are in ", drifted->value,
                           table_get_feature(data, drifted->column)->level_count);
    append_percent(drifted->reference_share, out);
    g_string_append(out, " of the reference's rows");
}

/* Returns a time of day, or a duration in days, hours or minutes. */
static char *format_time(double days, bool is_time_of_day)
{
    double minutes = days * 24 * 60;
    if (is_time_of_day)
        return g_strdup_printf("%02.0f:%02.0f", floor(rint(minutes) / 60), fmod(rint(minutes), 60));
    return fabs(days) >= 1000        ? g_strdup_printf("%.0f days", days)
           : fabs(days) >= 1         ? g_strdup_printf("%.4g days", days)
           : fabs(minutes) >= 2 * 60 ? g_strdup_printf("%.3g hours", minutes / 60)
                                     : g_strdup_printf("%.3g minutes", minutes);
}

static void append_time(const table *data, const rgraph_moved_column *drifted, GString *out)
{
    bool is_time_of_day = drifted->change == RGRAPH_CHANGE_TIME_OF_DAY;
    g_autofree char *median = format_time(drifted->value, is_time_of_day),
                    *reference_median = format_time(drifted->reference_median, is_time_of_day);
    g_string_append(out, is_time_of_day ? " has other times of day" : " has other delays after ");
    if (!is_time_of_day)
        reason_append_column(data, drifted->other_column, out);
    if (g_str_equal(median, reference_median))
        g_string_append(out, " than in the reference");
    else
        g_string_append_printf(out, ": their median is %s, against %s in the reference", median,
                               reference_median);
}

static void append_text(const batch_report *report, const rgraph_moved_column *drifted,
                        GString *out)
{
    g_string_append(out, drifted->change == RGRAPH_CHANGE_MODE
                             ? " has values such as "
                             : " has the same kinds of characters as ");
    drift_append_cell(report, drifted->value, drifted->column, out);
    drift_append_fractions(drifted->share, drifted->reference_share, "", out);
}

static void append_shorter(const rgraph_moved_column *drifted, GString *out)
{
    if (drifted->value < drifted->reference_median)
        g_string_append_printf(out,
                               " is shorter: its median length is %g, against %g in the reference",
                               drifted->value, drifted->reference_median);
    else
        g_string_append(out, " has fewer long values than in the reference");
}

void drift_append_change(const batch_report *report, const rgraph_moved_column *drifted,
                         GString *out)
{
    const table *data = report->reference;
    switch (drifted->change) {
    case RGRAPH_CHANGE_HIGHER:
    case RGRAPH_CHANGE_LOWER:
        append_shift(data, drifted, out);
        break;
    case RGRAPH_CHANGE_WIDER:
        g_string_append(out, " varies more than in the reference");
        break;
    case RGRAPH_CHANGE_NARROWER:
        g_string_append(out, " varies less than in the reference");
        break;
    case RGRAPH_CHANGE_STUCK:
    case RGRAPH_CHANGE_LEVELS:
        append_value(data, drifted, out);
        break;
    case RGRAPH_CHANGE_GAPS:
        g_string_append(out, " is missing");
        drift_append_fractions(drifted->share, drifted->reference_share, "", out);
        break;
    case RGRAPH_CHANGE_INVALID:
        append_invalid(report, drifted, out);
        break;
    case RGRAPH_CHANGE_VANISHED:
        append_vanished(data, drifted, out);
        break;
    case RGRAPH_CHANGE_TIME_OF_DAY:
    case RGRAPH_CHANGE_DATE_DIFFERENCE:
        append_time(data, drifted, out);
        break;
    case RGRAPH_CHANGE_MODE:
    case RGRAPH_CHANGE_FORM:
        append_text(report, drifted, out);
        break;
    case RGRAPH_CHANGE_SHORTER:
        append_shorter(drifted, out);
        break;
    default:
        append_shape(data, drifted, out);
    }
}
