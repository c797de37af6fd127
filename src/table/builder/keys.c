/* Finds the keys among the recorded columns, and selects the id column. */
#include "table/builder/pass.h"

#include <string.h>

constexpr int LAST_RANK = 8;
constexpr int MIN_ROWS_PER_REPEAT = 10;
constexpr int NAME_ROWS_PER_REPEAT = 200;

/* Returns how many nonblank cells repeat an earlier one, or SIZE_MAX if half of all are blank. */
static size_t count_repeats(const row_pass *pass, const recorded_column *recorded)
{
    const string_set *entries = &recorded->builder.entries;
    size_t rows = pass->cursor.rows, blank_count = pass->counts[recorded->column].kinds[CELL_EMPTY];
    size_t distinct_count = entries->texts.count - (string_set_find(entries, "", 0) != NO_STRING);
    return 2 * blank_count >= rows ? SIZE_MAX : rows - MIN(rows, blank_count + distinct_count);
}

/* Whether nearly all entries have a digit and no space, as in ORD-17 or a UUID, unlike a name. */
static bool are_identifiers(const string_set *entries)
{
    size_t count = entries->texts.count, identifier_count = 0;
    for (size_t i = 0; i < count && i - identifier_count <= count / 10; i++) {
        const char *text = string_set_get(entries, i);
        identifier_count += strpbrk(text, "0123456789") && !strchr(text, ' ');
    }
    return 10 * identifier_count >= 9 * count;
}

static uint8_t infer_key_flags(const planned_column *column, const string_set *entries)
{
    role_reason reason = column->schema.reason;
    bool is_number = column->schema.type == TYPE_NUMBER;
    if (reason == REASON_COUNTER || (column->hint == HINT_INDEX && is_number))
        return COLUMN_KEY | COLUMN_ROW_NUMBER;
    bool is_declared = column->has_role && column->schema.role == ROLE_ID;
    bool is_named = column->hint == HINT_ID || column->hint == HINT_KEY;
    return is_declared || is_named || reason == REASON_KEY || reason == REASON_CODE ||
                   (column->schema.type == TYPE_TEXT && are_identifiers(entries))
               ? COLUMN_KEY
               : 0;
}

/* Lower ranks are preferred. Returns 0 if the column is not a candidate. A key or a row number may
 * have repeats within the tolerance. Any other column may have very few, and then ranks last. */
static int rank_id_candidate(const row_pass *pass, size_t index, size_t repeat_count)
{
    static const int ranks[REASON_COUNT] = {[REASON_KEY] = 3,
                                            [REASON_FREE_TEXT] = 4,
                                            [REASON_INDEX] = 5,
                                            [REASON_COUNTER] = 6,
                                            [REASON_CODE] = 7};
    const planned_column *column = &pass->plan->columns[index];
    role_reason reason = column->schema.reason;
    size_t rows = pass->cursor.rows;
    bool is_name = reason == REASON_FREE_TEXT || reason == REASON_CODE;
    size_t max_repeats = MIN(is_name ? 1 + rows / NAME_ROWS_PER_REPEAT : compute_tolerance(rows),
                             rows / MIN_ROWS_PER_REPEAT);
    if (column->has_role || !ranks[reason] || repeat_count > max_repeats)
        return 0;
    return is_name && repeat_count > 0              ? LAST_RANK
           : index == pass->plan->header->id_column ? 1
           : column->hint == HINT_ID                ? 2
                                                    : ranks[reason];
}

static void choose_id_column(const row_pass *pass)
{
    column_plan *plan = pass->plan;
    int best_rank = INT_MAX;
    size_t best_repeat_count = 0;
    for (size_t i = 0; i < pass->recorded_count; i++) {
        const recorded_column *recorded = &pass->recorded[i];
        size_t repeat_count = count_repeats(pass, recorded);
        int rank = rank_id_candidate(pass, recorded->column, repeat_count);
        if (rank > 0 &&
            (rank < best_rank || (rank == best_rank && repeat_count < best_repeat_count))) {
            best_rank = rank;
            best_repeat_count = repeat_count;
            plan->id_column = recorded->column;
        }
    }
    if (plan->id_column != NO_COLUMN)
        plan->columns[plan->id_column].schema.role = ROLE_ID;
}

/* Only the id column may have repeats and be a key: any other is more likely a foreign key. */
void infer_keys(const row_pass *pass)
{
    if (pass->plan->id_column == NO_COLUMN)
        choose_id_column(pass);
    for (size_t i = 0; i < pass->recorded_count; i++) {
        const recorded_column *recorded = &pass->recorded[i];
        planned_column *column = &pass->plan->columns[recorded->column];
        size_t max_repeats =
            column->schema.role == ROLE_ID ? compute_tolerance(pass->cursor.rows) : 0;
        if (!is_feature(column) && column->schema.role != ROLE_LABEL &&
            column->reference_column == NO_REFERENCE &&
            count_repeats(pass, recorded) <= max_repeats)
            column->schema.flags |= infer_key_flags(column, &recorded->builder.entries);
    }
}
