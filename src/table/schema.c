#include "table/schema.h"

#include "formats/number.h"

const char *schema_get_name(const table_schema *schema, size_t column,
                            char buffer[SCHEMA_NAME_BUFFER_SIZE])
{
    return column < text_list_count(schema->names)
               ? text_list_get(schema->names, column)
               : number_format_count(column, buffer + SCHEMA_NAME_BUFFER_SIZE);
}

const char *schema_get_missing_marker(const table_schema *schema, size_t column)
{
    const char *marker =
        schema->missing_markers.size ? text_list_get(schema->missing_markers, column) : "";
    return *marker ? marker : nullptr;
}

size_t schema_find_role(const table_schema *schema, column_role role)
{
    for (size_t j = 0; j < schema->count; j++)
        if (schema->columns[j].role == role)
            return j;
    return NO_COLUMN;
}

const char *column_type_to_string(column_type type)
{
    static const char *const names[TYPE_COUNT] = {"number", "category", "date", "text"};
    return names[type];
}

const char *column_role_to_string(column_role role)
{
    static const char *const names[ROLE_COUNT] = {"feature", "id", "label", "ignored", "feature"};
    return names[role];
}

const char *role_reason_to_string(role_reason reason)
{
    static const char *const texts[REASON_COUNT] = {
        [REASON_KEY] = "a key: it names rows, and measures nothing",
        [REASON_COUNTER] = "a counter: it goes up by one",
        [REASON_INDEX] = "the file's own names or numbers for its rows",
        [REASON_CODE] = "a code: its numbers are names, not amounts",
        [REASON_FREE_TEXT] = "free text: its values seldom repeat",
        [REASON_UNIQUE_TEXT] = "a name: it differs in every row",
        [REASON_MIXED] = "mixed: it holds numbers or dates, and many different words",
        [REASON_CONSTANT] = "constant: it has one value",
        [REASON_EMPTY] = "empty: it has no values",
        [REASON_NESTED] = "nested: it holds lists or objects",
        [REASON_ARRAY_PRESENT] = "beside an array, which gives the features",
    };
    return texts[reason];
}

const char *missing_policy_to_string(missing_policy policy)
{
    static const char *const names[MISSING_COUNT] = {"keep", "reject", "drop", "mean"};
    return names[policy];
}

bool missing_policy_parse(const char *name, missing_policy *policy)
{
    for (*policy = 0; name && *policy < MISSING_COUNT; ++*policy)
        if (g_ascii_strcasecmp(name, missing_policy_to_string(*policy)) == 0)
            return true;
    *policy = MISSING_REJECT;
    return false;
}

const char *schema_get_date_template(const schema_column *column)
{
    return column->dates == DATES_TIME_OF_DAY ? "@" TEMPLATE_ISO_TIME
           : column->has_times                ? "@" TEMPLATE_ISO_DATE "T" TEMPLATE_ISO_TIME
                                              : "@" TEMPLATE_ISO_DATE;
}
