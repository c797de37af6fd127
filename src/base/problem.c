#include "base/problem.h"

#include <errno.h>

static const struct {
    unsigned status;
    const char *type, *title;
} kinds[] = {
#define X(kind, status, type, title) [PROBLEM_##kind] = {status, type, title},
    PROBLEM_KINDS(X)
#undef X
};

bool problem_set(problem *error, problem_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* `detail` may quote client input, and truncation may split a UTF-8 sequence. */
    g_autofree char *text = g_utf8_make_valid(detail, -1);
    const char *end = nullptr;
    g_strlcpy(error->detail, text, sizeof error->detail);
    g_utf8_validate(error->detail, -1, &end);
    error->detail[end - error->detail] = '\0';
    error->kind = kind;
    return false;
}

bool problem_from_errno(problem *error, int error_number, const char *action)
{
    bool is_full = error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG;
    return problem_set(error, is_full ? PROBLEM_STORAGE_FULL : PROBLEM_INTERNAL, "Cannot %s: %s.",
                       action, g_strerror(error_number));
}

unsigned problem_get_http_status(problem_kind kind)
{
    return kinds[kind].status;
}

const char *problem_get_type(problem_kind kind)
{
    return kinds[kind].type;
}

const char *problem_get_title(problem_kind kind)
{
    return kinds[kind].title;
}
