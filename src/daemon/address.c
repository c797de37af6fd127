#include "daemon/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <unistd.h>

constexpr int PROBE_TIMEOUT_SECONDS = 5;

static bool is_ipv4(const address *endpoint)
{
    return endpoint->any.sa_family == AF_INET;
}

static socklen_t get_address_size(const address *endpoint)
{
    return is_ipv4(endpoint) ? sizeof endpoint->v4 : sizeof endpoint->v6;
}

static bool resolve_host(const char *host, const char *port, address *parsed, problem *error)
{
    struct addrinfo *results = nullptr, hints = {.ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(host, port, &hints, &results);
    if (status)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "Cannot resolve the host '%s' in listen: %s.", host,
                           gai_strerror(status));
    const struct addrinfo *chosen = results;
    for (const struct addrinfo *entry = results->ai_next; entry; entry = entry->ai_next)
        if (entry->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = entry;
    memcpy(parsed, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(results);
    return true;
}

bool address_parse(const char *text, address *parsed, problem *error)
{
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, 65535, nullptr, nullptr))
        return problem_set(
            error, PROBLEM_BAD_PARAMETER,
            "listen must be HOST:PORT, as in 127.0.0.1:8080 or [::1]:8080, not '%s'.", text);
    g_autofree char *host = g_strndup(text, colon - text);
    return resolve_host(g_strstrip(g_strdelimit(host, "[]", ' ')), colon + 1, parsed, error);
}

bool address_is_loopback(const address *endpoint)
{
    return is_ipv4(endpoint)
               ? ntohl(endpoint->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
}

unsigned address_get_port(const address *endpoint)
{
    return ntohs(is_ipv4(endpoint) ? endpoint->v4.sin_port : endpoint->v6.sin6_port);
}

char *address_format_url(const address *endpoint)
{
    char host[NI_MAXHOST] = "";
    getnameinfo(&endpoint->any, get_address_size(endpoint), host, sizeof host, nullptr, 0,
                NI_NUMERICHOST);
    return g_strdup_printf(is_ipv4(endpoint) ? "http://%s:%u" : "http://[%s]:%u", host,
                           address_get_port(endpoint));
}

/* Reports errno in `error`, and closes `fd`. Always returns false. */
static bool report_socket_error(int fd, const char *action, const address *endpoint, problem *error)
{
    int error_number = errno;
    g_autofree char *url = address_format_url(endpoint);
    if (fd >= 0)
        close(fd);
    return problem_set(error, PROBLEM_UNAVAILABLE, "Cannot %s %s: %s.", action, url,
                       g_strerror(error_number));
}

int address_listen(address *endpoint, problem *error)
{
    socklen_t size = get_address_size(endpoint);
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &endpoint->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &endpoint->any, &size) == 0)
        return fd;
    report_socket_error(fd, "listen on", endpoint, error);
    return -1;
}

/* Linux treats a connection to the wildcard address as one to loopback. */
bool address_is_ready(const address *endpoint, problem *error)
{
    static const char probe_request[] = "GET /readyz HTTP/1.0\r\n\r\n";
    const struct timeval timeout = {.tv_sec = PROBE_TIMEOUT_SECONDS};
    char reply[1024] = "";
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(fd, &endpoint->any, get_address_size(endpoint)) != 0 ||
        send(fd, probe_request, strlen(probe_request), MSG_NOSIGNAL) < 0 ||
        recv(fd, reply, sizeof reply - 1, MSG_WAITALL) < 0)
        return report_socket_error(fd, "reach", endpoint, error);
    close(fd);
    reply[strcspn(reply, "\r")] = '\0';
    return strstr(reply, " 200 ") ||
           problem_set(error, PROBLEM_UNAVAILABLE, "/readyz returned '%s'.", reply);
}
