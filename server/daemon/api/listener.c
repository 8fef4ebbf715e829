#include "api/listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool address_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

static bool resolve(const char *address, struct addrinfo **out, Error *err)
{
    char host[256], port[6];
    int end = 0;
    bool split = sscanf(address, "[%255[^]]]:%5[0-9]%n", host, port, &end) == 2 ||
                 sscanf(address, "%255[^:]:%5[0-9]%n", host, port, &end) == 2;
    if (!split || address[end] || strtol(port, NULL, 10) > UINT16_MAX)
        return error_set(err, ERROR_INVALID, "cannot listen on '%s': give HOST:PORT, as in 127.0.0.1:8080 or [::]:8080",
                         address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(host, port, &hints, out);
    return code == 0 || error_set(err, ERROR_INVALID, "cannot listen on '%s': %s", address, gai_strerror(code));
}

static bool describe(Listener *listener)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (getsockname(listener->descriptor, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->loopback = address_is_loopback(host);
    snprintf(listener->url, sizeof listener->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return true;
}

bool listener_open(const char *address, Listener *out, Error *err)
{
    struct addrinfo *found;
    if (!resolve(address, &found, err))
        return false;
    int on = 1, descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *out = (Listener){.descriptor = descriptor};
    bool open = descriptor >= 0 && setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                bind(descriptor, found->ai_addr, found->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0 &&
                describe(out);
    if (!open)
        error_from_errno(err, "cannot listen on %s", address);
    if (!open && descriptor >= 0)
        close(descriptor);
    freeaddrinfo(found);
    return open;
}
