/* The log: one JSON object per line on standard error, each with `time`, `level` and `event`. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdint.h>

typedef enum log_level {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
} log_level;

/* Discards events below `level`. Must be called before any thread starts. */
void log_set_level(log_level level);

/* `format` and its arguments give the other members, as for json_pack():
 * log_event(level, "listening", "{s:i}", "port", 80). Strings must be valid UTF-8. Thread-safe. */
void log_event(log_level level, const char *event, const char *format, ...);

constexpr int LOG_TIME_SIZE = 32;

/* Formats `microseconds` since the Unix epoch as RFC 3339 in UTC, and returns `text`. */
const char *log_format_time(int64_t microseconds, char text[LOG_TIME_SIZE]);

#endif
