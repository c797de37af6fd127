#include "http/access.h"

#include "http/exchange.h"
#include "http/reply.h"

#include <arpa/inet.h>
#include <sodium.h>

/* Origin checks ------------------------------------------------------------------------------ */

/* DNS rebinding can point a page's own domain at 127.0.0.1, but cannot produce these Host
 * values. */
static bool is_loopback_host(const char *host)
{
    if (*host == '[')
        return g_str_has_prefix(host, "[::1]");
    g_autofree char *name = g_ascii_strdown(host, (gssize)strcspn(host, ":"));
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_str_equal(name, "localhost") || g_str_has_suffix(name, ".localhost");
}

static bool is_allowed_origin(const request *req, const char *origin)
{
    for (char **allowed_origin = req->options->cors_origins; origin && *allowed_origin;
         allowed_origin++)
        if (g_str_equal(*allowed_origin, "*") || g_ascii_strcasecmp(*allowed_origin, origin) == 0)
            return true;
    return false;
}

/* Sec-Fetch-Site takes precedence, because it stays correct when a gateway rewrites Host. */
static bool is_same_origin(const request *req, const char *origin)
{
    const char *fetch_site = request_get_header(req, "Sec-Fetch-Site");
    if (fetch_site)
        return g_str_equal(fetch_site, "same-origin");
    const char *host = request_get_header(req, "X-Forwarded-Host");
    if (!host)
        host = request_get_host(req);
    const char *authority = strstr(origin, "://");
    return host && authority && g_ascii_strcasecmp(authority + strlen("://"), host) == 0;
}

static void allow_origin(request *req, const char *origin)
{
    reply_add_header(req, "Access-Control-Allow-Origin", "%s", origin);
    reply_add_header(req, "Access-Control-Expose-Headers",
                     "Location, Retry-After, X-Request-Id, Content-Disposition, "
                     "Preference-Applied, X-Model-Version, X-Drift, X-Passed");
    if (req->options->auth == HTTP_AUTH_GATEWAY) /* for the gateway's cookie */
        reply_add_header(req, "Access-Control-Allow-Credentials", "true");
}

bool access_check_origin(request *req)
{
    const char *host = request_get_host(req);
    if (req->options->auth == HTTP_AUTH_NONE && host && !is_loopback_host(host))
        return problem_set(&req->error, PROBLEM_FORBIDDEN,
                           "The Host %.100s is not loopback. To serve other names, set api_keys, "
                           "or set auth to gateway.",
                           host);

    const char *origin = request_get_header(req, MHD_HTTP_HEADER_ORIGIN);
    if (*req->options->cors_origins)
        reply_add_header(req, MHD_HTTP_HEADER_VARY, "Origin");
    if (is_allowed_origin(req, origin))
        allow_origin(req, origin);
    else if (origin && req->options->auth != HTTP_AUTH_KEYS && !is_same_origin(req, origin))
        return problem_set(
            &req->error, PROBLEM_FORBIDDEN,
            "The Origin %.100s is cross-origin. To allow it, add it to cors_origins.", origin);
    return true;
}

void access_reply_preflight(request *req, const char *methods)
{
    if (is_allowed_origin(req, request_get_header(req, MHD_HTTP_HEADER_ORIGIN))) {
        const char *requested_headers = request_get_header(req, "Access-Control-Request-Headers");
        if (requested_headers)
            reply_add_header(req, "Access-Control-Allow-Headers", "%s", requested_headers);
        reply_add_header(req, "Access-Control-Allow-Methods", "%s", methods);
        reply_add_header(req, "Access-Control-Max-Age", "600");
    }
    reply_empty(req, MHD_HTTP_NO_CONTENT);
}

/* Authentication ----------------------------------------------------------------------------- */

typedef struct key_digest {
    unsigned char bytes[crypto_generichash_BYTES];
} key_digest;

static key_digest hash_key(const char *key)
{
    key_digest hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, (const unsigned char *)key, strlen(key),
                       nullptr, 0);
    return hash;
}

/* Compares the digest of `key` with that of every entry in constant time, so that timing reveals
 * nothing about any key. */
static char *find_key_owner(char **entries, const char *key)
{
    key_digest received = hash_key(key);
    const char *match = nullptr;
    for (char **entry = entries; *entry; entry++) {
        key_digest expected = hash_key(strchr(*entry, ':') + 1);
        if (sodium_memcmp(&received, &expected, sizeof expected) == 0)
            match = *entry;
    }
    return match ? g_strndup(match, strcspn(match, ":")) : nullptr;
}

static char *authenticate_by_key(const request *req)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_get_header(req, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return nullptr;
    g_autofree char *key = g_strstrip(g_strdup(header + strlen(scheme)));
    return find_key_owner(req->options->api_keys, key);
}

typedef struct header_count {
    const char *name;
    unsigned count;
} header_count;

static enum MHD_Result count_header(void *context, enum MHD_ValueKind, const char *name,
                                    const char *)
{
    header_count *counter = context;
    counter->count += g_ascii_strcasecmp(name, counter->name) == 0;
    return MHD_YES;
}

/* Rejects a repeated auth_header: one may be the client's, which the gateway failed to remove. */
static char *authenticate_by_gateway(const request *req)
{
    header_count counter = {.name = req->options->auth_header};
    MHD_get_connection_values(get_exchange(req)->connection, MHD_HEADER_KIND, count_header,
                              &counter);
    const char *name = request_get_header(req, counter.name);
    return counter.count == 1 && http_is_valid_name(name) ? g_strdup(name) : nullptr;
}

bool access_authenticate(request *req)
{
    http_auth auth = req->options->auth;
    req->owner = auth == HTTP_AUTH_KEYS      ? authenticate_by_key(req)
                 : auth == HTTP_AUTH_GATEWAY ? authenticate_by_gateway(req)
                                             : g_strdup("");
    if (req->owner || req->route->flags & ROUTE_PUBLIC)
        return true;
    reply_add_header(req, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                     auth == HTTP_AUTH_GATEWAY ? "Gateway" : "Bearer");
    if (auth == HTTP_AUTH_GATEWAY)
        return problem_set(&req->error, PROBLEM_UNAUTHORIZED,
                           "The gateway must send one %s header with the caller's name, of at most "
                           "%d bytes.",
                           req->options->auth_header, HTTP_MAX_NAME_BYTES);
    return problem_set(&req->error, PROBLEM_UNAUTHORIZED,
                       "The API key is %s. Send the header 'Authorization: Bearer KEY'.",
                       request_get_header(req, MHD_HTTP_HEADER_AUTHORIZATION) ? "wrong"
                                                                              : "missing");
}
