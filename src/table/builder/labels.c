/* Reads the classes from the label column's entries. A marker such as NA or - usually means that a
 * row has no label, but it is a class in the column of + and -, or of EU, AS and NA. */
#include "table/builder/pass.h"

#include <string.h>

constexpr int MAX_ABBREVIATION_SIZE = 3;

typedef enum label_shape {
    SHAPE_WORD,
    SHAPE_NUMBER,
    SHAPE_SYMBOLS,
    SHAPE_UPPER_CASE, /* an abbreviation, as are the next two */
    SHAPE_LOWER_CASE,
    SHAPE_CAPITALIZED,
    SHAPE_COUNT,
} label_shape;

/* What the labels that are not markers have in common. */
typedef struct label_profile {
    size_t count, shape_counts[SHAPE_COUNT], two_byte_count;
    bool has_blanks;
} label_profile;

static label_shape classify_shape(const cell *label)
{
    size_t upper = 0, lower = 0, symbols = 0, size = label->size;
    for (size_t i = 0; i < size; i++) {
        upper += g_ascii_isupper(label->text[i]);
        lower += g_ascii_islower(label->text[i]);
        symbols += g_ascii_ispunct(label->text[i]);
    }
    if (label->kind == CELL_NUMBER)
        return SHAPE_NUMBER;
    if (symbols == size)
        return SHAPE_SYMBOLS;
    if (size > MAX_ABBREVIATION_SIZE || upper + lower < size)
        return SHAPE_WORD;
    return !lower ? SHAPE_UPPER_CASE : !upper ? SHAPE_LOWER_CASE : SHAPE_CAPITALIZED;
}

static label_profile profile_labels(const row_pass *pass, const string_set *entries)
{
    label_profile profile = {};
    for (size_t i = 0; i < entries->texts.count; i++) {
        cell label = pass_classify_entry(pass, string_set_get(entries, i));
        profile.has_blanks |= label.kind == CELL_EMPTY;
        if (!cell_is_missing_level(&label)) {
            profile.count++;
            profile.shape_counts[classify_shape(&label)]++;
            profile.two_byte_count += label.size == 2;
        }
    }
    return profile;
}

/* Only NA and a dash can be classes, and not among numbers. They are if the column writes a missing
 * label as a blank, or if they are written like its other classes. */
static bool is_marker_a_class(const cell *marker, const label_profile *profile)
{
    label_shape shape = classify_shape(marker);
    bool is_dash = shape == SHAPE_SYMBOLS && *marker->text == '-';
    if ((!is_dash && !cell_equals_ignore_case(marker, "na")) ||
        profile->shape_counts[SHAPE_NUMBER] == profile->count)
        return false;
    return profile->has_blanks || (is_dash ? profile->shape_counts[shape] > 0
                                           : 2 * profile->shape_counts[shape] >= profile->count &&
                                                 profile->two_byte_count > 0);
}

static bool is_reference_class(const table *reference_table, const cell *label)
{
    for (size_t i = 0; i < reference_table->core.labels.count; i++)
        if (cell_equals_ignore_case(label, reference_table->core.labels.names[i]))
            return true;
    return false;
}

bool read_labels(const row_pass *pass, const source_builder *builder, bool *is_missing)
{
    parse_context *upload = pass->plan->upload;
    const string_set *entries = &builder->entries;
    label_profile profile = profile_labels(pass, entries);
    g_auto(text_builder) names = {};
    g_auto(text_builder) row_labels = {};
    g_autoptr(GString) buffer = g_string_new(nullptr);
    text_list list;
    for (size_t i = 0; i < entries->texts.count; i++) {
        cell label = pass_classify_entry(pass, string_set_get(entries, i));
        is_missing[i] =
            label.kind == CELL_EMPTY ||
            (cell_is_missing_level(&label) &&
             !(upload->reference_table ? is_reference_class(upload->reference_table, &label)
                                       : is_marker_a_class(&label, &profile)));
        if (!cell_canonicalize(&label, buffer, upload->error) ||
            !text_builder_add(&names, label.text, is_missing[i] ? 0 : label.size, upload->error))
            return false;
    }
    if (!text_builder_finish(&names, &list, upload->error))
        return false;
    for (size_t row = 0; row < builder->rows; row++) {
        const char *name = text_list_get(list, source_builder_get_code(builder, row));
        if (!text_builder_add(&row_labels, name, strlen(name), upload->error))
            return false;
    }
    return text_builder_finish(&row_labels, &list, upload->error) &&
           table_set_labels(upload->result, list, upload->error);
}
