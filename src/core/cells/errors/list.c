#include "core/cells/errors/list.h"

#include "common/memory.h"
#include "common/sort.h"
#include "common/span.h"

#include <math.h>
#include <string.h>

const char *rgraph_cell_kind_name(rgraph_cell_kind kind)
{
    static const char *const names[RGRAPH_CELL_KIND_COUNT] = {
        "invalid",    "range",   "relation",      "spelling", "pattern",
        "dependency", "missing", "duplicate_key", "reviewed",
    };
    return (unsigned)kind < RGRAPH_CELL_KIND_COUNT ? names[kind] : nullptr;
}

const rgraph_cell_error *rgraph_find_cell_errors(const rgraph_cell_errors *errors, size_t row,
                                                 size_t *count)
{
    size_t first = 0;
    for (size_t end = errors->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (errors->items[middle].row < row)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0; first + *count < errors->count && errors->items[first + *count].row == row;)
        ++*count;
    return *count ? errors->items + first : nullptr;
}

size_t rgraph_count_cell_errors(const rgraph_cell_errors *errors, double min_probability)
{
    size_t count = 0;
    for (size_t end = errors->count; count < end;) {
        size_t middle = count + (end - count) / 2;
        if (errors->items[errors->ranking[middle]].probability >= min_probability)
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

rgraph_cell_error rg_make_cell_error(rgraph_cell_kind kind)
{
    return (rgraph_cell_error){
        .kind = kind,
        .typical = NAN,
        .expected_number = NAN,
        .alternatives = {RGRAPH_NONE, RGRAPH_NONE, RGRAPH_NONE},
        .predictors = {RGRAPH_NONE, RGRAPH_NONE, RGRAPH_NONE},
        .other_row = RGRAPH_NONE,
    };
}

/* Offset 0 holds an empty string, so that it can stand for no text. */
static bool append_text(rg_error_list *list, const char *text, uint32_t *offset)
{
    rgraph_cell_errors *errors = &list->errors;
    *offset = 0;
    if (!text)
        return true;
    size_t start = rg_max(errors->text_size, 1), end = start + strlen(text) + 1;
    if (end > UINT32_MAX || !RG_RESERVE(errors->texts, list->text_capacity, end))
        return false;
    errors->texts[0] = '\0';
    memcpy(errors->texts + start, text, end - start);
    errors->text_size = end;
    *offset = start;
    return true;
}

bool rg_error_list_append(rg_error_list *list, rgraph_cell_error error, const char *suggestion,
                          const char *example)
{
    if (!RG_RESERVE(list->errors.items, list->capacity, list->errors.count + 1) ||
        !append_text(list, suggestion, &error.expected_text) ||
        !append_text(list, example, &error.example_text))
        return false;
    list->errors.items[list->errors.count++] = error;
    return true;
}

void rg_error_lists_free(rg_error_list *lists, size_t count)
{
    for (size_t i = 0; lists && i < count; i++)
        rgraph_cell_errors_clear(&lists[i].errors);
    free(lists);
}

rgraph_status rg_error_list_merge(const rg_error_list *parts, size_t count,
                                  rgraph_cell_errors *merged)
{
    *merged = (rgraph_cell_errors){};
    for (size_t i = 0; i < count; i++) {
        merged->count += parts[i].errors.count;
        merged->text_size += parts[i].errors.text_size;
    }
    rg_arrays arrays = {};
    rg_cell_errors_list_arrays(merged, &arrays);
    RG_AUTO_FREE float *probabilities = rg_allocate(merged->count, sizeof *probabilities);
    if (rg_max(merged->count, merged->text_size) > UINT32_MAX || !probabilities ||
        rg_arrays_allocate(&arrays))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0, index = 0, text_start = 0; i < count; i++) {
        const rgraph_cell_errors *part = &parts[i].errors;
        for (size_t j = 0; j < part->count; j++, index++) {
            rgraph_cell_error *error = &merged->items[index];
            *error = part->items[j];
            error->expected_text += error->expected_text ? text_start : 0;
            error->example_text += error->example_text ? text_start : 0;
            merged->ranking[index] = index;
            probabilities[index] = error->probability;
        }
        if (part->text_size)
            memcpy(merged->texts + text_start, part->texts, part->text_size);
        text_start += part->text_size;
    }
    return !merged->count || rg_sort_descending(merged->ranking, merged->count, probabilities)
               ? RGRAPH_OK
               : RGRAPH_OUT_OF_MEMORY;
}

void rg_cell_errors_list_arrays(rgraph_cell_errors *errors, rg_arrays *list)
{
    RG_RECORD(list, "cell_errors", errors->count);
    RG_RECORD(list, "cell_errors.text_size", errors->text_size);
    RG_ARRAY(list, "cell_errors.items", errors->items, errors->count);
    RG_ARRAY(list, "cell_errors.ranking", errors->ranking, errors->count);
    RG_ARRAY(list, "cell_errors.texts", errors->texts, errors->text_size);
}

void rgraph_cell_errors_clear(rgraph_cell_errors *errors)
{
    free(errors->items);
    free(errors->ranking);
    free(errors->texts);
    *errors = (rgraph_cell_errors){};
}

static bool is_none_or_below(int32_t index, size_t end)
{
    return index == RGRAPH_NONE || (size_t)index < end;
}

static bool is_valid_error(const rgraph_cell_error *error, size_t rows, size_t column_count,
                           size_t text_size)
{
    bool valid = error->row < rows && error->column < column_count &&
                 error->kind < RGRAPH_CELL_KIND_COUNT && error->probability > 0 &&
                 error->probability <= 1 && !isinf(error->expected_number) &&
                 rg_max(error->expected_text, error->example_text) < rg_max(text_size, 1) &&
                 is_none_or_below(error->other_row, rows);
    for (size_t i = 0; i < RGRAPH_MAX_RELATED_COLUMNS; i++)
        valid &= is_none_or_below(error->alternatives[i], column_count) &&
                 is_none_or_below(error->predictors[i], column_count);
    return valid;
}

bool rg_cell_errors_is_valid(const rgraph_cell_errors *errors, size_t rows, size_t column_count)
{
    bool valid = errors->text_size == 0 || errors->texts[errors->text_size - 1] == '\0';
    for (size_t i = 0; valid && i < errors->count; i++)
        valid = is_valid_error(&errors->items[i], rows, column_count, errors->text_size) &&
                errors->ranking[i] < errors->count &&
                (i == 0 || errors->items[i - 1].row <= errors->items[i].row);
    return valid;
}
