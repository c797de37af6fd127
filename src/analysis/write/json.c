#include "analysis/write/json.h"

#include "formats/number.h"

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

static void append_json(GString *out, json_t *value);

static void append_object(GString *out, json_t *object)
{
    const char *separator = "";
    g_string_append_c(out, '{');
    for (void *iterator = json_object_iter(object); iterator;
         iterator = json_object_iter_next(object, iterator)) {
        json_auto_t *name = json_string(json_object_iter_key(iterator));
        g_string_append(out, separator);
        append_json(out, name);
        g_string_append_c(out, ':');
        append_json(out, json_object_iter_value(iterator));
        separator = ",";
    }
    g_string_append_c(out, '}');
}

static void append_array(GString *out, json_t *array)
{
    g_string_append_c(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        g_string_append(out, i ? "," : "");
        append_json(out, json_array_get(array, i));
    }
    g_string_append_c(out, ']');
}

/* Jansson prints all reals with one precision, which either gives 0.94999999999999996 for 0.95 or
 * rounds a threshold. So this traverses the containers, and uses Jansson for other scalars only. */
static void append_json(GString *out, json_t *value)
{
    if (json_is_object(value))
        append_object(out, value);
    else if (json_is_array(value))
        append_array(out, value);
    else if (json_is_real(value))
        number_append_short(out, json_real_value(value));
    else
        json_dump_callback(value, append_bytes, out, JSON_ENCODE_ANY);
}

GString *serialize_document(json_t *document)
{
    GString *text = g_string_sized_new(1000);
    append_json(text, document);
    json_decref(document);
    return g_string_append_c(text, '\n');
}
