#include "analysis/messages.h"

#include "analysis/params.h"
#include "analysis/read/read.h"

/* Group 1 is the name, and group 2 the value. A name that is also a common word counts only in the
 * first three forms. */
static const char mention_pattern[] =
    "(?:\"[^\"]*\"|(?<!\\w)'[^']*')(*SKIP)(*FAIL)|" /* quoted text is the user's */
    "(?<![\\w-])(?|"
    "([a-z_]+)=([\\w:-]++)(?!\\))|" /* but not Python's keyword argument */
    "^([a-z]+)(?= must )|"
    "^([a-z]+)\\[\\d+\\]: |"
    "([a-z]+_\\w+|contamination)\\b(?!=))";

json_t *message_find_options(const char *message, bool (*is_option)(const char *name))
{
    g_autoptr(GRegex) regex = g_regex_new(mention_pattern, 0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    json_auto_t *mentions = json_array();
    g_regex_match(regex, message, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 1), *value = g_match_info_fetch(match, 2);
        int start = 0, end = 0;
        if (is_option(name) && g_match_info_fetch_pos(match, 0, &start, &end))
            json_array_append_new(mentions, json_pack("{s:s, s:s*, s:i, s:i}", "name", name,
                                                      "value", value && *value ? value : nullptr,
                                                      "start", (int)g_utf8_strlen(message, start),
                                                      "end", (int)g_utf8_strlen(message, end)));
    }
    return json_array_size(mentions) ? json_incref(mentions) : nullptr;
}

static bool is_parameter(const char *name)
{
    return upload_is_option(name) || job_params_is_known(name) ||
           g_str_equal(name, "false_alarm_rate") || g_str_equal(name, "reviews");
}

json_t *message_find_parameters(const char *message)
{
    return message_find_options(message, is_parameter);
}

json_t *warning_create(const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:s, s:s, s:o*}", "code", code, "message", message, "parameters",
                     message_find_parameters(message));
}
