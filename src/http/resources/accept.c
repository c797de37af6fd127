/* Content negotiation for a list of scores. */
#include "http/resources/resources.h"

/* Returns 3 if `range` equals `type`, 2 for a wildcard subtype, 1 for the full wildcard, else 0. */
static int compute_specificity(const char *range, const char *type)
{
    size_t length = strcspn(range, "; \t"), major_length = strcspn(type, "/") + 1;
    if (length == strlen(type) && g_str_has_prefix(range, type))
        return 3;
    if (length == major_length + 1 && strncmp(range, type, major_length) == 0 &&
        range[major_length] == '*')
        return 2;
    return length == 3 && g_str_has_prefix(range, "*/*");
}

typedef struct media_preference {
    double weight;
    int specificity;
    size_t index;
} media_preference;

/* RFC 9110: the most specific range that matches `type` determines its weight. */
static media_preference find_preference(char **ranges, const char *type)
{
    media_preference best_match = {};
    for (size_t i = 0; ranges[i]; i++) {
        int specificity = compute_specificity(g_strchug(ranges[i]), type);
        const char *quality = strstr(ranges[i], "q=");
        if (specificity > best_match.specificity)
            best_match = (media_preference){
                quality ? g_ascii_strtod(quality + strlen("q="), nullptr) : 1, specificity, i};
    }
    return best_match;
}

static bool is_preferred(media_preference a, media_preference b)
{
    if (a.weight != b.weight)
        return a.weight > b.weight;
    return a.specificity != b.specificity ? a.specificity > b.specificity : a.index < b.index;
}

scores_format negotiate_format(const request *req)
{
    static const char *const media_types[] = {[SCORES_JSON] = "application/json",
                                              [SCORES_CSV] = "text/csv",
                                              [SCORES_NPY] = "application/x-npy"};
    g_autofree char *accept = request_join_headers(req, MHD_HTTP_HEADER_ACCEPT);
    g_autofree char *lower = g_ascii_strdown(accept, -1);
    g_auto(GStrv) ranges = g_strsplit(lower, ",", -1);
    scores_format chosen = SCORES_JSON;
    media_preference best = {};
    for (scores_format format = 0; format < G_N_ELEMENTS(media_types); format++) {
        media_preference candidate = find_preference(ranges, media_types[format]);
        if (candidate.weight > 0 && is_preferred(candidate, best)) {
            chosen = format;
            best = candidate;
        }
    }
    return chosen;
}
