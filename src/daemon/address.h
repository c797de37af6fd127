/* The address that the service listens on, and that its health check connects to. */
#ifndef DAEMON_ADDRESS_H
#define DAEMON_ADDRESS_H

#include "base/problem.h"

#include <netinet/in.h>

typedef union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

/* Parses HOST:PORT, with an IPv6 address in brackets. Prefers IPv4 when it resolves a host name. */
[[nodiscard]] bool address_parse(const char *text, address *parsed, problem *error);

bool address_is_loopback(const address *endpoint);
unsigned address_get_port(const address *endpoint);

/* Free the result with g_free(). */
char *address_format_url(const address *endpoint);

/* Returns a listening socket, or -1. Replaces port 0 in `endpoint` with the assigned port. */
[[nodiscard]] int address_listen(address *endpoint, problem *error);

/* Whether the service at `endpoint` responds to /readyz with 200. */
[[nodiscard]] bool address_is_ready(const address *endpoint, problem *error);

#endif
