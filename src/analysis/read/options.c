/* The options of an upload, from a query or a form. Each has a parser and a phrase for errors. */
#include "analysis/read/registry.h"

#include <string.h>

static int find_keyword(const char *value, const char *const *keywords, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (g_ascii_strcasecmp(value, keywords[i]) == 0)
            return i;
    return -1;
}

#define FIND_KEYWORD(value, words) find_keyword(value, words, G_N_ELEMENTS(words))

static bool parse_count(size_t *field, const char *value)
{
    guint64 count = 0;
    bool valid = g_ascii_string_to_unsigned(value, 10, 1, INT32_MAX, &count, nullptr);
    *field = count;
    return valid;
}

static bool set_charset(upload_options *options, const char *value)
{
    options->charset = value;
    return *value && strlen(value) <= UPLOAD_MAX_NAME;
}

static bool set_format(upload_options *options, const char *value)
{
    options->format =
        reader_find_by_name(g_ascii_strcasecmp(value, "jsonl") == 0 ? "ndjson" : value);
    return options->format || g_ascii_strcasecmp(value, "auto") == 0;
}

static bool set_header(upload_options *options, const char *value)
{
    static const char *const keywords[] = {"true", "false", "1", "0", "yes", "no"};
    int index = FIND_KEYWORD(value, keywords);
    options->header = index < 0   ? UPLOAD_HEADER_AUTO
                      : index % 2 ? UPLOAD_HEADER_ABSENT
                                  : UPLOAD_HEADER_PRESENT;
    return index >= 0 || g_ascii_strcasecmp(value, "auto") == 0;
}

static bool set_missing(upload_options *options, const char *value)
{
    return options->has_missing = missing_policy_parse(value, &options->missing);
}

static bool set_date_order(upload_options *options, const char *value)
{
    static const char *const keywords[] = {"day_first", "month_first", "dmy", "mdy"};
    int index = FIND_KEYWORD(value, keywords);
    options->date_order = index % 2 ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
    return index >= 0;
}

static bool set_totals(upload_options *options, const char *value)
{
    static const char *const keywords[] = {"skip", "keep"};
    int index = FIND_KEYWORD(value, keywords);
    options->keeps_totals = index == 1;
    return index >= 0;
}

/* `value` is one of `characters`, or the corresponding entry of `names`. */
static bool set_character(char *field, const char *value, const char *const *names,
                          const char *characters)
{
    int index = find_keyword(value, names, strlen(characters));
    *field = index >= 0 ? characters[index] : value[0];
    return index >= 0 || (strlen(value) == 1 && strchr(characters, *value));
}

static bool set_delimiter(upload_options *options, const char *value)
{
    static const char *const names[] = {"comma", "semicolon", "tab", "space", "pipe"};
    return set_character(&options->delimiter, value, names, ",;\t |");
}

static bool set_decimal(upload_options *options, const char *value)
{
    static const char *const names[] = {"point", "comma"};
    return set_character(&options->decimal, value, names, ".,");
}

static bool set_image_shape(upload_options *options, const char *value)
{
    g_auto(GStrv) dimensions = g_strsplit_set(value, "xX", 4);
    size_t count = g_strv_length(dimensions);
    bool valid = count == 2 || count == 3;
    options->image_shape[2] = 1;
    for (size_t i = 0; valid && i < count; i++)
        valid = parse_count(&options->image_shape[i], dimensions[i]);
    return valid;
}

static bool set_dtype(upload_options *options, const char *value)
{
    for (rgraph_dtype dtype = 0; dtype < RGRAPH_DTYPE_COUNT; dtype++) {
        if (g_ascii_strcasecmp(value, rgraph_dtype_name(dtype)) == 0) {
            options->dtype = dtype;
            options->has_dtype = true;
            return true;
        }
    }
    return false;
}

static bool set_cols(upload_options *options, const char *value)
{
    return parse_count(&options->cols, value);
}

#define TEXT_OPTION(name, expected, is_list)                                                       \
    {#name, nullptr, expected, is_list, offsetof(upload_options, name)}

static const struct option {
    const char *key;
    bool (*set)(upload_options *options, const char *value); /* nullptr for a TEXT_OPTION */
    const char *expected;
    bool is_list;
    size_t text_offset;
} option_specs[] = {
    TEXT_OPTION(name, "UTF-8 text of at most " G_STRINGIFY(UPLOAD_MAX_NAME) " bytes", false),
    TEXT_OPTION(sheet, "a sheet's name or number", false),
    TEXT_OPTION(id_column, "a column's name or number", false),
    TEXT_OPTION(label_column, "a column's name or number", false),
    TEXT_OPTION(split_column, "a column's name or number", false),
    TEXT_OPTION(ignore_columns, "columns' names or numbers, separated by commas", true),
    TEXT_OPTION(column_types, "a list such as zip:category,code:number", true),
    {"format", set_format, .expected = "a format's name, such as csv, json or npy"},
    {"header", set_header, .expected = "true or false"},
    {"date_order", set_date_order, .expected = "day_first or month_first"},
    {"totals", set_totals, .expected = "skip or keep"},
    {"image_shape", set_image_shape, .expected = "HxW or HxWxC, such as 28x28"},
    {"missing", set_missing, .expected = "keep, reject, drop or mean"},
    {"charset", set_charset, .expected = "an encoding's name, such as windows-1252"},
    {"delimiter", set_delimiter, .expected = "comma, semicolon, tab, space or pipe"},
    {"decimal", set_decimal, .expected = "point or comma"},
    {"dtype", set_dtype,
     .expected =
         "uint8, int8, uint16, int16, uint32, int32, uint64, int64, float16, float32 or float64"},
    {"cols", set_cols, .expected = "a positive integer"},
};

static const struct option *find_option(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(option_specs); i++)
        if (strcmp(key, option_specs[i].key) == 0)
            return &option_specs[i];
    return nullptr;
}

bool upload_is_option(const char *key)
{
    return find_option(key) != nullptr;
}

/* Parses a copy of `value` that `options` owns. A repeated list is appended to the previous one. */
static bool apply_option(upload_options *options, const struct option *option, const char *value)
{
    if (!options->raw_values)
        options->raw_values = json_object();
    const char *previous = json_string_value(json_object_get(options->raw_values, option->key));
    json_t *text =
        previous && option->is_list ? json_sprintf("%s,%s", previous, value) : json_string(value);
    json_object_set_new(options->raw_values, option->key, text);
    value = json_string_value(text);
    if (option->set)
        return option->set(options, value);
    *(const char **)((char *)options + option->text_offset) = value;
    return strlen(value) <= (option->is_list ? UPLOAD_MAX_TOKEN : UPLOAD_MAX_NAME);
}

bool upload_options_set(upload_options *options, const char *key, const char *value, problem *error)
{
    const struct option *option = find_option(key);
    if (!option)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "\"%.60s\" is not an option of an upload.",
                           key);
    if (value && g_utf8_validate(value, -1, nullptr) && apply_option(options, option, value))
        return true;
    return problem_set(error, PROBLEM_BAD_PARAMETER, "%s must be %s, not \"%.60s\".", key,
                       option->expected, value ? value : "");
}

upload_options upload_options_copy(const upload_options *options)
{
    upload_options copy = *options;
    copy.raw_values = options->raw_values ? json_copy(options->raw_values) : json_object();
    return copy;
}

void upload_options_clear(upload_options *options)
{
    json_decref(options->raw_values);
    *options = (upload_options){};
}
