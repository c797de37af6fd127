#include "base/log.h"

#include <glib.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static log_level min_level = LOG_LEVEL_INFO;

void log_set_level(log_level level)
{
    min_level = level;
}

const char *log_format_time(int64_t microseconds, char text[LOG_TIME_SIZE])
{
    time_t seconds = microseconds / G_USEC_PER_SEC;
    struct tm parts;
    size_t length = strftime(text, LOG_TIME_SIZE, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(text + length, LOG_TIME_SIZE - length, ".%06dZ", (int)(microseconds % G_USEC_PER_SEC));
    return text;
}

void log_event(log_level level, const char *event, const char *format, ...)
{
    static const char *const names[] = {"info", "warning", "error"};
    va_list arguments;
    va_start(arguments, format);
    json_auto_t *members =
        json_vpack_ex(nullptr, 0, format, arguments); /* steals each "o" reference */
    va_end(arguments);
    if (level < min_level)
        return;

    char now[LOG_TIME_SIZE];
    json_auto_t *line =
        json_pack("{s:s, s:s, s:s}", "time", log_format_time(g_get_real_time(), now), "level",
                  names[level], "event", event);
    json_object_update(line, members);
    g_autofree char *text = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(9));
    if (text) { /* one write, so that lines never interleave */
        size_t length = strlen(text);
        text[length] = '\n';
        fwrite(text, 1, length + 1, stderr);
    }
}
