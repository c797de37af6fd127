#include "formats/transport/mime.h"

#include <glib.h>
#include <string.h>

bool mime_has_value(const char *header, const char *value)
{
    size_t size = strlen(value);
    if (!header || g_ascii_strncasecmp(header, value, size) != 0)
        return false;
    char next = header[size + strspn(header + size, " \t")];
    return next == '\0' || next == ';';
}

/* Browsers leave a backslash in a file's name as it is, so only \" and \\ count as quoted pairs. */
static const char *parse_quoted_string(const char *pos, GString *value)
{
    for (; *pos && *pos != '"'; pos++) {
        pos += *pos == '\\' && (pos[1] == '\\' || (pos[1] == '"' && strchr(pos + 2, '"')));
        g_string_append_c(value, *pos);
    }
    return pos;
}

char *mime_get_parameter(const char *header, const char *name)
{
    for (const char *pos = header; pos && (pos = strchr(pos, ';'));) {
        const char *key = pos + 1 + strspn(pos + 1, " \t");
        size_t key_size = strcspn(key, "=;");
        pos = key + key_size;
        if (*pos != '=')
            continue;
        bool quoted = *++pos == '"';
        g_autoptr(GString) value = g_string_new_len(pos, quoted ? 0 : (gssize)strcspn(pos, "; \t"));
        pos = quoted ? parse_quoted_string(pos + 1, value) : pos + value->len;
        if (key_size == strlen(name) && g_ascii_strncasecmp(key, name, key_size) == 0)
            return g_string_free(g_steal_pointer(&value), FALSE);
    }
    return nullptr;
}
